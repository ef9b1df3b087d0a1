//go:build linux

package driver

import (
	"os"
	"path/filepath"
	"strings"
)

// Within makes a path that is relative to dir absolute.
func Within(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// FilesEnding lists the files in dir whose names have a suffix.
func FilesEnding(dir, suffix string) (files []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), suffix) {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}

// IsSameFile reports whether two paths lead to the same existing file.
func IsSameFile(path, other string) bool {
	a, errPath := os.Stat(path)
	b, errOther := os.Stat(other)
	return errPath == nil && errOther == nil && os.SameFile(a, b)
}

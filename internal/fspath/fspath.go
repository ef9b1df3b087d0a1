// Package fspath answers simple questions about paths.
package fspath

import (
	"os"
	"strings"
)

// IsDir reports whether a path leads to a folder. It follows symbolic links.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Holds reports whether a path is dir or lies beneath it. It compares only their text, so both must be clean.
func Holds(dir, path string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && (rest == "" || rest[0] == '/')
}

package importers

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
)

// IsProse reports whether a file is a page for people, which may quote results.
func IsProse(name string) bool {
	base := strings.ToLower(filepath.Base(name))
	pages := []string{".md", ".markdown", ".rst", ".html", ".htm", ".svg"}
	return slices.Contains(pages, filepath.Ext(base)) || strings.HasPrefix(base, "readme")
}

// readFolder pools the executions beneath a folder, and passes over the files that hold no results.
func (s *sheet) readFolder() error {
	var names []string
	err := fs.WalkDir(os.DirFS(s.path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := err == nil && name != "." && strings.HasPrefix(entry.Name(), "."); {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case err == nil && !hidden && !IsProse(name):
			if info, err := os.Stat(filepath.Join(s.path, name)); err == nil && info.Mode().IsRegular() {
				names = append(names, name)
			}
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%s: %w", s.path, err)
	}
	// A copy is not another execution. A harness also keeps the files of benchmarks that it did not run again.
	type contents struct {
		place  string
		digest [sha256.Size]byte
	}
	seen := map[contents]bool{}
	for _, file := range locate(s.path, names) {
		path := filepath.Join(s.path, file.name)
		if IsRun(path) {
			return fmt.Errorf("%s is a run of optbench, which is not pooled with other files; name it by itself", path)
		}
		digest, err := digestOf(path)
		if err != nil {
			return err
		}
		// In a harness's own folder, a file's place says which benchmark it is of.
		place, _ := filepath.Rel(file.execution, file.name)
		if seen[contents{place, digest}] {
			continue
		}
		seen[contents{place, digest}] = true
		if err := s.readFile(path); err != nil && !errors.Is(err, ErrNoResults) {
			return err
		}
	}
	if s.records == 0 {
		return fmt.Errorf("%s: %w", s.path, ErrNoResults)
	}
	return nil
}

func digestOf(path string) (digest [sha256.Size]byte, err error) {
	file, err := results.Open(path)
	if err != nil {
		return digest, err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return [sha256.Size]byte(hash.Sum(nil)), err
}

// A located is a file, and the file or folder that holds its whole execution. Both are relative.
type located struct{ name, execution string }

// locate finds the execution of each of the files in dir. Of those in a tool's own folder,
// it keeps only the ones with the latest results.
func locate(dir string, names []string) (files []located) {
	homes := map[string]bool{}
	for _, name := range names {
		file := located{name, name}
		if home := homeOf(dir, name); home != "" {
			file.execution, homes[home] = home, true
		}
		files = append(files, file)
	}
	return slices.DeleteFunc(files, func(file located) bool {
		for folder := file.name; folder != "." && file.execution == file.name; {
			if folder = path.Dir(folder); homes[folder] {
				return true
			}
		}
		return false
	})
}

// homeOf gives the folder, relative to dir, of a tool whose latest results a file holds, or else "".
func homeOf(dir, name string) string {
	for _, t := range tools {
		if t.home == nil {
			continue
		}
		if home := t.home(filepath.Join(dir, name)); home != "" {
			if relative, err := filepath.Rel(dir, home); err == nil && filepath.IsLocal(relative) {
				return filepath.ToSlash(relative)
			}
			// The user has named a part of it.
			return "."
		}
	}
	return ""
}

// Executions gives the names of dir's files, with one folder in place of all the files that a
// harness such as criterion spreads an execution over. [Read] takes either.
func Executions(dir string, names []string) (executions []string) {
	seen := map[string]bool{}
	for _, file := range locate(dir, names) {
		if !seen[file.execution] {
			executions = append(executions, file.execution)
		}
		seen[file.execution] = true
	}
	return executions
}

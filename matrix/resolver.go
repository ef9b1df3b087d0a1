package matrix

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/optbench/optbench/internal/fspath"
)

// A resolver turns the paths that a matrix file names into absolute paths. If the matrix is read for a revision,
// paths within the working tree lead to the revision's copy.
type resolver struct {
	// dir is the folder of the matrix file.
	dir      string
	revision *Revision
}

// path resolves a path that is relative to the matrix file, or to ~.
func (r resolver) path(text string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(text+"/", "~/") {
		text = filepath.Join(home, text[1:])
	} else if !filepath.IsAbs(text) {
		text = filepath.Join(r.dir, text)
	}
	return r.revision.Locate(filepath.Clean(text))
}

// program reads a name to find on PATH, or a path.
func (r resolver) program(n node) string {
	text := n.text()
	if strings.Contains(text, "/") {
		return r.path(text)
	}
	if strings.ContainsAny(text, " ,") {
		n.errorf("%q is not one program; write several as [gcc, clang], and options as {cc: gcc, flags: -m32}", text)
	}
	return text
}

// words splits a node's flags as a shell in dir would, and resolves the paths of the working tree among them.
func (r resolver) words(n node, dir string) []string {
	if located := r.revision.Locate(dir); fspath.IsDir(located) {
		dir = located
	}
	words := n.words(dir)
	if r.revision == nil {
		return words
	}
	for i, word := range words {
		if !strings.Contains(word, r.revision.Copy) {
			// The added slash lets a word that ends with the root match too.
			moved := strings.ReplaceAll(word+"/", r.revision.Root+"/", r.revision.Copy+"/")
			words[i] = strings.TrimSuffix(moved, "/")
		}
	}
	return words
}

// variables separates the variables among the words of a flag set from the rest.
func (r resolver) variables(n node, words []string) (variables Variables, rest []string) {
	variables, rest = SplitVariables(words)
	n.check(variables.Check())
	for i, setting := range variables {
		// A shell expands the ~ that starts a value.
		if name, value, _ := strings.Cut(setting, "="); strings.HasPrefix(value, "~/") {
			variables[i] = name + "=" + r.path(value)
		}
	}
	return variables, rest
}

// sources expands patterns in dir. Each pattern must match a source file.
func (r resolver) sources(dir string, patterns ...string) (sources []string, err error) {
	options := []doublestar.GlobOption{doublestar.WithFilesOnly(), doublestar.WithNoFollow(), doublestar.WithNoHidden()}
	for _, pattern := range patterns {
		base, rest := doublestar.SplitPattern(filepath.Clean(pattern))
		root := r.revision.Locate(filepath.Join(dir, base))
		if filepath.IsAbs(base) {
			base = r.revision.Locate(base)
			root = base
		}
		files, err := doublestar.Glob(os.DirFS(root), rest, options...)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", pattern, err)
		}
		files = slices.DeleteFunc(files, func(file string) bool { return LanguageOf(file) == NotSource })
		if len(files) == 0 {
			return nil, fmt.Errorf("%q matches no C, C++, Fortran or assembly file in %s", pattern, dir)
		}
		slices.Sort(files)
		for _, file := range files {
			sources = append(sources, filepath.Join(base, file))
		}
	}
	return sources, nil
}

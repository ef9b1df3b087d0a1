package matrix

import (
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Paths is a set of absolute paths.
type Paths map[string]bool

// NewPaths returns the set of a list.
func NewPaths(list []string) Paths {
	paths := Paths{}
	for _, path := range list {
		paths[path] = true
	}
	return paths
}

// Covers reports whether the set holds a path, or a folder above it.
func (p Paths) Covers(path string) bool {
	for len(p) > 0 && path != "" {
		if p[path] {
			return true
		}
		path = path[:max(0, strings.LastIndexByte(path, '/'))]
	}
	return false
}

// A RevisionDiff is what is known of two revisions that are set against each other.
// Its paths are in the working tree.
type RevisionDiff struct {
	// Root is the top of the working tree.
	Root string
	// Changed holds the files that differ. A folder stands for all that is in it.
	Changed Paths
	// Recipes lists, in order, the changed files that code may be generated from and that no command names.
	Recipes []string
	// Listed holds the sources that the matrix's workloads list.
	Listed Paths
	// Ignored holds the files and folders of the working tree that git ignores.
	Ignored Paths
}

// Name returns a path as the repository has it.
func (c *RevisionDiff) Name(path string) string { return strings.TrimPrefix(path, c.Root+"/") }

// Compare makes the workload one side of a comparison.
func (w *Workload) Compare(c *RevisionDiff) {
	w.Comparison = c
	w.shared = Paths{}
	w.aboveShared = Paths{}
	for _, pattern := range w.Shared {
		// Patterns were checked when they were read. In a clean checkout they may match nothing.
		paths, _ := doublestar.FilepathGlob(filepath.Join(escapePattern(w.Dir), pattern), doublestar.WithNoFollow())
		for _, path := range paths {
			w.shared[path] = true
			for above := filepath.Dir(path); !w.aboveShared[above]; above = filepath.Dir(above) {
				w.aboveShared[above] = true
			}
		}
	}
}

var escapePattern = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`).Replace

// Borrows reports whether the workload is one side of a comparison, and would have
// the working tree's version of a path that git does not track and Shared does not list.
func (w *Workload) Borrows(path string) bool {
	switch {
	case w.Comparison == nil, w.shared.Covers(path), w.aboveShared[path]:
		return false
	case w.Revision != nil:
		return w.Revision.Lent.Covers(path)
	}
	return w.Comparison.Ignored.Covers(path)
}

func readShared(n node) (patterns []string) {
	for _, item := range n.items() {
		pattern := filepath.Clean(item.text())
		if filepath.IsAbs(pattern) || !doublestar.ValidatePattern(pattern) {
			item.errorf("%q is no path or pattern relative to the workload's folder", item.Value)
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}

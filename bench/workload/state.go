//go:build linux

package workload

import (
	"fmt"
	"os"
	"strings"

	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/internal/cache"
)

// A State is all that a use of a path could have found. Equal states give equal results.
type State string

// Absent is the state of a path that leads nowhere.
const Absent State = "absent"

// A file of this size that was only asked about is known by its size and time.
const hugeFile = 16 << 20

// State gives that of an input as it is now. Hidden, unless nil, says which paths of the tree to take for absent.
//
// A file that was only asked about counts by its content too: make would have seen that it had been edited.
func (t *Tree) State(store *cache.Store, in Input, hidden func(path string) bool) State {
	if in.Place != InTree || hidden == nil {
		hidden = func(string) bool { return false }
	}
	path := t.Locate(in)
	info, err := os.Lstat(path)
	if err != nil || hidden(in.Path) {
		return Absent
	}
	link := ""
	if info.Mode().Type() == os.ModeSymlink {
		link = t.linkText(path, in) + "\x00"
		if info, err = os.Stat(path); err != nil {
			return State(link) + Absent
		}
	}
	switch {
	case info.IsDir() && in.Use.Has(trace.Listed):
		return State(link + "folder of " + names(path, func(name string) bool { return hidden(in.Path + "/" + name) }))
	case !info.Mode().IsRegular():
		return State(link + info.Mode().Type().String())
	case info.Size() >= hugeFile && !in.Loaded():
		return State(fmt.Sprint(link, info.Size(), info.ModTime().UnixNano()))
	}
	// One that cannot be read has no digest, which is a state too.
	digest, _ := store.Digest(path)
	return State(fmt.Sprint(link, info.Mode()&0o111 != 0, digest))
}

// linkText gives a link's target without the paths that are this run's own.
func (t *Tree) linkText(link string, in Input) string {
	target, _ := os.Readlink(link)
	target = t.Portable(target)
	if in.Use != trace.Looked && target == t.revision.Locate(in.Path) {
		// It is the snapshot's link to the bulk, and was used in a copy, where it is no link.
		return ""
	}
	if t.revision != nil {
		target = strings.Replace(target, t.revision.Copy, "the revision", 1)
	}
	return target
}

// ProductsFolder is the folder of a tree in which optbench compiles.
const ProductsFolder = ".optbench"

// names digests those of a folder's entries.
func names(dir string, hidden func(name string) bool) string {
	entries, _ := os.ReadDir(dir)
	var list []string
	for _, e := range entries {
		if e.Name() != ProductsFolder && !hidden(e.Name()) {
			list = append(list, e.Name())
		}
	}
	return string(cache.NewKey(list...))
}

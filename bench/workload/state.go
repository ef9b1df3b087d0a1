//go:build linux

package workload

import (
	"fmt"
	"os"
	"strings"

	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/internal/cache"
)

// A State describes all that a process could have learnt from its use of a path. A build whose inputs have equal
// states has an equal result.
type State string

// Absent is the state of a path that leads nowhere.
const Absent State = "absent"

// hugeFile is the size from which a file that was looked at, but not read, is identified by its size and time.
const hugeFile = 16 << 20

// State returns the present state of an input. Hidden, unless nil, reports whether a path of the tree counts as
// absent. The content of a file counts even if the file was only looked at, since make would have seen that it was
// edited.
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
		info, err = os.Stat(path)
		if err != nil {
			return State(link) + Absent
		}
	}
	switch {
	case info.IsDir() && in.Use.Has(trace.Listed):
		isHidden := func(name string) bool { return hidden(in.Path + "/" + name) }
		return State(link + "folder of " + digestNames(path, isHidden))
	case !info.Mode().IsRegular():
		return State(link + info.Mode().Type().String())
	case info.Size() >= hugeFile && !in.Loaded():
		return State(fmt.Sprint(link, info.Size(), info.ModTime().UnixNano()))
	}
	// A file that cannot be read has an empty digest, which is a state too.
	digest, _ := store.Digest(path)
	return State(fmt.Sprint(link, isExecutable(info.Mode()), digest))
}

// linkText returns a link's target without the paths that are this run's own.
func (t *Tree) linkText(link string, in Input) string {
	target, _ := os.Readlink(link)
	target = t.Portable(target)
	if in.Use != trace.Looked && target == t.revision.Locate(in.Path) {
		// This is the snapshot's link to the bulk. The process used a copy, which has a real file there.
		return ""
	}
	if t.revision != nil {
		target = strings.Replace(target, t.revision.Copy, "the revision", 1)
	}
	return target
}

// ProductsFolder is the folder of a tree in which optbench compiles.
const ProductsFolder = ".optbench"

// digestNames returns a digest of the names in a folder.
func digestNames(dir string, hidden func(name string) bool) string {
	entries, _ := os.ReadDir(dir)
	var list []string
	for _, e := range entries {
		if e.Name() != ProductsFolder && !hidden(e.Name()) {
			list = append(list, e.Name())
		}
	}
	return string(cache.NewKey(list...))
}

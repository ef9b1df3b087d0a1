// Package corpus holds the C and C++ workloads that are built into optbench.
//
// Each is deterministic and prints a short result that depends on all its work,
// so two builds that print different things cannot both be right.
package corpus

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"sync"
	"testing/fstest"
)

//go:embed workloads
var embedded embed.FS

// A Program is a built-in workload: its sources, and the commands that time and train it.
type Program struct {
	Name    string   // its folder under corpus/workloads
	Summary string   // one line of at most 60 characters
	Sources []string // the .c or .cpp files to compile, as named in Files
	Libs    string   // linker arguments such as "-lm"; usually empty
	Run     string   // the timed command; may end in "< name" for a file in Files
	Train   string   // the command that trains a profile, on other input than Run
	Usage   string   // what the arguments mean, such as "COUNT SEED"
	ByName  bool     // slow to build or in need of a library, so not part of corpus:all

	generated *blueprint // nil if every source is embedded
}

// All returns every workload, sorted by name. The caller owns the result.
func All() []Program {
	all := slices.Clone(catalog)
	for i := range all {
		all[i].Sources = slices.Clone(all[i].Sources)
	}
	return all
}

// Find returns the workload with the given name, if there is one.
func Find(name string) (Program, bool) {
	for _, w := range All() {
		if w.Name == name {
			return w, true
		}
	}
	return Program{}, false
}

// Files returns all that is needed to build and run w, as one flat folder:
// its own files, harness.h, any it borrows from another workload, and any that
// are generated. Nothing is read or generated until the folder is first used.
func (w Program) Files() fs.FS {
	return &lazyFS{sync.OnceValue(w.load)}
}

type lazyFS struct{ load func() fs.FS }

func (l *lazyFS) Open(name string) (fs.File, error) { return l.load().Open(name) }

func (w Program) load() fs.FS {
	// MapFS is the standard library's only in-memory file system. It does
	// not link in package testing.
	files := fstest.MapFS{}
	for _, pattern := range append([]string{"harness.h", w.Name + "/*"}, borrowed[w.Name]...) {
		// Reading embedded files fails only for a workload that is not in
		// the catalog, which then has no files of its own.
		names, _ := fs.Glob(embedded, "workloads/"+pattern)
		for _, name := range names {
			if data, err := embedded.ReadFile(name); err == nil {
				files[path.Base(name)] = &fstest.MapFile{Data: data, Mode: 0o644}
			}
		}
	}
	if w.generated != nil {
		for name, data := range w.generated.generate() {
			files[name] = &fstest.MapFile{Data: data, Mode: 0o644}
		}
	}
	return files
}

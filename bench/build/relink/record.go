// Package relink links a program again from the objects of its one real link,
// with padding that moves its code and data.
//
// A [Keeper] saves what a link read, as a [Record]. [Open] replays the record,
// checks the result against the real link, and learns where the linker puts each
// section. [Linker.Link] then makes a layout with one run of the linker, from
// copies of the objects whose sections end in padding.
package relink

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/fspath"
)

// A Record is all that is needed to repeat a link. It is cached as JSON.
type Record struct {
	// Obstacle, unless empty, says why the link cannot be repeated.
	Obstacle string `json:",omitempty"`
	// Root is the folder whose files do not outlast the build. The link ran in
	// Dir, and made a file whose base name is Name.
	Root, Dir, Name string
	// Command runs the linker itself. It names no output and no plugin.
	Command []string
	// Files holds the name under which each input beneath Root was kept.
	Files map[string]string
	// Generated names the kept objects that link-time optimisation made, in order.
	Generated []string `json:",omitempty"`
	// Loaded and Symbols are the digests of the real link's output. See
	// [elfinfo.LoadedDigest] and [elfinfo.SymbolDigest].
	Loaded, Symbols string
}

// A Link is a link that has just succeeded.
type Link struct {
	// Dir is the folder in which the link ran. Output is the absolute path of the file that it made.
	Dir, Output string
	// Command is the linker's, as the compiler driver gives it.
	Command []string
	// Inputs holds the absolute paths of the objects and libraries that it read.
	Inputs []string
	// GeneratedDir holds any objects that link-time optimisation left.
	GeneratedDir string
}

// A Keeper copies the inputs of a build's links before the build can change or
// delete them. It is safe for concurrent use.
type Keeper struct {
	root, dir string

	mu sync.Mutex
	// names holds the name of each copy, so that links share their common inputs.
	names map[fileVersion]string
}

type fileVersion struct {
	path           string
	size, modified int64
}

// NewKeeper returns a Keeper that copies files beneath root into dir, which must exist.
func NewKeeper(root, dir string) *Keeper {
	return &Keeper{root: root, dir: dir, names: map[fileVersion]string{}}
}

// Keep records a link. A failure to do so becomes the record's obstacle, since the build itself has succeeded.
func (k *Keeper) Keep(l Link) Record {
	record, err := k.record(l)
	if err != nil {
		return Record{Obstacle: "the inputs of its link could not be kept: " + err.Error()}
	}
	return record
}

// Files returns the path of each file that a record needs, by its kept name.
func (k *Keeper) Files(r Record) map[string]string {
	files := map[string]string{}
	for _, name := range r.Files {
		files[name] = filepath.Join(k.dir, name)
	}
	for _, name := range r.Generated {
		files[name] = filepath.Join(k.dir, name)
	}
	return files
}

const keptPrefix = ".optbench-link-input-"

// KeptName returns a name for a product that is no file of the project, for a driver that has no Keeper.
func KeptName(own string) string { return keptPrefix + own }

// IsKept reports whether name is one that a Keeper or [KeptName] gave.
func IsKept(name string) bool { return strings.HasPrefix(name, keptPrefix) }

func (k *Keeper) record(l Link) (r Record, err error) {
	r = Record{Root: k.root, Dir: l.Dir, Name: filepath.Base(l.Output), Files: map[string]string{}}
	r.Command = replayable(l.Dir, l.Command)
	if r.Loaded, err = elfinfo.LoadedDigest(l.Output); err != nil {
		return r, err
	}
	queue := slices.Concat(l.Inputs, filesNamed(l.Dir, r.Command[1:]))
	for ; len(queue) > 0; queue = queue[1:] {
		path := filepath.Clean(queue[0])
		if !fspath.Holds(k.root, path) || r.Files[path] != "" || path == l.Output || !isFile(path) {
			continue
		}
		if r.Files[path], err = k.copy(path); err != nil {
			return r, err
		}
		queue = append(queue, dependencies(path)...)
	}
	for _, path := range generatedObjects(l.GeneratedDir) {
		name, err := k.copy(path)
		if err != nil {
			return r, err
		}
		r.Generated = append(r.Generated, name)
	}
	if len(r.Generated) > 0 {
		r.Symbols, err = elfinfo.SymbolDigest(l.Output)
	}
	return r, err
}

func (k *Keeper) copy(path string) (name string, err error) {
	from, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer from.Close()
	info, err := from.Stat()
	if err != nil {
		return "", err
	}
	version := fileVersion{path, info.Size(), info.ModTime().UnixNano()}
	k.mu.Lock()
	defer k.mu.Unlock()
	if name, ok := k.names[version]; ok {
		return name, nil
	}
	name = fmt.Sprint(keptPrefix, len(k.names))
	to, err := os.Create(filepath.Join(k.dir, name))
	if err != nil {
		return "", err
	}
	_, err = io.Copy(to, from)
	if err := errors.Join(err, to.Close()); err != nil {
		return "", err
	}
	k.names[version] = name
	return name, nil
}

// dependencies lists the places where a linker could find the libraries that a
// shared library needs. A link's trace leaves those out.
func dependencies(library string) (paths []string) {
	f, err := elf.Open(library)
	if err != nil {
		return nil
	}
	defer f.Close()
	needed, _ := f.ImportedLibraries()
	rpath, _ := f.DynString(elf.DT_RPATH)
	runpath, _ := f.DynString(elf.DT_RUNPATH)
	origin := filepath.Dir(library)
	search := strings.Join(slices.Concat([]string{origin}, rpath, runpath), ":")
	for _, dir := range filepath.SplitList(strings.ReplaceAll(search, "$ORIGIN", origin)) {
		for _, name := range needed {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// partition matches the number of a generated object: GCC's X.ltransN.ltrans.o and LLVM's X.oN.
var partition = regexp.MustCompile(`(?:\.ltrans(\d+)\.ltrans\.o|\.o(\d+))$`)

// generatedObjects lists the objects in dir, in the order in which they were linked.
func generatedObjects(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); isObject(path) {
			paths = append(paths, path)
		}
	}
	number := func(path string) int {
		m := partition.FindStringSubmatch(path)
		if m == nil {
			return -1
		}
		n, _ := strconv.Atoi(m[1] + m[2])
		return n
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(number(a), number(b)) })
	return paths
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// isObject reports whether the file at path is a relocatable ELF object.
func isObject(path string) bool {
	f, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return f.Type == elf.ET_REL
}

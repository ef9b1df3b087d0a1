//go:build linux

package trace

import (
	"debug/elf"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/internal/fspath"
)

// A request is one use of a path that a process is about to make.
type request struct {
	pid int
	// dir is the folder to which name is relative. It holds no link.
	dir, name string
	use       Use
	// follow says that a link at the end is followed.
	follow bool
	// onlyNew says that the call fails if the path exists, as mkdir does.
	onlyNew bool
	// shares says that the file gets a second name, through which it could be changed.
	shares bool
	// moves says that the file or folder gets another name, under which it may be read.
	moves bool
}

// A place is where a path leads.
type place struct {
	path string
	// mode is the st_mode of the file, or 0 if nothing is there.
	mode uint32
	// short says that the walk stopped early, because path is not a folder and more elements follow it.
	short bool
}

func (p place) exists() bool { return p.mode != 0 }

func (p place) is(kind uint32) bool { return p.mode&unix.S_IFMT == kind }

// effectOn returns what the request really does, given what is at the end of its path.
func (r request) effectOn(p place) Use {
	switch {
	case p.short, r.onlyNew && p.exists():
		// The call fails, and the process learns only what is there.
		return Looked
	case !p.exists():
		return r.use&(Written|Removed) | Looked
	case p.is(unix.S_IFDIR):
		return r.use&^(Read|Executed) | Looked
	}
	return r.use
}

// use records a request, and reports whether it may go on.
func (o *Observer) use(r request) (allowed bool) {
	p := o.resolve(r)
	use := r.effectOn(p)
	changes := use.Has(Written) || p.exists() && (use.Has(Removed) || r.shares)
	if changes && o.isProtected(p.path) {
		if !slices.Contains(o.report.Refused, p.path) {
			o.report.Refused = append(o.report.Refused, p.path)
		}
		return false
	}
	if changes && p.is(unix.S_IFDIR) {
		// The folder may be moved or removed, and a link may take its place.
		clear(o.folders)
	}
	o.provide(p.path, use)
	firstExecution := use.Has(Executed) && !o.report.Uses[p.path].Has(Executed)
	o.record(p.path, use)
	if r.moves && p.is(unix.S_IFDIR) {
		o.recordContents(p.path)
	}
	if !p.exists() {
		o.recordMiss(p.path)
	}
	if firstExecution && p.is(unix.S_IFREG) {
		o.noteProgram(r, p)
	}
	return true
}

func (o *Observer) isProtected(path string) bool {
	return o.Protects != nil && !isKernelPath(path) && o.Protects(path)
}

// recordContents records everything in a folder as used. The folder is about to move, and its files may then be
// read under other names.
func (o *Observer) recordContents(folder string) {
	_ = filepath.WalkDir(folder, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() {
			o.record(path, Listed)
		} else {
			o.record(path, Read|Written)
		}
		return nil
	})
}

// maxLinks is the most that Linux follows in one path.
const maxLinks = 40

// resolve walks a path as the kernel will, and records the links on the way.
func (o *Observer) resolve(r request) place {
	at, rest := r.dir, r.name
	if filepath.IsAbs(rest) {
		at = "/"
	}
	for links := 0; rest != ""; {
		element, after, goesOn := strings.Cut(rest, "/")
		rest = after
		switch element {
		case "", ".":
			continue
		case "..":
			at = filepath.Dir(at)
			continue
		}
		next := strings.TrimSuffix(at, "/") + "/" + element
		if next == "/proc/self" || next == "/proc/thread-self" {
			next = "/proc/" + strconv.Itoa(r.pid)
		}
		if o.folders[next] {
			at = next
			continue
		}
		var stat unix.Stat_t
		_ = unix.Lstat(next, &stat)
		p := place{path: next, mode: stat.Mode, short: strings.Trim(rest, "/") != ""}
		switch {
		case p.is(unix.S_IFDIR):
			o.enter(next)
			at = next
		case p.is(unix.S_IFLNK) && (goesOn || r.follow) && links < maxLinks:
			links++
			o.record(next, Looked)
			target, _ := os.Readlink(next)
			if filepath.IsAbs(target) {
				at = "/"
			}
			if goesOn {
				target += "/" + rest
			}
			rest = target
		default:
			return p
		}
	}
	return place{path: at, mode: unix.S_IFDIR}
}

func (o *Observer) enter(folder string) {
	o.provide(folder, Looked)
	if o.folders == nil {
		o.folders = map[string]bool{}
	}
	o.folders[folder] = true
}

// isKernelPath reports whether a path is a device, or a view of the kernel's state.
func isKernelPath(path string) bool {
	under := func(dir string) bool { return fspath.Holds(dir, path) }
	return under("/proc") || under("/sys") || under("/dev") && !under("/dev/shm")
}

// noteProgram records the side effects of executing a file: its interpreter is executed too, and it may expect
// privileges.
func (o *Observer) noteProgram(r request, program place) {
	if program.mode&(unix.S_ISUID|unix.S_ISGID) != 0 && os.Geteuid() != 0 {
		o.privileged = true
	}
	if interpreter := interpreterOf(program.path); interpreter != "" {
		r.name = interpreter
		r.dir = workingFolder(r.pid)
		o.use(r)
	}
}

// interpreterOf returns a binary's loader or a script's interpreter, or "" if there is none. The kernel opens that
// file without a system call that the filter could stop.
func interpreterOf(program string) string {
	f, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer f.Close()
	// Linux reads this much of a script's first line.
	const longest = 256
	text := io.Reader(io.NewSectionReader(f, 0, longest))
	prefix := "#!"
	if binary, err := elf.NewFile(f); err == nil {
		for _, segment := range binary.Progs {
			if segment.Type == elf.PT_INTERP {
				text = segment.Open()
				prefix = ""
			}
		}
	}
	head, _ := io.ReadAll(text)
	line, _, _ := strings.Cut(strings.TrimRight(string(head), "\x00"), "\n")
	command, found := strings.CutPrefix(line, prefix)
	if words := strings.Fields(command); found && len(words) > 0 {
		return words[0]
	}
	return ""
}

func workingFolder(pid int) string {
	dir, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/cwd")
	return dir
}

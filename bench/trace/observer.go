//go:build linux

// Package trace observes which files a tree of processes uses, failed look-ups included.
//
// A seccomp filter stops each call that takes a path, and an [Observer] in another
// process notes it and lets it go on. Unlike ptrace, that leaves debuggers and
// sanitizers working. It needs no privilege. It keeps builds honest, and is no
// defence against a hostile one.
package trace

import (
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
)

// A Use is a set of things that were done with a path.
type Use uint8

// The uses.
const (
	// Looked is a question about a path, which need not exist.
	Looked Use = 1 << iota
	// Listed is the reading of a folder's names.
	Listed
	Read
	Executed
	// Written covers creating, altering and moving.
	Written
	Removed
)

// Has reports whether u includes any of the others.
func (u Use) Has(others Use) bool { return u&others != 0 }

// Files holds files that are put in place only when they are needed.
type Files interface {
	// Provide is called before each use of a path, and for each folder on the way to it.
	Provide(path string, use Use) error
	// ProvideAll is called once uses can no longer be seen.
	ProvideAll() error
}

// An Observer gathers what processes do with files. It is safe for concurrent use, and may serve many executions.
// The paths that it reports are absolute, and only their last element can be a link.
type Observer struct {
	// Protects, unless nil, says which paths must not be written or removed.
	Protects func(path string) bool
	// HideRings makes io_uring seem absent, since it can open files unseen. Without HideRings, a process that uses
	// io_uring makes the report blind.
	HideRings bool

	interrupted atomic.Bool

	mu     sync.Mutex
	report Report
	// files may be nil, and err is its first error.
	files Files
	err   error
	// privileged says that a program such as sudo was run.
	privileged bool
	// folders holds paths that are known to be folders, and not links.
	folders map[string]bool
	// misses counts the failed look-ups.
	misses int
}

// A Report is what an observer has seen.
type Report struct {
	Uses map[string]Use
	// Blind, unless empty, says why Uses may lack something.
	Blind string
	// Refused lists the protected paths that a process tried to change.
	Refused []string
	// Missed holds the paths that were not found. A path's number is higher if it was last looked for later.
	Missed map[string]int
}

// Report returns what has been seen so far.
func (o *Observer) Report() Report {
	o.mu.Lock()
	defer o.mu.Unlock()
	r := o.report
	r.Uses = maps.Clone(r.Uses)
	r.Missed = maps.Clone(r.Missed)
	r.Refused = slices.Clone(r.Refused)
	return r
}

// SetFiles makes the observer ask files for each path before a process uses it.
func (o *Observer) SetFiles(files Files) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.files = files
	clear(o.folders)
	if o.report.Blind != "" {
		o.keepError(files.ProvideAll())
	}
}

// Err is the first error in putting a file in place.
func (o *Observer) Err() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

// Privileged reports whether a program such as sudo was run. It got no privilege, since it was traced.
func (o *Observer) Privileged() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.privileged
}

// Interrupted reports whether a signal has interrupted a call that waited to be observed. The kernel restarts most
// such calls, but a call fails if the program's handler lacks SA_RESTART.
func (o *Observer) Interrupted() bool { return o.interrupted.Load() }

// Blind records that uses go unseen from now on, and why.
func (o *Observer) Blind(reason string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.blind(reason)
}

func (o *Observer) blind(reason string) {
	if o.report.Blind != "" {
		return
	}
	o.report.Blind = reason
	if o.files != nil {
		o.keepError(o.files.ProvideAll())
	}
}

func (o *Observer) keepError(err error) {
	if o.err == nil {
		o.err = err
	}
}

// ReadDir calls [os.ReadDir] and records that as a use by the observed processes. It serves for patterns that
// optbench expands in their commands. The path must be absolute.
func (o *Observer) ReadDir(path string) ([]os.DirEntry, error) {
	o.mu.Lock()
	o.use(request{pid: os.Getpid(), dir: "/", name: path, use: Listed, follow: true})
	o.mu.Unlock()
	return os.ReadDir(path)
}

func (o *Observer) provide(path string, use Use) {
	if o.files != nil {
		o.keepError(o.files.Provide(path, use))
	}
}

func (o *Observer) recordMiss(path string) {
	if o.report.Missed == nil {
		o.report.Missed = map[string]int{}
	}
	o.misses++
	o.report.Missed[path] = o.misses
}

func (o *Observer) record(path string, use Use) {
	if isKernelPath(path) {
		return
	}
	if o.report.Uses == nil {
		o.report.Uses = map[string]Use{}
	}
	o.report.Uses[path] |= use
}

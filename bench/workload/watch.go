//go:build linux

package workload

import (
	"cmp"
	"os"

	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/results"
)

// A watch observes a sandbox from its setup until its first timed execution. The zero value observes nothing.
type watch struct {
	observer *trace.Observer
	files    *Copy
	ended    bool
}

func (w *watch) start() { w.observer = new(trace.Observer) }

// active gives the observer, or nil if nothing is being observed.
func (w *watch) active() *trace.Observer {
	if w.ended {
		return nil
	}
	return w.observer
}

// moveTo follows the sandbox to a fresh copy at the same path.
func (w *watch) moveTo(files *Copy) {
	w.close()
	w.files = files
	if o := w.active(); o != nil {
		o.SetFiles(files)
	}
}

func (w *watch) readDir(path string) ([]os.DirEntry, error) {
	if o := w.active(); o != nil {
		return o.ReadDir(path)
	}
	return os.ReadDir(path)
}

func (w *watch) end() error {
	if w.active() == nil {
		return nil
	}
	w.ended = true
	return w.files.seal()
}

// hindered reports whether the watch may have made processes behave otherwise than they would have, and
// then ends it. Outcome is how they ended. What they use from then on is not known.
func (w *watch) hindered(outcome error) bool {
	o := w.active()
	switch {
	case o == nil:
		return w.files != nil && w.files.tripped()
	case o.Privileged():
		o.Blind("a command needs privileges, as sudo does")
	case outcome != nil && o.Interrupted() && AsFailure(outcome).Status == results.Failed:
		o.Blind("a command failed after a signal had interrupted a traced call")
	default:
		return false
	}
	w.ended = true
	return true
}

// unhindered does something, and does it again with all files at hand and no tracing if those hindered it.
func (w *watch) unhindered(do func() error) error {
	err := do()
	if w.hindered(err) {
		if err = w.files.ProvideAll(); err == nil {
			err = do()
		}
	}
	return cmp.Or(w.err(), err)
}

// err is any failure to copy a file on demand, which explains whatever followed.
func (w *watch) err() error {
	if o := w.active(); o != nil {
		return o.Err()
	}
	return nil
}

func (w *watch) close() {
	if w.files != nil {
		w.files.removeTripwire()
	}
}

// Tree gives the snapshot that the sandbox is a copy of.
func (s *Sandbox) Tree() *Tree { return s.tree }

// Observation gives what the sandbox's setup, training and warm-ups have used, apart from the files
// of its programs. It is for a sandbox that trains, or is one side of a comparison.
func (s *Sandbox) Observation(scratch func(path string) bool) Observation {
	report := s.watch.observer.Report()
	delete(report.Uses, s.bin)
	for name := range s.displaced {
		delete(report.Uses, s.files.path(name))
	}
	return s.tree.Observation(report, s.files, scratch)
}

// ProductsRead names those of the last program's files that were read in the same time.
func (s *Sandbox) ProductsRead() (names []string) {
	uses := s.watch.observer.Report().Uses
	for name := range s.installed {
		if uses[s.files.path(name)].Has(trace.Read) {
			names = append(names, name)
		}
	}
	return names
}

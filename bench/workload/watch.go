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

// active returns the observer, or nil if nothing is being observed.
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

// end stops the tracing for good, and readies the copy for processes that are not traced.
func (w *watch) end() error {
	if w.active() == nil {
		return nil
	}
	w.ended = true
	return w.files.seal()
}

// endIfInterfered reports whether tracing, or a file that was not copied, may have changed how the last
// processes behaved. If so, tracing ends, and the files that are used from then on are unknown.
// Outcome is the error of those processes, or nil.
func (w *watch) endIfInterfered(outcome error) bool {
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

// retryIfInterfered calls run. If the watch may have interfered, it copies all files and calls run again untraced.
func (w *watch) retryIfInterfered(run func() error) error {
	err := run()
	if w.endIfInterfered(err) {
		err = w.files.ProvideAll()
		if err == nil {
			err = run()
		}
	}
	return cmp.Or(w.err(), err)
}

// err returns the first failure to copy a file on demand. It takes precedence over a command's error, which it may
// have caused.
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

//go:build linux

// Package launch runs one process at a time and measures it: pinned, timed,
// counted, and with every descendant killed when it ends.
//
// A [Launcher] is a second copy of the running program (see serve.go). It
// adopts orphans, so it can end a whole process tree, and it does so when its
// parent dies, however that happens.
package launch

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/bench/trace"
)

// MaxOutput is the most that one execution may write to stdout or stderr.
const MaxOutput = 4 << 30

// A Spec describes one execution.
type Spec struct {
	// Args[0] is looked up on Env's PATH unless it has a slash.
	Args, Env []string
	Dir       string
	// Stdin is a file to read; without one, input is empty. Stdout and Stderr
	// are files to replace, and may be the same.
	Stdin, Stdout, Stderr string
	// CPUs is where the process may run. If it is empty, the process may run wherever this process may.
	CPUs    []int
	Timeout time.Duration // 0 is none
	Events  []Event
	// SamplePeriod, unless 0, asks for a sample after each such span of CPU time.
	SamplePeriod time.Duration
	// MostSamples, unless 0, bounds the samples that are kept. See [Profile.Weight].
	MostSamples int
	// Census asks for a count of the threads that are ready to run at once. Counting disturbs the timing.
	Census bool
	// Linger lets the descendants that outlive the process run until the launcher is closed.
	Linger bool
}

// An End says why a process stopped.
type End int

// The ways to end.
const (
	Exited End = iota
	TimedOut
	Flooded  // it wrote more than MaxOutput
	DiskFull // there was no room for more output
)

// A Result is what one execution cost. It covers the process and the
// descendants that it waited for.
type Result struct {
	End             End
	Status          syscall.WaitStatus
	Wall, User, Sys time.Duration
	// PeakRSS is in bytes, of the largest single process.
	PeakRSS                           int64
	PageFaults, MajorFaults, Switches int64
	// Waits counts the switches in which the process gave up the CPU itself.
	Waits int64
	// Queued is how long the first thread was ready to run but had no CPU, minus the CPU time of the other threads
	// and the descendants, which may have kept it waiting.
	Queued time.Duration
	// Counts holds a count for each of Spec.Events. The count of an event that was not counted is NaN.
	Counts []float64
	// Parallelism is how many threads were ready to run at once, from a census.
	Parallelism int
	// Orphans says that processes were still running when the first one ended.
	Orphans bool
	// Profile is nil unless the spec has a SamplePeriod.
	Profile *Profile
}

// Lost returns the time that other work took from a process that had one CPU. It includes neither the time in
// which the process slept, nor the time that its own threads took.
func (r Result) Lost() time.Duration {
	idle := max(0, r.Wall-r.User-r.Sys)
	switch {
	case r.Waits == 0:
		// It never slept, so this also counts what a hypervisor took.
		return idle
	case r.Switches == r.Waits:
		// It was never preempted.
		return 0
	}
	return min(idle, r.Queued)
}

// Err describes an execution that did not end with status 0.
func (r Result) Err() error {
	switch {
	case r.End == TimedOut:
		return ErrTimeout
	case r.End == DiskFull:
		return errors.New("no space left on the disk that takes its output; " +
			"make room, or choose another with --cache (TMPDIR for `time`)")
	case r.End == Flooded:
		return fmt.Errorf("wrote more than %d GiB of output", MaxOutput>>30)
	case r.Status.Signaled():
		return fmt.Errorf("killed by %s (%v)", unix.SignalName(r.Status.Signal()), r.Status.Signal())
	case r.Status.ExitStatus() != 0:
		return fmt.Errorf("exit status %d", r.Status.ExitStatus())
	}
	return nil
}

// ErrTimeout is the [Result.Err] of an execution that outlasted its timeout.
var ErrTimeout = errors.New("timed out")

// A request starts a process or, with no Spec, signals the one that is running.
type request struct {
	Spec   *Spec
	Traced bool
	Signal syscall.Signal
	Target string
}

// A reply is the server's answer to a request that has a Spec.
type reply struct {
	Result Result
	// Err is nil if the process was run.
	Err *remoteError
}

// A remoteError is an error of the server, in a form that can cross the pipe.
type remoteError struct {
	Message string
	// Errno is the error of the system call that failed, or 0 if there was none.
	Errno syscall.Errno
}

func (e *remoteError) Error() string { return e.Message }

func (e *remoteError) Unwrap() error {
	if e.Errno == 0 {
		return nil
	}
	return e.Errno
}

func replyOf(result Result, err error) reply {
	if err == nil {
		return reply{Result: result}
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return reply{Err: &remoteError{Message: err.Error(), Errno: errno}}
}

// A Launcher runs processes one after another. The zero value is ready for
// use. Only Signal may be called during Run.
type Launcher struct {
	// mu guards enc.
	mu       sync.Mutex
	server   *exec.Cmd
	requests io.Closer
	enc      *gob.Encoder
	dec      *gob.Decoder
	// listeners is the socket on which the server hands over the seccomp listener of each traced process.
	listeners *os.File
}

func (l *Launcher) start() error {
	// In a session of its own, Ctrl-C cannot end it before it has cleaned up.
	server := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{serverName}, Stderr: os.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	requests, err := server.StdinPipe()
	if err != nil {
		return err
	}
	replies, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	ours := os.NewFile(uintptr(ends[0]), "listeners")
	theirs := os.NewFile(uintptr(ends[1]), "listeners")
	defer theirs.Close()
	server.ExtraFiles = []*os.File{theirs}
	if err := server.Start(); err != nil {
		return errors.Join(fmt.Errorf("starting the launcher: %w", err), ours.Close())
	}
	l.listeners = ours
	l.mu.Lock()
	defer l.mu.Unlock()
	l.server = server
	l.requests = requests
	l.enc = gob.NewEncoder(requests)
	l.dec = gob.NewDecoder(replies)
	return nil
}

func (l *Launcher) send(r request) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.enc == nil {
		return os.ErrClosed
	}
	return l.enc.Encode(r)
}

// Signal signals the running program. Where that is a shell or a profiler, the
// signal goes to the first of its descendants that executes the file target, so
// that whatever wraps it can finish in order.
func (l *Launcher) Signal(signal syscall.Signal, target string) {
	// If there is no launcher, there is no program either.
	_ = l.send(request{Signal: signal, Target: target})
}

// Run executes spec. An error means that the process could not be started, or that ctx ended. If a system call
// failed, the error wraps its [syscall.Errno]. A process that starts and fails has a Result and no error. No
// descendant outlives the call, unless spec sets Linger.
func (l *Launcher) Run(ctx context.Context, spec Spec) (Result, error) { return l.run(ctx, spec, nil) }

func (l *Launcher) run(ctx context.Context, spec Spec, o *trace.Observer) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	if l.server == nil {
		if err := l.start(); err != nil {
			return Result{}, err
		}
	}
	// Closing the pipe makes the server kill the process and end.
	requests := l.requests
	stop := context.AfterFunc(ctx, func() { _ = requests.Close() })
	r, err := l.exchange(spec, o)
	cancelled := !stop()
	_, refused := errors.AsType[*refusal](err)
	switch {
	case cancelled:
		l.Close()
		return Result{}, ctx.Err()
	case refused:
		return Result{}, err
	case err != nil:
		l.Close()
		return Result{}, fmt.Errorf("the launcher died: %w", err)
	case r.Err != nil:
		return Result{}, r.Err
	}
	return r.Result, nil
}

// exchange sends a request, and waits for its reply. The observer may be nil.
func (l *Launcher) exchange(spec Spec, o *trace.Observer) (r reply, err error) {
	if err := l.send(request{Spec: &spec, Traced: o != nil}); err != nil {
		return r, err
	}
	if o != nil {
		stop, err := l.observe(o)
		if err != nil {
			return r, err
		}
		defer stop()
	}
	err = l.dec.Decode(&r)
	return r, err
}

// Close ends the launcher's process. A later Run starts another.
func (l *Launcher) Close() {
	if l.server == nil {
		return
	}
	_ = l.requests.Close()
	_ = l.server.Wait()
	_ = l.listeners.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.server = nil
	l.enc = nil
}

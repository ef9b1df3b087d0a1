//go:build linux

package launch

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
)

const serverName = "optbench-launcher"

// Taking over in init lets any program that imports this package, tests
// included, be its own launcher.
func init() {
	if len(os.Args) == 1 && os.Args[0] == serverName {
		if err := serve(); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", serverName, err)
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
}

// A server is the process that does a Launcher's work.
type server struct {
	// allowed holds the CPUs that the server could use when it started.
	allowed unix.CPUSet
	// hangup is closed when the client has gone or we are told to stop.
	hangup chan struct{}
}

func serve() error {
	// Children inherit their affinity and counters from the forking thread.
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	// Go raises the open-file limit at start-up and restores it for an exec,
	// even one that fails. Programs should get the user's limit.
	_ = syscall.Exec("", nil, nil)
	defer reapAll()
	unix.CloseOnExec(listenersFD)
	s := server{hangup: make(chan struct{})}
	if err := unix.SchedGetaffinity(0, &s.allowed); err != nil {
		return err
	}
	executions := make(chan request)
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	go func() {
		<-stop
		close(s.hangup)
	}()
	go func() {
		readRequests(executions)
		stop <- unix.SIGHUP
	}()
	replies := gob.NewEncoder(os.Stdout)
	for {
		select {
		case <-s.hangup:
			return nil
		case r := <-executions:
			if err := s.execute(r, replies); err != nil {
				return err
			}
		}
	}
}

// readRequests passes on each request to start a process, and serves each request for a signal itself.
// It returns when the client has closed the pipe.
func readRequests(executions chan<- request) {
	requests := gob.NewDecoder(os.Stdin)
	for {
		var r request
		if requests.Decode(&r) != nil {
			return
		}
		if r.Spec != nil {
			executions <- r
		} else {
			signalProgram(r.Signal, r.Target)
		}
	}
}

func (s *server) execute(r request, replies *gob.Encoder) error {
	if !r.Traced {
		return replies.Encode(replyOf(s.run(*r.Spec)))
	}
	if answer, started := s.runTraced(*r.Spec); started {
		return replies.Encode(answer)
	}
	return nil
}

func (s *server) run(spec Spec) (Result, error) {
	path, err := interp.LookPathDir(spec.Dir, expand.ListEnviron(spec.Env...), spec.Args[0])
	if err != nil {
		return Result{}, err
	}
	files, err := openStreams(spec)
	defer func() {
		for _, f := range files {
			_ = f.Close()
		}
	}()
	if err != nil {
		return Result{}, err
	}
	if err := s.pin(spec.CPUs); err != nil {
		return Result{}, err
	}
	counters := openCounters(spec.Events)
	defer counters.close()
	finishProfile := func() *Profile { return nil }
	if spec.SamplePeriod > 0 {
		sampler, err := openSampler(spec.SamplePeriod)
		if err != nil {
			return Result{}, err
		}
		sampler.thinning.most = spec.MostSamples
		finishProfile = sampler.follow()
	}

	done := make(chan struct{})
	watched := make(chan Result, 1)
	go func() { watched <- s.watch(spec, files[1:], done) }()
	timing, err := spawn(path, spec, files)
	close(done)
	result := <-watched
	if !spec.Linger {
		result.Orphans = reapAll()
	}
	result.Profile = finishProfile()
	// If the watch killed the processes, spawn fails too, and End says why.
	if err != nil && result.End == Exited {
		return Result{}, err
	}
	if diskFull(files[1]) {
		result.End = DiskFull
	}
	timing.describe(&result)
	result.Counts = counters.read()
	return result, nil
}

// pin moves the calling thread to some CPUs, or to all that are allowed if cpus is empty.
func (s *server) pin(cpus []int) error {
	set := s.allowed
	if len(cpus) > 0 {
		set.Zero()
		for _, cpu := range cpus {
			set.Set(cpu)
		}
	}
	if err := unix.SchedSetaffinity(0, &set); err != nil {
		return fmt.Errorf("pinning to CPUs %v: %w", cpus, err)
	}
	return nil
}

// openStreams opens stdin, stdout and stderr, and returns them in that order. With an error it returns the files
// that it had opened, which the caller must close.
func openStreams(spec Spec) ([]*os.File, error) {
	if spec.Stdin == "" {
		spec.Stdin = os.DevNull
	}
	stdin, err := os.Open(spec.Stdin)
	if err != nil {
		return nil, err
	}
	files := []*os.File{stdin}
	for _, name := range slices.Compact([]string{spec.Stdout, spec.Stderr}) {
		// Truncating in place would make ext4 flush the file as the process exits.
		if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return files, err
		}
		f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			return files, err
		}
		files = append(files, f)
	}
	if spec.Stdout == spec.Stderr {
		files = append(files, files[1])
	}
	return files, nil
}

// watch enforces the limits on an execution until done is closed. It fills in
// the result's End and Parallelism.
func (s *server) watch(spec Spec, outputs []*os.File, done <-chan struct{}) Result {
	var deadline, poll <-chan time.Time
	if spec.Timeout > 0 {
		deadline = time.After(spec.Timeout)
	}
	var threads census
	if spec.Census {
		poll = time.Tick(censusPeriod)
	}
	sizeCheck := time.Tick(time.Second)
	for {
		select {
		case <-done:
			return Result{Parallelism: threads.parallelism()}
		case <-poll:
			threads.count()
		case <-s.hangup:
			killUntil(done)
			return Result{}
		case <-deadline:
			killUntil(done)
			return Result{End: TimedOut}
		case <-sizeCheck:
			if slices.ContainsFunc(outputs, isFlooded) {
				killUntil(done)
				return Result{End: Flooded}
			}
		}
	}
}

func isFlooded(output *os.File) bool {
	info, err := output.Stat()
	return err == nil && info.Size() > MaxOutput
}

// killUntil kills all descendants until done is closed. Once is not enough, since the program
// may not have been forked yet.
func killUntil(done <-chan struct{}) {
	const pause = 10 * time.Millisecond
	for {
		killDescendants()
		select {
		case <-done:
			return
		case <-time.After(pause):
		}
	}
}

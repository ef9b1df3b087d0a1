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

// A server is the far end of a Launcher.
type server struct {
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
		for dec := gob.NewDecoder(os.Stdin); ; {
			var r request
			switch {
			case dec.Decode(&r) != nil:
				stop <- unix.SIGHUP
				return
			case r.Spec != nil:
				executions <- r
			default:
				signalProgram(r.Signal, r.Target)
			}
		}
	}()
	for enc := gob.NewEncoder(os.Stdout); ; {
		select {
		case <-s.hangup:
			return nil
		case r := <-executions:
			if err := s.execute(r, enc); err != nil {
				return err
			}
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

// openStreams returns stdin, stdout and stderr, or those that it opened
// before an error.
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
func (s *server) watch(spec Spec, outputs []*os.File, done <-chan struct{}) (result Result) {
	var deadline, poll <-chan time.Time
	if spec.Timeout > 0 {
		deadline = time.After(spec.Timeout)
	}
	var threads census
	if spec.Census {
		poll = time.Tick(censusPeriod)
	}
	sizeCheck := time.Tick(time.Second)
	for stop := false; !stop; {
		select {
		case <-done:
			result.Parallelism = threads.parallelism()
			return result
		case <-poll:
			threads.count()
		case <-s.hangup:
			stop = true
		case <-deadline:
			result.End, stop = TimedOut, true
		case <-sizeCheck:
			for _, f := range outputs {
				if info, err := f.Stat(); err == nil && info.Size() > MaxOutput {
					result.End, stop = Flooded, true
				}
			}
		}
	}
	// Repeat, since the process may not have been forked yet.
	for {
		killDescendants()
		select {
		case <-done:
			return result
		case <-time.After(10 * time.Millisecond):
		}
	}
}

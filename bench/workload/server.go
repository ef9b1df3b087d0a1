//go:build linux

package workload

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

const (
	// readyPoll is the pause between two tests of whether a server is ready.
	readyPoll = 5 * time.Millisecond
	// stopGrace is how long a server has to end, unless the timeout is shorter.
	stopGrace = 30 * time.Second
)

// A server is one start of a workload's server, which serves one load.
type server struct {
	runner *runner
	config *matrix.Server
	port   int
	// executable is the installed program, which is sent the signal to stop.
	executable string
	// timeout limits the wait for the server to be ready, and it limits the load.
	timeout time.Duration

	spec   launch.Spec
	cancel context.CancelFunc
	// ended is closed once result and err are set.
	ended  chan struct{}
	result launch.Result
	err    error
	// killed says that the server did not stop when asked, and was killed.
	killed bool
}

// serve runs a load against a fresh server. The execution's wall time is the load's.
// Its other measurements are the server's, from its start to its end.
func serve(ctx context.Context, r *runner, p Program, load cmdline.Command, o Options) (Execution, error) {
	port, err := freePort(ctx)
	if err != nil {
		return Execution{}, err
	}
	s := &server{runner: r, config: r.area.w.Serve, port: port, executable: r.installer.executable(p)}
	o.Env = append(slices.Clip(o.Env), s.portSetting())
	run, err := newProgramRun(ctx, r, p, s.config.Start, o)
	if err != nil {
		return Execution{}, err
	}
	s.start(ctx, run.spec)
	defer s.close()

	errReady := s.awaitReady(ctx)
	if err := cmp.Or(errReady, run.confirm(ctx)); err != nil {
		return Execution{}, err
	}
	loadResult, err := s.runLoad(ctx, load, o)
	if err != nil {
		return Execution{}, err
	}
	if err := s.stop(ctx); err != nil {
		return Execution{}, err
	}
	e := Execution{
		Result:          s.result,
		ServerTime:      s.result.Wall,
		Killed:          s.killed,
		LoadParallelism: loadResult.Parallelism,
	}
	e.Wall = loadResult.Wall
	if err := s.checkEnd(o.Training); err != nil {
		return e, err
	}
	return e, hidePort(r.area.stdout(), port)
}

func freePort(ctx context.Context) (int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:0")
	if err != nil {
		return 0, fmt.Errorf("finding a free port: %w", err)
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

func (s *server) portSetting() string { return "PORT=" + strconv.Itoa(s.port) }

// hook returns the settings of a command that talks to the server. Such a command is no part of the
// program, so it does not get the program's libraries.
func (s *server) hook(kind string) hook { return hook{kind: kind, env: []string{s.portSetting()}} }

// start runs the server in the background. The caller must call close.
func (s *server) start(ctx context.Context, spec launch.Spec) {
	s.timeout = spec.Timeout
	spec.Timeout = 0
	spec.Stdin = ""
	spec.Stdout = s.runner.area.serverLog()
	spec.Stderr = spec.Stdout
	s.spec = spec
	s.ended = make(chan struct{})
	ctx, s.cancel = context.WithCancel(ctx)
	observer := s.runner.watch.active()
	go func() {
		defer close(s.ended)
		s.result, s.err = s.runner.background.RunObserved(ctx, spec, observer)
	}()
}

// close kills the server if it still runs, and waits for its end.
func (s *server) close() {
	s.cancel()
	<-s.ended
}

func (s *server) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

// outcome returns the error of a server that has ended, or nil if it ended with status 0.
func (s *server) outcome() error { return cmp.Or(s.err, Outcome(s.spec, s.result)) }

// failure returns an error with the end of the server's log.
func (s *server) failure(status results.Status, reason string) error {
	return &Failure{Status: status, Reason: reason, Log: tail(s.spec.Stderr)}
}

func (s *server) awaitReady(ctx context.Context) error {
	start := time.Now()
	for {
		err := s.probe(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-s.ended:
			why := cmp.Or(s.outcome(), s.failure(results.Failed, "it must stay in the foreground"))
			return fmt.Errorf("the server ended before it was ready: %w", why)
		case <-time.After(readyPoll):
		}
		if time.Since(start) > s.timeout {
			return s.failure(results.Timeout, fmt.Sprintf("the server was not ready after %v: %v", s.timeout, err))
		}
	}
}

// probe returns nil if the server is ready. Without a ready command, it is ready once it accepts a connection.
func (s *server) probe(ctx context.Context) error {
	if !s.config.Ready.IsZero() {
		return s.runner.runHook(ctx, s.hook("ready"), s.config.Ready)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp4", "127.0.0.1:"+strconv.Itoa(s.port))
	if err != nil {
		return err
	}
	return conn.Close()
}

func (s *server) runLoad(ctx context.Context, load cmdline.Command, o Options) (launch.Result, error) {
	area := s.runner.area
	env := WithEnv(s.runner.installer.env.hooks, append(harnessEnv(area), s.portSetting())...)
	spec, err := s.runner.spec(load, env, area.w.Stdin)
	if err != nil {
		return launch.Result{}, err
	}
	spec.Stdout = area.stdout()
	spec.Stderr = area.stderr()
	spec.CPUs = o.LoadCPUs
	spec.Timeout = s.timeout
	spec.Census = o.Inspect
	result, errLoad := s.runner.run(ctx, spec)
	// The server's failure comes first, because it would explain the load's.
	if s.hasEnded() {
		if err := s.outcome(); err != nil {
			return result, fmt.Errorf("the server died under load: %w", err)
		}
	}
	if errLoad != nil {
		return result, fmt.Errorf("the load: %w", errLoad)
	}
	return result, nil
}

// stop asks the server to end, and kills it if it has not ended in time.
func (s *server) stop(ctx context.Context) error {
	if s.config.Stop.IsZero() {
		s.runner.background.Signal(s.config.Signal, s.executable)
	} else if err := s.runner.runHook(ctx, s.hook("stop"), s.config.Stop); err != nil {
		return err
	}
	select {
	case <-s.ended:
	case <-time.After(min(stopGrace, s.runner.area.w.Measure.Timeout)):
		s.killed = true
		s.runner.background.Signal(syscall.SIGKILL, s.executable)
		<-s.ended
	}
	return s.err
}

// checkEnd returns an error if the way in which the stopped server ended spoils the execution.
func (s *server) checkEnd(training bool) error {
	// The signal is 0 if a command stops the server.
	endedBySignal := s.config.Signal != 0 && signalOf(s.result.Status) == s.config.Signal
	switch {
	case s.killed && training:
		return s.failure(results.Failed,
			"the server did not stop and had to be killed, so its profile is lost; say how to stop it under serve")
	case s.killed, endedBySignal:
		// The server ended by a signal that optbench sent, which is no failure.
		return nil
	}
	if err := s.outcome(); err != nil {
		return fmt.Errorf("the server, on being stopped: %w", err)
	}
	return nil
}

// hidePort replaces the port with "$PORT" in the load's output, because the port differs in every execution.
func hidePort(output string, port int) error {
	info, err := os.Stat(output)
	if err != nil || info.Size() > maxLog {
		return err
	}
	text, err := os.ReadFile(output)
	if err != nil {
		return err
	}
	mention := regexp.MustCompile(`(?i)(:|port\W{1,3})` + strconv.Itoa(port) + `\b`)
	hidden := mention.ReplaceAll(text, []byte("${1}$$PORT"))
	if bytes.Equal(hidden, text) {
		return nil
	}
	return os.WriteFile(output, hidden, 0o600)
}

//go:build linux

package workload

import (
	"bytes"
	"cmp"
	"context"
	"errors"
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
	"github.com/optbench/optbench/results"
)

const (
	readyPoll = 5 * time.Millisecond
	// stopGrace is how long a server has to end, unless the timeout is shorter.
	stopGrace = 30 * time.Second
)

// A service is a server that has been started.
type service struct {
	spec launch.Spec
	kill context.CancelFunc
	// ended is closed once result and err are set.
	ended  chan struct{}
	result launch.Result
	err    error
	// forced says that we had to kill it.
	forced bool
}

// serve executes a load against a fresh server. The time is the load's, and
// everything else the server's, from its start to its end.
func (s *Sandbox) serve(ctx context.Context, p Program, load cmdline.Command, o Options) (Execution, error) {
	port, err := freePort(ctx)
	if err != nil {
		return Execution{}, err
	}
	portEnv := "PORT=" + strconv.Itoa(port)
	o.Env = append(slices.Clip(o.Env), portEnv)
	spec, confirm, err := s.programSpec(ctx, p, s.w.Serve.Start, o)
	if err != nil {
		return Execution{}, err
	}
	timeout := spec.Timeout
	spec.Stdin, spec.Stdout, spec.Stderr, spec.Timeout = "", s.path("server"), s.path("server"), 0
	serverCtx, kill := context.WithCancel(ctx)
	server := &service{spec: spec, kill: kill, ended: make(chan struct{})}
	observer := s.watch.active()
	go func() {
		defer close(server.ended)
		server.result, server.err = s.serverLauncher.RunObserved(serverCtx, spec, observer)
	}()
	defer func() {
		kill()
		<-server.ended
	}()

	// The load is no part of the program, so it does not get its libraries.
	client := Program{}
	err = s.awaitReady(ctx, server, client, port, timeout)
	if err = cmp.Or(err, confirm()); err != nil {
		return Execution{}, err
	}
	loadSpec, err := s.spec(load, s.hookEnv, append(s.reportingEnv(), portEnv), s.w.Stdin)
	if err != nil {
		return Execution{}, err
	}
	loadSpec.Stdout, loadSpec.Stderr = s.path("stdout"), s.path("stderr")
	loadSpec.CPUs, loadSpec.Timeout, loadSpec.Census = o.LoadCPUs, timeout, o.Inspect
	loaded, errLoad := s.run(ctx, loadSpec)
	select {
	case <-server.ended:
		if err := server.outcome(); err != nil {
			return Execution{}, fmt.Errorf("the server died under load: %w", err)
		}
	default:
	}
	if errLoad != nil {
		return Execution{}, fmt.Errorf("the load: %w", errLoad)
	}
	if err := s.stop(ctx, server, p, portEnv, min(stopGrace, s.w.Measure.Timeout)); err != nil {
		return Execution{}, err
	}
	e := Execution{Result: server.result, ServerTime: server.result.Wall, LoadParallelism: loaded.Parallelism}
	e.Wall = loaded.Wall
	if e.Killed = server.forced; e.Killed && o.Training {
		return e, &Failure{
			Status: results.Failed,
			Reason: "the server did not stop and had to be killed, so its profile is lost; say how to stop it under serve",
			Log:    tail(spec.Stderr),
		}
	}
	// It may end by the signal that was sent, or through a shell that reports it.
	status := server.result.Status
	if signal := s.w.Serve.Signal; !e.Killed && status.Signal() != signal && status.ExitStatus() != 128+int(signal) {
		if err := server.outcome(); err != nil {
			return e, fmt.Errorf("the server, on being stopped: %w", err)
		}
	}
	return e, s.hidePort(port)
}

func (v *service) outcome() error { return cmp.Or(v.err, Outcome(v.spec, v.result)) }

func freePort(ctx context.Context) (int, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp4", "127.0.0.1:0")
	if err != nil {
		return 0, fmt.Errorf("finding a free port: %w", err)
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

func (s *Sandbox) awaitReady(
	ctx context.Context,
	server *service,
	client Program,
	port int,
	timeout time.Duration,
) error {
	for start := time.Now(); ; {
		var err error
		if ready := s.w.Serve.Ready; ready.IsZero() {
			var conn net.Conn
			if conn, err = new(net.Dialer).DialContext(ctx, "tcp4", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
				err = conn.Close()
			}
		} else {
			err = s.hooks(ctx, "ready", []cmdline.Command{ready}, client, "PORT="+strconv.Itoa(port))
		}
		if err == nil {
			return nil
		}
		select {
		case <-server.ended:
			return fmt.Errorf(
				"the server ended before it was ready: %w",
				cmp.Or(
					server.outcome(),
					error(
						&Failure{
							Status: results.Failed,
							Reason: "it must stay in the foreground",
							Log:    tail(server.spec.Stderr),
						},
					),
				),
			)
		case <-time.After(readyPoll):
		}
		if time.Since(start) > timeout {
			return &Failure{
				Status: results.Timeout,
				Reason: fmt.Sprintf("the server was not ready after %v: %v", timeout, err),
				Log:    tail(server.spec.Stderr),
			}
		}
	}
}

// stop asks the server to end, and kills it if it has not after grace.
func (s *Sandbox) stop(ctx context.Context, server *service, p Program, portEnv string, grace time.Duration) error {
	if stop := s.w.Serve.Stop; stop.IsZero() {
		s.serverLauncher.Signal(s.w.Serve.Signal, s.executable(p))
	} else if err := s.hooks(ctx, "stop", []cmdline.Command{stop}, Program{}, portEnv); err != nil {
		return err
	}
	select {
	case <-server.ended:
	case <-time.After(grace):
		server.forced = true
		s.serverLauncher.Signal(syscall.SIGKILL, s.executable(p))
		<-server.ended
	}
	return server.err
}

// hidePort rewrites the load's output with "$PORT" for the port, which differs
// in every execution.
func (s *Sandbox) hidePort(port int) error {
	info, err := os.Stat(s.path("stdout"))
	if err != nil || info.Size() > maxLog {
		return err
	}
	text, err := os.ReadFile(s.path("stdout"))
	mention := regexp.MustCompile(`(?i)(:|port\W{1,3})` + strconv.Itoa(port) + `\b`)
	if hidden := mention.ReplaceAll(text, []byte("${1}$$PORT")); !bytes.Equal(hidden, text) {
		return errors.Join(err, os.WriteFile(s.path("stdout"), hidden, 0o600))
	}
	return err
}

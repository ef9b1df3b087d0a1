package matrix

import (
	"strings"
	"syscall"

	"github.com/optbench/optbench/internal/cmdline"
)

// A Server is a program that answers requests. The workload's commands are then its load.
type Server struct {
	Start cmdline.Command
	// Ready is tried until it succeeds. Without it, a connection to $PORT is tried.
	Ready cmdline.Command
	// The server is ended by the command Stop, or by Signal if Stop is zero.
	Stop   cmdline.Command
	Signal syscall.Signal
}

var stopSignals = map[string]syscall.Signal{
	"TERM": syscall.SIGTERM, "INT": syscall.SIGINT, "QUIT": syscall.SIGQUIT, "HUP": syscall.SIGHUP,
	"USR1": syscall.SIGUSR1, "USR2": syscall.SIGUSR2,
}

func readServer(n node) *Server {
	if n.absent() {
		return nil
	}
	f := map[string]node{"start": n}
	if n.isMap() {
		f = n.fields("start", "ready", "stop")
	}
	s := &Server{Signal: syscall.SIGTERM}
	if f["start"].absent() {
		n.errorf("say how to start it, as in {start: $BIN --port $PORT}")
		return s
	}
	s.Start = f["start"].command()
	if !f["ready"].absent() {
		s.Ready = f["ready"].command()
	}
	stop := f["stop"]
	name, hasPrefix := strings.CutPrefix(stop.text(), "SIG")
	signal, isSignal := stopSignals[name]
	switch {
	case isSignal:
		s.Signal = signal
	case hasPrefix:
		stop.errorf("a server can be stopped by SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2 or a command")
	case !stop.absent():
		s.Stop = stop.command()
		s.Signal = 0
	}
	return s
}

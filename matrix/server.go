package matrix

import (
	"strings"
	"syscall"

	"github.com/optbench/optbench/internal/cmdline"
)

// A Server is a program that answers requests. The workload's commands are then its load.
type Server struct {
	Start cmdline.Command
	// Ready is tried until it succeeds. Without it, a connection to $PORT is.
	Ready cmdline.Command
	// Stop asks it to end, unless Signal does.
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
	if s.Start = f["start"].command(); !f["ready"].absent() {
		s.Ready = f["ready"].command()
	}
	if signal, ok := stopSignals[strings.TrimPrefix(f["stop"].text(), "SIG")]; ok {
		s.Signal = signal
	} else if stop := f["stop"]; strings.HasPrefix(stop.text(), "SIG") {
		stop.errorf("a server can be stopped by SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2 or a command")
	} else if !stop.absent() {
		s.Stop, s.Signal = stop.command(), 0
	}
	return s
}

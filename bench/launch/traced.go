//go:build linux

package launch

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/bench/trace"
)

// TraceVariable names the environment variable that switches tracing off, if it is "off".
const TraceVariable = "OPTBENCH_TRACE"

// listenersFD is the server's end of the socket on which it hands over seccomp listeners.
const listenersFD = 3

// A refusal is the host's reason not to trace. The process was not started.
type refusal struct{ reason string }

func (r *refusal) Error() string { return "this host refuses to trace (" + r.reason + ")" }

// RunObserved is [Launcher.Run] with an observer, which may be nil. If the host
// refuses to trace, the observer is told so, and the process runs without it.
func (l *Launcher) RunObserved(ctx context.Context, spec Spec, o *trace.Observer) (Result, error) {
	if o == nil {
		return l.Run(ctx, spec)
	}
	if os.Getenv(TraceVariable) == "off" {
		o.Blind(TraceVariable + " is off")
		return l.Run(ctx, spec)
	}
	result, err := l.run(ctx, spec, o)
	if refused, ok := errors.AsType[*refusal](err); ok {
		o.Blind(refused.Error())
		return l.Run(ctx, spec)
	}
	return result, err
}

// observe receives the seccomp listener of a traced request from the server, and has o serve it. If the host
// refuses to trace, the server sends the reason in place of a listener.
func (l *Launcher) observe(o *trace.Observer) (stop func(), err error) {
	const longestReason, descriptorSize = 256, 4
	text := make([]byte, longestReason)
	control := make([]byte, unix.CmsgSpace(descriptorSize))
	var n, controlLength int
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		n, controlLength, _, _, err = unix.Recvmsg(int(l.listeners.Fd()), text, control, unix.MSG_CMSG_CLOEXEC)
	}
	if err != nil || n == 0 {
		return nil, cmp.Or(err, os.ErrClosed)
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlLength])
	if err != nil || len(messages) == 0 {
		return nil, cmp.Or[error](err, &refusal{string(text[:n])})
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	return o.Serve(fds[0])
}

// runTraced runs spec from a thread that has the filter, and that ends with the call.
// If the filter is refused, the client is told why, and gets no reply.
func (s *server) runTraced(spec Spec) (r reply, started bool) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		listener, err := trace.Install()
		if err != nil {
			_ = unix.Sendmsg(listenersFD, []byte(err.Error()), nil, nil, 0)
			return
		}
		err = unix.Sendmsg(listenersFD, []byte("listener"), unix.UnixRights(listener), nil, 0)
		// Only the client keeps the listener open. If it dies, traced calls fail and do not wait for ever.
		_ = unix.Close(listener)
		if err == nil {
			started = true
			r = replyOf(s.run(spec))
		}
	}()
	<-done
	return r, started
}

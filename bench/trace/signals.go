//go:build linux

package trace

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A call that waits for its observer can be interrupted by a signal. If the handler
// lacks SA_RESTART the call then fails with EINTR, which no program expects of stat:
// when a child of dash ends during a stat, dash concludes that the file is absent.

// restarting lists the signals that come unasked, and whose handlers are given SA_RESTART.
// SIGALRM is not among them, since programs use it in order to interrupt a call.
var restarting = []unix.Signal{unix.SIGCHLD, unix.SIGPROF, unix.SIGVTALRM}

// addRestart adds SA_RESTART to the action that a call of rt_sigaction is about to set. The
// C library has put the action on the stack, and does not read it again.
func (n *notification) addRestart() {
	const (
		word      = 8
		sigIgn    = 1
		saRestart = 0x10000000
	)
	// The kernel's struct sigaction starts with the handler and the flags.
	address := n.argument(2)
	action := make([]byte, 2*word)
	if count, _ := n.read(address, action); count < len(action) {
		return
	}
	if handler := binary.NativeEndian.Uint64(action); handler <= sigIgn {
		// SIG_DFL and SIG_IGN run no handler.
		return
	}
	flags := binary.NativeEndian.Uint64(action[word:]) | saRestart
	local := unix.Iovec{Base: (*byte)(unsafe.Pointer(&flags))}
	local.SetLen(word)
	remote := unix.RemoteIovec{Base: uintptr(address + word), Len: word}
	// An action in constant memory stays as it is.
	_, _ = unix.ProcessVMWritev(int(n.pid), []unix.Iovec{local}, []unix.RemoteIovec{remote}, 0)
}

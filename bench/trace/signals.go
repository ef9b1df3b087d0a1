//go:build linux

package trace

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A call that waits for its observer can be interrupted by a signal. If the handler
// lacks SA_RESTART the call then fails with EINTR, which no program expects of stat:
// dash, whose children's ends interrupt it so, takes the file for absent.

// restarting lists the signals that come unasked, and whose handlers are given SA_RESTART.
// SIGALRM is not among them, since programs use it in order to interrupt a call.
var restarting = []unix.Signal{unix.SIGCHLD, unix.SIGPROF, unix.SIGVTALRM}

// addRestart edits the action that a call of rt_sigaction is about to set. The
// C library has put it on the stack, and does not read it again.
func (n *notification) addRestart() {
	// The kernel's struct sigaction starts with the handler and the flags.
	const word, ignore, restart = 8, 1, 0x10000000
	address, action := n.argument(2), make([]byte, 2*word)
	if count, _ := n.read(address, action); count < len(action) || binary.NativeEndian.Uint64(action) <= ignore {
		return
	}
	flags := binary.NativeEndian.Uint64(action[word:]) | restart
	local := unix.Iovec{Base: (*byte)(unsafe.Pointer(&flags))}
	local.SetLen(word)
	remote := unix.RemoteIovec{Base: uintptr(address + word), Len: word}
	// An action in constant memory stays as it is.
	_, _ = unix.ProcessVMWritev(int(n.pid), []unix.Iovec{local}, []unix.RemoteIovec{remote}, 0)
}

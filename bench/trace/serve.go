//go:build linux

package trace

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A notification is struct seccomp_notif: a call that waits to be answered.
type notification struct {
	id         uint64
	pid, flags uint32
	number     int32
	arch       uint32
	address    uint64
	arguments  [6]uint64
}

// A response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

func (n *notification) argument(a argument) uint64 { return n.arguments[a-1] }

// Serve observes the processes of a listener from [Install], until stop is called. Stop closes the listener, so
// the processes must have ended by then.
func (o *Observer) Serve(listener int) (stop func(), err error) {
	wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, errors.Join(err, unix.Close(listener))
	}
	// From Linux 6.6 the two sides can take turns on one CPU, which is several times quicker.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	o.mu.Lock()
	clear(o.folders)
	o.mu.Unlock()
	done := make(chan struct{})
	go func() {
		defer close(done)
		o.serve(listener, wake)
	}()
	return func() {
		_, _ = unix.Write(wake, binary.NativeEndian.AppendUint64(nil, 1))
		<-done
		_ = unix.Close(listener)
		_ = unix.Close(wake)
	}, nil
}

func (o *Observer) serve(listener, wake int) {
	watched := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}, {Fd: int32(wake), Events: unix.POLLIN}}
	buffer := make([]byte, unix.PathMax)
	var last uint64
	for {
		if _, err := unix.Poll(watched, -1); err != nil {
			continue
		}
		if watched[1].Revents != 0 || watched[0].Revents&unix.POLLHUP != 0 {
			return
		}
		var n notification
		// Receiving, like sending below, fails only if the calling process was interrupted meanwhile.
		if ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)) != 0 {
			continue
		}
		// Calls have consecutive numbers. A gap means that a call was interrupted before it was received.
		if last != 0 && n.id != last+1 {
			o.interrupted.Store(true)
		}
		last = n.id
		r := response{id: n.id, errno: -int32(o.answer(&n, buffer))}
		if r.errno == 0 {
			r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
		_ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r))
	}
}

// ioctl makes a request that does not block, so Go's scheduler need not be told of it.
func ioctl(fd int, request uintptr, data unsafe.Pointer) unix.Errno {
	_, _, errno := unix.RawSyscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(data))
	return errno
}

// answer records a call, and returns the error with which it must fail, or 0 if it may go on.
func (o *Observer) answer(n *notification, buffer []byte) unix.Errno {
	o.mu.Lock()
	defer o.mu.Unlock()
	c := calls[n.number]
	switch {
	case n.arch != auditArch:
		o.blind("a 32-bit program runs")
		return 0
	case n.number == unix.SYS_RT_SIGACTION:
		n.addRestart()
	case n.number == unix.SYS_IO_URING_SETUP && o.HideRings:
		return unix.ENOSYS
	case c.hides != "":
		o.blind(c.hides)
	}
	for _, op := range c.operands {
		r, err := n.request(op, buffer)
		switch {
		case errors.Is(err, unix.EFAULT), errors.Is(err, unix.ESRCH), errors.Is(err, unix.ENOENT):
			// There is nothing to record: the call is about to fail, or its process has been killed.
		case err != nil:
			o.blind(fmt.Sprintf("the calls of a process cannot be read (%v)", err))
		case !o.use(r):
			return unix.EROFS
		}
	}
	return 0
}

// request reads one operand of a call from the process that makes it.
func (n *notification) request(op operand, buffer []byte) (r request, err error) {
	r = request{use: op.use, follow: op.follow, onlyNew: op.onlyNew, shares: op.shares, moves: op.moves}
	if op.atFlags != 0 && n.argument(op.atFlags)&unix.AT_SYMLINK_NOFOLLOW != 0 {
		r.follow = false
	}
	if op.openFlags != 0 {
		flags := n.argument(op.openFlags)
		if op.howPointer {
			if _, err := n.read(flags, buffer[:8]); err != nil {
				return r, err
			}
			flags = binary.NativeEndian.Uint64(buffer)
		}
		r = opening(flags)
	}
	r.pid = int(n.pid)
	if op.path != 0 && n.argument(op.path) != 0 {
		r.name, err = n.text(n.argument(op.path), buffer)
		if err != nil {
			return r, err
		}
	}
	if filepath.IsAbs(r.name) {
		return r, nil
	}
	link := fmt.Sprintf("/proc/%d/cwd", n.pid)
	if op.dir != 0 && int32(n.argument(op.dir)) != unix.AT_FDCWD {
		link = fmt.Sprintf("/proc/%d/fd/%d", n.pid, int32(n.argument(op.dir)))
	}
	r.dir, err = os.Readlink(link)
	if err != nil || r.name != "" {
		return r, err
	}
	// Without a name, the descriptor itself is the operand.
	if !filepath.IsAbs(r.dir) {
		// The descriptor is a pipe or a socket.
		return r, unix.ENOENT
	}
	r.name = r.dir
	return r, nil
}

// text reads a string from the process. Most paths are short, so it first reads only a few bytes.
func (n *notification) text(address uint64, buffer []byte) (string, error) {
	for _, size := range []int{256, len(buffer)} {
		count, err := n.read(address, buffer[:size])
		if err != nil {
			return "", err
		}
		if end := bytes.IndexByte(buffer[:count], 0); end >= 0 {
			return string(buffer[:end]), nil
		}
	}
	return "", unix.EFAULT
}

// read copies from the process as much as is mapped there.
func (n *notification) read(address uint64, buffer []byte) (int, error) {
	local := unix.Iovec{Base: &buffer[0]}
	local.SetLen(len(buffer))
	remote := unix.RemoteIovec{Base: uintptr(address), Len: len(buffer)}
	return unix.ProcessVMReadv(int(n.pid), []unix.Iovec{local}, []unix.RemoteIovec{remote}, 0)
}

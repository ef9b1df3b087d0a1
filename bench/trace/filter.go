//go:build linux

package trace

import (
	"errors"
	"maps"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Install makes the calling thread, and every process that it starts, wait at each
// use of a path until the listener is served. That cannot be undone, so the thread
// must be locked, and end with its goroutine.
func Install() (listener int, err error) {
	if auditArch == 0 {
		return -1, errors.New("the system calls of " + runtime.GOARCH + " are not known")
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return -1, os.NewSyscallError("prctl", err)
	}
	code := filter()
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	// SPEC_ALLOW keeps the kernel from slowing the processes with mitigations. TSYNC_ESRCH only tests the
	// kernel's version: it is refused before Linux 5.7, and before 5.5 a stopped call could not be continued.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW |
		unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
	install := func(flags uintptr) (uintptr, unix.Errno) {
		fd, _, errno := unix.Syscall(
			unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
		return fd, errno
	}
	// From Linux 5.19, a signal need not interrupt a call that is being served.
	fd, errno := install(flags | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errno == unix.EINVAL {
		fd, errno = install(flags)
	}
	if errno != 0 {
		return -1, os.NewSyscallError("seccomp", errno)
	}
	return int(fd), nil
}

// filter returns the BPF program that stops the calls.
func filter() []unix.SockFilter {
	// These are offsets in struct seccomp_data.
	const number, arch, arguments = 0, 4, 16
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	// when runs a body only if a test of the loaded word holds.
	when := func(test uint16, value uint32, body ...unix.SockFilter) []unix.SockFilter {
		jump := unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: uint8(len(body))}
		return append([]unix.SockFilter{jump}, body...)
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	stop := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF}

	// This part handles the calls of the native architecture.
	native := []unix.SockFilter{load(number)}
	for _, n := range slices.Sorted(maps.Keys(calls)) {
		var body []unix.SockFilter
		if flags := calls[n].fstatFlags; flags != 0 {
			body = append(body, load(arguments+8*uint32(flags-1)))
			body = append(body, when(unix.BPF_JSET, unix.AT_EMPTY_PATH, allow)...)
		}
		native = append(native, when(unix.BPF_JEQ, uint32(n), append(body, stop)...)...)
	}
	action := []unix.SockFilter{load(arguments)}
	for _, signal := range restarting {
		action = append(action, when(unix.BPF_JEQ, uint32(signal), stop)...)
	}
	native = append(native, when(unix.BPF_JEQ, unix.SYS_RT_SIGACTION, action...)...)
	code := append([]unix.SockFilter{load(arch)}, when(unix.BPF_JEQ, auditArch, append(native, allow)...)...)

	// A 32-bit program is stopped only when it opens a file, which tells the observer that it is blind.
	code = append(code, load(number))
	for _, n := range foreignOpens {
		code = append(code, when(unix.BPF_JEQ, n, stop)...)
	}
	return append(code, allow)
}

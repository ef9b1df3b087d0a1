//go:build linux

package launch

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// This file starts a process without os/exec, because Linux carries the peak
// memory of whatever calls exec into the new program's ru_maxrss. Under
// os/exec that is the whole Go process. Here:
//
//	server ── fork ──▶ timer ── fork ──▶ program
//
// The timer first drops the memory that it inherited, so the program starts
// from a few pages. The clock runs from just before exec until the timer's
// wait returns, with no Go scheduler in between.
//
// The forked copies have no Go runtime. Their code must not allocate, grow
// the stack, write a pointer or read a global, and it can use only its stack
// and the shared block.

const wordSize = unsafe.Sizeof(uintptr(0))

// A block is the head of the memory that the three processes share. Its
// addresses point into the rest of that memory.
type block struct {
	path, dir, argv, envp uintptr
	files                 [3]uintptr
	pageSize              uintptr
	// statPath is statTemplate, until the timer fills in the program's ID.
	statPath [len(statTemplate)]byte
	// info takes a siginfo_t.
	info [16]uint64
	timing
}

// The slashes of statTemplate make room for a process ID, which ends at statIDEnd.
const (
	statTemplate = "/proc////////////schedstat\x00"
	statIDEnd    = len("/proc///////////")
)

// timing is what the forked processes report.
type timing struct {
	start, end unix.Timespec
	usage      unix.Rusage
	status     uint32
	errno      syscall.Errno
	// schedstat holds nanoseconds on a CPU, nanoseconds waiting for one, and a count.
	schedstat [64]byte
}

func (t *timing) describe(r *Result) {
	r.Status = syscall.WaitStatus(t.status)
	r.Wall = time.Duration(max(0, t.end.Nano()-t.start.Nano()))
	r.User = time.Duration(t.usage.Utime.Nano())
	r.Sys = time.Duration(t.usage.Stime.Nano())
	r.PeakRSS = t.usage.Maxrss << 10
	r.PageFaults = t.usage.Minflt + t.usage.Majflt
	r.MajorFaults = t.usage.Majflt
	r.Switches = t.usage.Nvcsw + t.usage.Nivcsw
	r.Waits = t.usage.Nvcsw
	// If the kernel has no schedstat file, both times stay 0.
	var running, queued time.Duration
	_, _ = fmt.Sscan(string(t.schedstat[:]), &running, &queued)
	others := max(0, r.User+r.Sys-running)
	r.Queued = max(0, queued-others)
}

// spawn runs the program at path to its end.
func spawn(path string, spec Spec, files []*os.File) (timing, error) {
	memory, b, err := newBlock(path, spec)
	if err != nil {
		return timing{}, err
	}
	defer func() { _ = unix.Munmap(memory) }()
	for i, f := range files {
		b.files[i] = f.Fd()
	}

	var all, old unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &old); err != nil {
		return timing{}, err
	}
	pid, errno := forkTimer(b)
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil); err != nil {
		return timing{}, err
	}
	if errno != 0 {
		return timing{}, os.NewSyscallError("fork", errno)
	}
	var status unix.WaitStatus
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Wait4(int(pid), &status, 0, nil)
	}
	switch {
	case err != nil:
		return timing{}, os.NewSyscallError("wait4", err)
	case b.errno != 0:
		return timing{}, fmt.Errorf("cannot execute %s: %w", spec.Args[0], b.errno)
	case status != 0:
		return timing{}, errors.New("the process that waits for the program was killed")
	}
	return b.timing, nil
}

// newBlock lays out execve's arguments in shared memory: the block, the two
// arrays of addresses, then the strings.
func newBlock(path string, spec Spec) ([]byte, *block, error) {
	texts := slices.Concat(spec.Args, spec.Env, []string{path, spec.Dir})
	table := unsafe.Sizeof(block{})
	next := table + uintptr(len(spec.Args)+len(spec.Env)+2)*wordSize
	size := int(next)
	for _, text := range texts {
		if strings.ContainsRune(text, 0) {
			return nil, nil, errors.New("a command or its environment holds a NUL character")
		}
		size += len(text) + 1
	}
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, nil, os.NewSyscallError("mmap", err)
	}
	base := uintptr(unsafe.Pointer(&memory[0]))
	put := func(text string) uintptr {
		address := base + next
		next += uintptr(copy(memory[next:], text)) + 1
		return address
	}
	putAll := func(list []string) uintptr {
		address := base + table
		for _, text := range list {
			*(*uintptr)(unsafe.Pointer(&memory[table])) = put(text)
			table += wordSize
		}
		table += wordSize
		return address
	}
	b := (*block)(unsafe.Pointer(&memory[0]))
	b.path = put(path)
	b.dir = put(spec.Dir)
	b.argv = putAll(spec.Args)
	b.envp = putAll(spec.Env)
	b.pageSize = uintptr(os.Getpagesize())
	copy(b.statPath[:], statTemplate)
	return memory, b, nil
}

// forkTimer returns in the server only. All signals must be blocked.
//
//go:nosplit
//go:norace
//go:nocheckptr
func forkTimer(b *block) (uintptr, syscall.Errno) {
	pid, errno := raw(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0)
	if pid != 0 || errno != 0 {
		return pid, errno
	}
	_, _ = raw(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0)

	// Drop every private page but those around our stack frame. Both calls
	// report the holes in the address space, and do their work regardless.
	var here byte
	page := uintptr(unsafe.Pointer(&here)) &^ (b.pageSize - 1)
	_, _ = raw(unix.SYS_MADVISE, 0, page-b.pageSize, unix.MADV_DONTNEED, 0)
	_, _ = raw(unix.SYS_MADVISE, page+2*b.pageSize, 1<<48, unix.MADV_DONTNEED, 0)

	pid, errno = raw(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0)
	if errno == 0 && pid == 0 {
		errno = execProgram(b)
	} else if errno == 0 {
		errno = awaitProgram(b, pid)
	}
	if errno != 0 {
		b.errno = errno
	}
	for {
		_, _ = raw(unix.SYS_EXIT_GROUP, 0, 0, 0, 0)
	}
}

// awaitProgram stops the clock when the program ends, and reads what the
// scheduler knows of it before it is reaped.
//
//go:nosplit
//go:norace
//go:nocheckptr
func awaitProgram(b *block, pid uintptr) syscall.Errno {
	_, _ = raw(unix.SYS_WAITID, unix.P_PID, pid, uintptr(unsafe.Pointer(&b.info)), unix.WEXITED|unix.WNOWAIT)
	_, _ = raw(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&b.end)), 0, 0)
	for i, rest := statIDEnd-1, pid; i > len("/proc") && rest > 0; i, rest = i-1, rest/10 {
		b.statPath[i] = '0' + byte(rest%10)
	}
	// The path is absolute, so the folder's descriptor is not used.
	if fd, errno := raw(unix.SYS_OPENAT, 0, uintptr(unsafe.Pointer(&b.statPath)), unix.O_RDONLY, 0); errno == 0 {
		_, _ = raw(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&b.schedstat)), uintptr(len(b.schedstat)), 0)
	}
	_, errno := raw(unix.SYS_WAIT4, pid, uintptr(unsafe.Pointer(&b.status)), 0, uintptr(unsafe.Pointer(&b.usage)))
	return errno
}

// execProgram returns only if it fails.
//
//go:nosplit
//go:norace
//go:nocheckptr
func execProgram(b *block) syscall.Errno {
	_, _ = raw(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0)
	// A script's "kill 0" must not reach the server.
	_, _ = raw(unix.SYS_SETPGID, 0, 0, 0, 0)
	for fd := range uintptr(len(b.files)) {
		if _, errno := raw(unix.SYS_DUP3, b.files[fd], fd, 0, 0); errno != 0 {
			return errno
		}
	}
	if _, errno := raw(unix.SYS_CHDIR, b.dir, 0, 0, 0); errno != 0 {
		return errno
	}
	// Zeros serve both as the default action and as the empty signal set.
	var zeros [4]uint64
	const signals, sigsetSize = 64, 8
	for sig := uintptr(1); sig <= signals; sig++ {
		_, _ = raw(unix.SYS_RT_SIGACTION, sig, uintptr(unsafe.Pointer(&zeros)), 0, sigsetSize)
	}
	_, _ = raw(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&zeros)), 0, sigsetSize)
	_, _ = raw(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&b.start)), 0, 0)
	_, errno := raw(unix.SYS_EXECVE, b.path, b.argv, b.envp, 0)
	return errno
}

//go:nosplit
//go:norace
func raw(trap, a1, a2, a3, a4 uintptr) (uintptr, syscall.Errno) {
	r, _, errno := syscall.RawSyscall6(trap, a1, a2, a3, a4, 0, 0)
	return r, errno
}

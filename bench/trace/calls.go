//go:build linux

package trace

import (
	"maps"

	"golang.org/x/sys/unix"
)

// An argument is the position of a system call's argument, counted from 1. Zero means that there is no such
// argument.
type argument int

// An operand is a path that a system call takes.
type operand struct {
	// dir is the descriptor that the path is relative to, or none for the working folder.
	// With no path, the descriptor is itself the operand.
	dir, path argument
	use       Use
	// These four have the same meaning as in a [request].
	follow, onlyNew, shares, moves bool
	// atFlags may hold AT_SYMLINK_NOFOLLOW.
	atFlags argument
	// openFlags holds the flags of open, which decide the use. With howPointer, the argument points to a struct
	// open_how, whose first word holds the flags.
	openFlags  argument
	howPointer bool
}

// A call is a system call that the filter stops.
type call struct {
	operands []operand
	// fstatFlags is the argument that holds AT_EMPTY_PATH if the call only asks about an open file. The filter
	// lets such a call through.
	fstatFlags argument
	// hides, unless empty, says how the call puts later uses of files out of sight.
	hides string
}

func takes(operands ...operand) call { return call{operands: operands} }

const changesView = "a process changes its view of the file system"

// calls holds the system calls that are stopped on this architecture, by number.
var calls = func() map[int32]call {
	all := map[int32]call{
		unix.SYS_OPENAT:     takes(operand{dir: 1, path: 2, openFlags: 3}),
		unix.SYS_OPENAT2:    takes(operand{dir: 1, path: 2, openFlags: 3, howPointer: true}),
		unix.SYS_EXECVE:     takes(operand{path: 1, use: Executed, follow: true}),
		unix.SYS_EXECVEAT:   takes(operand{dir: 1, path: 2, use: Executed, follow: true}),
		unix.SYS_FACCESSAT:  takes(operand{dir: 1, path: 2, use: Looked, follow: true}),
		unix.SYS_FACCESSAT2: takes(operand{dir: 1, path: 2, use: Looked, follow: true, atFlags: 4}),
		unix.SYS_READLINKAT: takes(operand{dir: 1, path: 2, use: Looked}),
		unix.SYS_CHDIR:      takes(operand{path: 1, use: Looked, follow: true}),
		unix.SYS_GETDENTS64: takes(operand{dir: 1, use: Listed}),
		unix.SYS_MKDIRAT:    takes(operand{dir: 1, path: 2, use: Written, onlyNew: true}),
		unix.SYS_MKNODAT:    takes(operand{dir: 1, path: 2, use: Written, onlyNew: true}),
		unix.SYS_SYMLINKAT:  takes(operand{dir: 2, path: 3, use: Written, onlyNew: true}),
		unix.SYS_UNLINKAT:   takes(operand{dir: 1, path: 2, use: Removed}),
		unix.SYS_TRUNCATE:   takes(operand{path: 1, use: Written, follow: true}),
		unix.SYS_FCHMODAT:   takes(operand{dir: 1, path: 2, use: Written, follow: true}),
		unix.SYS_FCHMODAT2:  takes(operand{dir: 1, path: 2, use: Written, follow: true, atFlags: 4}),
		unix.SYS_FCHOWNAT:   takes(operand{dir: 1, path: 2, use: Written, follow: true, atFlags: 5}),
		unix.SYS_UTIMENSAT:  takes(operand{dir: 1, path: 2, use: Written, follow: true, atFlags: 4}),
		unix.SYS_RENAMEAT2:  renameat,
		unix.SYS_LINKAT: takes(
			operand{dir: 1, path: 2, use: Read, shares: true},
			operand{dir: 3, path: 4, use: Written, onlyNew: true},
		),
		unix.SYS_STATX: {
			operands:   []operand{{dir: 1, path: 2, use: Looked, follow: true, atFlags: 3}},
			fstatFlags: 3,
		},

		unix.SYS_IO_URING_SETUP:    {hides: "a process uses io_uring"},
		unix.SYS_OPEN_BY_HANDLE_AT: {hides: "a process opens files by their handles"},
		unix.SYS_CHROOT:            {hides: changesView},
		unix.SYS_PIVOT_ROOT:        {hides: changesView},
		unix.SYS_MOUNT:             {hides: changesView},
		unix.SYS_MOVE_MOUNT:        {hides: changesView},
		unix.SYS_SETNS:             {hides: changesView},
	}
	maps.Copy(all, ownCalls)
	return all
}()

// The constants for these two calls differ between architectures, so ownCalls holds them.
var (
	fstatat  = call{operands: []operand{{dir: 1, path: 2, use: Looked, follow: true, atFlags: 4}}, fstatFlags: 4}
	renameat = takes(operand{dir: 1, path: 2, use: Read | Written, moves: true}, operand{dir: 3, path: 4, use: Written})
)

// opening returns the request that open makes with some flags.
func opening(flags uint64) request {
	r := request{use: Read, follow: flags&unix.O_NOFOLLOW == 0}
	switch {
	case flags&(unix.O_PATH|unix.O_DIRECTORY) != 0:
		r.use = Looked
	case flags&unix.O_ACCMODE == unix.O_WRONLY, flags&unix.O_TRUNC != 0:
		r.use = Written
	case flags&unix.O_ACCMODE == unix.O_RDWR, flags&unix.O_CREAT != 0:
		r.use = Read | Written
	}
	if flags&unix.O_CREAT != 0 && flags&unix.O_EXCL != 0 {
		r.onlyNew = true
		r.follow = false
	}
	return r
}

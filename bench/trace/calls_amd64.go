//go:build linux

package trace

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// foreignOpens are open and openat of i386.
var foreignOpens = []uint32{5, 295}

var ownCalls = map[int32]call{
	unix.SYS_NEWFSTATAT: fstatat,
	unix.SYS_RENAMEAT:   renameat,
	unix.SYS_OPEN:       takes(operand{path: 1, openFlags: 2}),
	unix.SYS_CREAT:      takes(operand{path: 1, use: Written, follow: true}),
	unix.SYS_STAT:       takes(operand{path: 1, use: Looked, follow: true}),
	unix.SYS_LSTAT:      takes(operand{path: 1, use: Looked}),
	unix.SYS_ACCESS:     takes(operand{path: 1, use: Looked, follow: true}),
	unix.SYS_READLINK:   takes(operand{path: 1, use: Looked}),
	unix.SYS_GETDENTS:   takes(operand{dir: 1, use: Listed}),
	unix.SYS_MKDIR:      takes(operand{path: 1, use: Written, onlyNew: true}),
	unix.SYS_MKNOD:      takes(operand{path: 1, use: Written, onlyNew: true}),
	unix.SYS_SYMLINK:    takes(operand{path: 2, use: Written, onlyNew: true}),
	unix.SYS_RMDIR:      takes(operand{path: 1, use: Removed}),
	unix.SYS_UNLINK:     takes(operand{path: 1, use: Removed}),
	unix.SYS_CHMOD:      takes(operand{path: 1, use: Written, follow: true}),
	unix.SYS_CHOWN:      takes(operand{path: 1, use: Written, follow: true}),
	unix.SYS_LCHOWN:     takes(operand{path: 1, use: Written}),
	unix.SYS_UTIME:      takes(operand{path: 1, use: Written, follow: true}),
	unix.SYS_UTIMES:     takes(operand{path: 1, use: Written, follow: true}),
	unix.SYS_RENAME:     takes(operand{path: 1, use: Read | Written, moves: true}, operand{path: 2, use: Written}),
	unix.SYS_LINK: takes(
		operand{path: 1, use: Read, shares: true},
		operand{path: 2, use: Written, onlyNew: true},
	),
}

//go:build linux

package trace

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

// foreignOpens are open and openat of 32-bit Arm.
var foreignOpens = []uint32{5, 322}

var ownCalls = map[int32]call{unix.SYS_FSTATAT: fstatat, unix.SYS_RENAMEAT: renameat}

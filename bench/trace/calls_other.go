//go:build linux && !amd64 && !arm64

package trace

// auditArch is 0 where the system calls are not known, and nothing is traced.
const auditArch = 0

var (
	foreignOpens []uint32
	ownCalls     map[int32]call
)

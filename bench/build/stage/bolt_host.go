//go:build linux

package stage

import (
	"fmt"
	"runtime"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/optbench/optbench/bench/build/toolchain"
)

// A boltHost is the processor that BOLT works on. BOLT's features came later to arm64 than to x86-64.
type boltHost struct {
	isArm bool
	// hasAtomics says that it has Arm's large system extensions (LSE), with which instrumented code counts.
	hasAtomics bool
}

func thisBoltHost() boltHost {
	return boltHost{isArm: runtime.GOARCH == "arm64", hasAtomics: cpu.ARM64.HasATOMICS}
}

// The first versions of BOLT that have some features on arm64.
const (
	firstInstrumentingOnArm = 18
	firstHugifyingOnArm     = 21
	firstWithSignedReturns  = 22
)

// check refuses a build that a version of BOLT could not rewrite here by any method.
func (h boltHost) check(major int, flags []string, wantsHugePages bool) error {
	switch {
	case !h.isArm:
		return nil
	case wantsHugePages && major < firstHugifyingOnArm:
		return toolchain.Skip("BOLT %d has no -hugify on arm64; this needs LLVM %d or later",
			major, firstHugifyingOnArm)
	case signsReturns(flags) && major < firstWithSignedReturns:
		return toolchain.Skip("BOLT %d cannot read code that signs its return addresses; "+
			"use LLVM %d or later, or -mbranch-protection=none",
			major, firstWithSignedReturns)
	}
	return nil
}

// instrumentingObstacle says why a version of BOLT cannot instrument a build here, or returns "".
func (h boltHost) instrumentingObstacle(major int, flags []string) string {
	switch {
	case !h.isArm:
		return ""
	case major < firstInstrumentingOnArm:
		return fmt.Sprintf("the program is for arm64, which needs LLVM %d and has %d", firstInstrumentingOnArm, major)
	case !h.hasAtomics:
		return "the program runs on a CPU without LSE atomics"
	case signsReturns(flags):
		return "the program signs its return addresses"
	}
	return ""
}

// signsReturns reports whether the last of the flags that choose Arm's branch protection turns on pac-ret.
func signsReturns(flags []string) (signs bool) {
	for _, flag := range flags {
		if value, ok := strings.CutPrefix(flag, "-mbranch-protection="); ok {
			signs = value == "standard" || strings.Contains(value, "pac-ret")
		} else if value, ok := strings.CutPrefix(flag, "-msign-return-address="); ok {
			signs = value != "none"
		}
	}
	return signs
}

//go:build linux

package stage

import (
	"fmt"
	"strings"
	"testing"

	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

func TestBoltOnArmSaysWhatAVersionLacks(t *testing.T) {
	x86, arm, oldArm := boltHost{}, boltHost{isArm: true, hasAtomics: true}, boltHost{isArm: true}
	const signing = "-mbranch-protection=standard"
	for _, test := range []struct {
		host              boltHost
		major             int
		flags             string
		hugify            bool
		refusal, obstacle string
	}{
		{host: x86, major: 16, hugify: true},
		{host: arm, major: 19},
		{host: arm, major: 16, obstacle: "needs LLVM 18"},
		{host: oldArm, major: 19, obstacle: "LSE"},
		{host: arm, major: 19, hugify: true, refusal: "no -hugify"},
		{host: arm, major: 22, hugify: true},
		{host: arm, major: 19, flags: signing, refusal: "-mbranch-protection=none", obstacle: "signs"},
		{host: arm, major: 22, flags: "-mbranch-protection=bti+pac-ret", obstacle: "signs"},
		{host: arm, major: 19, flags: signing + " -mbranch-protection=bti"},
	} {
		flags := strings.Fields(test.flags)
		err := test.host.check(test.major, flags, test.hugify)
		if (err == nil) != (test.refusal == "") || !strings.Contains(fmt.Sprint(err), test.refusal) {
			t.Errorf("%+v: refused with %v", test, err)
		}
		obstacle := test.host.instrumentingObstacle(test.major, flags)
		if (obstacle == "") != (test.obstacle == "") || !strings.Contains(obstacle, test.obstacle) {
			t.Errorf("%+v: the obstacle is %q", test, obstacle)
		}
	}
}

func TestBoltSamplesWhereItCannotInstrument(t *testing.T) {
	targets := []boltTarget{{relocatable: true}}
	if method, err := (&bolt{obstacle: "no LSE"}).methodFor(targets); err != nil || method != bySampling {
		t.Errorf("got %q, %v", method, err)
	}
	_, err := (&bolt{obstacle: "no LSE", method: byInstrumenting}).methodFor(targets)
	if err == nil || !strings.Contains(err.Error(), "use +bolt=sample") {
		t.Errorf("asked to instrument: %v", err)
	}
}

func TestPropellerIsSkippedForATargetWithoutBlockSections(t *testing.T) {
	for cc, isSkipped := range map[string]bool{"clang-16": true, "clang-19": false} {
		testenv.Need(t, cc)
		compiler := &matrix.Compiler{CC: cc, Flags: []string{"--target=aarch64-linux-gnu"}}
		err := checkBlockSections(t.Context(), &toolchain.Toolchain{Compiler: compiler, Driver: cc})
		if got := err != nil && workload.AsFailure(err).Status == results.Skipped; got != isSkipped {
			t.Errorf("%s: %v", cc, err)
		}
	}
}

func TestABrokenCompilerIsNotBlamedOnItsTarget(t *testing.T) {
	dir := t.TempDir()
	testenv.Write(t, dir, map[string]string{"cc": "#!/bin/sh\necho \"error: cannot run cc1 $*\"; exit 1\n"})
	broken := &toolchain.Toolchain{Compiler: new(matrix.Compiler), Driver: dir + "/cc"}
	if err := checkBlockSections(t.Context(), broken); err != nil {
		t.Errorf("the cell was skipped: %v", err)
	}
}

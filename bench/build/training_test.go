//go:build linux

package build

import (
	"testing"

	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/results"
)

func TestATrainingBuildIsSampledAtTheRateGiven(t *testing.T) {
	testenv.Need(t, "perf")
	p := newProject(t, "gcc", twoFiles)
	slow := p.expectEvidence("-O2 +autofdo +training=100Hz", "by a timer at 100 Hz")
	fast := p.expectEvidence("-O2 +autofdo +training=4000", "by a timer at 4000 Hz")
	if slow.Program.Sampling.Period != 10_000_000 || fast.Program.Sampling.Period != 250_000 {
		t.Errorf("the events are %+v and %+v", slow.Program.Sampling, fast.Program.Sampling)
	}
	if slow.Info.Image == fast.Info.Image {
		t.Error("two rates would be called the same without being timed")
	}
	p.expectFailure("-O2 +pgo +training=100Hz", results.Failed, "can have no rate")
}

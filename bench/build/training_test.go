//go:build linux

package build

import (
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/cmdline"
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

func TestLateFlagsReachTheProgramAndShareItsProfile(t *testing.T) {
	forEachCompiler(t, func(t *testing.T, cc string) {
		trainings := t.TempDir() + "/trainings"
		p := newProject(t, cc, map[string]string{"main.c": printing("#ifndef N\n#define N 1\n#endif", "N")})
		b, cell, end := p.startRun("-O2 +pgo")
		defer end()
		command, err := cmdline.Parse("$BIN; echo >> " + trainings)
		if err != nil {
			t.Fatal(err)
		}
		cell.Workload.Train = []cmdline.Command{command}
		images := map[string]bool{}
		for _, late := range [][]string{nil, {"-DN=2"}, {"-DN=3"}} {
			cell.FlagSet = new(*cell.FlagSet)
			cell.FlagSet.Late = late
			product, err := b.Build(t.Context(), cell)
			if err != nil {
				t.Fatal(err)
			}
			images[product.Info.Image] = true
		}
		if trained := p.sh("wc -l < " + trainings); len(images) != 3 || strings.TrimSpace(trained) != "1" {
			t.Errorf("%d programs after %s trainings", len(images), trained)
		}
	})
}

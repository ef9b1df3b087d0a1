//go:build linux

package tune

import (
	"testing"
	"time"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/matrix"
)

func TestAnIncrementalBaselineDoesNotLimitTheBuildsOfCandidates(t *testing.T) {
	for _, incremental := range []bool{false, true} {
		w := new(matrix.Workload)
		w.Measure.BuildTimeout = time.Hour
		baseline := build.Product{Cost: step.Cost{Time: time.Second}, Incremental: incremental}
		new(tuner).limit(matrix.Cell{Workload: w}, baseline)
		if isLimited := w.Measure.BuildTimeout < time.Hour; isLimited == incremental {
			t.Errorf("with Incremental %t the limit is %v", incremental, w.Measure.BuildTimeout)
		}
	}
}

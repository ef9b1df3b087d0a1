package reporters

import (
	"cmp"
	"fmt"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
)

// gapText says why a run has no comparison. old names the side that it would be against.
func gapText(gap check.Gap, run *results.Run, old string) string {
	switch gap.Kind {
	case check.SideFailed:
		return fmt.Sprintf("%s: %s: %s", gap.Variant, gap.Status, gap.Detail)
	case check.SideMissing:
		return "one side was not measured"
	case check.RowMissing:
		return cmp.Or(run.Partial(), "it was not measured")
	case check.CounterUnavailable:
		return string(gap.Metric) + " is unavailable: " + gap.Detail
	case check.MetricMissing:
		return string(gap.Metric) + " was not measured"
	case check.IdleThreshold:
		return "a threshold is set on " + string(gap.Metric) + ", which nothing measured"
	case check.Swamped:
		return "starting the process takes most of the time; give the program more work, " +
			"or say `metric: " + string(results.StartUpMetric) + "` if that is what is meant"
	case check.ZeroBase:
		return string(gap.Metric) + " is zero for " + gap.Variant + ", so there is no ratio"
	case check.OtherCPUs:
		return "the files are from different CPU models, " + phrase.List(gap.Models)
	case check.OtherInputs:
		return "the code is the same, and only inputs such as " + gap.Detail + " differ"
	case check.OnlyOld:
		return "vanished: only " + old + " has it"
	case check.OnlyNew:
		if gap.Metric != "" {
			return old + " does not have its " + string(gap.Metric)
		}
		return old + " does not have it"
	}
	return string(gap.Kind)
}

// unfinishedText says why a run is not whole.
func unfinishedText(run *results.Run) string { return cmp.Or(run.Partial(), "the run did not finish") }

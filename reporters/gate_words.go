package reporters

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
)

// gateWords words the findings and warnings of a gate, for all formats.
type gateWords struct {
	*check.GateResult
	Run *results.Run
}

func (g GateReport) words() gateWords { return gateWords{g.GateResult, g.Run} }

// improvements returns the findings that got better: any geomean, and then the largest gain first.
func (g gateWords) improvements() []check.Finding {
	found := slices.DeleteFunc(slices.Clone(g.Findings), func(f check.Finding) bool { return !f.Improved })
	slices.SortStableFunc(found, func(a, b check.Finding) int {
		return cmp.Or(cmp.Compare(b.Rows, a.Rows), cmp.Compare(a.Cost(), b.Cost()))
	})
	return found
}

// ofFiles reports whether the run's variants are only the names of files.
func (g gateWords) ofFiles() bool { return g.Run.Sources != nil && g.Run.Shards == nil }

// name says what a finding is of, as in "time of gcc/O2 on parse".
func (g gateWords) name(f check.Finding) string {
	switch {
	case f.Rows > 0 && g.ofFiles():
		return fmt.Sprintf("%s over %s", f.Unit.Label(), phrase.Plural(f.Rows, "benchmark"))
	case f.Rows > 0:
		return fmt.Sprintf("%s of %s over %s", f.Unit.Label(), f.Variant, phrase.Plural(f.Rows, "workload"))
	case f.Change == nil:
		return g.place(f)
	}
	return f.Unit.Label() + " of " + g.place(f)
}

// place names a finding's row. It adds the variant, unless that is only the name of a file.
func (g gateWords) place(f check.Finding) string {
	if f.Variant == "" || g.ofFiles() {
		return rowName(f)
	}
	return f.Variant + " on " + rowName(f)
}

func rowName(f check.Finding) string {
	if f.Rows > 0 {
		return fmt.Sprint("geomean of ", f.Rows)
	}
	return workloadName(f)
}

// workloadName is empty for a geomean.
func workloadName(f check.Finding) string {
	if f.Workload == "" && f.Rows == 0 {
		return "all workloads"
	}
	return f.Workload
}

// describe returns a finding's numbers, or why it has none.
func (g gateWords) describe(f check.Finding) string {
	switch {
	case f.Change == nil:
		return g.note(f)
	case !hasRatio(f):
		return changeText(f)
	case f.LacksBaseline():
		return changeText(f) + ", against what may have been an odd night"
	}
	return changeText(f) + " against a limit of " + limitText(f.Limit)
}

func limitText(share float64) string { return fmt.Sprintf("%.3g%%", 100*share) }

func hasRatio(f check.Finding) bool {
	return f.Change.Ratio.Center >= 0 && !math.IsInf(f.Change.Ratio.Center, 0)
}

func changeText(f check.Finding) string {
	if !hasRatio(f) {
		return "it was zero before, so the change has no percentage"
	}
	return ratioText(f.Change.Ratio)
}

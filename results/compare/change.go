package compare

import (
	"math"
	"slices"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A Change is a row against its baseline.
type Change struct {
	stats.Comparison
	// Identical says that both load the same code and data, so the clock was not asked.
	Identical bool
	// WithinLayout says that link order alone could explain the difference.
	WithinLayout bool
	Paired       bool
	// Undirected says that the unit has moved, and nothing says which way is good.
	Undirected bool
	// Needs is about how much more measuring would decide an unresolved time.
	Needs time.Duration
}

// layoutEffect is about how far link order alone moves a program's time.
const layoutEffect = 0.02

// Against compares a cell with a variant, over the rounds that they share, or
// gives nil if there is nothing to compare. The runner stops on this same
// judgement, so a stored run gives the verdict that the live one reached.
func Against(w *results.Workload, cell *results.Cell, variant string, unit results.Unit) *Change {
	return Since(0, w, cell, variant, unit)
}

// Since is [Against] without the first rounds.
func Since(skipped int, w *results.Workload, cell *results.Cell, variant string, unit results.Unit) *Change {
	if cell == nil {
		return nil
	}
	if part := w.Together(cell.Variant, variant); part == nil {
		return nil
	} else if part != w {
		w, cell = part, part.Cell(cell.Variant)
	}
	baseline := w.Cell(variant)
	if baseline == cell || !w.Tells(unit) || !usable(w, cell) || !usable(w, baseline) {
		return nil
	}
	ours, theirs, layouts := cell.Samples[unit], baseline.Samples[unit], []int(nil)
	if !w.Unpaired {
		ours, theirs, layouts = pairs(w, ours, theirs, skipped)
	}
	if len(ours) == 0 || len(theirs) == 0 {
		return nil
	}
	plan, meaning := w.Plan, w.Meaning(unit)
	// The count of builds is fixed beforehand.
	plan.Sequential = plan.Sequential && !unit.OfBuild()
	facts, other := w.Facts(cell), w.Facts(baseline)
	var c stats.Comparison
	switch {
	case meaning.Exact && Constant(ours) && Constant(theirs):
		c = stats.Plan{}.Exact(ours[0], theirs[0])
	case w.Unpaired:
		c = plan.CompareUnpaired(ours, theirs)
	case !unit.OfBuild() && facts.Identity != "" && facts.Identity == other.Identity:
		return &Change{Comparison: stats.Identical(len(ours)), Identical: true, Paired: true}
	case unit.Simulated():
		c = plan.Exact(ours[0], theirs[0])
	case !unit.OfBuild() && facts.Layouts > 1 && other.Layouts > 1:
		c = plan.CompareOverLayouts(ours, theirs, layouts)
	default:
		c = plan.Compare(ours, theirs)
	}
	change := newChange(c, unit == w.Primary() && c.Layouts == 0 && !meaning.Exact, meaning.Better)
	change.Paired = !w.Unpaired && (c.N > 1 || !unit.OfBuild() && !unit.Simulated())
	if unit == w.Primary() && c.Verdict == stats.Unresolved && !w.Unpaired && !c.LayoutBound && !c.Tail {
		round := typicalTime(facts) + typicalTime(other)
		change.Needs = time.Duration(min(float64(plan.MoreRounds(c))*round, 1e9) * float64(time.Second))
	}
	return &change
}

// Constant reports whether samples, of which there must be some, are all equal.
func Constant(xs []float64) bool { return slices.Min(xs) == slices.Max(xs) }

// pairs keeps the rounds in which both have a value, and gives each one's layout.
func pairs(w *results.Workload, a, b []float64, skipped int) (ours, theirs []float64, layout []int) {
	n := min(len(a), len(b))
	ours, theirs, layout = make([]float64, 0, n), make([]float64, 0, n), make([]int, 0, n)
	for i := skipped; i < n; i++ {
		if !math.IsNaN(a[i]) && !math.IsNaN(b[i]) {
			ours, theirs, layout = append(ours, a[i]), append(theirs, b[i]), append(layout, w.LayoutOf(i))
		}
	}
	return ours, theirs, layout
}

func typicalTime(cell *results.Cell) float64 {
	return stats.Median(slices.DeleteFunc(slices.Clone(cell.Samples[results.Time]), math.IsNaN), 0.5).Center
}

// newChange turns a comparison in which lower is better into one for its unit.
// Unchecked says that it is of speed, and of one layout on each side.
func newChange(c stats.Comparison, unchecked bool, better results.Direction) Change {
	moved := c.Verdict == stats.Better || c.Verdict == stats.Worse
	change := Change{
		Comparison:   c,
		WithinLayout: unchecked && moved && c.Ratio.Hi > 1-layoutEffect && c.Ratio.Lo < 1+layoutEffect,
	}
	if better == results.Higher {
		change.Verdict = c.Verdict.Reversed()
	} else if better == results.Unknown && moved {
		change.Verdict, change.Undirected, change.WithinLayout = stats.Unresolved, true, false
	}
	return change
}

package history

import (
	"cmp"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchproc"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
	"github.com/optbench/optbench/stats/changepoint"
)

// FewestRuns is the shortest series in which a change of a noisy metric can be confirmed.
const FewestRuns = 2 * changepoint.ConfirmingRuns

// A Report is a history with its changes.
type Report struct {
	*History
	Plan   stats.Plan
	Trends []*Trend
	// Upgrades is oldest first.
	Upgrades []Upgrade
	// Idle holds the known changes that were not found.
	Idle []IdleEntry
}

// A Trend is a series with the changes that were found in it.
type Trend struct {
	*Series
	Changes []LevelChange
	// Departure is the ratio of the folder's last run to those before it, if that
	// is out of the ordinary and not yet a change. Otherwise it is 0.
	Departure float64
	// Flat says that it has no change, nor a sign of one.
	Flat bool
}

// A LevelChange is a confirmed move of a series.
type LevelChange struct {
	Kind changepoint.Kind
	// Run is the first after a step, or the first of creep. All of the change
	// came after the run From, and by the run To. They index [History.Runs].
	Run, From, To int
	Before, After float64
	Ratio         stats.Interval
	// Verdict is Unresolved if nothing says which way is good.
	Verdict stats.Verdict
	// Upgrades holds what else differs between From and To.
	Upgrades []Upgrade
	// New says that the runs already checked did not show it.
	New bool
	// Acceptance is nil unless the matrix has an entry for it.
	Acceptance *Acceptance
}

// An Upgrade is a new compiler, kernel or frequency governor.
type Upgrade struct {
	// Run is the first that had it.
	Run            int
	What, From, To string
}

// Narrow keeps the series that a filter in benchstat's syntax matches.
func (h *History) Narrow(query string) error {
	filter, err := benchproc.NewFilter(query)
	if err != nil {
		return fmt.Errorf("--filter: %w", err)
	}
	h.Series = slices.DeleteFunc(h.Series, func(s *Series) bool {
		result := &benchfmt.Result{Name: benchfmt.Name(s.rows[0]), Values: []benchfmt.Value{{Unit: string(s.Unit)}}}
		result.SetConfig("cpu", s.Host.CPU)
		result.SetConfig("pkg", s.Package)
		match, _ := filter.Match(result)
		return !match.Any()
	})
	if len(h.Series) == 0 {
		const keys = ".name, .fullname, .unit, /compiler, /flags, /PART, cpu and pkg"
		return fmt.Errorf("nothing matches %q; keys are %s", query, keys)
	}
	return nil
}

// Analyse finds the changes, at the plan's margin, with its confidence over the
// whole folder. A change is new if the first checked runs did not show it.
func (h *History) Analyse(plan stats.Plan, checked int) *Report {
	r := &Report{History: h, Plan: plan}
	r.Plan.Comparisons = 0
	for _, s := range h.Series {
		r.Trends = append(r.Trends, &Trend{Series: s})
		if !s.Meaning.Exact && len(s.Points) >= FewestRuns {
			r.Plan.Comparisons++
		}
	}
	models := h.noiseModels(r.Plan)
	var group sync.WaitGroup
	for trends := range slices.Chunk(r.Trends, 1+len(r.Trends)/runtime.GOMAXPROCS(0)) {
		group.Go(func() {
			for _, t := range trends {
				r.follow(t, checked, models)
			}
		})
	}
	group.Wait()
	r.Upgrades = h.upgrades()
	return r
}

func (r *Report) follow(t *Trend, checked int, models []*changepoint.NoiseModel) {
	values := t.Values()
	courseOf := func(runs int) changepoint.Course {
		if t.Meaning.Exact {
			return changepoint.FollowExact(r.Plan, values[:runs])
		}
		return changepoint.Follow(r.Plan, values[:runs], models[t.Points[runs-1].Run])
	}
	course := courseOf(len(values))
	changes := course.Moves
	news := changepoint.NewMoves(courseOf, changes, t.pointsBefore(checked), len(values))
	for i, c := range changes {
		change := LevelChange{
			Kind: c.Kind, Run: t.Points[c.Index].Run, From: t.Points[c.First-1].Run, To: t.Points[c.Last].Run,
			Before: c.Before, After: c.After, Ratio: c.Ratio, Verdict: c.Verdict, New: slices.Contains(news, i),
		}
		switch t.Meaning.Better {
		case results.Higher:
			change.Verdict = c.Verdict.Reversed()
		case results.Unknown:
			change.Verdict = stats.Unresolved
		case results.Lower:
			// The verdict already takes lower to be better.
		}
		for _, p := range t.parts() {
			if upgrade, ok := r.upgrade(p, change.From, change.To); ok {
				change.Upgrades = append(change.Upgrades, upgrade)
			}
		}
		t.Changes = append(t.Changes, change)
	}
	// Only the runs of the latest level say what is ordinary.
	since := 0
	if len(changes) > 0 {
		latest := changes[len(changes)-1]
		since = max(latest.Index, latest.Last-FewestRuns)
	}
	if ratio, departs := changepoint.Departure(r.Plan, values, since); departs && r.IsCurrent(t.Series) {
		t.Departure = ratio
	}
	t.Flat = course.Flat && t.Departure == 0
}

// IsCurrent reports whether the folder's last run measured s.
func (h *History) IsCurrent(s *Series) bool { return s.Last().Run == len(h.Runs)-1 }

// parts returns the parts of the setup that can affect the series.
func (s *Series) parts() []part {
	if s.Variant == "" {
		return []part{{compiler: true}}
	}
	compiler, _, _ := strings.Cut(s.Variant, "/")
	return []part{{compiler, true, s.Host}, {"kernel", false, s.Host}, {"governor", false, s.Host}}
}

// upgrade says how a part differs between two runs, if both runs recorded it.
func (h *History) upgrade(p part, from, to int) (Upgrade, bool) {
	old, next := h.Runs[from].setup[p], h.Runs[to].setup[p]
	u := Upgrade{to, cmp.Or(p.name, "compiler"), old.name, next.name}
	if old.name == next.name && old.digest != next.digest && old.digest != "" && next.digest != "" {
		u.To = "another build of it"
	}
	for u.Run = from + 1; u.Run < to && h.Runs[u.Run].setup[p] != next; {
		u.Run++
	}
	return u, u.From != u.To && u.From != "" && u.To != ""
}

func (h *History) upgrades() (all []Upgrade) {
	last := map[part]int{}
	for i, run := range h.Runs {
		for p := range run.setup {
			if from, seen := last[p]; seen {
				if u, ok := h.upgrade(p, from, i); ok {
					all = append(all, u)
				}
			}
			last[p] = i
		}
	}
	slices.SortFunc(all, func(a, b Upgrade) int {
		return cmp.Or(a.Run-b.Run, cmp.Compare(a.What, b.What), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To))
	})
	return slices.Compact(all)
}

// A Tally counts a report's changes. One that was accepted counts as neither better
// nor worse. Regressions are those that are new and worse.
type Tally struct{ Changes, Better, Worse, Accepted, Regressions int }

// Tally counts the changes.
func (r *Report) Tally() (tally Tally) {
	for _, t := range r.Trends {
		for _, c := range t.Changes {
			tally.Changes++
			switch {
			case c.Accepted():
				tally.Accepted++
			case c.Verdict == stats.Better:
				tally.Better++
			case c.Verdict == stats.Worse:
				tally.Worse++
			}
			if c.IsRegression() {
				tally.Regressions++
			}
		}
	}
	return tally
}

// Outline returns the shape of a series in at most width heights from 0 to 1, each
// the median of its runs. The scale spans a tenth of the values at least, so
// that a steady series looks steady.
func (s *Series) Outline(width int) []float64 {
	values := s.Values()
	heights := make([]float64, min(width, len(values)))
	for i := range heights {
		heights[i] = changepoint.Summarise(values[i*len(values)/len(heights) : (i+1)*len(values)/len(heights)]).Median
	}
	lo, hi := slices.Min(heights), slices.Max(heights)
	span := cmp.Or(max(hi/2-lo/2, math.Abs(hi)/20), 1)
	for i, height := range heights {
		heights[i] = (height/2 - lo/2) / span
	}
	return heights
}

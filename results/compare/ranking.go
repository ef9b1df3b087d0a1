package compare

import (
	"cmp"
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A Ranking says which of some variants is the fastest, and which to choose.
type Ranking struct {
	// Reference is the baseline that gains are stated against.
	Reference string
	// Plan judges its duels.
	Plan stats.Plan
	// Tables holds the tables that the ranking is over. LeftOut names the reference's other tables.
	Tables  []*results.Table
	LeftOut []string
	// Challengers sets each other variant against the reference, the fastest first.
	// It is empty if none was measured beside it, or zeros leave no mean.
	Challengers []*Duel

	Fastest string
	// Ties sets against the fastest each variant that is not worse than it, the simplest first.
	Ties []*Duel
	// Recommended is the simplest of the fastest and its ties. It is empty while there are no intervals.
	Recommended string

	// Failed names the variants that went wrong where the reference did not. Partial names the variants that lack
	// some of the tables. Neither kind is ranked.
	Failed, Partial []string
}

// Challenger returns a variant's duel with the reference, or nil.
func (r *Ranking) Challenger(variant string) *Duel { return duelOf(r.Challengers, variant) }

// Tie returns the duel of a variant that ties with the fastest, or nil.
func (r *Ranking) Tie(variant string) *Duel { return duelOf(r.Ties, variant) }

func duelOf(duels []*Duel, variant string) *Duel {
	if i := slices.IndexFunc(duels, func(d *Duel) bool { return d.Variant == variant }); i >= 0 {
		return duels[i]
	}
	return nil
}

// IsOpen reports whether more rounds are needed to tell if a variant really ties with the fastest.
//
// A true difference between half the margin and the margin is only just `same` or `worse`, which hundreds
// of rounds may not decide. So the question is closed once the interval's half-width is within the margin.
// The recommended variant must also be shown to lose less than 1.5 margins, unless the half-width is within
// half the margin.
func (r *Ranking) IsOpen(tie *Duel) bool {
	margin := r.Plan.Margin
	width := tie.Ratio.HalfWidth()
	if len(r.Tables) == 1 {
		margin = r.Tables[0].Plan.Margin
	}
	switch {
	case tie.Verdict != stats.Unresolved, width <= margin/2:
		return false
	case width <= margin:
		return tie.Variant == r.Recommended && !tie.Cost().RulesOut(1+1.5*margin)
	}
	return true
}

// Equals lists the fastest variant and its ties, except for the recommended variant.
func (r *Ranking) Equals() []string {
	variants := []string{r.Fastest}
	for _, tie := range r.Ties {
		variants = append(variants, tie.Variant)
	}
	return slices.DeleteFunc(variants, func(variant string) bool { return variant == r.Recommended })
}

// Rank ranks the variants of a run. There is one ranking for them all, unless their
// baselines cannot be compared. Each baseline then has its own.
func Rank(run *results.Run) []*Ranking { return newReferee(run.Plan).rank(run) }

func (r *referee) rank(run *results.Run) (rankings []*Ranking) {
	if run.Sides != nil {
		// Each variant is set against its own past, and none against another.
		return nil
	}
	tables := judgedTables(run)
	var baselines []string
	var variants []*results.Cell
	seen := map[string]bool{}
	for _, w := range tables {
		for _, cell := range w.Cells {
			facts := w.Facts(cell)
			if !seen[cell.Variant] {
				seen[cell.Variant] = true
				variants = append(variants, facts)
			}
			if facts.Baseline == cell.Variant && usable(w, cell) && !slices.Contains(baselines, cell.Variant) {
				baselines = append(baselines, cell.Variant)
			}
		}
	}
	if len(baselines) > 0 && r.areComparable(tables, baselines) {
		return []*Ranking{r.rankAgainst(baselines[0], variants, tables)}
	}
	for _, baseline := range baselines {
		own := slices.DeleteFunc(slices.Clone(variants), func(c *results.Cell) bool { return c.Baseline != baseline })
		rankings = append(rankings, r.rankAgainst(baseline, own, tables))
	}
	return rankings
}

// judgedTables leaves out the tables in which nothing says which way is good, unless that is all of them.
func judgedTables(run *results.Run) []*results.Table {
	tables := slices.DeleteFunc(slices.Clone(run.Tables), func(w *results.Table) bool { return w.SelfTimed })
	directed := slices.DeleteFunc(slices.Clone(tables), func(w *results.Table) bool {
		return w.Meaning(w.Primary()).Better == results.Unknown
	})
	if len(directed) == 0 {
		return tables
	}
	return directed
}

// areComparable reports whether the other baselines are of the run's own revision, shared rounds with the first
// baseline, and printed the same output as it did.
func (r *referee) areComparable(tables []*results.Table, baselines []string) bool {
	for _, baseline := range baselines[1:] {
		met := false
		for _, w := range tables {
			cell := w.Cell(baseline)
			if !usable(w, cell) || !usable(w, w.Cell(baselines[0])) {
				continue
			}
			differs := w.Facts(cell).Revision != "" || w.Process().Notes.Has(results.BaselinesDiffer)
			if differs || r.change(pair{w, baseline, baselines[0], w.Primary()}) == nil {
				return false
			}
			met = true
		}
		if !met {
			return false
		}
	}
	return true
}

func (r *referee) rankAgainst(reference string, variants []*results.Cell, tables []*results.Table) *Ranking {
	ranking := &Ranking{Reference: reference, Plan: r.plan}
	tables = slices.DeleteFunc(slices.Clone(tables), func(w *results.Table) bool {
		return !usable(w, w.Cell(reference))
	})
	ranked := r.admit(ranking, variants, tables)
	isRankedTable := map[*results.Table]bool{}
	for _, w := range ranking.Tables {
		isRankedTable[w] = true
	}
	for _, w := range tables {
		if len(ranked) > 0 && !isRankedTable[w] {
			ranking.LeftOut = append(ranking.LeftOut, w.Name)
		}
	}
	for _, variant := range ranked {
		d := r.duel(ranking.Tables, variant, reference)
		if d == nil {
			ranking.Challengers = nil
			return ranking
		}
		ranking.Challengers = append(ranking.Challengers, d)
	}
	if len(ranking.Challengers) == 0 {
		return ranking
	}
	slices.SortStableFunc(ranking.Challengers, byCost)
	r.findLeaders(ranking, append([]string{reference}, ranked...))
	ranking.recommend(variants)
	return ranking
}

func byCost(a, b *Duel) int { return cmp.Compare(a.Cost().Ratio.Center, b.Cost().Ratio.Center) }

// admit chooses the ranking's tables, and returns the variants that were measured on all of them. Means over
// different tables cannot be ranked, so it chooses the largest set of tables that any variant has.
func (r *referee) admit(ranking *Ranking, variants []*results.Cell, tables []*results.Table) (ranked []string) {
	measuredOn := map[string][]*results.Table{}
	for _, v := range variants {
		switch {
		case v.Variant == ranking.Reference:
			continue
		case slices.ContainsFunc(tables, func(w *results.Table) bool { return wentWrong(w, v.Variant) }):
			ranking.Failed = append(ranking.Failed, v.Variant)
		default:
			measuredOn[v.Variant] = slices.DeleteFunc(slices.Clone(tables), func(w *results.Table) bool {
				// Without its own baseline, a variant's output was not checked.
				checked := usable(w, w.Cell(v.Baseline))
				return !checked || r.change(pair{w, v.Variant, ranking.Reference, w.Primary()}) == nil
			})
			if len(measuredOn[v.Variant]) > len(ranking.Tables) {
				ranking.Tables = measuredOn[v.Variant]
			}
		}
	}
	for _, v := range variants {
		switch own := measuredOn[v.Variant]; {
		case len(own) == 0:
			// The variant is the reference, failed, or was never measured.
		case slices.Equal(own, ranking.Tables):
			ranked = append(ranked, v.Variant)
		default:
			ranking.Partial = append(ranking.Partial, v.Variant)
		}
	}
	// A single table with too few rounds for an interval would leave the geomean without one. Such tables are left
	// out, unless they are over a quarter of all: the geomean would then describe a different set of workloads.
	bounded := slices.DeleteFunc(slices.Clone(ranking.Tables), func(w *results.Table) bool {
		return slices.ContainsFunc(ranked, func(variant string) bool {
			c := r.change(pair{w, variant, ranking.Reference, w.Primary()})
			return c.Sampled && c.N < w.Plan.MinRounds()
		})
	})
	const leastShare = 0.75
	if float64(len(bounded)) >= leastShare*float64(len(ranking.Tables)) {
		ranking.Tables = bounded
	}
	return ranked
}

func wentWrong(w *results.Table, variant string) bool {
	cell := w.Facts(w.Cell(variant))
	return cell != nil && slices.Contains(failures, cell.Status)
}

// findLeaders sets the fastest variant, and those that tie with it.
func (r *referee) findLeaders(ranking *Ranking, variants []string) {
	next := ranking.Reference
	if best := ranking.Challengers[0]; best.Cost().Ratio.Center < 1 {
		next = best.Variant
	}
	// Two fast variants may share more rounds with each other than with the reference. Their direct comparison is
	// then the better guide, so the search moves on to any tie that measured faster.
	var tried []string
	for !slices.Contains(tried, next) {
		tried = append(tried, next)
		ranking.Fastest = next
		ranking.Ties = nil
		for _, variant := range variants {
			if variant == next {
				continue
			}
			if d := r.duel(ranking.Tables, variant, next); d != nil && d.Verdict != stats.Worse {
				ranking.Ties = append(ranking.Ties, d)
			}
		}
		if len(ranking.Ties) > 0 {
			if best := slices.MinFunc(ranking.Ties, byCost); best.Cost().Ratio.Center < 1 {
				next = best.Variant
			}
		}
	}
	// A variant that is worse than the reference is no tie, however few rounds it shared with the fastest.
	ranking.Ties = slices.DeleteFunc(ranking.Ties, func(tie *Duel) bool {
		d := ranking.Challenger(tie.Variant)
		return d != nil && d.Verdict == stats.Worse && tie.Verdict == stats.Unresolved
	})
}

// recommend chooses by fewest stages, then by fewest flags, then by declared order.
//
// It ignores which of the ties happened to measure fastest. Taking the best of many
// would overstate the gain of the chosen variant (the winner's curse).
func (r *Ranking) recommend(declared []*results.Cell) {
	simpler := func(a, b string) int {
		place := func(variant string) int {
			return slices.IndexFunc(declared, func(c *results.Cell) bool { return c.Variant == variant })
		}
		ours, theirs := r.Recipe(a), r.Recipe(b)
		return cmp.Or(
			cmp.Compare(ours.Stages, theirs.Stages),
			cmp.Compare(ours.flags(), theirs.flags()),
			cmp.Compare(place(a), place(b)),
		)
	}
	slices.SortStableFunc(r.Ties, func(a, b *Duel) int { return simpler(a.Variant, b.Variant) })
	switch {
	case len(r.Ties) == 0:
		r.Recommended = r.Fastest
	case r.Ties[0].Ratio.Bounded():
		r.Recommended = slices.MinFunc([]string{r.Fastest, r.Ties[0].Variant}, simpler)
	}
}

// A Recipe is what it takes to build a variant.
type Recipe struct {
	// Words is its flag set. It is empty in runs that did not store one.
	Words  []string
	Stages int
}

// OwnFlags is the word of a flag set that keeps the project's own flags.
const OwnFlags = "project"

func (r Recipe) flags() (count int) {
	for _, word := range r.Words {
		if word != OwnFlags && !strings.HasPrefix(word, "+") {
			count++
		}
	}
	return count
}

// Recipe returns the recipe of a ranked variant.
func (r *Ranking) Recipe(variant string) Recipe {
	w := r.Tables[0].Process()
	return Recipe{Words: flagsOf(w, w.Cell(variant)), Stages: len(w.Cell(variant).Stages)}
}

// flagsOf returns a cell's flag set. A control has the flags of its original, in which each stage that it lacks is
// replaced by the flags that the stage added.
func flagsOf(w *results.Table, cell *results.Cell) []string {
	if cell.Role != results.ControlRole || cell.Flags == nil {
		return cell.Flags
	}
	words := slices.DeleteFunc(slices.Clone(cell.Flags), func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		applied := func(s results.Stage) bool { return "+"+s.Name == name }
		return strings.HasPrefix(word, "+") && !slices.ContainsFunc(cell.Stages, applied)
	})
	for _, original := range w.Cells {
		for _, stage := range original.Stages {
			if original.Control == cell.Variant {
				words = append(words, stage.Added...)
			}
		}
	}
	return words
}

// Price sets a variant against another in a unit of their builds or processes. It returns nil if they lack it.
func (r *Ranking) Price(variant, against string, unit results.Unit) *Duel {
	var processes []*results.Table
	seen := map[*results.Table]bool{}
	for _, w := range r.Tables {
		if !seen[w.Process()] {
			seen[w.Process()] = true
			processes = append(processes, w.Process())
		}
	}
	unitOf := func(*results.Table) results.Unit { return unit }
	return newReferee(r.Plan).duelIn(unitOf, processes, variant, against)
}

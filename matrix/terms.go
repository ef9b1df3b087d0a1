package matrix

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// Terms are the settings with which a gate judges a change against its base. Each setting has the stricter value
// of the two matrices, so that a change cannot let itself pass.
type Terms struct {
	// Matrix is today's and Cells are the change's, both with the stricter settings.
	Matrix *Matrix
	Cells  []Cell
	// Gate also lists the reported metrics that vanished, and the edits that the verdict must name.
	Gate results.Gate
}

// Terms returns the terms for the cells of both sides. The caller has applied the typed flags to today's gate.
// They are applied to the base's gate too, and so overrule both.
func (b *Base) Terms(cells []Cell, typed GateFlags) (Terms, error) {
	old, err := b.settings()
	if err != nil {
		return Terms{}, err
	}
	oldGate := old.Gate
	oldGate.Thresholds = slices.Clone(oldGate.Thresholds)
	oldGate.Geomeans = slices.Clone(oldGate.Geomeans)
	if err := typed.Apply(&oldGate); err != nil {
		return Terms{}, err
	}
	t := Terms{Matrix: new(*b.today), Cells: slices.Clone(cells), Gate: b.today.Gate}
	t.Matrix.Measure, _ = b.today.Measure.atLeast(old.Measure)
	t.Gate.Edits = slices.Concat(newAcceptances(t.Gate.Accepted, oldGate.Accepted), b.edits)
	t.Gate.Base = &results.BaseLimits{
		Thresholds: oldGate.Thresholds,
		Geomeans:   oldGate.Geomeans,
		Margins:    map[string]results.Margins{},
	}
	if t.Gate.Lenient && !oldGate.Lenient {
		t.Gate.Lenient = false
		edit := results.Edit{Kind: results.LooserSetting, Key: "unresolved", From: "fail", To: "warn"}
		t.Gate.Edits = append(t.Gate.Edits, edit)
	}
	t.tightenWorkloads(old)
	t.noteOtherWork(cells, b)
	sameLimits := slices.Equal(t.Gate.Thresholds, oldGate.Thresholds) && slices.Equal(t.Gate.Geomeans, oldGate.Geomeans)
	if sameLimits && len(t.Gate.Base.Margins) == 0 {
		t.Gate.Base = nil
	}
	return t, nil
}

// settings returns the matrix whose gate and measure are the base's. The mistake
// in an unreadable matrix may be under another key, and then its gate and measure still count.
func (b *Base) settings() (*Matrix, error) {
	if !b.Unreadable {
		return b.Matrix, nil
	}
	old := *b.Matrix
	gate, measure, err := LoadGate(b.file)
	if err != nil {
		return b.Matrix, nil //nolint:nilerr // The verdict says that the file could not be read.
	}
	if err := measure.Override(b.options.Measure); err != nil {
		return nil, err
	}
	old.Gate = gate
	old.Measure = measure
	old.Workloads = nil
	for _, w := range b.Workloads {
		if _, hasOwn := w.spelled()["measure"]; !hasOwn {
			w = new(*w)
			w.Measure = measure
		}
		old.Workloads = append(old.Workloads, w)
	}
	return &old, nil
}

// tightenWorkloads replaces the cells' workloads by copies with the stricter settings.
func (t *Terms) tightenWorkloads(old *Matrix) {
	before := map[string]*Workload{}
	for _, w := range old.Workloads {
		if !w.missing {
			before[w.Name] = w
		}
	}
	tightened := map[*Workload]*Workload{}
	for i, cell := range t.Cells {
		now, was := cell.Workload, before[cell.Workload.Name]
		if was == nil {
			continue
		}
		if tightened[now] == nil {
			tightened[now] = t.tighten(now, was)
		}
		t.Cells[i].Workload = tightened[now]
		for _, row := range cell.Rows {
			if now.Measure.Margin != was.Measure.Margin {
				t.Gate.Base.Margins[row.Name] = results.Margins{Own: now.Measure.Margin, Base: was.Measure.Margin}
			}
			if now.Revision == nil && was.hasRow(row.Name) {
				t.noteLostMetrics(row, cell.Variant, tightened[now], was)
			}
		}
	}
}

func (w *Workload) hasRow(name string) bool {
	return slices.ContainsFunc(w.Rows, func(row Row) bool { return row.Name == name })
}

// tighten copies a workload, with what the change loosened put back as it was.
func (t *Terms) tighten(now, was *Workload) *Workload {
	w := *now
	var loosened []results.Edit
	w.Measure, loosened = now.Measure.atLeast(was.Measure)
	w.Metrics.Patterns = slices.Clone(now.Metrics.Patterns)
	for i, p := range now.Metrics.Patterns {
		// With another pattern it may be another number, for which the new direction is right.
		old, found := was.Metrics.named(p.Name)
		if found && old.HigherIsBetter != p.HigherIsBetter && old.Pattern.String() == p.Pattern.String() {
			w.Metrics.Patterns[i] = old
			edit := results.Edit{Kind: results.FlippedMetric, Key: p.Name, From: old.better(), To: p.better()}
			loosened = append(loosened, edit)
		}
	}
	for _, edit := range loosened {
		t.Gate.Edits.Add(edit, w.Name)
	}
	return &w
}

// noteLostMetrics lists as vanished what a cell reported in the base, and is no longer asked for.
func (t *Terms) noteLostMetrics(row Row, v Variant, now, was *Workload) {
	lose := func(metric string) {
		place := results.CellName{Workload: row.Name + "/" + metric, Variant: v.String()}
		if row.Benchmarks.Keeps(metric) && !slices.Contains(t.Gate.Vanished, place) {
			t.Gate.Vanished = append(t.Gate.Vanished, place)
		}
	}
	if was.Metrics.Harness != "" && now.Metrics.Harness != was.Metrics.Harness {
		lose(string(was.Metrics.Harness))
	}
	for _, old := range was.Metrics.Patterns {
		if p, found := now.Metrics.named(old.Name); !found || p.HigherIsBetter != old.HigherIsBetter {
			lose(old.Name)
		}
	}
}

func (m Metrics) named(name string) (p MetricPattern, found bool) {
	i := slices.IndexFunc(m.Patterns, func(p MetricPattern) bool { return p.Name == name })
	if i < 0 {
		return p, false
	}
	return m.Patterns[i], true
}

func (p MetricPattern) better() string {
	if p.HigherIsBetter {
		return "higher"
	}
	return "lower"
}

// JudgedBuilds is how often a cell is built if a gate or claim is about the cost of building, and builds is not set.
const JudgedBuilds = 8

// atLeast returns m with the base's value for each setting in which m may be looser, and lists these settings. A
// shorter timeout is not looser, because reaching it fails a cell.
func (m Measure) atLeast(base Measure) (strict Measure, loosened []results.Edit) {
	note := func(key, from, to string) {
		loosened = append(loosened, results.Edit{Kind: results.LooserSetting, Key: key, From: from, To: to})
	}
	strict = m
	if m.Margin > base.Margin {
		strict.Margin = base.Margin
		note("margin", results.SpellShare(base.Margin), results.SpellShare(m.Margin))
	}
	if m.Confidence < base.Confidence {
		strict.Confidence = base.Confidence
		note("confidence", results.SpellShare(base.Confidence), results.SpellShare(m.Confidence))
	}
	if fewerRounds(m.Rounds, base.Rounds) {
		strict.Rounds = base.Rounds
		note("rounds", spellCount(base.Rounds), spellCount(m.Rounds))
	}
	if m.Budget < base.Budget {
		strict.Budget = base.Budget
		note("budget", base.Budget.String(), m.Budget.String())
	}
	if m.Layouts != 0 && (base.Layouts == 0 || m.Layouts < base.Layouts) {
		strict.Layouts = base.Layouts
		note("layouts", spellCount(base.Layouts), spellCount(m.Layouts))
	}
	if cmp.Or(m.Builds, JudgedBuilds) < cmp.Or(base.Builds, JudgedBuilds) {
		strict.Builds = base.Builds
		note("builds", spellCount(base.Builds), spellCount(m.Builds))
	}
	return strict, loosened
}

// fewerRounds reports whether a count of rounds, or 0 for auto, may stop before
// the base's does. Any fixed count may stop undecided, where auto goes on. And
// auto may pass a row once it has seen enough rounds for the tail rule.
func fewerRounds(count, base int) bool {
	switch {
	case count == 0:
		return base > stats.MostTailRounds
	case base == 0:
		return true
	}
	return count < base
}

func spellCount(n int) string {
	if n == 0 {
		return "auto"
	}
	return strconv.Itoa(n)
}

// newAcceptances lists the acceptances that no acceptance of the base covers.
func newAcceptances(now, base []results.Acceptance) (edits results.Edits) {
	for _, a := range now {
		if !slices.ContainsFunc(base, func(old results.Acceptance) bool { return includes(old, a) }) {
			edits = append(edits, results.Edit{Kind: results.NewAcceptance, Acceptance: &a})
		}
	}
	return edits
}

// includes reports whether one acceptance is certain to accept all that another does.
func includes(wide, narrow results.Acceptance) bool {
	matches := func(pattern, name string) bool {
		plain := name != "" && !results.IsPattern(name)
		return pattern == name || pattern == "" || pattern == "*" || plain && results.MatchesName(pattern, name)
	}
	sameMetric := cmp.Or(wide.Metric, results.PrimaryMetric) == cmp.Or(narrow.Metric, results.PrimaryMetric)
	asLarge := wide.UpTo == 0 || narrow.UpTo != 0 && narrow.UpTo <= wide.UpTo
	asLong := narrow.Until <= wide.Until
	sameCells := matches(wide.Workload, narrow.Workload) && matches(wide.Variant, narrow.Variant)
	return sameCells && sameMetric && asLarge && asLong
}

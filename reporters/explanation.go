package reporters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// Explanations is the document of explain.
type Explanations []*results.Explanation

// A page for people shows only so many rows of each kind. JSON and CSV have all of them.
const (
	shownFunctions = 12
	shownLoops     = 6
	shownDecisions = 8
	shownEdits     = 8
	shownSizes     = 6
	shownLibraries = 2
	// shownShare is the least part of the time for which a library function gets a row.
	shownShare = 0.03
)

func (Explanations) title() string { return "optbench explanation" }

func (all Explanations) compose(p page) {
	previous := new(results.Explanation)
	if len(all) == 1 {
		composeExplanation(p, all[0], previous)
		return
	}
	p.table(all.overview())
	for _, e := range all {
		chapter(p, e.Workload, func() { composeExplanation(p, e, previous) })
		previous = e
	}
}

// overview has a row for each explanation.
func (all Explanations) overview() grid {
	g := grid{header: []string{"workload", "variant", "change", "interval", "verdict", "most in"}}
	for _, e := range all {
		row := gridRow{name: e.Workload, cells: []string{e.Of.Variant, "", "", string(e.Status), ""}}
		if len(e.Metrics) > 0 {
			m := e.Metrics[0]
			culprit := clip(culpritName(e), 40)
			row.cells = []string{e.Of.Variant, change(m.Ratio), bounds(m.Ratio), string(m.Verdict), culprit}
			row.verdicts = []stats.Verdict{"", "", "", m.Verdict, ""}
		}
		g.rows = append(g.rows, row)
	}
	return g
}

// composeExplanation leaves out the sizes and notes that the previous explanation gave for the same two programs.
func composeExplanation(p page, e, previous *results.Explanation) {
	if e.Status != results.OK {
		p.lead(fmt.Sprintf("%s against %s on %s cannot be explained.", e.Of.Variant, e.Vs.Variant, e.Workload))
		p.paragraph(fmt.Sprintf("%s: %s", e.Status, e.Reason))
		if e.Log != "" {
			p.log(e.Log)
		}
		return
	}
	p.lead(strings.Join(explanationSummary(e), " "))
	if e.Identical {
		return
	}
	samePrograms := e.Of == previous.Of && e.Vs == previous.Vs
	if len(e.Edits) > 0 {
		p.paragraph(describeEdits(e.Edits))
	}
	composeSamples(p, e)
	composeDecisions(p, e)
	p.heading("Measured: metrics", "medians of "+phrase.Plural(e.Metrics[0].N, "round")+" without sampling")
	p.table(metricChanges(e))
	p.charts(func() []figure { return metricCharts(e) })
	if !samePrograms {
		composeSizes(p, e)
	}
	composeAssembly(p, e)
	if len(e.Inferences) > 0 {
		p.heading("Inferred", "not measured")
		p.notes(inferenceTexts(e))
	}
	notes := slices.DeleteFunc(explanationNotes(e), func(note string) bool {
		return samePrograms && slices.Contains(explanationNotes(previous), note)
	})
	if len(notes) > 0 {
		p.heading("Notes", "")
		p.notes(notes)
	}
}

// describeEdits returns a sentence for each kind of edit.
func describeEdits(edits []results.SourceEdit) string {
	var sentences []string
	for _, kind := range []struct {
		results.SourceEditKind
		label string
	}{
		{results.EditedFunction, "Functions edited"},
		{results.AddedFunction, "Added"},
		{results.RemovedFunction, "Removed"},
		{results.EditedOutside, "Edited outside any function"},
	} {
		var names []string
		for _, edit := range edits {
			if edit.Kind != kind.SourceEditKind {
				continue
			}
			if edit.Function == "" {
				names = append(names, edit.File)
			} else {
				names = append(names, fmt.Sprintf("%s (%s:%d)", edit.Function, edit.File, edit.Line))
			}
		}
		if more := len(names) - shownEdits; more > 0 {
			names = append(names[:shownEdits], fmt.Sprintf("and %d more in JSON and CSV", more))
		}
		if names != nil {
			sentences = append(sentences, kind.label+": "+strings.Join(names, ", ")+".")
		}
	}
	return strings.Join(sentences, " ")
}

func seconds(x float64) string { return quantity(x, results.Time) }

func signed(x float64, unit results.Unit) string {
	// Equal times that were summed in another order differ by less than this.
	const rounding = 1e-15
	switch {
	case x > rounding:
		return "+" + quantity(x, unit)
	case x < -rounding:
		return "-" + quantity(-x, unit)
	}
	return "0"
}

func timeRow(name string, c results.TimeChange) gridRow {
	interval := unknown
	if c.Difference.Bounded() {
		interval = signed(c.Difference.Lo, results.Time) + " … " + signed(c.Difference.Hi, results.Time)
	}
	difference := signed(c.Difference.Center, results.Time)
	cells := []string{seconds(c.Vs), seconds(c.Of), difference, interval, string(c.Verdict)}
	return gridRow{name: name, cells: cells, verdict: c.Verdict}
}

// sidesHeader names the two builds' columns, unless their names would leave too little room for the first column.
func sidesHeader(e *results.Explanation, first string, rest ...string) []string {
	names := []string{e.Vs.Variant, e.Of.Variant}
	const mostWidth = 28
	if widthOf(names[0]+names[1]) > mostWidth {
		names = []string{"baseline", "variant"}
	}
	return slices.Concat([]string{first}, names, rest)
}

func timesAreOf(s *results.Sampling) string {
	if s.PerIteration {
		return "an iteration"
	}
	return "an execution"
}

func composeSamples(p page, e *results.Explanation) {
	s := e.Sampling
	if s == nil {
		return
	}
	p.heading("Measured: functions", fmt.Sprintf(
		"CPU time %s; %d timer samples in %s; %s confidence in all intervals at once",
		timesAreOf(s), s.Samples, phrase.Plural(s.Rounds, "round"), share(e.Plan.Confidence)))
	g := grid{header: sidesHeader(e, "function", "change", "interval", "verdict")}
	for _, f := range e.Functions[:min(shownFunctions, len(e.Functions))] {
		g.rows = append(g.rows, timeRow(f.Name, f.TimeChange))
		for _, l := range f.Within[:min(shownLibraries, len(f.Within))] {
			if f.Verdict == stats.Same || max(l.Of/s.Total.Of, l.Vs/s.Total.Vs) < shownShare {
				continue
			}
			cells := []string{seconds(l.Vs), seconds(l.Of), signed(l.Of-l.Vs, results.Time), "", ""}
			g.rows = append(g.rows, gridRow{name: "└ in " + l.Name, cells: cells})
		}
	}
	total := timeRow("total", s.Total)
	total.summary = true
	g.rows = append(g.rows, total)
	p.table(g)
	noteRest(p, len(e.Functions)-shownFunctions, "function")
	p.charts(func() []figure { return flameGraphs(e) })
	composeLoops(p, e)
}

func composeLoops(p page, e *results.Explanation) {
	loops := slices.DeleteFunc(slices.Clone(e.Loops), func(l results.LoopTime) bool { return !l.Verdict.Moved() })
	if len(loops) == 0 {
		return
	}
	p.heading("Measured: loops that changed", "without the loops and own functions inside them")
	g := grid{header: sidesHeader(e, "loop", "change", "interval", "verdict")}
	var texts []string
	for _, l := range loops[:min(shownLoops, len(loops))] {
		g.rows = append(g.rows, timeRow(l.String(), l.TimeChange))
		texts = append(texts, fmt.Sprintf("%s, in %s: %s", l.Place, l.Function, cells.Truncate(l.Text, Width, "…")))
	}
	p.table(g)
	p.notes(texts)
	noteRest(p, len(loops)-shownLoops, "loop")
}

func noteRest(p page, count int, noun string) {
	if count > 0 {
		p.notes([]string{phrase.Plural(count, "more "+noun) + " in JSON and CSV"})
	}
}

func composeDecisions(p page, e *results.Explanation) {
	if len(e.Decisions) == 0 {
		return
	}
	p.heading("Reported by the compilers: hot code optimised in one build only", "")
	var items []string
	for _, d := range e.Decisions[:min(shownDecisions, len(e.Decisions))] {
		what := string(d.Kind)
		if d.Callee != "" {
			what = d.Callee + " inlined"
		}
		item := fmt.Sprintf("%s, in %s: %s only by %s", d.Place, d.Function, what, d.Only)
		if d.Remark != "" {
			item += " (" + d.Remark + ")"
		}
		item += fmt.Sprintf("; %s → %s", seconds(d.Vs), seconds(d.Of))
		if d.Refusal != "" {
			item += "; the other says: " + d.Refusal
		}
		items = append(items, item)
	}
	p.notes(items)
	noteRest(p, len(e.Decisions)-shownDecisions, "decision")
}

func metricChanges(e *results.Explanation) grid {
	g := grid{header: sidesHeader(e, "metric", "change", "interval", "verdict")}
	for _, m := range e.Metrics {
		if m.Of == 0 && m.Vs == 0 {
			continue
		}
		vs, of := quantity(m.Vs, m.Unit), quantity(m.Of, m.Unit)
		cells := []string{vs, of, change(m.Ratio), bounds(m.Ratio), string(m.Verdict)}
		g.rows = append(g.rows, gridRow{name: m.Name, cells: cells, verdict: m.Verdict})
	}
	return g
}

func composeSizes(p page, e *results.Explanation) {
	if len(e.Sections)+len(e.Symbols) == 0 {
		return
	}
	p.heading("Measured: sizes", "the largest changes; a function holds what was inlined into it")
	g := grid{header: sidesHeader(e, "name", "change")}
	size := func(bytes int64) string {
		if bytes == 0 {
			return "none"
		}
		return quantity(float64(bytes), results.TextSize)
	}
	addGroup := func(title string, changes []results.SizeChange) {
		if len(changes) > 0 {
			g.rows = append(g.rows, gridRow{name: title})
		}
		for _, c := range changes[:min(shownSizes, len(changes))] {
			cells := []string{size(c.Vs), size(c.Of), signed(float64(c.Of-c.Vs), results.TextSize)}
			g.rows = append(g.rows, gridRow{name: c.Name, cells: cells})
		}
	}
	addGroup("sections", e.Sections)
	addGroup("functions", e.Symbols)
	p.table(g)
}

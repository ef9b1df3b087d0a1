package reporters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// Explanations is the document of explain.
type Explanations []*results.Explanation

// How many rows a page for people has. JSON and CSV have all.
const (
	shownFunctions = 12
	shownLoops     = 6
	shownDecisions = 8
	shownSizes     = 6
	// shownShare is the part of the time from which a library function gets one.
	shownShare = 0.03
)

func (Explanations) title() string { return "optbench explanation" }

func (all Explanations) compose(p page) {
	for _, e := range all {
		if e.Status != results.OK {
			p.lead(fmt.Sprintf("%s against %s on %s cannot be explained.", e.Of.Variant, e.Vs.Variant, e.Workload))
			p.paragraph(fmt.Sprintf("%s: %s", e.Status, e.Reason))
			if e.Log != "" {
				p.log(e.Log)
			}
			continue
		}
		p.lead(strings.Join(e.Summary, " "))
		if e.Identical {
			continue
		}
		composeSamples(p, e)
		composeDecisions(p, e)
		p.heading(
			"Measured: metrics",
			fmt.Sprintf("medians of %s without sampling", compare.Plural(e.Metrics[0].N, "round")),
		)
		p.table(metricChanges(e))
		p.charts(func() []figure { return metricCharts(e) })
		composeSizes(p, e)
		composeAssembly(p, e)
		if len(e.Inferences) > 0 {
			p.heading("Inferred", "not measured")
			p.notes(e.Inferences)
		}
		if len(e.Notes) > 0 {
			p.heading("Notes", "")
			p.notes(e.Notes)
		}
	}
}

func seconds(x float64) string { return quantity(x, results.Time) }

func signed(x float64, unit results.Unit) string {
	switch {
	case x > 0:
		return "+" + quantity(x, unit)
	case x < 0:
		return "-" + quantity(-x, unit)
	}
	return "0"
}

func timeRow(name string, c results.TimeChange) gridRow {
	interval := unknown
	if c.Difference.Bounded() {
		interval = signed(c.Difference.Lo, results.Time) + " … " + signed(c.Difference.Hi, results.Time)
	}
	return gridRow{
		name: name,
		cells: []string{
			seconds(c.Vs),
			seconds(c.Of),
			signed(c.Difference.Center, results.Time),
			interval,
			string(c.Verdict),
		},
		verdict: c.Verdict,
	}
}

// sidesHeader names the two builds' columns, unless their names would crowd out the rows'.
func sidesHeader(e *results.Explanation, first string, rest ...string) []string {
	names := []string{e.Vs.Variant, e.Of.Variant}
	if cells.StringWidth(names[0]+names[1]) > 28 {
		names = []string{"baseline", "variant"}
	}
	return slices.Concat([]string{first}, names, rest)
}

func composeSamples(p page, e *results.Explanation) {
	s := e.Sampling
	if s == nil {
		return
	}
	p.heading(
		"Measured: functions",
		fmt.Sprintf("CPU time an execution; %d timer samples in %s; %s confidence in all intervals at once",
			s.Samples, compare.Plural(s.Rounds, "round"), share(e.Plan.Confidence)),
	)
	g := grid{header: sidesHeader(e, "function", "change", "interval", "verdict")}
	for _, f := range e.Functions[:min(shownFunctions, len(e.Functions))] {
		g.rows = append(g.rows, timeRow(f.Name, f.TimeChange))
		for _, l := range f.Within[:min(2, len(f.Within))] {
			if f.Verdict == stats.Same || max(l.Of/s.Total.Of, l.Vs/s.Total.Vs) < shownShare {
				continue
			}
			g.rows = append(
				g.rows,
				gridRow{
					name:  "└ in " + l.Name,
					cells: []string{seconds(l.Vs), seconds(l.Of), signed(l.Of-l.Vs, results.Time), "", ""},
				},
			)
		}
	}
	total := timeRow("total", s.Total)
	total.summary = true
	g.rows = append(g.rows, total)
	p.table(g)
	noteRest(p, len(e.Functions)-shownFunctions, "function")
	p.charts(func() []figure { return flameGraphs(e) })

	loops := slices.DeleteFunc(
		slices.Clone(e.Loops),
		func(l results.LoopTime) bool { return l.Verdict != stats.Better && l.Verdict != stats.Worse },
	)
	if len(loops) == 0 {
		return
	}
	p.heading("Measured: loops that changed", "without the loops and own functions inside them")
	g = grid{header: sidesHeader(e, "loop", "change", "interval", "verdict")}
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
		p.notes([]string{compare.Plural(count, "more "+noun) + " in JSON and CSV"})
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
		g.rows = append(g.rows, gridRow{
			name:    m.Name,
			verdict: m.Verdict,
			cells: []string{
				quantity(m.Vs, m.Unit),
				quantity(m.Of, m.Unit),
				change(m.Ratio),
				bounds(m.Ratio),
				string(m.Verdict),
			},
		})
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
	for i, changes := range [][]results.SizeChange{e.Sections, e.Symbols} {
		if len(changes) > 0 {
			g.rows = append(g.rows, gridRow{name: []string{"sections", "functions"}[i]})
		}
		for _, c := range changes[:min(shownSizes, len(changes))] {
			g.rows = append(
				g.rows,
				gridRow{
					name:  c.Name,
					cells: []string{size(c.Vs), size(c.Of), signed(float64(c.Of-c.Vs), results.TextSize)},
				},
			)
		}
	}
	p.table(g)
}

package reporters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/cpulist"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A View is the document of a run: its report, and how much of that to show.
type View struct {
	*compare.Report
	// Stored is the text of the run's file, if it has one.
	Stored []byte
	// Detailed holds the units that get tables of comparisons, beside time.
	Detailed []results.Unit
}

func (View) title() string { return "optbench results" }

func (v View) compose(p page) {
	p.paragraph(describeRun(v.Run))
	p.charts(v.overview)
	for _, t := range v.Tables {
		p.heading(t.Name, describeTable(t, v.Run.Plan))
		if !t.SelfTimed || !slices.ContainsFunc(t.Rows, func(r compare.Row) bool { return r.Status == results.OK }) {
			p.table(comparisons(t, t.Primary()))
		}
		for _, unit := range v.Detailed {
			if unit != t.Primary() && slices.ContainsFunc(t.Rows, func(r compare.Row) bool {
				return r.Metrics[unit].N > 0 && (!t.SelfTimed || r.Metrics[unit].Change != nil)
			}) {
				p.table(comparisons(t, unit))
			}
		}
		p.notes(tableNotes(t))
		p.charts(func() []figure { return v.tableCharts(t) })
	}
	if v.Count(results.OK) > 0 && v.Run.Sources == nil {
		if g := medians(v, results.ResourceUnits); len(g.rows) > 0 {
			p.heading("Resources", "medians; --metric NAME compares any of them")
			p.table(g)
		}
		if g := medians(v, results.BuildUnits); len(g.rows) > 0 {
			p.heading("Builds", "")
			p.table(g)
		}
		composeCounters(p, v)
	}
	if g := geomeans(v); len(g.rows) > 0 {
		p.heading("Geomean", "over the workloads that each variant shares with its baseline")
		p.table(g)
		if slices.ContainsFunc(v.Geomeans, func(g compare.Geomean) bool { return g.WithinLayout }) {
			p.notes([]string{layoutNote})
		}
		p.charts(v.geomeanCharts)
	}
	composeProblems(p, v)
	if !v.Run.Finished {
		p.paragraph("This run did not finish. The tables hold the rounds that did.")
	}
	p.conclusion(v.Conclusion)
}

func describeRun(run *results.Run) string {
	reading := fmt.Sprintf(
		"Intervals hold together with %s confidence. Same means within ±%s; unresolved means not known yet.",
		share(run.Plan.Confidence),
		share(run.Plan.Margin),
	)
	if run.Sources != nil {
		return "The samples are unpaired: medians and p are benchstat's, and any drift of the host between the runs counts as a change. " + reading
	}
	facts := []string{run.Host.CPU, "Linux " + run.Host.Kernel}
	if run.Host.Governor != "unknown" {
		facts = append(facts, run.Host.Governor+" governor")
	}
	for _, c := range run.Compilers {
		if strings.HasPrefix(c.Version, c.Name+" ") {
			facts = append(facts, c.Version)
		} else {
			facts = append(facts, fmt.Sprintf("%s (%s)", c.Name, c.Version))
		}
	}
	if run.Commit != "" {
		facts = append(
			facts,
			"commit "+run.Commit[:min(10, len(run.Commit))]+map[bool]string{true: " with edits"}[run.Dirty],
		)
	}
	return strings.Join(
		facts,
		", ",
	) + ". A change compares a variant with its baseline round by round, so it can differ from that of the medians. " + reading
}

func describeTable(t compare.Table, usual stats.Plan) string {
	var facts []string
	if len(t.CPUs) > 0 {
		facts = append(facts, compare.Plural(len(t.CPUs), "CPU"), "pinned to "+cpulist.Format(t.CPUs))
	}
	if len(t.LoadCPUs) > 0 {
		facts = append(facts, "load on "+cpulist.Format(t.LoadCPUs))
	}
	if t.Parent != "" {
		facts = append(facts, "as the program reports it")
	}
	if layouts := t.Process().Layouts; layouts > 1 {
		facts = append(facts, fmt.Sprintf("over %d layouts", layouts))
	}
	if t.Unpaired {
		facts = append(facts, "unpaired")
	}
	if t.Meaning(t.Primary()).Better == results.Higher {
		facts = append(facts, "higher is better")
	}
	if t.Plan.Margin != usual.Margin {
		facts = append(facts, "margin ±"+share(t.Plan.Margin))
	}
	if t.Plan.Confidence != usual.Confidence {
		facts = append(facts, share(t.Plan.Confidence)+" confidence")
	}
	return strings.Join(facts, ", ")
}

func composeCounters(p page, v View) {
	var about grouping
	counters := map[results.Unit]bool{}
	for _, t := range v.Tables {
		for _, c := range t.Counters {
			if counters[c.Unit] = true; c.Unavailable != "" {
				about.add(c.Unit.Label(), "unavailable: "+c.Unavailable)
			} else if c.UserOnly {
				about.add(c.Unit.Label(), "counted in user space only")
			}
		}
	}
	counted := slices.DeleteFunc(slices.Clone(v.Units), func(u results.Unit) bool { return !counters[u] })
	if len(counted) == 0 && len(about.texts) == 0 {
		return
	}
	p.heading("Counters", "")
	for units := range slices.Chunk(counted, 3) {
		p.table(medians(v, units))
	}
	p.notes(about.lines())
}

// composeProblems explains the cells that have no numbers, like ones together.
func composeProblems(p page, v View) {
	var about grouping
	first := map[string]compare.Row{}
	for _, t := range v.Tables {
		for _, row := range t.Rows {
			if row.Status != results.OK && t.Parent == "" {
				text := fmt.Sprintf("%s: %s", row.Status, row.Reason)
				if about.add(row.Variant+" on "+t.Name, text); len(about.subjects[text]) == 1 {
					first[text] = row
				}
			}
		}
	}
	if len(about.texts) > 0 {
		p.heading("Not measured", "")
	}
	for _, text := range about.texts {
		subjects := about.subjects[text]
		if len(subjects) > 4 {
			subjects = append(subjects[:3:3], fmt.Sprintf("and %d more", len(subjects)-3))
		}
		p.paragraph(strings.Join(subjects, ", ") + ": " + text)
		if row := first[text]; row.LogFile != "" {
			p.log(row.Log + "\n(whole log: " + row.LogFile + ")")
		} else if row.Log != "" {
			p.log(row.Log)
		}
	}
}

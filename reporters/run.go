package reporters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/cpulist"
	"github.com/optbench/optbench/internal/phrase"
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
	// Details asks for every workload's table and notes, and all that was measured beside them.
	Details bool
}

func (View) title() string { return "optbench results" }

func (v View) compose(p page) {
	runAnswers{v.Report}.compose(p)
	evidence{v}.composeEvidence(p)
}

// evidence lays out the tables and notes that follow the answer of a run.
type evidence struct{ View }

// composeEvidence chooses how much to show, by the page and by the number of workloads.
func (v evidence) composeEvidence(p page) {
	switch {
	case v.Details || showsCharts(p):
		v.composeDetails(p)
	case len(v.judged()) > 1:
		v.composeSummaries(p)
		v.composeBrief(p, newsOf(v.View))
	default:
		// The table of a program's only metric comes before what is said of the program.
		programs := slices.DeleteFunc(slices.Clone(v.Tables), func(t compare.JudgedTable) bool { return !t.SelfTimed })
		for _, t := range slices.Concat(v.judged(), programs) {
			v.composeTable(p, t, tableNotes(t))
		}
		v.composeBrief(p, nil)
	}
}

// judged returns the tables that have verdicts of their own.
func (v View) judged() []compare.JudgedTable {
	return slices.DeleteFunc(slices.Clone(v.Tables), func(t compare.JudgedTable) bool { return t.SelfTimed })
}

// A folding page has folds that stay shut until they are opened.
type folding interface{ folds() }

// composeBrief ends a report that has no details. It shows only the details that were asked for, and what went
// wrong.
func (v evidence) composeBrief(p page, news []string) {
	_, folds := p.(folding)
	// What is pasted into a comment must fit a screen or so.
	const mostUnfolded = 4
	var folded []string
	if folds && len(news) > mostUnfolded {
		news, folded = news[:mostUnfolded], news[mostUnfolded:]
	}
	p.notes(news)
	composeLanes(p, v.View)
	composeProblems(p, v.View)
	asked, others := v.costSections()
	for _, compose := range asked {
		compose(p)
	}
	if !folds {
		p.paragraph(describeSetting(v.Run) + " " + describeRest(v.View))
		return
	}
	summary := "Resources, builds and method"
	if folded != nil {
		summary = phrase.Plural(len(folded), "more note") + ", resources, builds and method"
	}
	p.fold(summary, func() {
		p.notes(folded)
		for _, compose := range others {
			compose(p)
		}
		p.paragraph(describeRun(v.Run) + " " + describeRest(v.View))
	})
}

func describeRest(v View) string {
	if len(v.judged()) > 1 {
		return "--details adds each workload's table and notes."
	}
	return "--details adds the rest of what was measured."
}

func (v evidence) composeDetails(p page) {
	p.charts(runCharts(v).overview)
	if len(v.judged()) > 1 {
		v.composeSummaries(p)
	}
	own, shared := placeNotes(v.View)
	for _, t := range v.Tables {
		v.composeTable(p, t, own[t.Name])
		p.charts(func() []figure { return runCharts(v).tableCharts(t) })
	}
	if shared != nil {
		p.heading("Notes", "on several workloads")
		p.notes(shared)
	}
	asked, others := v.costSections()
	for _, compose := range slices.Concat(others, asked) {
		compose(p)
	}
	if g := geomeans(v.View); len(g.rows) > 0 {
		p.heading("Geomean", "over the workloads that each variant shares with its baseline")
		p.table(g)
		p.charts(runCharts(v).geomeanCharts)
	}
	composeProblems(p, v.View)
	p.heading("Method", "")
	composeLanes(p, v.View)
	p.paragraph(describeRun(v.Run))
}

func (v evidence) composeTable(p page, t compare.JudgedTable, notes []string) {
	units := v.unitsShown(t)
	if t.SelfTimed && !slices.ContainsFunc(t.Rows, func(r compare.Row) bool { return r.Status == results.OK }) {
		units = []results.Unit{t.Primary()}
	}
	if units == nil && notes == nil {
		return
	}
	p.heading(t.Name, describeTable(t, v.Run.Plan))
	for _, unit := range units {
		p.table(comparisons(t, unit))
	}
	p.notes(notes)
}

// unitsShown returns the unit that a table is judged on, and each other requested unit that the table has values
// for.
func (v View) unitsShown(t compare.JudgedTable) (units []results.Unit) {
	if !t.SelfTimed {
		units = append(units, t.Primary())
	}
	for _, unit := range v.Detailed {
		hasIt := func(r compare.Row) bool {
			return r.Metric(unit).N > 0 && (!t.SelfTimed || r.Metric(unit).Change != nil)
		}
		if unit != t.Primary() && slices.ContainsFunc(t.Rows, hasIt) {
			units = append(units, unit)
		}
	}
	return units
}

// costSections returns the sections on resources, builds and counters. A section is among the asked ones if the
// matrix explicitly asked for its measurements.
func (v evidence) costSections() (asked, others []func(page)) {
	if v.Count(results.OK) == 0 || v.Run.Sources != nil {
		return nil, nil
	}
	add := func(isAsked bool, compose func(page)) {
		if isAsked {
			asked = append(asked, compose)
		} else {
			others = append(others, compose)
		}
	}
	section := func(title, detail string, units []results.Unit) func(page) {
		return func(p page) {
			if g := medians(v.View, units); len(g.rows) > 0 {
				p.heading(title, detail)
				p.table(g)
			}
		}
	}
	var buildsRepeated, countersNamed bool
	for _, t := range v.Tables {
		for _, row := range t.Rows {
			buildsRepeated = buildsRepeated || row.Metric(results.BuildTime).N > 1
		}
		for _, c := range t.Counters {
			countersNamed = countersNamed || c.Named || c.Unit.Simulated() || slices.Contains(v.Detailed, c.Unit)
		}
	}
	startsCold := slices.Contains(v.Units, results.MajorFaults)
	add(startsCold, section("Resources", "medians; --metric NAME compares any of them", results.ResourceUnits))
	add(buildsRepeated, section("Builds", "", results.BuildUnits))
	add(countersNamed, func(p page) { composeCounters(p, v.View) })
	return asked, others
}

// describeRun says where a run was made, and how to read it.
func describeRun(run *results.Run) string {
	text := describeSetting(run)
	if run.Sources == nil {
		text += " A change compares a variant with its baseline round by round, " +
			"so it can differ from that of the medians."
	}
	const reading = " Intervals hold together with %s confidence. " +
		"Same means within ±%s; unresolved means not known yet."
	return text + fmt.Sprintf(reading, share(run.Plan.Confidence), share(run.Plan.Margin))
}

func describeSetting(run *results.Run) string {
	if run.Sources != nil {
		return "The samples are unpaired: medians and p are benchstat's, " +
			"and any drift of the host between the runs counts as a change."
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
		commit := fmt.Sprintf("commit %.10s", run.Commit)
		if run.Dirty {
			commit += " with edits"
		}
		facts = append(facts, commit)
	}
	return strings.Join(facts, ", ") + "."
}

func describeTable(t compare.JudgedTable, usual stats.Plan) string {
	var facts []string
	if len(t.CPUs) > 0 {
		facts = append(facts, phrase.Plural(len(t.CPUs), "CPU"), "pinned to "+cpulist.Format(t.CPUs))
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
			counters[c.Unit] = true
			if c.Unavailable != "" {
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
	const unitsPerTable = 3
	for units := range slices.Chunk(counted, unitsPerTable) {
		p.table(medians(v, units))
	}
	p.notes(about.lines())
}

// composeProblems explains the cells that have no numbers. Cells with the same reason share a paragraph.
func composeProblems(p page, v View) {
	var about grouping
	first := map[string]compare.Row{}
	for _, t := range v.Tables {
		for _, row := range t.Rows {
			if row.Status != results.OK && t.Parent == "" {
				text := fmt.Sprintf("%s: %s", row.Status, row.Reason)
				about.add(row.Variant+" on "+t.Name, text)
				if len(about.subjects[text]) == 1 {
					first[text] = row
				}
			}
		}
	}
	if len(about.texts) > 0 {
		p.heading("Not measured", "")
	}
	for _, text := range about.texts {
		subjects := abridged(about.subjects[text])
		p.paragraph(strings.Join(subjects, ", ") + ": " + text)
		if row := first[text]; row.LogFile != "" {
			p.log(row.Log + "\n(whole log: " + row.LogFile + ")")
		} else if row.Log != "" {
			p.log(row.Log)
		}
	}
}

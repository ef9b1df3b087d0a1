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
	v.composeAnswer(p)
	v.composeEvidence(p)
}

// composeEvidence gives the tables and notes that follow an answer.
func (v View) composeEvidence(p page) {
	switch {
	case v.Details || showsCharts(p):
		v.composeDetails(p)
	case len(v.judged()) > 1:
		v.composeSummaries(p)
		v.composeBrief(p, v.news())
	default:
		// The table of a program's only metric comes before what is said of the program.
		programs := slices.DeleteFunc(slices.Clone(v.Tables), func(t compare.Table) bool { return !t.SelfTimed })
		for _, t := range slices.Concat(v.judged(), programs) {
			v.composeTable(p, t, tableNotes(t))
		}
		v.composeBrief(p, nil)
	}
}

// judged gives the tables that have verdicts of their own.
func (v View) judged() []compare.Table {
	return slices.DeleteFunc(slices.Clone(v.Tables), func(t compare.Table) bool { return t.SelfTimed })
}

// A folding page has folds that stay shut until they are opened.
type folding interface{ folds() }

// composeBrief ends a report without its details. It shows of them only what was asked for, or went wrong.
func (v View) composeBrief(p page, news []string) {
	_, folds := p.(folding)
	// What is pasted into a comment must fit a screen or so.
	const mostUnfolded = 4
	var folded []string
	if folds && len(news) > mostUnfolded {
		news, folded = news[:mostUnfolded], news[mostUnfolded:]
	}
	p.notes(news)
	composeLanes(p, v)
	composeProblems(p, v)
	asked, others := v.costSections()
	for _, compose := range asked {
		compose(p)
	}
	if !folds {
		p.paragraph(describeSetting(v.Run) + " " + v.describeRest())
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
		p.paragraph(describeRun(v.Run) + " " + v.describeRest())
	})
}

func (v View) describeRest() string {
	if len(v.judged()) > 1 {
		return "--details adds each workload's table and notes."
	}
	return "--details adds the rest of what was measured."
}

func (v View) composeDetails(p page) {
	p.charts(v.overview)
	if len(v.judged()) > 1 {
		v.composeSummaries(p)
	}
	own, shared := v.placeNotes()
	for _, t := range v.Tables {
		v.composeTable(p, t, own[t.Name])
		p.charts(func() []figure { return v.tableCharts(t) })
	}
	if shared != nil {
		p.heading("Notes", "on several workloads")
		p.notes(shared)
	}
	asked, others := v.costSections()
	for _, compose := range slices.Concat(others, asked) {
		compose(p)
	}
	if g := geomeans(v); len(g.rows) > 0 {
		p.heading("Geomean", "over the workloads that each variant shares with its baseline")
		p.table(g)
		p.charts(v.geomeanCharts)
	}
	composeProblems(p, v)
	p.heading("Method", "")
	composeLanes(p, v)
	p.paragraph(describeRun(v.Run))
}

func (v View) composeTable(p page, t compare.Table, notes []string) {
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

// unitsShown gives what a table is judged on, and whatever else was asked for and says something of it.
func (v View) unitsShown(t compare.Table) (units []results.Unit) {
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

// costSections gives those of resources, builds and counters.
// The asked ones hold what the matrix had measured on purpose.
func (v View) costSections() (asked, others []func(page)) {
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
			if g := medians(v, units); len(g.rows) > 0 {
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
	add(countersNamed, func(p page) { composeCounters(p, v) })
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
		commit := "commit " + run.Commit[:min(10, len(run.Commit))]
		if run.Dirty {
			commit += " with edits"
		}
		facts = append(facts, commit)
	}
	return strings.Join(facts, ", ") + "."
}

func describeTable(t compare.Table, usual stats.Plan) string {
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

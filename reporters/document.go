package reporters

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/internal/cpulist"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A page receives the parts of a report for people, in order. All text is
// plain; each format escapes it.
type page interface {
	heading(title, detail string)
	paragraph(text string)
	notes(items []string)
	log(text string)
	table(g grid)
}

// A grid is a table. Its first column names the rows.
type grid struct {
	header []string
	rows   []gridRow
}

// A gridRow with no cells is the title of a section.
type gridRow struct {
	name  string
	cells []string
	// verdict colours the last cell.
	verdict stats.Verdict
}

// Marks that follow a verdict, and what they mean.
const (
	layoutMark = "*"
	layoutNote = layoutMark + " small enough for link order alone to explain"
	tailMark   = "!"
)

// compose lays out a report.
func compose(p page, v View) {
	p.paragraph(describeRun(v.Run))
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
	}
	if v.Count(results.OK) > 0 {
		p.heading("Resources", "medians; --metric NAME compares any of them")
		p.table(medians(v, results.ResourceUnits))
		p.heading("Builds", "")
		p.table(medians(v, results.BuildUnits))
		composeCounters(p, v)
	}
	if g := geomeans(v); len(g.rows) > 0 {
		p.heading("Geomean", "over the workloads that each variant shares with its baseline")
		p.table(g)
		if slices.ContainsFunc(v.Geomeans, func(g compare.Geomean) bool { return g.WithinLayout }) {
			p.notes([]string{layoutNote})
		}
	}
	composeProblems(p, v)
	if !v.Run.Finished {
		p.paragraph("This run did not finish. The tables hold the rounds that did.")
	}
	p.paragraph(v.Conclusion)
}

func describeRun(run *results.Run) string {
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
		facts = append(facts, "commit "+run.Commit[:min(10, len(run.Commit))]+map[bool]string{true: " with edits"}[run.Dirty])
	}
	return fmt.Sprintf("%s. A change compares a variant with its baseline round by round, so it can differ from that of the medians. "+
		"Intervals hold together with %s confidence. Same means within ±%s; unresolved means not known yet.",
		strings.Join(facts, ", "), share(run.Plan.Confidence), share(run.Plan.Margin))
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
	if t.HigherIsBetter {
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

func comparisons(t compare.Table, unit results.Unit) grid {
	g := grid{header: []string{"variant", Label(unit), "", "change", "speed", "interval", "p", "n", "verdict"}}
	changeRow := func(name string, c *compare.Change) gridRow {
		p := ""
		if !c.Identical {
			p = pValue(c.P)
		}
		return gridRow{name, slices.Concat([]string{"", ""}, ratioCells(c.Comparison, unit), []string{p, strconv.Itoa(c.N), string(c.Verdict) + marks(c)}), c.Verdict}
	}
	for _, row := range t.Rows {
		m, measured := row.Metrics[unit]
		r := gridRow{name: row.Variant, cells: make([]string, len(g.header)-1)}
		verdict := &r.cells[len(r.cells)-1]
		switch {
		case row.Status != results.OK:
			*verdict = string(row.Status)
		case !measured:
			*verdict = "unavailable"
		case row.IsBaseline():
			*verdict = "baseline"
		case m.Change == nil:
			*verdict = "no baseline"
		default:
			r = changeRow(row.Variant, m.Change)
		}
		if measured {
			r.cells[0], r.cells[1], r.cells[6] = quantity(m.Median.Center, unit), spread(m.Median), strconv.Itoa(m.N)
		}
		if g.rows = append(g.rows, r); m.Net != nil {
			g.rows = append(g.rows, changeRow(netName, m.Net))
		}
	}
	return g
}

// netName names the row that compares the one above it with its control.
const netName = "└ vs its control"

// ratioCells fills the columns change, speed and interval.
func ratioCells(c stats.Comparison, unit results.Unit) []string {
	speed := ""
	if unit == results.Time && c.Ratio.Center > 0 {
		speed = compare.Speed(c.Ratio.Center)
	}
	return []string{change(c.Ratio), speed, bounds(c.Ratio)}
}

func marks(c *compare.Change) (marks string) {
	if c.WithinLayout {
		marks += layoutMark
	}
	if c.Tail {
		marks += tailMark
	}
	return marks
}

// A grouping gathers the subjects of which the same thing is said.
type grouping struct {
	texts    []string
	subjects map[string][]string
}

func (g *grouping) add(subject, text string) {
	if g.subjects == nil {
		g.subjects = map[string][]string{}
	}
	if g.subjects[text] == nil {
		g.texts = append(g.texts, text)
	}
	if !slices.Contains(g.subjects[text], subject) {
		g.subjects[text] = append(g.subjects[text], subject)
	}
}

// lines gives "subject, subject: text" for each text.
func (g *grouping) lines() (lines []string) {
	for _, text := range g.texts {
		lines = append(lines, strings.Join(g.subjects[text], ", ")+": "+text)
	}
	return lines
}

func tableNotes(t compare.Table) []string {
	var about grouping
	for _, row := range t.Rows {
		if row.Status != results.OK {
			continue
		}
		if t.Parent == "" {
			for _, note := range buildNotes(row) {
				about.add(row.Variant, note)
			}
		}
		for _, note := range changeNotes(row, t.Primary()) {
			about.add(row.Variant, note)
		}
	}
	notes := append(about.lines(), t.Notes...)
	if t.StartUp {
		notes = append(notes, "this is mostly the time to start a process; give the program more work")
	}
	return notes
}

func buildNotes(row compare.Row) (notes []string) {
	for _, s := range row.Stages {
		if notes = append(notes, s.Evidence); s.Added != nil {
			notes = append(notes, fmt.Sprintf("+%s needs %s, which its control has too", s.Name, strings.Join(s.Added, " ")))
		}
	}
	return append(notes, row.Notes...)
}

func changeNotes(row compare.Row, unit results.Unit) (notes []string) {
	c, net := row.Metrics[unit].Change, row.Metrics[unit].Net
	if net != nil && (net.WithinLayout && (c == nil || !c.WithinLayout)) {
		notes = append(notes, layoutNote)
	}
	switch {
	case c == nil:
		return notes
	case c.Identical:
		return []string{"changed nothing: the same code and data as " + row.Baseline}
	case c.Tail && c.Verdict == stats.Unresolved:
		notes = append(notes, fmt.Sprintf("%s the tail moved: the total time changed by %s, unlike the typical execution", tailMark, compare.Percent(c.Total)))
	case c.Tail:
		notes = append(notes, tailMark+" the tail moved: the change shown is that of the total time, not of the typical execution")
	}
	if c.WithinLayout {
		notes = append(notes, layoutNote)
	}
	return notes
}

// medians has a section for each workload and a column for each unit.
func medians(v View, units []results.Unit) grid {
	g := grid{header: []string{"variant"}}
	for _, unit := range units {
		if g.header = append(g.header, Label(unit)); unit == results.TextSize {
			g.header = append(g.header, "change")
		}
	}
	for _, t := range v.Tables {
		if t.Parent != "" {
			continue
		}
		section := []gridRow{{name: t.Name}}
		for _, row := range t.Rows {
			r := gridRow{name: row.Variant}
			for _, unit := range units {
				m, measured := row.Metrics[unit]
				if r.cells = append(r.cells, ""); measured {
					r.cells[len(r.cells)-1] = quantity(m.Median.Center, unit)
				}
				if unit == results.TextSize {
					if r.cells = append(r.cells, ""); m.Change != nil {
						r.cells[len(r.cells)-1] = change(m.Change.Ratio)
					}
				}
			}
			if cmp.Or(r.cells...) != "" {
				section = append(section, r)
			}
		}
		if len(section) > 1 {
			g.rows = append(g.rows, section...)
		}
	}
	return g
}

func composeCounters(p page, v View) {
	var about grouping
	counters := map[results.Unit]bool{}
	for _, t := range v.Tables {
		for _, c := range t.Counters {
			if counters[c.Unit] = true; c.Unavailable != "" {
				about.add(Label(c.Unit), "unavailable: "+c.Unavailable)
			} else if c.UserOnly {
				about.add(Label(c.Unit), "counted in user space only")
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

// geomeans is empty where it would only repeat a single workload's table.
func geomeans(v View) grid {
	g := grid{header: []string{"variant", "change", "speed", "interval", "code", "workloads", "verdict"}}
	code, tables := map[[2]string]string{}, map[results.Unit]int{}
	for _, mean := range v.Geomeans {
		if mean.Unit == results.TextSize {
			code[[2]string{mean.Variant, mean.Baseline}] = change(mean.Ratio)
		}
	}
	for _, t := range v.Tables {
		if !t.SelfTimed {
			tables[t.Primary()]++
		}
	}
	section := ""
	for _, mean := range v.Geomeans {
		if !mean.Primary || tables[mean.Unit] < 2 {
			continue
		}
		name := mean.Variant
		if title := Label(mean.Unit) + " against " + mean.Baseline; mean.Net && len(g.rows) > 0 && g.rows[len(g.rows)-1].name == name {
			name = netName
		} else if title != section {
			section, g.rows = title, append(g.rows, gridRow{name: title})
		}
		count := fmt.Sprintf("%d of %d", len(mean.Workloads), tables[mean.Unit])
		cells := append(ratioCells(mean.Comparison, mean.Unit), code[[2]string{mean.Variant, mean.Baseline}], count, string(mean.Verdict)+marks(&mean.Change))
		g.rows = append(g.rows, gridRow{name, cells, mean.Verdict})
	}
	return g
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

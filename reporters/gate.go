package reporters

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/stats"
)

// A GateReport is the document of a run that was judged as a gate.
type GateReport struct {
	View
	*check.GateResult
}

func (GateReport) title() string { return "optbench gate" }

// commentLimit is the most characters that GitHub takes in a comment.
const commentLimit = 65536

// A limited page has only so much room left.
type limited interface{ room() int }

func (m *markdown) room() int { return commentLimit - m.Len() }

// A gateSection is a table of a gate's report.
type gateSection struct {
	title    string
	colour   stats.Verdict
	findings []check.Finding
	// folded says that the section needs no attention, so that it may be hidden.
	folded bool
}

// gateTables lays out the findings of a gate as tables and charts.
type gateTables struct{ gateWords }

// sections returns the sections that have findings, the most severe first.
func (g gateTables) sections() []gateSection {
	with := func(o check.Outcome) []check.Finding {
		other := func(f check.Finding) bool { return f.Outcome != o || f.Improved }
		return slices.DeleteFunc(slices.Clone(g.Findings), other)
	}
	all := []gateSection{
		{title: "Regressions", colour: stats.Worse, findings: with(check.Regressed)},
		{title: "Not judged", findings: with(check.Unmeasured)},
		{title: "Unresolved", colour: stats.Unresolved, findings: with(check.Undecided)},
		{title: "Accepted", findings: with(check.Accepted)},
		{title: "Improvements", colour: stats.Better, findings: g.improvements()},
		{title: "New", findings: with(check.New), folded: true},
		{title: "Passed", findings: with(check.Passed), folded: true},
	}
	return slices.DeleteFunc(all, func(s gateSection) bool { return len(s.findings) == 0 })
}

func (g GateReport) compose(p page) {
	p.lead(g.Headline())
	tables := gateTables{g.words()}
	p.notes(few(tables.warnings(), mostNotes))
	sections := tables.sections()
	notes := newNoteBook(g.words(), sections)
	for _, section := range sections {
		findings := section.findings
		if section.folded {
			title := fmt.Sprintf("%s (%d)", section.title, len(findings))
			p.fold(title, func() { tables.composeSection(p, section, notes) })
			continue
		}
		p.heading(section.title, "")
		tables.composeSection(p, section, notes)
		if findings[0].Outcome == check.Regressed && g.Explain != "" && findings[0].Role() == "" {
			p.paragraph("To see why:")
			// Prefer a finding about one row's execution, since explain can say most about that.
			i := slices.IndexFunc(findings, func(f check.Finding) bool { return f.Rows == 0 && !f.Unit.OfBuild() })
			p.command(explainCommand(g.Run, g.Explain, findings[max(0, i)].CellName))
		}
	}
	if shared := notes.rest(); shared != nil {
		p.heading("Notes", "")
		p.notes(shared)
	}
	composeSpreads(p, g.View)
	if _, short := p.(limited); !short && !g.Details {
		composeProblems(p, g.View)
	}
	if !g.Details {
		composeLanes(p, g.View)
		g.composeMeasurements(p)
	}
	if g.Command != "" {
		p.paragraph("To repeat this:")
		p.command(clip(g.Command, longestParagraph))
	}
	if g.Details {
		evidence{g.View}.composeDetails(p)
	} else {
		p.paragraph(clip(describeRun(g.Run), longestParagraph))
	}
}

// explainCommand narrows a command that explains a run's rows to one row.
func explainCommand(run *results.Run, command string, row results.CellName) string {
	options := []string{"--only", "variant=" + row.Variant}
	if w := run.Table(row.Workload); w != nil {
		options = append(options, "--only", "workload="+selectable(w))
	}
	return clip(command+" "+cmdline.Join(options), longestParagraph)
}

// selectable returns the name by which --only chooses a row. That is the name of its suite if --only would read
// the benchmark's own name as a list, or if that name was numbered to make it unique.
func selectable(w *results.Table) string {
	if w.Parent != "" && unselectable.MatchString(w.Name) {
		return w.Parent
	}
	return w.Name
}

var unselectable = regexp.MustCompile(`^[^<(]*,|,[^>)]*$| \(\d+\)$`)

// composeSection writes as many findings as fit in half of the room that is left on the page.
func (g gateTables) composeSection(p page, section gateSection, notes *noteBook) {
	findings := section.findings
	colour := section.colour
	room := math.MaxInt
	longest := math.MaxInt
	if short, ok := p.(limited); ok {
		const closingParagraphs = 16 << 10
		room = (short.room() - closingParagraphs) / 2
		longest = longestNote
	}
	table := grid{header: []string{"workload", "variant", "metric", "change", "interval", "limit", "n", "verdict"}}
	widths := make([]int, len(table.header))
	var noted, shown int
	for _, f := range findings {
		row := g.findingRow(f, colour)
		row.name = clip(row.name, longest)
		row.cells[0] = clip(row.cells[0], longest)
		line := 0
		for i, cell := range append([]string{row.name}, row.cells...) {
			widths[i] = max(widths[i], len(escape(cell)), len(table.header[i]))
			line += widths[i] + len(" | ****")
		}
		for _, text := range notes.texts(f) {
			noted += len(escape(clip(g.place(f), longest)+clip(text, longest))) + len("- , : ")
		}
		// The table has this row, a header and a rule besides the rows so far.
		const otherLines = 3
		if line*(shown+otherLines)+noted > room {
			break
		}
		shown++
		if f.Change != nil {
			table.rows = append(table.rows, row)
		}
	}
	if table.rows != nil {
		p.table(table)
	}
	p.notes(notes.lines(findings[:shown], longest))
	if shown < len(findings) {
		const format = "%d more are left out here; the JSON and HTML reports have them all."
		p.paragraph(fmt.Sprintf(format, len(findings)-shown))
	}
	p.charts(func() []figure { return g.findingCharts(findings, colour) })
}

func (g gateTables) findingRow(f check.Finding, colour stats.Verdict) gridRow {
	var variant, size, interval, rounds string
	// In a comparison of files, the variant of every row would be the name of the new file.
	if !g.ofFiles() {
		variant = f.Variant
	}
	if c := f.Change; c != nil {
		size = change(c.Ratio)
		interval = bounds(c.Ratio)
		if f.Rows == 0 && !f.Unit.Exact() {
			rounds = strconv.Itoa(c.N)
		}
	}
	return gridRow{
		name:    rowName(f),
		cells:   []string{variant, f.Unit.Label(), size, interval, limitText(f.Limit), rounds, outcomeText(f)},
		verdict: colour,
		summary: f.Rows > 0,
	}
}

func outcomeText(f check.Finding) string {
	if f.Improved {
		return "improved"
	}
	return string(f.Outcome)
}

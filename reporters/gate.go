package reporters

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A Gate is the document of a run that was judged as one.
type Gate struct {
	View
	*check.Gate
}

func (Gate) title() string { return "optbench gate" }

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
	// folded says that it holds no news.
	folded bool
}

// sections gives those that have findings, the gravest first.
func (g Gate) sections() []gateSection {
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

func (g Gate) compose(p page) {
	p.lead(g.Headline())
	p.notes(few(g.warnings(), 10))
	sections := g.sections()
	notes := newNoteBook(g, sections)
	for _, section := range sections {
		findings := section.findings
		if section.folded {
			title := fmt.Sprintf("%s (%d)", section.title, len(findings))
			p.fold(title, func() { g.composeSection(p, section, notes) })
			continue
		}
		p.heading(section.title, "")
		g.composeSection(p, section, notes)
		if findings[0].Outcome == check.Regressed && g.Explain != "" && findings[0].Role() == "" {
			p.paragraph("To see why:")
			// The time of a row is what there is most to say about.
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
		p.command(clip(g.Command, 2000))
	}
	if g.Details {
		g.composeDetails(p)
	} else {
		p.paragraph(clip(describeRun(g.Run), 2000))
	}
}

// Count gives the number of cells with any of the statuses.
func (g Gate) Count(statuses ...results.Status) int { return g.View.Count(statuses...) }

// explainCommand narrows the command that says why a run's rows moved to one of them.
func explainCommand(run *results.Run, command string, row results.CellName) string {
	options := []string{"--only", "variant=" + row.Variant}
	if w := run.Workload(row.Workload); w != nil {
		options = append(options, "--only", "workload="+selectable(w))
	}
	return clip(command+" "+cmdline.Join(options), 2000)
}

// selectable gives the name by which --only chooses a row. That is its suite's if the
// benchmark's own would be read as a list, or is numbered because it has a namesake.
func selectable(w *results.Workload) string {
	if w.Parent != "" && unselectable.MatchString(w.Name) {
		return w.Parent
	}
	return w.Name
}

var unselectable = regexp.MustCompile(`^[^<(]*,|,[^>)]*$| \(\d+\)$`)

// composeSection gives the findings that fit in half of the page's room.
func (g Gate) composeSection(p page, section gateSection, notes *noteBook) {
	findings, colour := section.findings, section.colour
	room, longest := math.MaxInt, math.MaxInt
	if short, ok := p.(limited); ok {
		// The closing paragraphs must still fit.
		room, longest = (short.room()-16<<10)/2, 300
	}
	table := grid{header: []string{"workload", "variant", "metric", "change", "interval", "limit", "n", "verdict"}}
	widths, noted, shown := make([]int, len(table.header)), 0, 0
	for _, f := range findings {
		row := g.findingRow(f, colour)
		row.name, row.cells[0] = clip(row.name, longest), clip(row.cells[0], longest)
		line := 0
		for i, cell := range append([]string{row.name}, row.cells...) {
			widths[i] = max(widths[i], len(escape(cell)), len(table.header[i]))
			line += widths[i] + len(" | ****")
		}
		for _, text := range notes.texts(f) {
			noted += len(escape(clip(g.place(f), longest)+clip(text, longest))) + len("- , : ")
		}
		if line*(shown+3)+noted > room {
			break
		}
		if shown++; f.Change != nil {
			table.rows = append(table.rows, row)
		}
	}
	if table.rows != nil {
		p.table(table)
	}
	p.notes(notes.lines(findings[:shown], longest))
	if shown < len(findings) {
		p.paragraph(
			fmt.Sprintf("%d more are left out here; the JSON and HTML reports have them all.", len(findings)-shown),
		)
	}
	p.charts(func() []figure { return g.findingCharts(findings, colour) })
}

func (g Gate) findingRow(f check.Finding, colour stats.Verdict) gridRow {
	row := gridRow{
		name:    rowName(f),
		cells:   []string{f.Variant, f.Unit.Label(), "", "", limitText(f.Limit), "", outcomeText(f)},
		verdict: colour,
		summary: f.Rows > 0,
	}
	if g.ofFiles() {
		// It is the new file in every row.
		row.cells[0] = ""
	}
	if c := f.Change; c != nil {
		if row.cells[2], row.cells[3] = change(c.Ratio), bounds(c.Ratio); f.Rows == 0 && !f.Unit.Exact() {
			row.cells[5] = strconv.Itoa(c.N)
		}
	}
	return row
}

func outcomeText(f check.Finding) string {
	if f.Improved {
		return "improved"
	}
	return string(f.Outcome)
}

// clip cuts a text that is longer than most bytes.
func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

func few(items []string, most int) (kept []string) {
	for _, item := range items[:min(most, len(items))] {
		kept = append(kept, clip(item, 400))
	}
	if len(items) > most {
		kept = append(kept, fmt.Sprintf("and %d more", len(items)-most))
	}
	return kept
}

type jsonGate struct {
	Verdict  check.Outcome `json:"verdict"`
	Summary  string        `json:"summary"`
	Warnings []string      `json:"warnings"`
	Findings []jsonFinding `json:"findings"`
	Edits    results.Edits `json:"edits"`
}

type jsonFinding struct {
	results.CellName
	Rows     int           `json:"geomean_of,omitempty"`
	Baseline string        `json:"baseline"`
	Unit     results.Unit  `json:"unit"`
	Limit    number        `json:"limit"`
	Ratio    number        `json:"ratio"`
	Lo       number        `json:"lo"`
	Hi       number        `json:"hi"`
	Outcome  check.Outcome `json:"outcome"`
	Improved bool          `json:"improved,omitempty"`
	Note     string        `json:"note"`
	// Gap and Kinds are the kinds of what Note says.
	Gap   check.GapKind    `json:"gap,omitempty"`
	Kinds []check.NoteKind `json:"note_kinds,omitempty"`
}

func ratioOf(c *compare.Change) stats.Interval {
	if c == nil {
		return stats.Exactly(math.NaN())
	}
	return c.Ratio
}

func (g Gate) writeJSON(w io.Writer) error {
	gate := jsonGate{g.Verdict, g.Headline(), orEmpty(g.allWarnings()), []jsonFinding{}, orEmpty(g.Named)}
	for _, f := range g.Findings {
		r := ratioOf(f.Change)
		out := jsonFinding{
			CellName: results.CellName{Workload: workloadName(f), Variant: f.Variant},
			Rows:     f.Rows, Baseline: f.Baseline, Unit: f.Unit, Limit: number(f.Limit),
			Ratio: number(r.Center), Lo: number(r.Lo), Hi: number(r.Hi),
			Outcome: f.Outcome, Improved: f.Improved, Note: g.note(f),
		}
		if f.Gap != nil {
			out.Gap = f.Gap.Kind
		}
		for _, n := range f.Notes {
			out.Kinds = append(out.Kinds, n.Kind)
		}
		gate.Findings = append(gate.Findings, out)
	}
	report := g.asJSON()
	report.Conclusion = g.Headline()
	return encodeJSON(w, struct {
		jsonReport
		Gate jsonGate `json:"gate"`
	}{report, gate})
}

func (g Gate) records() [][]string {
	records := [][]string{strings.Fields("workload variant baseline unit limit ratio lo hi outcome note")}
	for _, f := range g.Findings {
		r := ratioOf(f.Change)
		records = append(
			records,
			slices.Concat(
				texts(workloadName(f), f.Variant, f.Baseline, string(f.Unit)),
				numbers(f.Limit, r.Center, r.Lo, r.Hi),
				texts(string(f.Outcome), g.note(f)),
			),
		)
	}
	return records
}

func (g Gate) cases() (cases []testCase) {
	standings := map[check.Outcome]standing{
		check.Regressed:  failing,
		check.Unmeasured: broken,
		check.Undecided:  broken,
		check.Accepted:   waived,
	}
	if g.Lenient && g.Verdict != check.Undecided {
		standings[check.Undecided] = waived
	}
	if g.Verdict == check.Unmeasured && g.Gate.Count(check.Unmeasured) == 0 {
		cases = append(cases, testCase{"gate", "measurement", broken, g.Headline()})
	}
	for _, f := range g.Findings {
		c := testCase{
			cmp.Or(workloadName(f), "geomean"),
			strings.TrimSpace(f.Variant + " " + f.Unit.Label()),
			standings[f.Outcome],
			outcomeText(f) + ": " + g.describe(f),
		}
		if f.Change != nil && f.Notes != nil {
			c.message += "; " + g.note(f)
		}
		cases = append(cases, c)
	}
	for i, warning := range append(g.editSentences(), g.allWarnings()...) {
		cases = append(cases, testCase{"gate", "warning " + strconv.Itoa(i+1), waived, warning})
	}
	return cases
}

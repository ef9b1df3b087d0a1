package reporters

import (
	"cmp"
	"fmt"
	"io"
	"math"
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

var outcomeTitles = []struct {
	outcome check.Outcome
	title   string
	colour  stats.Verdict
}{
	{
		check.Regressed,
		"Regressions",
		stats.Worse,
	},
	{check.Unmeasured, "Not judged", ""},
	{check.Undecided, "Unresolved", stats.Unresolved},
	{check.Accepted, "Accepted", ""},
	{check.New, "New", ""},
	{check.Passed, "Passed", ""},
}

func (g Gate) compose(p page) {
	p.lead(g.headline())
	p.notes(few(g.Warnings, 10))
	for _, section := range outcomeTitles {
		findings := slices.DeleteFunc(
			slices.Clone(g.Findings),
			func(f check.Finding) bool { return f.Outcome != section.outcome },
		)
		switch {
		case len(findings) == 0:
		case section.outcome == check.Passed || section.outcome == check.New:
			p.fold(
				fmt.Sprintf("%s (%d)", section.title, len(findings)),
				func() { g.composeFindings(p, findings, section.colour) },
			)
		default:
			p.heading(section.title, "")
			g.composeFindings(p, findings, section.colour)
		}
		if section.outcome == check.Regressed && len(findings) > 0 && g.Explain != "" {
			p.paragraph("To see why:")
			// The time of a row is what there is most to say about.
			i := slices.IndexFunc(findings, func(f check.Finding) bool { return f.Rows == 0 && !f.Unit.OfBuild() })
			p.command(clip(g.explain(findings[max(0, i)]), 2000))
		}
	}
	composeSpreads(p, g.View)
	if _, short := p.(limited); !short {
		composeProblems(p, g.View)
	}
	g.composeMeasurements(p)
	if g.Command != "" {
		p.paragraph("To repeat this:")
		p.command(clip(g.Command, 2000))
	}
	p.paragraph(clip(describeRun(g.Run), 2000))
}

// Count gives the number of cells with any of the statuses.
func (g Gate) Count(statuses ...results.Status) int { return g.View.Count(statuses...) }

// explain gives the command that says why a finding moved.
func (g Gate) explain(f check.Finding) string {
	options := []string{"--only", "variant=" + f.Variant}
	if i := slices.IndexFunc(g.Run.Workloads, func(w *results.Workload) bool { return w.Name == f.Workload }); i >= 0 {
		options = append(options, "--only", "workload="+cmp.Or(g.Run.Workloads[i].Parent, f.Workload))
	}
	return g.Explain + " " + cmdline.Join(options)
}

// composeFindings gives those that fit in half of the page's room.
func (g Gate) composeFindings(p page, findings []check.Finding, colour stats.Verdict) {
	room, longest := math.MaxInt, math.MaxInt
	if short, ok := p.(limited); ok {
		// The closing paragraphs must still fit.
		room, longest = (short.room()-16<<10)/2, 300
	}
	table := grid{header: []string{"workload", "variant", "metric", "change", "interval", "limit", "n", "verdict"}}
	var about grouping
	widths, noted, shown := make([]int, len(table.header)), 0, 0
	for _, f := range findings {
		row := g.findingRow(f, colour)
		row.name, row.cells[0] = clip(row.name, longest), clip(row.cells[0], longest)
		line := 0
		for i, cell := range append([]string{row.name}, row.cells...) {
			widths[i] = max(widths[i], len(escape(cell)), len(table.header[i]))
			line += widths[i] + len(" | ****")
		}
		subject := clip(f.On(row.name), longest)
		if noted += len(escape(subject+clip(f.Note, longest))) + len("- , : "); line*(shown+3)+noted > room {
			break
		}
		if shown++; f.Change != nil {
			table.rows = append(table.rows, row)
		}
		if f.Note != "" {
			about.add(subject, clip(f.Note, longest))
		}
	}
	if table.rows != nil {
		p.table(table)
	}
	for text, subjects := range about.subjects {
		if len(subjects) == shown && shown == len(table.rows) && shown > 2 {
			about.subjects[text] = []string{"each"}
		}
	}
	if p.notes(about.lines()); shown < len(findings) {
		p.paragraph(
			fmt.Sprintf("%d more are left out here; the JSON and HTML reports have them all.", len(findings)-shown),
		)
	}
	p.charts(func() []figure { return g.findingCharts(findings, colour) })
}

func (g Gate) findingRow(f check.Finding, colour stats.Verdict) gridRow {
	row := gridRow{
		name:    f.Workload,
		cells:   []string{f.Variant, f.Unit.Label(), "", "", fmt.Sprintf("%.3g%%", 100*f.Limit), "", string(f.Outcome)},
		verdict: colour,
	}
	if f.Rows > 0 {
		row.name = "geomean of " + strconv.Itoa(f.Rows)
		row.summary = true
	}
	if g.Run.Sources != nil && g.Run.Shards == nil {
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
	Note     string        `json:"note"`
}

func ratioOf(c *compare.Change) stats.Interval {
	if c == nil {
		return stats.Exactly(math.NaN())
	}
	return c.Ratio
}

func (g Gate) writeJSON(w io.Writer) error {
	gate := jsonGate{g.Verdict, g.headline(), orEmpty(g.Warnings), []jsonFinding{}, orEmpty(g.Named)}
	for _, f := range g.Findings {
		r := ratioOf(f.Change)
		gate.Findings = append(
			gate.Findings,
			jsonFinding{
				f.CellName,
				f.Rows,
				f.Baseline,
				f.Unit,
				number(f.Limit),
				number(r.Center),
				number(r.Lo),
				number(r.Hi),
				f.Outcome,
				f.Note,
			},
		)
	}
	report := g.asJSON()
	report.Conclusion = g.headline()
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
				texts(f.Workload, f.Variant, f.Baseline, string(f.Unit)),
				numbers(f.Limit, r.Center, r.Lo, r.Hi),
				texts(string(f.Outcome), f.Note),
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
		cases = append(cases, testCase{"gate", "measurement", broken, g.headline()})
	}
	for _, f := range g.Findings {
		c := testCase{
			cmp.Or(f.Workload, "geomean"),
			strings.TrimSpace(f.Variant + " " + f.Unit.Label()),
			standings[f.Outcome],
			string(f.Outcome) + ": " + f.Describe(),
		}
		if f.Change != nil && f.Note != "" {
			c.message += "; " + f.Note
		}
		cases = append(cases, c)
	}
	for i, warning := range append(g.editSentences(), g.Warnings...) {
		cases = append(cases, testCase{"gate", "warning " + strconv.Itoa(i+1), waived, warning})
	}
	return cases
}

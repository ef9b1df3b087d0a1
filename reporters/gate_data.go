package reporters

import (
	"cmp"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

type jsonGateReport struct {
	jsonReport
	Gate jsonGate `json:"gate"`
}

type jsonGate struct {
	Verdict  check.Outcome    `json:"verdict"`
	Summary  string           `json:"summary"`
	Warnings []string         `json:"warnings"`
	Findings []jsonFinding    `json:"findings"`
	Edits    []jsonMatrixEdit `json:"edits"`
}

type jsonFinding struct {
	jsonCellName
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

func (g GateReport) writeJSON(w io.Writer) error {
	words := g.words()
	gate := jsonGate{
		Verdict:  g.Verdict,
		Summary:  g.Headline(),
		Warnings: orEmpty(words.allWarnings()),
		Findings: []jsonFinding{},
		Edits:    orEmpty(convertAll(g.Named, newJSONMatrixEdit)),
	}
	for _, f := range g.Findings {
		r := ratioOf(f.Change)
		out := jsonFinding{
			jsonCellName: jsonCellName{workloadName(f), f.Variant},
			Rows:         f.Rows,
			Baseline:     f.Baseline,
			Unit:         f.Unit,
			Limit:        number(f.Limit),
			Ratio:        number(r.Center),
			Lo:           number(r.Lo),
			Hi:           number(r.Hi),
			Outcome:      f.Outcome,
			Improved:     f.Improved,
			Note:         words.note(f),
		}
		if f.Gap != nil {
			out.Gap = f.Gap.Kind
		}
		for _, n := range f.Notes {
			out.Kinds = append(out.Kinds, n.Kind)
		}
		gate.Findings = append(gate.Findings, out)
	}
	report := newJSONReport(g.View)
	report.Conclusion = gate.Summary
	return encodeJSON(w, jsonGateReport{report, gate})
}

func (g GateReport) records() [][]string {
	records := [][]string{strings.Fields("workload variant baseline unit limit ratio lo hi outcome note")}
	for _, f := range g.Findings {
		r := ratioOf(f.Change)
		records = append(records, slices.Concat(
			texts(workloadName(f), f.Variant, f.Baseline, string(f.Unit)),
			numbers(f.Limit, r.Center, r.Lo, r.Hi),
			texts(string(f.Outcome), g.words().note(f)),
		))
	}
	return records
}

func (g GateReport) cases() (cases []testCase) {
	words := g.words()
	standings := map[check.Outcome]standing{
		check.Regressed:  failing,
		check.Unmeasured: broken,
		check.Undecided:  broken,
		check.Accepted:   waived,
	}
	if g.Lenient && g.Verdict != check.Undecided {
		standings[check.Undecided] = waived
	}
	if g.Verdict == check.Unmeasured && g.Count(check.Unmeasured) == 0 {
		cases = append(cases, testCase{"gate", "measurement", broken, g.Headline()})
	}
	for _, f := range g.Findings {
		c := testCase{
			cmp.Or(workloadName(f), "geomean"),
			strings.TrimSpace(f.Variant + " " + f.Unit.Label()),
			standings[f.Outcome],
			outcomeText(f) + ": " + words.describe(f),
		}
		if f.Change != nil && f.Notes != nil {
			c.message += "; " + words.note(f)
		}
		cases = append(cases, c)
	}
	for i, warning := range append(gateHeadline{words}.editSentences(), words.allWarnings()...) {
		cases = append(cases, testCase{"gate", "warning " + strconv.Itoa(i+1), waived, warning})
	}
	return cases
}

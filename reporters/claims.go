package reporters

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/stats"
)

// Claims is the document of a run that judged claims.
type Claims struct {
	View
	Claims []check.ClaimResult
}

func (Claims) title() string { return "optbench claims" }

var claimColours = map[check.ClaimVerdict]stats.Verdict{
	check.Confirmed:  stats.Better,
	check.Refuted:    stats.Worse,
	check.Unresolved: stats.Unresolved,
}

func (d Claims) worded() (claims []ClaimReport) {
	for _, c := range d.Claims {
		claims = append(claims, ClaimReport{c, d.Run})
	}
	return claims
}

func (d Claims) compose(p page) {
	var said []string
	for _, c := range d.worded() {
		p.heading("“"+c.Says+"”", "")
		judgeSection(p, string(c.Verdict), claimColours[c.Verdict])
		p.paragraph(c.Answer())
		rows := claimRows(c.ClaimResult)
		if len(rows) > 1 && slices.ContainsFunc(rows, func(r check.ClaimRow) bool { return r.Gap == nil }) {
			p.table(claimGrid(c))
		}
		// Claims may share their rows.
		fresh := slices.DeleteFunc(c.NoteLines(), func(line string) bool { return slices.Contains(said, line) })
		said = append(said, fresh...)
		p.notes(fresh)
		p.charts(func() []figure { return claimCharts(c) })
	}
	_, folds := p.(folding)
	if len(d.judged()) > 1 && !d.Details && !folds && !showsCharts(p) {
		p.notes(newsOf(d.View))
		composeLanes(p, d.View)
		composeProblems(p, d.View)
		p.paragraph(describeRun(d.Run) + " " + describeRest(d.View))
	} else {
		composeSpreads(p, d.View)
		composeLanes(p, d.View)
		composeProblems(p, d.View)
		p.fold("Measurements", func() { d.composeMeasurements(p) })
		p.paragraph(describeRun(d.Run))
	}
	if len(d.Claims) > 1 {
		p.conclusion(d.tally())
	}
}

// composeMeasurements writes each table in the units that the claims are about.
func (d Claims) composeMeasurements(p page) {
	claimed := d.units()
	own, shared := placeNotes(d.View)
	for _, t := range d.Tables {
		units := claimed[t.Name]
		if units == nil && !t.SelfTimed {
			units = []results.Unit{t.Primary()}
		}
		if units != nil {
			p.heading(t.Name, describeTable(t, d.Run.Plan))
		}
		for _, unit := range units {
			p.table(comparisons(t, unit))
		}
		p.notes(own[t.Name])
		p.charts(func() []figure { return sampleCharts(t) })
	}
	if shared != nil {
		p.heading("Notes", "on several workloads")
		p.notes(shared)
	}
}

func claimRows(claims ...check.ClaimResult) (rows []check.ClaimRow) {
	for _, c := range claims {
		for _, contest := range c.Contests {
			rows = append(rows, contest.Rows...)
		}
	}
	return rows
}

// units returns the units that the claims are about, by the name of the table.
func (d Claims) units() map[string][]results.Unit {
	units := map[string][]results.Unit{}
	for _, row := range claimRows(d.Claims...) {
		if row.Unit != "" && !slices.Contains(units[row.Workload], row.Unit) {
			units[row.Workload] = append(units[row.Workload], row.Unit)
		}
	}
	return units
}

func (d Claims) tally() string {
	counts := map[check.ClaimVerdict]int{}
	for _, c := range d.Claims {
		counts[c.Verdict]++
	}
	var parts []string
	for _, verdict := range []check.ClaimVerdict{check.Confirmed, check.Refuted, check.Unresolved, check.Unmeasurable} {
		if counts[verdict] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[verdict], verdict))
		}
	}
	return fmt.Sprintf("Of %d claims: %s.", len(d.Claims), strings.Join(parts, ", "))
}

func claimGrid(c ClaimReport) grid {
	g := grid{header: []string{"workload", c.measure(), "interval", "n", "verdict"}}
	add := func(name string, r check.Ruling, n int, mark string) {
		gain := stats.Interval{Center: 1 + r.Gain.Center, Lo: 1 + r.Gain.Lo, Hi: 1 + r.Gain.Hi}
		cells := []string{change(gain), bounds(gain), "", string(r.Verdict) + mark}
		if n > 1 {
			cells[2] = strconv.Itoa(n)
		}
		g.rows = append(g.rows, gridRow{name: name, cells: cells, verdict: claimColours[r.Verdict]})
	}
	for _, contest := range c.Contests {
		g.rows = append(g.rows, gridRow{name: contest.Of + " against " + contest.Vs})
		for _, row := range contest.Rows {
			mark := ""
			if row.Dissents {
				mark = ", dissents"
			}
			add(row.Workload, row.Ruling, row.N, mark)
		}
		if len(contest.Rows) > 1 {
			add("geomean", contest.Ruling, 0, "")
			g.rows[len(g.rows)-1].summary = true
		}
	}
	return g
}

type jsonClaimsReport struct {
	jsonReport
	Claims []jsonClaim `json:"claims"`
}

type jsonClaim struct {
	Says     string             `json:"says"`
	Verdict  check.ClaimVerdict `json:"verdict"`
	Answer   string             `json:"answer"`
	Scale    results.Scale      `json:"scale"`
	Least    float64            `json:"least"`
	Most     float64            `json:"most,omitempty"`
	Metric   results.Metric     `json:"metric"`
	Contests []jsonContest      `json:"contests"`
	Notes    []string           `json:"notes"`
}

type jsonRuling struct {
	Verdict check.ClaimVerdict `json:"verdict"`
	Gain    number             `json:"gain"`
	Lo      number             `json:"lo"`
	Hi      number             `json:"hi"`
	Reason  string             `json:"reason,omitempty"`
}

func newRuling(r check.Ruling, reason string) jsonRuling {
	return jsonRuling{r.Verdict, number(r.Gain.Center), number(r.Gain.Lo), number(r.Gain.Hi), reason}
}

type jsonContest struct {
	Of string `json:"of"`
	Vs string `json:"vs"`
	jsonRuling
	Rows []jsonClaimRow `json:"rows"`
}

type jsonClaimRow struct {
	Workload string `json:"workload"`
	jsonRuling
	Dissents bool `json:"dissents"`
}

func (d Claims) writeJSON(w io.Writer) error {
	var claims []jsonClaim
	var answers []string
	for _, c := range d.worded() {
		notes := orEmpty(c.NoteLines())
		claim := jsonClaim{c.Says, c.Verdict, c.Answer(), c.Scale, c.Least, c.Most, c.Metric, nil, notes}
		for _, contest := range c.Contests {
			out := jsonContest{contest.Of, contest.Vs, newRuling(contest.Ruling, c.contestReason(contest)), nil}
			for _, row := range contest.Rows {
				ruling := newRuling(row.Ruling, c.reason(contest, row))
				out.Rows = append(out.Rows, jsonClaimRow{row.Workload, ruling, row.Dissents})
			}
			claim.Contests = append(claim.Contests, out)
		}
		claims = append(claims, claim)
		answers = append(answers, claim.Answer)
	}
	report := newJSONReport(d.View)
	report.Conclusion = strings.Join(answers, " ")
	return encodeJSON(w, jsonClaimsReport{report, claims})
}

// records has a line for each row of a contest, then one with no workload for its geomean.
func (d Claims) records() [][]string {
	records := [][]string{strings.Fields("says of vs workload scale metric gain lo hi verdict reason")}
	for _, c := range d.worded() {
		for _, contest := range c.Contests {
			add := func(workload string, r check.Ruling, reason string) {
				records = append(records, slices.Concat(
					texts(c.Says, contest.Of, contest.Vs, workload, string(c.Scale), string(c.Metric)),
					numbers(r.Gain.Center, r.Gain.Lo, r.Gain.Hi),
					texts(string(r.Verdict), reason),
				))
			}
			for _, row := range contest.Rows {
				add(row.Workload, row.Ruling, c.reason(contest, row))
			}
			add("", contest.Ruling, c.contestReason(contest))
		}
	}
	return records
}

func (d Claims) cases() (cases []testCase) {
	standings := map[check.ClaimVerdict]standing{
		check.Refuted:      failing,
		check.Unmeasurable: broken,
		check.Unresolved:   broken,
	}
	for i, c := range d.worded() {
		cases = append(cases, testCase{fmt.Sprintf("claim %d", i+1), c.Says, standings[c.Verdict], c.Answer()})
	}
	return cases
}

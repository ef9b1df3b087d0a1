package reporters

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A Bisection is the document of a search.
type Bisection struct{ *results.Bisection }

func (Bisection) title() string { return "optbench bisect" }

func (b Bisection) compose(p page) {
	p.fold(fmt.Sprintf("Probes (%s on %s)", b.Unit.Label(), b.Workload), func() {
		g := grid{header: []string{"probe", "against", "change", "interval", "n", "verdict"}}
		var about grouping
		for _, probe := range b.Probes {
			cells := []string{probe.Vs, "", "", "", string(probe.Sign)}
			if ratio := (stats.Interval{Center: probe.Ratio, Lo: probe.Lo, Hi: probe.Hi}); probe.Ratio > 0 {
				cells[1], cells[2], cells[3] = change(ratio), bounds(ratio), strconv.Itoa(probe.Rounds)
			}
			g.rows = append(g.rows, gridRow{name: probe.Of, cells: cells})
			if probe.Sign == results.Broken {
				about.add(probe.Of, probe.Note)
			}
		}
		p.table(g)
		p.notes(append(about.lines(), b.legend()...))
	})
	p.lead(b.Summary + b.netChange())
	notes := slices.Clone(b.Notes)
	if b.Shares != nil {
		var parts []string
		for _, s := range b.Shares {
			parts = append(parts, strings.Replace(fmt.Sprintf("%s %.0f%%", s.Cause, 100*s.Share), " -0%", " 0%", 1))
		}
		notes = slices.Insert(notes, 0, "shares of the change: "+strings.Join(parts, ", "))
	}
	p.notes(notes)
	if b.Explain != "" {
		p.paragraph("To see why:")
		p.command(b.Explain)
	}
	if b.Line != "" {
		p.paragraph(b.Advice)
		p.command(b.Line)
	}
}

// netChange sets the whole range's change beside the step that the summary gives.
func (b Bisection) netChange() string {
	net := b.Net
	if net == nil || net.Ratio == 0 || net.Of == b.Step.Of && net.Vs == b.Step.Vs {
		return ""
	}
	ratio := stats.Interval{Center: net.Ratio, Lo: net.Lo, Hi: net.Hi}
	text := fmt.Sprintf(" The net change from %s to %s is %s", net.Vs, net.Of, change(ratio))
	if net.Lo != net.Hi {
		text += " (" + bounds(ratio) + ")"
	}
	return text + "."
}

// legend explains those of the table's words that it uses and that are not plain.
func (b Bisection) legend() (lines []string) {
	if slices.ContainsFunc(b.Probes, func(p results.Probe) bool { return p.Vs == "none" }) {
		lines = append(lines, "none is the build that has none of the differences between the two sides")
	}
	movedYetLacks := func(p results.Probe) bool { return p.Sign == results.Lacks && (p.Lo > 1 || p.Hi > 0 && p.Hi < 1) }
	if slices.ContainsFunc(b.Probes, movedYetLacks) {
		lines = append(lines, "a probe that moved still lacks it if that is too little of the whole change")
	}
	return lines
}

// A jsonProbe has null for what is unknown.
type jsonProbe struct {
	results.Probe
	Ratio number `json:"ratio"`
	Lo    number `json:"lo"`
	Hi    number `json:"hi"`
}

func (b Bisection) writeJSON(w io.Writer) error {
	out := struct {
		Schema int `json:"schema"`
		results.Bisection
		Probes []jsonProbe `json:"probes"`
	}{jsonSchema, *b.Bisection, []jsonProbe{}}
	for _, p := range b.Probes {
		known := func(x float64) number { return number(cmp.Or(x, math.NaN())) }
		out.Probes = append(out.Probes, jsonProbe{p, known(p.Ratio), known(p.Lo), known(p.Hi)})
	}
	out.Culprits = orEmpty(out.Culprits)
	return encodeJSON(w, out)
}

func (b Bisection) records() [][]string {
	records := [][]string{strings.Fields("of vs ratio lo hi n sign note")}
	for _, p := range b.Probes {
		ratios := make([]string, 3)
		if p.Ratio > 0 {
			ratios = numbers(p.Ratio, p.Lo, p.Hi)
		}
		rounds := []string{strconv.Itoa(p.Rounds)}
		records = append(records, slices.Concat(texts(p.Of, p.Vs), ratios, rounds, texts(string(p.Sign), p.Note)))
	}
	return records
}

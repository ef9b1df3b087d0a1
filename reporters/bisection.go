package reporters

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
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
			if probe.Ratio > 0 {
				ratio := intervalOf(probe)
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
	p.lead(b.summary() + b.netChange())
	notes := b.noteTexts()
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
	if b.Advice != nil {
		p.paragraph(b.adviceText())
		p.command(b.Advice.Flags)
	}
}

// legend explains those of the table's words that it uses and that are not plain.
func (b Bisection) legend() (lines []string) {
	if slices.ContainsFunc(b.Probes, func(p results.Probe) bool { return p.Vs == results.NoDifferences }) {
		lines = append(lines, "none is the build that has none of the differences between the two sides")
	}
	movedYetLacks := func(p results.Probe) bool { return p.Sign == results.Lacks && (p.Lo > 1 || p.Hi > 0 && p.Hi < 1) }
	if slices.ContainsFunc(b.Probes, movedYetLacks) {
		lines = append(lines, "a probe that moved still lacks it if that is too little of the whole change")
	}
	return lines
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

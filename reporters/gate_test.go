package reporters

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

func crowdedGate(name string) Gate {
	g := &check.Gate{
		Gate:    &results.Gate{Command: "optbench gate --base main"},
		Verdict: check.Regressed,
		Summary: "Failed.",
	}
	for i := range 6000 {
		g.Findings = append(g.Findings, check.Finding{
			CellName: results.CellName{
				Workload: fmt.Sprint(name, i),
				Variant:  name,
			},
			Unit:  results.Time,
			Limit: 0.02,
			Note:  fmt.Sprint(name, i),
			Change: &compare.Change{
				Comparison: stats.Identical(8),
			},
			Outcome: outcomeTitles[i%len(outcomeTitles)].outcome,
		})
	}
	return Gate{View{Report: compare.New(new(results.Run))}, g}
}

func TestAGateFitsInAComment(t *testing.T) {
	for _, name := range []string{"sort", strings.Repeat("<@", 500)} {
		text := render(t, "markdown", crowdedGate(name))
		if len(text) > commentLimit-500 || !strings.Contains(text, "more are left out") ||
			!strings.Contains(text, "optbench gate --base main") {
			t.Errorf("%d bytes, ending %q", len(text), text[len(text)-600:])
		}
		if failed, regressions, folded := strings.Index(
			text,
			"Failed.",
		), strings.Index(
			text,
			"## Regressions",
		), strings.Index(
			text,
			"<details>",
		); failed > regressions ||
			regressions > folded {
			t.Errorf("out of order: %d, %d, %d", failed, regressions, folded)
		}
	}
}

func TestNamesStayTextInJUnitAndAnnotations(t *testing.T) {
	const name = "<a b=\"\x1b\">]]>\n::stop-commands::x,%"
	var suites struct {
		Cases []struct {
			Class string `xml:"classname,attr"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal(
		[]byte(render(t, "junit", crowdedGate(name))),
		&suites,
	); err != nil ||
		suites.Cases[0].Class != Printable(name)+"0" {
		t.Errorf("%v, %d cases", err, len(suites.Cases))
	}
	var text strings.Builder
	if err := Annotate(&text, crowdedGate(name)); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(text.String()) {
		if !strings.HasPrefix(line, "::error title=") && !strings.HasPrefix(line, "::warning title=") {
			t.Fatalf("a line of its own: %q", line)
		}
	}
}

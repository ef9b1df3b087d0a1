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

func crowdedGate(name string) GateReport {
	g := &check.GateResult{
		Gate:    &results.Gate{Command: "optbench gate --base main"},
		Verdict: check.Regressed,
		Ground:  check.ByFindings,
	}
	outcomes := []check.Outcome{check.Regressed, check.Unmeasured, check.Undecided, check.Accepted, check.Passed}
	for i := range 6000 {
		g.Findings = append(g.Findings, check.Finding{
			CellName: results.CellName{
				Workload: fmt.Sprint(name, i),
				Variant:  name,
			},
			Unit:  results.Time,
			Limit: 0.02,
			Notes: []check.Note{{Kind: check.Expired, Acceptance: results.Acceptance{Reason: fmt.Sprint(name, i)}}},
			Change: &compare.Change{
				Comparison: stats.Identical(8),
			},
			Outcome: outcomes[i%len(outcomes)],
		})
	}
	return GateReport{View{Report: compare.New(new(results.Run))}, g}
}

func TestAGateFitsInAComment(t *testing.T) {
	for _, name := range []string{"sort", strings.Repeat("<@", 500)} {
		text := render(t, "markdown", crowdedGate(name))
		if len(text) > commentLimit-500 || !strings.Contains(text, "more are left out") ||
			!strings.Contains(text, "optbench gate --base main") {
			t.Errorf("%d bytes, ending %q", len(text), text[len(text)-600:])
		}
		failed := strings.Index(text, "Failed:")
		regressions := strings.Index(text, "## Regressions")
		folded := strings.Index(text, "<details>")
		if failed < 0 || failed > regressions || regressions > folded {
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
	err := xml.Unmarshal([]byte(render(t, "junit", crowdedGate(name))), &suites)
	if err != nil || suites.Cases[0].Class != Printable(name)+"0" {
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

func TestEachNoteOfAGateAppearsOnce(t *testing.T) {
	g := &check.GateResult{Gate: new(results.Gate), Verdict: check.Regressed, Ground: check.ByFindings}
	for i := range 30 {
		f := check.Finding{
			CellName: results.CellName{Workload: fmt.Sprint("w", i), Variant: "gcc/O2"},
			Unit:     results.Time, Change: &compare.Change{Comparison: stats.Identical(8)},
			Outcome: check.Passed, Notes: []check.Note{{Kind: check.Widened}, {Kind: check.MissedTail, Count: 8 + i}},
		}
		if i < 10 {
			f.Outcome, f.Notes[1].Kind = check.Regressed, check.Reproduced
		}
		g.Findings = append(g.Findings, f)
		g.Warnings = append(g.Warnings, check.Warning{Kind: check.OtherOutput, About: f, Detail: f.Workload})
	}
	text := render(t, "markdown", GateReport{View{Report: compare.New(new(results.Run))}, g})
	for _, note := range []string{"margin widened", "could have missed", "fresh rounds", "other output"} {
		if n := strings.Count(text, note); n != 1 {
			t.Errorf("%q appears %d times in\n%s", note, n, text)
		}
	}
	if !strings.Contains(text, "each: confirmed by 8 to 17 fresh rounds") {
		t.Error(text)
	}
}

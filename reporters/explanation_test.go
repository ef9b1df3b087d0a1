package reporters

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

func TestAnExplanationKeepsNamesAsTextAndUnknownsAsUnknown(t *testing.T) {
	const name = "=<script>|\x1b[31m"
	unbounded := results.TimeChange{
		Of:         2,
		Vs:         1,
		Difference: stats.Interval{Center: 1, Lo: math.NaN(), Hi: math.NaN()},
		Verdict:    stats.Unresolved,
	}
	d := Explanations{
		{
			Workload: name,
			Of:       results.Side{Variant: name},
			Vs:       results.Side{Variant: "old"},
			Status:   results.OK,
			Metrics: []results.MetricChange{
				{Name: "time", Unit: results.Time, Of: 2, Vs: 1, Comparison: stats.Plan{}.Exact(2, 1)},
			},
			Sampling:  &results.Sampling{Rounds: 1, Total: unbounded},
			Functions: []results.FunctionTime{{Name: name + strings.Repeat("::long", 40), TimeChange: unbounded}},
			Assembly: &results.Assembly{
				Function: name,
				Rows: []results.AssemblyRow{
					{Of: results.Instruction{Text: strings.Repeat("call ", 40)}, Differs: true},
				},
			},
		},
	}
	written := func(formatName string) string {
		var out strings.Builder
		format, err := Named(formatName)
		if err == nil {
			err = format.Write(&out, d, Style{})
		}
		if err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	for format, banned := range map[string]string{"table": "\x1b", "csv": ",=", "html": "=<script>"} {
		if text := written(format); strings.Contains(text, banned) || !strings.Contains(text, "::long") {
			t.Errorf("%s has %q, or lacks the function:\n%s", format, banned, text)
		}
	}
	for line := range strings.Lines(written("table")) {
		if cells.StringWidth(line) > Width {
			t.Errorf("too wide: %s", line)
		}
	}
	var decoded struct {
		Explanations []struct {
			Functions []struct{ Difference, Lo *float64 }
		}
	}
	if err := json.Unmarshal([]byte(written("json")), &decoded); err != nil {
		t.Fatal(err)
	}
	if f := decoded.Explanations[0].Functions[0]; f.Lo != nil || *f.Difference != 1 {
		t.Errorf("the function is %+v in JSON", f)
	}
}

func TestARoundingErrorIsNoDifference(t *testing.T) {
	for x, want := range map[float64]string{1.08e-20: "0", -1e-19: "0", 2e-11: "+0.02ns", -0.5: "-500ms"} {
		if got := signed(x, results.Time); got != want {
			t.Errorf("%g is %q, want %q", x, got, want)
		}
	}
}

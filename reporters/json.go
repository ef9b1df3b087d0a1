package reporters

import (
	"encoding/json"
	"io"
	"math"
	"slices"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

const jsonSchema = 1

// A number is null when it is not known.
type number float64

func (n number) known() bool { return !math.IsNaN(float64(n)) && !math.IsInf(float64(n), 0) }

func (n number) MarshalJSON() ([]byte, error) {
	if !n.known() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(n))
}

type jsonReport struct {
	Schema      int              `json:"schema"`
	Run         jsonRun          `json:"run"`
	Workloads   []jsonWorkload   `json:"workloads"`
	Cells       []jsonCell       `json:"cells"`
	Comparisons []jsonComparison `json:"comparisons"`
	Geomeans    []jsonGeomean    `json:"geomeans"`
	Conclusion  string           `json:"conclusion"`
	Recommended *jsonRecommended `json:"recommended"`
}

type jsonRecommended struct {
	Variant string   `json:"variant"`
	Flags   string   `json:"flags"`
	Ties    []string `json:"ties"`
}

// newJSONRecommended returns nil if the run does not say what to ship.
func newJSONRecommended(report *compare.Report) *jsonRecommended {
	r := runAnswers{report}.recommendation()
	if r == nil {
		return nil
	}
	return &jsonRecommended{r.Recommended, cmdline.Join(r.Recipe(r.Recommended).Words), orEmpty(r.Equals())}
}

type jsonCell struct {
	jsonCellRecord
	Metrics map[results.Unit]jsonMetric `json:"metrics"`
	Lost    float64                     `json:"lost_share,omitempty"`
	Drift   float64                     `json:"drift,omitempty"`
	// LayoutSpread is nil where it is not known.
	LayoutSpread *number `json:"layout_spread,omitempty"`
}

// largestKnown returns nil if none of the numbers is known.
func largestKnown(xs ...float64) *number {
	xs = slices.DeleteFunc(xs, math.IsNaN)
	if len(xs) == 0 {
		return nil
	}
	return new(number(slices.Max(xs)))
}

type jsonMetric struct {
	N      int    `json:"n"`
	Median number `json:"median"`
	Lo     number `json:"lo"`
	Hi     number `json:"hi"`
}

type jsonRatio struct {
	Variant  string        `json:"variant"`
	Baseline string        `json:"baseline"`
	Unit     results.Unit  `json:"unit"`
	Ratio    number        `json:"ratio"`
	Lo       number        `json:"lo"`
	Hi       number        `json:"hi"`
	Verdict  stats.Verdict `json:"verdict"`
}

func newRatio(variant, baseline string, unit results.Unit, c stats.Comparison) jsonRatio {
	return jsonRatio{variant, baseline, unit, number(c.Ratio.Center), number(c.Ratio.Lo), number(c.Ratio.Hi), c.Verdict}
}

type jsonComparison struct {
	Workload string `json:"workload"`
	jsonRatio
	N            int     `json:"n"`
	P            number  `json:"p"`
	Paired       bool    `json:"paired"`
	Total        number  `json:"total_ratio"`
	Layouts      int     `json:"layouts,omitempty"`
	LayoutSpread *number `json:"layout_spread,omitempty"`
	MissedTail   float64 `json:"missed_tail,omitempty"`
	Needs        float64 `json:"needs_seconds,omitempty"`
	Tail         bool    `json:"tail,omitempty"`
	Identical    bool    `json:"identical,omitempty"`
	WithinLayout bool    `json:"within_layout,omitempty"`
}

type jsonGeomean struct {
	jsonRatio
	Workloads []string `json:"workloads"`
}

func (v View) writeJSON(w io.Writer) error { return encodeJSON(w, newJSONReport(v)) }

func newJSONReport(v View) jsonReport {
	out := jsonReport{
		Schema:      jsonSchema,
		Run:         newJSONRun(v.Run),
		Workloads:   []jsonWorkload{},
		Conclusion:  v.Conclusion(),
		Recommended: newJSONRecommended(v.Report),
		Cells:       []jsonCell{},
		Comparisons: []jsonComparison{},
		Geomeans:    []jsonGeomean{},
	}
	interferences := interferencesOf(v.Tables)
	for _, w := range v.Run.Tables {
		out.Workloads = append(out.Workloads, newJSONWorkload(w, interferences[w.Name]))
	}
	for _, t := range v.Tables {
		for _, row := range t.Rows {
			out.Cells = append(out.Cells, newJSONCell(row))
			for _, unit := range v.Units {
				for baseline, c := range row.Changes(unit) {
					out.Comparisons = append(out.Comparisons, newJSONComparison(t, row, baseline, unit, c))
				}
			}
		}
	}
	for _, g := range v.Geomeans {
		ratio := newRatio(g.Variant, g.Baseline, g.Unit, g.Comparison)
		out.Geomeans = append(out.Geomeans, jsonGeomean{ratio, g.Workloads})
	}
	return out
}

func newJSONCell(row compare.Row) jsonCell {
	metrics := make(map[results.Unit]jsonMetric, len(row.Metrics))
	for _, m := range row.Metrics {
		metrics[m.Unit] = jsonMetric{m.N, number(m.Median.Center), number(m.Median.Lo), number(m.Median.Hi)}
	}
	return jsonCell{
		jsonCellRecord: newJSONCellRecord(row.Cell),
		Metrics:        metrics,
		Lost:           row.Lost,
		Drift:          row.Drift - 1,
		LayoutSpread:   largestKnown(row.LayoutSpread),
	}
}

func newJSONComparison(
	t compare.JudgedTable, row compare.Row, baseline string, unit results.Unit, c *compare.Change,
) jsonComparison {
	var spread *number
	if unit == t.Primary() && c.Layouts > 0 {
		other, _ := t.Row(baseline)
		spread = largestKnown(row.LayoutSpread, other.LayoutSpread)
	}
	return jsonComparison{
		Workload:     t.Name,
		jsonRatio:    newRatio(row.Variant, baseline, unit, c.Comparison),
		N:            c.N,
		P:            number(c.P),
		Paired:       c.Paired,
		Total:        number(c.Totals.Ratio),
		Layouts:      c.Layouts,
		LayoutSpread: spread,
		MissedTail:   c.MissedTail,
		Needs:        c.Needs.Seconds(),
		Tail:         c.Tail,
		Identical:    c.Identical,
		WithinLayout: c.WithinLayout,
	}
}

func encodeJSON[T any](w io.Writer, out T) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(out)
}

// orEmpty makes a list encode as [] rather than null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

package reporters

import (
	"encoding/json"
	"io"
	"math"
	"slices"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/results"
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

// recommended gives nil where a run does not say what to ship.
func (v View) recommended() *jsonRecommended {
	r := v.recommendation()
	if r == nil {
		return nil
	}
	return &jsonRecommended{r.Recommended, cmdline.Join(r.Recipe(r.Recommended).Words), orEmpty(r.Equals())}
}

type jsonRun struct {
	results.Header
	Finished bool     `json:"finished"`
	Sources  []string `json:"sources,omitempty"`
}

type jsonWorkload struct {
	*results.Workload
	// Notes hides the records with their words.
	Notes     []string           `json:"notes,omitempty"`
	NoteKinds []results.NoteKind `json:"note_kinds,omitempty"`
	// Interference is nil unless it had rounds beside other lanes.
	Interference *jsonInterference `json:"interference,omitempty"`
}

func kindsOf(notes results.Notes) (kinds []results.NoteKind) {
	for _, n := range notes {
		kinds = append(kinds, n.Kind)
	}
	return kinds
}

type jsonCell struct {
	results.Cell
	Notes     []string                    `json:"notes,omitempty"`
	NoteKinds []results.NoteKind          `json:"note_kinds,omitempty"`
	Metrics   map[results.Unit]jsonMetric `json:"metrics"`
	Lost      float64                     `json:"lost_share,omitempty"`
	Drift     float64                     `json:"drift,omitempty"`
	// LayoutSpread is nil where it is not known.
	LayoutSpread *number `json:"layout_spread,omitempty"`
}

// largestKnown gives nil if none of the numbers is known.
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

func (v View) writeJSON(w io.Writer) error { return encodeJSON(w, v.asJSON()) }

func (v View) asJSON() jsonReport {
	out := jsonReport{
		Schema:      jsonSchema,
		Run:         jsonRun{v.Run.Header, v.Run.Finished, v.Run.Sources},
		Workloads:   []jsonWorkload{},
		Conclusion:  v.Conclusion(),
		Recommended: v.recommended(),
		Cells:       []jsonCell{},
		Comparisons: []jsonComparison{},
		Geomeans:    []jsonGeomean{},
	}
	interferences := v.interferences()
	for _, w := range v.Run.Workloads {
		notes := storedTexts(w.Notes, len(w.CPUs))
		out.Workloads = append(out.Workloads, jsonWorkload{w, notes, kindsOf(w.Notes), interferences[w.Name]})
	}
	for _, t := range v.Tables {
		spreads := map[string]float64{}
		for _, row := range t.Rows {
			spreads[row.Variant] = row.LayoutSpread
		}
		for _, row := range t.Rows {
			cell := jsonCell{
				Cell:         *row.Cell,
				Notes:        storedTexts(row.Notes, 0),
				NoteKinds:    kindsOf(row.Notes),
				Metrics:      map[results.Unit]jsonMetric{},
				Lost:         row.Lost,
				Drift:        row.Drift - 1,
				LayoutSpread: largestKnown(row.LayoutSpread),
			}
			cell.Stages = orEmpty(cell.Stages)
			for _, unit := range v.Units {
				m, measured := row.Lookup(unit)
				if measured {
					cell.Metrics[unit] = jsonMetric{
						m.N,
						number(m.Median.Center),
						number(m.Median.Lo),
						number(m.Median.Hi),
					}
				}
				for baseline, c := range row.Changes(unit) {
					var spread *number
					if unit == t.Primary() && c.Layouts > 0 {
						spread = largestKnown(row.LayoutSpread, spreads[baseline])
					}
					out.Comparisons = append(out.Comparisons, jsonComparison{
						Workload:     t.Name,
						jsonRatio:    newRatio(row.Variant, baseline, unit, c.Comparison),
						N:            c.N,
						P:            number(c.P),
						Paired:       c.Paired,
						Layouts:      c.Layouts,
						LayoutSpread: spread,
						MissedTail:   c.MissedTail,
						Needs:        c.Needs.Seconds(),
						Total:        number(c.Totals.Ratio),
						Tail:         c.Tail,
						Identical:    c.Identical,
						WithinLayout: c.WithinLayout,
					})
				}
			}
			out.Cells = append(out.Cells, cell)
		}
	}
	for _, g := range v.Geomeans {
		out.Geomeans = append(
			out.Geomeans,
			jsonGeomean{newRatio(g.Variant, g.Baseline, g.Unit, g.Comparison), g.Workloads},
		)
	}
	return out
}

func encodeJSON[T any](w io.Writer, out T) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	return enc.Encode(out)
}

// orEmpty makes a list encode as [] rather than null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

package reporters

import (
	"fmt"
	"io"
	"slices"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/stats"
)

// An EffectReport is the document of a run that sets the working tree against a revision.
type EffectReport struct {
	View
	*check.Effect
}

func (EffectReport) title() string { return "optbench: what the change did" }

func (d EffectReport) compose(p page) {
	p.lead(d.words().headline())
	p.notes(d.words().points())
	// Only the matrix's own variants can be explained.
	moved := append(d.With(stats.Worse), d.With(stats.Better)...)
	moved = slices.DeleteFunc(moved, func(s check.Shift) bool { return s.Role != "" })
	if len(moved) > 0 && d.Run.Sides.Explain != "" {
		labelledCommand(p, "To see why:", explainCommand(d.Run, d.Run.Sides.Explain, moved[0].CellName))
	}
	evidence{d.View}.composeEvidence(p)
}

func (d effectWords) severalVariants() bool {
	return slices.ContainsFunc(d.Rows, func(s check.Shift) bool { return s.Variant != d.Rows[0].Variant })
}

// place names a row, with its variant if there are several.
func (d effectWords) place(name results.CellName) string {
	if d.severalVariants() {
		return name.Variant + " on " + name.Workload
	}
	return name.Workload
}

// points support the headline.
func (d effectWords) points() (points []string) {
	var sizes []string
	for _, s := range d.Sizes {
		sizes = append(sizes, change(s.Ratio)+" for "+d.place(s.CellName))
	}
	if sizes != nil {
		points = append(points, "the size of the code changes by "+phrase.List(sizes))
	}
	sides := d.Run.Sides
	if len(d.Added) > 0 {
		points = append(points, onlyOneSideHas(sides.New, d.Added))
	}
	if len(d.Vanished) > 0 {
		points = append(points, onlyOneSideHas(sides.Old, d.Vanished))
	}
	return append(points, sides.Notes...)
}

func onlyOneSideHas(side string, places []results.CellName) string {
	var names []string
	for _, place := range places {
		names = append(names, place.Variant+" on "+place.Workload)
	}
	return fmt.Sprintf("not compared, since only %s has it: %s", side, phrase.List(names))
}

type jsonEffectReport struct {
	jsonReport
	Change jsonEffect `json:"change"`
}

type jsonEffect struct {
	Verdict  check.Trend    `json:"verdict"`
	Summary  string         `json:"summary"`
	Added    []jsonCellName `json:"added"`
	Vanished []jsonCellName `json:"vanished"`
}

func (d EffectReport) writeJSON(w io.Writer) error {
	report := newJSONReport(d.View)
	report.Conclusion = d.words().headline()
	return encodeJSON(w, jsonEffectReport{report, jsonEffect{
		Verdict:  d.Trend,
		Summary:  report.Conclusion,
		Added:    orEmpty(convertAll(d.Added, newJSONCellName)),
		Vanished: orEmpty(convertAll(d.Vanished, newJSONCellName)),
	}})
}

package compare

import (
	"math"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// LayoutSpread returns how far its link layout moves a cell in the table's primary
// unit, as [stats.LayoutSpread] does. It is NaN for a cell with one layout.
func LayoutSpread(w *results.Table, cell *results.Cell) float64 {
	if part := w.Together(cell.Variant, cell.Variant); part != nil {
		w = part
		cell = part.Cell(cell.Variant)
	}
	facts := w.Facts(cell)
	if facts.Layouts <= 1 || !w.Tells(w.Primary()) {
		return math.NaN()
	}
	executions := make([]stats.Execution, 0, len(cell.Samples[w.Primary()]))
	losses := facts.Losses()
	seen := -1
	for i, x := range cell.Samples[w.Primary()] {
		if math.IsNaN(x) || losses.Disturbed(i) {
			continue
		}
		planned := w.PlannedRound(i)
		layout := w.LayoutOf(i, facts.Layouts)
		executions = append(executions, stats.Execution{Value: x, Layout: layout, Repeat: planned <= seen})
		seen = max(seen, planned)
	}
	return stats.LayoutSpread(executions)
}

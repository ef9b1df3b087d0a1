package results

// In format 1, all cells of a workload took the same count of layouts in turn,
// and that count could grow between rounds.

// A LayoutSpan says how many layouts were taken in turn by the rounds whose index is below Before.
type LayoutSpan struct {
	Before  int `json:"before"`
	Layouts int `json:"layouts"`
}

// format1Layout returns the layout of a round, if the workload was stored in format 1.
func (w *Table) format1Layout(index int) (layout int, ok bool) {
	if w.format != 1 {
		return 0, false
	}
	for _, span := range w.LayoutSpans {
		if index < span.Before {
			return index % max(1, span.Layouts), true
		}
	}
	return index % max(1, w.Layouts), true
}

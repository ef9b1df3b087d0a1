package results

// Sides names the two revisions of a run that measures what a change did. A gate has its own fields for them.
type Sides struct {
	// New and Old name them for people.
	New string `json:"new"`
	Old string `json:"old"`
	// Vanished holds what only the old side has.
	Vanished []CellName `json:"vanished,omitempty"`
	Notes    []string   `json:"notes,omitempty"`
	// Explain, with --only, says why a row moved.
	Explain string `json:"explain,omitempty"`
}

package history

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2/maybe"
	"github.com/maruel/natural"
)

// bookmarkName is the file in which a folder keeps how far it was checked.
const bookmarkName = ".optbench-checked"

// A bookmark names the last run of the latest check, and of the one before it.
type bookmark struct {
	Latest   string `json:"latest"`
	Previous string `json:"previous"`
}

// Checked counts the runs whose changes a job has already failed on. Checking
// the same runs again gives the same count, and so the same answer. With no
// usable bookmark they are all but the last.
func (h *History) Checked() int {
	var b bookmark
	if text, err := os.ReadFile(filepath.Join(h.Dir, bookmarkName)); err == nil && json.Unmarshal(text, &b) == nil {
		for _, file := range []string{b.Latest, b.Previous} {
			if i := slices.IndexFunc(
				h.Runs,
				func(r *RunInfo) bool { return r.File == file },
			); i >= 0 &&
				i < len(h.Runs)-1 {
				return i + 1
			}
		}
	}
	return max(len(h.Runs)-1, 0)
}

// MarkChecked records that all runs were checked, of which the first checked ones had been checked before.
func (h *History) MarkChecked(checked int) error {
	b := bookmark{Latest: h.Runs[len(h.Runs)-1].File}
	if checked > 0 {
		b.Previous = h.Runs[checked-1].File
	}
	text, err := json.Marshal(b)
	if err != nil {
		return err
	}
	return maybe.WriteFile(filepath.Join(h.Dir, bookmarkName), append(text, '\n'), 0o666)
}

// Blind says why the newest run cannot be judged, if it cannot.
func (h *History) Blind() error {
	last := h.Runs[len(h.Runs)-1]
	if !slices.ContainsFunc(h.Series, h.IsCurrent) {
		return fmt.Errorf("the last run, %s, measured nothing", last.File)
	}
	// A damaged file has no date, so only names that follow the dates can place it.
	if slices.ContainsFunc(h.Runs, func(r *RunInfo) bool { return natural.Less(last.File, r.File) }) {
		return nil
	}
	for _, d := range h.Damaged {
		if natural.Less(last.File, d.File) && filepath.Ext(d.File) == filepath.Ext(last.File) {
			return fmt.Errorf("the last run cannot be read: %w", d.Err)
		}
	}
	return nil
}

package results_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/optbench/optbench/results"
)

func TestNotesOfOlderFilesAreReadAsPlainText(t *testing.T) {
	var got results.Notes
	err := json.Unmarshal([]byte(`["as it was", {"kind": "out-of-budget", "count": 7}]`), &got)
	want := results.Notes{{Kind: results.PlainNote, Text: "as it was"}, {Kind: results.OutOfBudget, Count: 7}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

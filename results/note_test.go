package results

import (
	"encoding/json"
	"slices"
	"testing"
)

func TestNotesOfOlderFilesAreReadAsPlainText(t *testing.T) {
	var got Notes
	err := json.Unmarshal([]byte(`["as it was", {"kind": "out-of-budget", "count": 7}]`), &got)
	want := Notes{{Kind: PlainNote, Text: "as it was"}, {Kind: OutOfBudget, Count: 7}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

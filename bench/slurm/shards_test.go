//go:build linux

package slurm

import "testing"

func TestATaskRefusesWhatChangedSinceItWasSubmitted(t *testing.T) {
	submitted := Stamp{Inputs: "a", Commit: "1"}.String()
	// A node without git knows no commit.
	for now, wantRefusal := range map[Stamp]bool{{"a", "1"}: false, {"a", ""}: false, {"a", "2"}: true, {"b", "1"}: true} {
		if err := now.Check(submitted); (err != nil) != wantRefusal {
			t.Errorf("%v: got %v, want a refusal: %v", now, err, wantRefusal)
		}
	}
}

package results

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestAFileCutAtAnyByteGoesOnFromItsLastWholeRound(t *testing.T) {
	_, text := record(t, "a log")
	text = text[:bytes.LastIndex(text, []byte("# end"))]
	path, header := filepath.Join(t.TempDir(), "cut"), regexp.MustCompile(`# run .*`).FindIndex(text)[1]
	for cut := range len(text) + 1 {
		// ext4 would flush a file that is written over.
		_ = os.Remove(path)
		if err := os.WriteFile(path, text[:cut], 0o600); err != nil {
			t.Fatal(err)
		}
		r, err := Reopen(path)
		if (err != nil) != (cut < header) {
			t.Fatalf("cut at %d, with a header of %d: %v", cut, header, err)
		} else if err != nil {
			continue
		}
		whole := 0
		for _, at := range regexp.MustCompile(`# round .*`).FindAllIndex(text, -1) {
			if at[1] <= cut {
				whole++
			}
		}
		w, c := &Table{Name: "my app/größe", Plan: r.Run.Plan}, &Cell{Workload: "my app/größe", Variant: "gcc/v-13"}
		r.Table(w)
		r.Cell(c)
		r.Round(r.Run.Tables[0], Round{Samples: []Sample{{c, []Value{{Time, 7}}}}, Order: []int{0}})
		// Closing would also sync, which thousands of cuts cannot wait for.
		if err := errors.Join(r.Err(), r.file.Close()); err != nil {
			t.Fatal(err)
		}
		run, _, err := Load(path)
		if err != nil {
			t.Fatalf("cut at %d: %v", cut, err)
		}
		if times := run.Tables[0].Cells[0].Samples[Time]; len(times) != whole+1 || times[whole] != 7 {
			t.Fatalf("cut at %d, after %d rounds: %v", cut, whole, times)
		}
	}
}

func TestARunThatIsStillGoingCannotBeReopened(t *testing.T) {
	run, _ := record(t, "")
	r, err := Create(t.TempDir(), run.Header)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Reopen(r.Path); !errors.Is(err, ErrBusy) {
		t.Errorf("%v, want %v", err, ErrBusy)
	}
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	if r, err = Reopen(r.Path); err != nil || r.Close() != nil {
		t.Errorf("once it has ended: %v", err)
	}
}

package results

import (
	"reflect"
	"strings"
	"testing"
)

// sharedRun stores two workloads of one cell each, with a round in company and a solo round.
func sharedRun(t *testing.T) *Recorder {
	t.Helper()
	h := Header{ID: "run", Lanes: 2}
	h.Plan.Confidence = 0.95
	r, err := Create(t.TempDir(), h)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"a", "ab"} {
		w := &Table{Name: name, Plan: h.Plan}
		c := &Cell{Workload: name, Variant: "gcc/O2", Status: OK, Layouts: 4, Suspected: map[Unit]int{Time: 1}}
		r.Table(w)
		r.Cell(c)
		r.Build(Sample{c, []Value{{TextSize, 100}}})
		r.Round(w, Round{Samples: []Sample{{c, []Value{{Time, 3}}}}, Order: []int{0}, Neighbours: 0.5})
		r.Solo(Solo{Workload: name, After: 1, Pairs: []SoloPair{{name, c.Variant, Time, 3, 2, false}}})
		r.Table(w)
	}
	return r
}

func TestAWithdrawalVoidsOneWorkloadsRoundsForEveryReader(t *testing.T) {
	r := sharedRun(t)
	w := r.Run.Table("a")
	r.Withdraw(w, Note{Kind: MovedByCompany, Ratio: 1.5})
	r.Round(w, Round{Samples: []Sample{{w.Cells[0], []Value{{Time, 2}}}}, Order: []int{0}})
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	stored, text, err := Load(r.Path)
	if err != nil {
		t.Fatal(err)
	}
	for _, run := range []*Run{r.Run, stored} {
		moved, kept := run.Table("a"), run.Table("ab")
		cell := moved.Cells[0]
		if want := map[Unit][]float64{TextSize: {100}, Time: {2}}; !reflect.DeepEqual(cell.Samples, want) {
			t.Errorf("the samples are %v", cell.Samples)
		}
		if !moved.MustBeAlone() || moved.Company.Solos != nil || cell.Suspected != nil || cell.Layouts != 0 {
			t.Errorf("the withdrawal left %+v and %+v", moved, cell)
		}
		if kept.MustBeAlone() || len(kept.Company.Solos) != 1 || kept.Company.Rounds[0].Neighbours != 0.5 {
			t.Errorf("the other workload became %+v", kept)
		}
	}
	var seen []string
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "Benchmarka/") {
			seen = append(seen, strings.Join(strings.Fields(line)[2:], " "))
		}
	}
	if want := []string{"100 text-B", "2 sec/op"}; !reflect.DeepEqual(seen, want) {
		t.Errorf("benchstat would read %q", seen)
	}
	if strings.Count(string(text), withdrawnPrefix) != 1 {
		t.Errorf("other lines were marked:\n%s", text)
	}
}

func TestADamagedSoloRoundIsRefusedWithItsLine(t *testing.T) {
	r := sharedRun(t)
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	_, text, err := Load(r.Path)
	if err != nil {
		t.Fatal(err)
	}
	for good, bad := range map[string]string{
		`"index":0`: `"index":7`, `"table":"a"`: `"table":"b"`, `"alone":2`: `"alone":0`,
	} {
		_, _, err := Parse([]byte(strings.Replace(string(text), good, bad, 1)), "file")
		if err == nil || !strings.HasPrefix(err.Error(), "file:") || !strings.Contains(err.Error(), "solo round") {
			t.Errorf("%s gave %v", bad, err)
		}
	}
}

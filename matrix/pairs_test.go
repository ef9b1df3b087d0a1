package matrix

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func loadTwoLevels(t *testing.T) *Matrix {
	t.Helper()
	t.Chdir(t.TempDir())
	const text = "compilers: gcc\nflags: [-O1, -O2]\nworkloads: corpus:bubble-sort\n"
	if err := os.WriteFile("matrix.yaml", []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	m, err := Load("matrix.yaml", Options{})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestATypedCompilerNeverSharesAName(t *testing.T) {
	m := loadTwoLevels(t)
	if err := os.WriteFile("gcc", []byte("#!/bin/sh\n"), 0o777); err != nil {
		t.Fatal(err)
	}
	cells, err := m.Pair("./gcc", "gcc/O2", nil)
	if err != nil || len(cells) != 2 {
		t.Fatalf("got %v, %v; want two cells", cells, err)
	}
	if cells[0].String() == cells[1].String() {
		t.Errorf("both sides are named %s", cells[0])
	}
}

func TestAMistakeOnTheCommandLineNamesItsFlag(t *testing.T) {
	m := loadTwoLevels(t)
	_, errPair := m.Pair("O3", "", nil)
	_, errClaim := m.Claim(map[string]string{"of": "O2", "speedup": "-5%"})
	errGate := GateFlags{Thresholds: []string{"code="}}.Apply(&m.Gate)
	for want, err := range map[string]error{"--of: ": errPair, "--speedup: ": errClaim, "--threshold: ": errGate} {
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want an error that starts with %q", err, want)
		}
	}
}

func TestARevisionsVariantKnowsItsNameInTheWorkingTree(t *testing.T) {
	m := loadTwoLevels(t)
	r := &Revision{Name: "abc", Root: m.Dir, Copy: filepath.Join(t.TempDir(), "copy")}
	old, err := m.At(r, false)
	if err != nil {
		t.Fatal(err)
	}
	cells, _ := m.Alone([]string{"O2"})
	v := old.Carry(cells)[0].Variant
	if v.String() != "gcc/O2@abc" || v.WithoutRevision() != "gcc/O2" {
		t.Errorf("got %s and %s", v, v.WithoutRevision())
	}
}

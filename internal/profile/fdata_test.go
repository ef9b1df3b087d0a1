package profile

import (
	"slices"
	"strings"
	"testing"
)

func TestFdataGivesEdgesByPlainNames(t *testing.T) {
	got, err := ParseFdata("1 main 3e 1 step/1 0 0 7\n0 [unknown] 0 1 main 0 0 1\n" +
		`1 a\ b/x.c/2 1f 1 a\ b/x.c/2 2 3 40` + "\n1 main 1 1 main 2 0 0\n4 main 5 4 table 0 9\n")
	want := []Edge{
		{Site{"main", 0x3e}, Site{"step", 0}, 7},
		{Site{}, Site{"main", 0}, 1},
		{Site{"a b", 0x1f}, Site{"a b", 2}, 40},
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestFdataWithoutWholeEdgesIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"no_lbr cpu-clock:u:\n1 main 4 9\n": "no edges",
		"1 f 0 1 f 2 0 1\n1 f 0 1 f":        "line 2 of the BOLT profile has 5 fields",
		"1 f zz 1 f 2 0 1\n":                "line 1",
	} {
		if _, err := ParseFdata(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v; want %q", text, err, want)
		}
	}
}

func TestFdataSumAddsProcessesAndRefusesHalfALine(t *testing.T) {
	sum := FdataSum{}
	for _, text := range []string{"1 g 1 1 g 2 0 5\n1 f 1 1 f 2 0 1\n", "1 f 1 1 f 2 0 2\n"} {
		if err := sum.Add(text); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := sum.String(), "1 f 1 1 f 2 0 3\n1 g 1 1 g 2 0 5\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if sum.Add("1 f 1 1 f 2") == nil {
		t.Error("half a line was accepted")
	}
}

package matrix

import (
	"slices"
	"strings"
	"testing"
)

func TestAnOptionsArgumentIsNoVariable(t *testing.T) {
	for text, want := range map[string]string{
		"A=1 -O2 B=":                        "A=1 B=",
		"A=1 B=2 A=3":                       "B=2 A=3",
		"-D A=1 B=2":                        "B=2",
		"-DA=1 B=2":                         "B=2",
		"-C lto=fat --param a=1 -mllvm b=2": "",
		"-Xlinker --defsym -Xlinker a=1":    "",
		"-Wl,--defsym a=1 -Wl,-s B=2":       "B=2",
		"-Xclang -D B=2":                    "B=2",
		"+bolt=sample a.b=1 1A=2 =3":        "",
	} {
		words := strings.Fields(text)
		variables, rest := SplitVariables(words)
		if !slices.Equal(variables, strings.Fields(want)) {
			t.Errorf("%s: got %q, want %q", text, variables, want)
		}
		if want == "" && !slices.Equal(rest, words) {
			t.Errorf("%s: left %q", text, rest)
		}
	}
}

const variedWorkload = "\nworkloads: {sort: corpus:bubble-sort}"

func TestFlagSetsKeepTheirVariables(t *testing.T) {
	t.Setenv("HOME", "/home/a")
	m, err := load(t, `
flags: {a: -O2 N=1 'LIST=x y' +lto, b: LIB=~/lib.so}
axes: {n: {two: N=2}}`+variedWorkload, nil)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range [][]string{{"LIST=x y", "N=2", "-O2", "+lto"}, {"project", "LIB=/home/a/lib.so", "N=2"}} {
		set := m.FlagSets[i]
		if !slices.Equal(set.Words(), want) || !slices.Equal(m.ControlOf(set).Variables, set.Variables) {
			t.Errorf("%s: got %q, want %q", set.Name, set.Words(), want)
		}
		if own := OwnFlagsAt(nil, set); !slices.Equal(own.Variables, set.Variables) || own.Name == ProjectFlags {
			t.Errorf("%s as it ships: %+v", set.Name, own)
		}
	}
}

func TestAVariableThatOptbenchSetsIsRefused(t *testing.T) {
	_, err := load(t, "flags: {a: BIN=x}"+variedWorkload, nil)
	if err == nil || !strings.Contains(err.Error(), ":1: ") || !strings.Contains(err.Error(), "sets $BIN itself") {
		t.Errorf("got %v", err)
	}
}

func TestADerivedNameHoldsNoSecret(t *testing.T) {
	m, err := load(t, `flags: [-O2 API_TOKEN=hunter2-hunter2 KEY_BITS=4096]`+variedWorkload, nil)
	if want := "O2-API_TOKEN=$API_TOKEN-KEY_BITS=4096"; err != nil || m.FlagSets[0].Name != want {
		t.Errorf("got %+v, %v; want %s", m, err, want)
	}
}

// Shards are joined, and runs resumed, only if their fingerprints agree.
func TestAVariablesValueIsPartOfTheFingerprint(t *testing.T) {
	var prints []string
	for _, value := range []string{"a.so", "a.so", "b.so"} {
		m, err := load(t, "flags: {a: LD_PRELOAD="+value+"}"+variedWorkload, nil)
		if err != nil {
			t.Fatal(err)
		}
		cells, _ := m.Cells(nil)
		text, err := m.Fingerprint(cells)
		if err != nil {
			t.Fatal(err)
		}
		prints = append(prints, text)
	}
	if prints[0] != prints[1] || prints[0] == prints[2] {
		t.Errorf("got %q", prints)
	}
}

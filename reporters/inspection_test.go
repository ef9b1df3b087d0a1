package reporters

import (
	"strings"
	"testing"

	"github.com/optbench/optbench/results"
)

func TestEveryKindOfEvidenceIsWorded(t *testing.T) {
	for kind := results.ByFlag; kind <= results.ByNoRuntime; kind++ {
		e := results.Evidence{Kind: kind, Instruments: []results.Instrument{{Kind: results.XRaySleds}}}
		if text := evidenceText(e, 0); text == "" || strings.Contains(text, "{") {
			t.Errorf("kind %d is worded as %q", kind, text)
		}
	}
}

func TestEvidenceInAnArchiveSaysHowManyObjectsHaveIt(t *testing.T) {
	e := results.Evidence{Kind: results.ByFlag, Name: "-D{symbols}", Objects: 2, Object: "a.o"}
	for objects, want := range map[int]string{
		2: "every object, such as a.o: compiled with -D{symbols}",
		3: "2 of 3 objects, such as a.o: compiled with -D{symbols}",
	} {
		if got := evidenceText(e, objects); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

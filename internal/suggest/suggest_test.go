package suggest

import (
	"strings"
	"testing"
)

func TestUnknownSuggestsANearWordOrListsAll(t *testing.T) {
	valid := []string{"lto", "pgo", "bolt"}
	for word, want := range map[string]string{
		"blot":     `unknown stage "blot" (did you mean "bolt"?)`,
		"PGO":      `unknown stage "PGO" (did you mean "pgo"?)`,
		"whatever": `unknown stage "whatever" (choose from lto, pgo, bolt)`,
	} {
		if got := Unknown("stage", word, valid); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := Unknown("stage", strings.Repeat("x", longest+1), valid); strings.Contains(got, "(") {
		t.Errorf("a very long word got a suggestion: %s", got)
	}
}

func TestAWordInAnotherCaseIsNearerThanAnyTypo(t *testing.T) {
	if got := Unknown("compiler", "GCC", []string{"icc", "gcc"}); !strings.Contains(got, `"gcc"`) {
		t.Errorf("got %s, want a suggestion of gcc", got)
	}
}

func TestATypoIsAtMostTwoEditsAway(t *testing.T) {
	for word, want := range map[string]bool{"flgas": true, "flg": true, "fl": false, "workloads": false} {
		if got := IsTypo(word, []string{"flags"}); got != want {
			t.Errorf("IsTypo(%q) = %v, want %v", word, got, want)
		}
	}
}

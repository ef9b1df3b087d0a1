//go:build linux

package source

import (
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/results"
)

const goText = "package p\n\nfunc (s *Set[K]) Sum() (n int) {\n" +
	"\tfor _, x := range []int{1, 2} {\n\t\tfor n < x {\n\t\t\tn += len(`}`)\n\t\t}\n\t}\n\treturn n\n}\n\nfunc other() {}\n"

func TestLoopsOfGoHaveNoParentheses(t *testing.T) {
	if got, want := loopsIn("p.go", goText), []span{{4, 8}, {5, 7}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnEditOfAGoMethodNamesItsType(t *testing.T) {
	edits := editsOf("p.go", goText, strings.Replace(goText, "n < x", "n <= x", 1))
	if len(edits) != 1 || edits[0].Kind != results.EditedFunction || edits[0].Function != "Set[K].Sum" {
		t.Errorf("got %+v", edits)
	}
}

func TestAGoFileThatIsMissingOrBrokenHasNoEdits(t *testing.T) {
	for _, text := range []string{"", goText[:40], "func ("} {
		if edits := editsOf("p.go", text, text); edits != nil {
			t.Errorf("%q has the edits %+v", text, edits)
		}
	}
}

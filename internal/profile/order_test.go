package profile

import (
	"slices"
	"strings"
	"testing"
)

func TestFirstCallsKeepEachFunctionsFirst(t *testing.T) {
	modules := map[string]CodeMap{
		"":         {{"a", 0x10, 8}, {"b", 0x20, 8}, {"b2", 0x20, 8}},
		"lib x.so": {{"c", 0x10, 8}},
	}
	code := func(module string) CodeMap { return modules[module] }
	got, err := FirstCalls("24 \n14 lib x.so\n19 \n1 \n14 other.so\n12 \n21 \n", code)
	if want := (Order{"b", "b2", "c", "a"}); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	if _, err := FirstCalls("nonsense\n", code); err == nil {
		t.Error("a damaged trace was accepted")
	}
}

func TestOrderFollowsThinLTOsRenaming(t *testing.T) {
	traced := Order{"f.llvm.1", "g", "h.llvm.1"}
	got := traced.Respell(CodeMap{{"g.llvm.2", 1, 1}, {"f.llvm.2", 2, 1}, {"h", 3, 1}})
	if want := (Order{"f.llvm.2", "g.llvm.2", "h"}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCheckCountsFunctionsInOrder(t *testing.T) {
	code := CodeMap{{"twin", 1, 1}, {"a", 2, 1}, {"a2", 2, 1}, {"b", 3, 1}, {"twin", 4, 1}, {"c", 5, 1}}
	for want, order := range map[Placement]Order{
		{4, 4}: {"a", "a2", "gone", "b", "twin", "c"},
		{3, 1}: {"c", "b", "a"},
		{3, 2}: {"c", "a", "b"},
	} {
		if got := order.Check(code); got != want {
			t.Errorf("%v: %+v, want %+v", order, got, want)
		}
	}
}

func TestSectionOrderLeavesColdPartsBehind(t *testing.T) {
	file := Order{"split", "rare"}.SectionFile(CodeMap{{"split", 1, 1}, {"split.cold", 2, 1}, {"rare", 3, 1}})
	if strings.Contains(file, ".text.unlikely.split") || !strings.Contains(file, ".text.unlikely.rare") {
		t.Errorf("got\n%s", file)
	}
}

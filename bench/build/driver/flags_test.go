//go:build linux

package driver

import (
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/matrix"
)

func TestAFlagSetContestsTheFlagsThatItDecides(t *testing.T) {
	own := strings.Fields("-O3 -flto -Xlinker -O1 -fno-inline -DN=1 -Wall -march=native")
	for _, c := range []struct {
		set       string
		asShipped bool
		want      string
	}{
		{set: "-O2", want: "-O3 -flto"},
		{set: "-O2", asShipped: true, want: "-O3"},
		{set: "-finline -UN -Wall", asShipped: true, want: "-fno-inline -DN=1"},
		{set: "-march=native", asShipped: true, want: "-march=native"},
	} {
		got := Contested(own, strings.Fields(c.set), c.asShipped)
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestOwnFlagsDifferOnlyIfAFlagDoes(t *testing.T) {
	before := OwnFlags{"a.o": {"-O2"}, "b.o": {"-O3"}}
	if before.Differ(OwnFlags{"a.o": {"-O2"}, "b.o": {"-O3"}, "new.o": {"-O2"}}) {
		t.Error("a new file with the usual flags counts as a difference")
	}
	if !before.Differ(OwnFlags{"a.o": {"-O3"}, "b.o": {"-O2"}}) {
		t.Error("two files that swap their flags count as no difference")
	}
	if !before.Differ(OwnFlags{"a.o": {"-O2"}, "renamed.o": {"-O0"}}) {
		t.Error("a new flag on a renamed file counts as no difference")
	}
}

func TestEachLanguageKeepsOnlyItsOwnStandard(t *testing.T) {
	for language, want := range map[matrix.Language]string{
		matrix.C: "-std=gnu11", matrix.CXX: "-std=gnu++20", matrix.Fortran: "-std=f2018",
	} {
		got := ForLanguage(strings.Fields("-O2 -std=gnu11 -std=gnu++20 -std=f2018"), language)
		if !slices.Equal(got, []string{"-O2", want}) {
			t.Errorf("got %q, want -O2 and %s", got, want)
		}
	}
}

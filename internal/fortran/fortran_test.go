package fortran

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestScanFindsModulesHoweverTheyAreWritten(t *testing.T) {
	included := map[string]string{"Uses.inc": "      use inner\n      include 'Uses.inc'\n"}
	padded := func(code, tail string) string { return fmt.Sprintf("%-72s%s\n", code, tail) }
	for _, test := range []struct{ file, flag, text, want string }{
		{"a.f90", "", "MODULE Grid ! module no\n USE Kinds, only: dp\nend module grid\n", "[grid] [kinds]"},
		{"a.f90", "", "module a; use::b; use , non_intrinsic :: c; use, intrinsic :: d; end", "[a] [b c]"},
		{"a.f90", "", "module &\n! why\n\n  a\nuse lo& ! so\n  &ng, x => y\n10 use labelled\n", "[a] [labelled long]"},
		{"a.f90", "", "print *, 'it''s; use no ! &\n &; use no'; use yes\nuser = 1\nuse(1, 2) = 3\n", "[] [yes]"},
		{"a.f90", "", "module procedures\nmodule procedure p\nmodule pure subroutine s\n", "[procedures] []"},
		{"a.f90", "", "submodule (top) mid\nend\nsubmodule (top : mid) low\n", "[top@low top@mid] [top top@mid]"},
		{"a.f90", "", "subroutine s\n  INCLUDE \"Uses.inc\" ! more\n  include 'absent'\n", "[] [inner]"},
		{"a.f90", "", "!$ use threads\n", "[] []"},
		{"a.f90", "-fopenmp", "!$ use threads\n!$omp use no\n", "[] [threads]"},
		{"a.f", "", "C     USE NO\n*     use no\n      MOD ULE A\n      USE LO\nc\n     1NG\n     0USEB\n", "[a] [b long]"},
		{"a.F", "", "#define X\n\tmodule a\n\tuse lo\n\t1ng\n   ! use no\n      use\n     ! b\n", "[a] [b long]"},
		{"a.f", "", padded("      USE A", "SEQ00010"), "[] [a]"},
		{"a.f", "-ffixed-line-length-none", padded("      USE", "A"), "[] [a]"},
		{"a.f", "-fopenmp", "c$    use threads\nc$omp use no\nC\nC$\n", "[] [threads]"},
		{"a.f", "-ffree-form", "module a\nuse b\n", "[a] [b]"},
	} {
		windows := "\ufeff" + strings.ReplaceAll(test.text, "\n", "\r\n")
		for _, text := range []string{test.text, windows} {
			o := Scan(
				text,
				DialectOf(test.file, []string{test.flag}),
				func(name string) string { return included[name] },
			)
			if got := fmt.Sprint(o.Defines, o.Uses); got != test.want {
				t.Errorf("%s %s %q: got %s, want %s", test.file, test.flag, text, got, test.want)
			}
		}
	}
}

func TestAMainProgramNeedsNoProgramStatement(t *testing.T) {
	for text, want := range map[string]bool{
		"module m\nend\nprogram p\nend program p\n":   true,
		"print *, 'subroutine x'\nend\n":              true,
		"double precision function f(x)\nend\n":       false,
		"recursive subroutine s\nprogram1 = 2\nend\n": false,
		"common /shared/ x\n":                         false,
	} {
		if got := Scan(text, Dialect{}, nil).HasMain; got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestArrangeOrdersSourcesAndNamesWhatCannotBeOrdered(t *testing.T) {
	source := func(name string, defines Module, uses ...Module) Source {
		return Source{name, Outline{Defines: []Module{defines}, Uses: uses}}
	}
	sources := []Source{source("a", "a", "b", "mpi"), source("b", "b", "b", "c"), {Name: "x.c"}, source("c", "c")}
	if g, err := Arrange(sources); err != nil || !slices.Equal(g.Order, []int{2, 3, 1, 0}) {
		t.Errorf("got %v, %v", g, err)
	}
	for want, last := range map[string]Source{
		"a and b and c use each other's modules": source("c", "c", "a"),
		"both b and d define the module b":       source("d", "b"),
	} {
		sources[3] = last
		if _, err := Arrange(sources); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzScan(f *testing.F) {
	f.Add("module a\nuse b&\n&c\nc$ \t1x\ninclude 'a'\n", true)
	f.Fuzz(func(_ *testing.T, text string, fixed bool) {
		d := Dialect{Fixed: fixed, Columns: 72, OpenMP: true}
		Scan(text, d, func(string) string { return text })
		Loops(text, d)
		Procedures(text, d)
	})
}

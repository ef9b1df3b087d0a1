//go:build linux

package source

import (
	"strings"
	"testing"
)

func FuzzLoops(f *testing.F) {
	f.Add("int f() {\n#define X {\ndo { for (;;) if (a) b; else c; } while (1); /* } */ \"{\";\n}")
	f.Add("struct A : B { A() : x{1} {} bool operator()(int) const {} };\nTEST(a, b) {}\nint v[] = {1};")
	f.Add("void f(benchmark::State& s) { for (auto _ : s) { s.PauseTiming(); g(); s.ResumeTiming(); } }")
	f.Fuzz(func(t *testing.T, source string) {
		lines := 1 + strings.Count(source, "\n")
		for _, loop := range findLoops(source) {
			if loop.first < 1 || loop.last < loop.first || loop.last > lines {
				t.Errorf("a loop on lines %d to %d of %d", loop.first, loop.last, lines)
			}
		}
		definitions, _ := findDefinitions(source)
		for _, d := range definitions {
			if d.line < 1 || d.last < d.line || d.last > lines {
				t.Errorf("%s is defined on lines %d to %d of %d", d.name, d.line, d.last, lines)
			}
		}
		if line := findTiming(source).hiddenPause; line > lines {
			t.Errorf("a pause on line %d of %d", line, lines)
		}
		if end := bodyEnd(source); end > lines {
			t.Errorf("the body ends on line %d of %d", end, lines)
		}
	})
}

//go:build linux

package source

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/results"
)

func TestLoopsAreFoundByTheirStatements(t *testing.T) {
	const source = `#define EACH(i) \
	for (i = 0; i < 9; i++) {
int f(int n) { // for (;;) {
	do {
		for (int i = 0; i < 1'000; i++)
			if (g("while (1) {", '}'))
				n++;
			else
				while (n--) {
					/* } */
				}
		n /= 2;
	} while (n);
	for (auto x : R"(for (;;) ")") h([] {
		return 1;
	});
	while (n--);
	return n;
}`
	want := []span{{4, 13}, {5, 11}, {9, 11}, {14, 16}, {17, 17}}
	for _, text := range []string{source, "\ufeff" + strings.ReplaceAll(source, "\n", "\r\n")} {
		if got := findLoops(text); !slices.Equal(got, want) {
			t.Errorf("loops %v, want %v", got, want)
		}
	}
	for end := range source {
		for _, loop := range findLoops(source[:end]) {
			if loop.last < loop.first {
				t.Fatalf("cut at %d, a loop is %v", end, loop)
			}
		}
	}
}

func TestLinesAreFollowedThroughAnEdit(t *testing.T) {
	old := []string{"int f() {", "gone();", "x = 1;", "for (i = 0; i < n; i++)", "g(i);", "}"}
	now := []string{"// new", "int f() {", "x = 1;", "added();", "for (i = 0; i < strlen(s); i++)", "g(i);", "}"}
	if got, want := followLines(old, now), map[int]int{1: 2, 3: 3, 4: 5, 5: 6, 6: 7}; !maps.Equal(got, want) {
		t.Errorf("lines go %v, want %v", got, want)
	}
}

func TestCommentsAndSpacingAreNoEdit(t *testing.T) {
	definition := func(text string) string {
		s := Files{files: map[string]*file{"f.c": {lines: strings.Split(text, "\n")}}}
		return s.Definition(results.Place{File: "f.c", Line: 1})
	}
	old := definition("int f() { // slow\nreturn g(\"//a\") / 2;\n}\nint x;")
	if now := definition("int f()\n{\n/* } */ return g(\"//a\")/2; }\nint y;"); old == "" || now != old {
		t.Errorf("%q differs from %q", now, old)
	}
	if definition("int f() {\nreturn g(\"//b\") / 2;\n}") == old {
		t.Error("an edit within a string is missed")
	}
}

func TestLinesAreFollowedThroughManyEdits(t *testing.T) {
	var old, now []string
	for i := range 2000 {
		old, now = append(old, fmt.Sprint("kept ", i)), append(now, "", fmt.Sprint("kept ", i))
	}
	moved := followLines(old, now)
	for line := 1; line <= len(old); line++ {
		if moved[line] != 2*line {
			t.Fatalf("line %d goes to %d", line, moved[line])
		}
	}
}

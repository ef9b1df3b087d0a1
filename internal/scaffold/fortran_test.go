package scaffold

import (
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

func TestOnlyAFortranProgramGetsGFortran(t *testing.T) {
	for _, test := range []struct {
		files           map[string]string
		compilers, want string
	}{
		{
			map[string]string{"main.f": "      INCLUDE 'a.inc'\n      END\n", "inc/a.inc": "", "grid.f90": "module g\nend\n"},
			"[gfortran]", "sources: [grid.f90, main.f]\n    cflags: -Iinc\n",
		},
		{
			map[string]string{"main.c": "int main() {}", "examples/use.f90": "program p\nend\n"},
			"[gcc, clang, " + strictICX + "]", "sources: [main.c]\n",
		},
	} {
		dir := t.TempDir()
		testenv.Write(t, dir, test.files)
		draft, err := Guess(dir, []string{"gcc", "clang", "icx"})
		if err != nil {
			t.Fatal(err)
		}
		if text := draft.Text(); !strings.Contains(text, test.compilers) || !strings.Contains(text, test.want) {
			t.Errorf("want %s and %q, got\n%s", test.compilers, test.want, text)
		}
	}
}

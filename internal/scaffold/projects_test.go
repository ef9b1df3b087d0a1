package scaffold

import (
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

func TestProjectsAreRecognisedWithTheirProgram(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"cmake --build build -j $JOBS\n    binary: build/src/calc # or build/tests/check": {
			"CMakeLists.txt": "project(calc C)", "src/CMakeLists.txt": "add_executable(${PROJECT_NAME} a.c)", "tests/CMakeLists.txt": "add_executable(check c.c)",
		},
		"meson compile -C build -j $JOBS\n    binary: build/calc\n": {"meson.build": "executable('calc', 'a.c')"},
		"build: ./configure && make -j$JOBS\n    binary: src/calc\n": {
			"aclocal.m4": "", "configure": "", "CMakeLists.txt": "", "src/Makefile.am": "bin_PROGRAMS = \\\n\tcalc",
		},
		"build: autoreconf -fi && ./configure && make -j$JOBS\n    binary: calc\n": {"Makefile.am": "bin_PROGRAMS = calc"},
		"build: make\n    binary: out/calc\n": {
			"Makefile": "OUT := out\nall: calc\na.o: a.c\n\tcc -c a.c -o a.o\ncalc: a.o\n\tmkdir -p out\n\t$(CC) a.o -o $(OUT)/calc\n",
		},
	} {
		dir := t.TempDir()
		testenv.Write(t, dir, files)
		if text, _, err := Write(
			dir,
			nil,
		); err != nil || !strings.Contains(text, want) ||
			!strings.Contains(text, "project: project") {
			t.Errorf("want %q, got %v and\n%s", want, err, text)
		}
	}
}

package scaffold

import (
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

func TestProjectsAreRecognisedWithTheirProgram(t *testing.T) {
	const suite = "#include <benchmark/benchmark.h>\nBENCHMARK(sum);\n"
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
		"binary: calc\n": {
			"Makefile": "check:\n\t./test-opt-parser.sh\n\tcp a a-orig\n\tsort -o sorted a\ncalc: a.o\n\t$(CC) a.o -o $@$(EXT)\n",
		},
		"binary: build/src/tools/calc # or build/test/all": {
			"CMakeLists.txt": "", "test/CMakeLists.txt": "add_executable(all t.c)", "src/tools/CMakeLists.txt": "add_executable(calc a.c)",
		},
		"build: make\n    binary: sum\n": {"Makefile": "ifdef X\nEXT =\nendif\nsum: a.o\n\t$(CC) a.o -o $@$(EXT)\n"},
		"binary: build/speed\n" + suiteCommands: {
			"CMakeLists.txt": "add_executable(calc a.c)\nadd_executable(speed s.cc)\ntarget_link_libraries(speed benchmark::benchmark)",
		},
		"binary: speed\n" + suiteCommands: {"Makefile": "speed: s.cc\n\t$(CXX) -o $@ $^ $(LIBS)\n", "s.cc": suite},
		"sources: [bench/s.cc, src/sum.cc]\n    libs: -lbenchmark_main -lbenchmark\n" + suiteCommands: {
			"bench/s.cc": suite, "src/sum.cc": "", "src/main.cc": "int main() {}",
		},
		"sources: [s.cc]\n    libs: -lbenchmark\n" + suiteCommands: {"s.cc": suite + "BENCHMARK_MAIN();"},
	} {
		dir := t.TempDir()
		testenv.Write(t, dir, files)
		draft, err := Guess(dir, nil)
		if err != nil {
			t.Fatal(err)
		}
		if text := draft.Text(); !strings.Contains(text, want) || !strings.Contains(text, "-O2 +lto +pgo") {
			t.Errorf("want %q, got\n%s", want, text)
		}
	}
}

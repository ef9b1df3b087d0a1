//go:build linux

package build

import (
	"os"
	"strings"
	"testing"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/testenv"
)

const (
	needsO0           = "#ifdef __OPTIMIZE__\n#error it must not be optimised\n#endif\n"
	needsOptimisation = "#ifndef __OPTIMIZE__\n#error it must be optimised\n#endif\n"
	linkRule          = "app: $(OBJECTS)\n\t$(CC) $(CFLAGS) -o $@ $^\n"
)

// threeFiles is a project of main.c, part.c and odd.c, whose Makefile starts with some settings.
func threeFiles(t *testing.T, cc, settings, odd string) *fixture {
	testenv.Need(t, "make")
	p := newProject(t, cc, map[string]string{
		"main.c":   printing(needsOptimisation+"int part(void), odd(void);", "part() + odd()"),
		"part.c":   "int part(void) { return 1; }\n",
		"odd.c":    odd,
		"Makefile": "all: app\n" + settings + "\n" + linkRule,
	})
	p.origin = "build: make, binary: app"
	return p
}

func TestAFileThatIsSingledOutKeepsItsO0(t *testing.T) {
	const odd = "int odd(void) {\n#ifdef __OPTIMIZE__\nreturn 100;\n#endif\nreturn 2; }\n"
	for name, test := range map[string]struct{ settings, odd string }{
		"compiled last":             {"OBJECTS = main.o part.o odd.o\nCFLAGS = -O3\nodd.o: CFLAGS += -O0", odd},
		"compiled first":            {"OBJECTS = odd.o main.o part.o\nCFLAGS = -O3\nodd.o: CFLAGS = -O0", odd},
		"compiled first, and fails": {"OBJECTS = odd.o main.o part.o\nodd.o: CFLAGS = -O0", needsO0 + odd},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := threeFiles(t, "gcc", test.settings, test.odd)
			checkNotes(t, p.build("-O1"), "the project's own -O0 is kept for odd.c")
			p.expect("-O1", "3", true)
		})
	}
}

func TestTheO0OfMostFilesIsReplaced(t *testing.T) {
	settings := "OBJECTS = part.o main.o odd.o\nCFLAGS = -O2 -g -O0\npart.o: CFLAGS = -O2"
	p := threeFiles(t, "gcc", settings, "int odd(void) {\n#ifdef __OPTIMIZE__\nreturn 100;\n#endif\nreturn 2; }\n")
	p.write(map[string]string{"main.c": printing("int part(void), odd(void);", "part() + odd()")})
	p.expect("-O1", "101", false)
	checkNotes(t, p.build("-O1"), "the flag set replaces the project's own -O0 -O2")
}

func TestAFileThatIsSingledOutStaysOutOfLTO(t *testing.T) {
	// LTO does not see that the assembly needs the function, and removes it.
	const odd = "static int inner(void) { return 2; }\nint (*keep)(void) = inner;\n__asm__(\".globl odd; .set odd, inner\");\n"
	forEachCompiler(t, func(t *testing.T, cc string) {
		p := threeFiles(t, cc, "OBJECTS = main.o part.o odd.o\nodd.o: CFLAGS += -fno-lto", odd)
		product := p.expectEvidence("project -O2 +lto", "in 2 of 3 objects")
		checkNotes(t, product, "the project's own -fno-lto is kept for odd.c")
	})
}

func TestAHandwrittenConfigureScriptsProbesGetNoStage(t *testing.T) {
	p := threeFiles(t, "gcc", "OBJECTS = main.o part.o odd.o", "int odd(void) { return 2; }\n")
	p.write(map[string]string{
		"try.c":   needsO0,
		"order.c": "short text[] = {0x7470, 0x6e69, 0x6874, 0x6f65};\n",
		// As in tests of the byte order, the text is found only in machine code.
		"configure": "#!/bin/sh -e\n$CC -O0 -c try.c\n$CC -c order.c\ngrep -qE 'ptintheo|tpnihtoe' order.o\nmake\n",
	})
	p.origin = "build: ./configure, binary: app"
	p.expectEvidence("-O1 +lto", "in all 3 objects")
}

func TestSccacheIsBypassed(t *testing.T) {
	for name, test := range map[string]struct{ build, failure string }{
		"by name":               {build: `make CC="sccache cc"`},
		"by path":               {build: `make CC="ROOT/bin/sccache cc"`},
		"by path in a variable": {build: `make CC="$LAUNCHER cc"`},
		"by a path in pieces":   {build: `make CC="ROOT/bin/scca""che cc"`, failure: "bin/sccache, whose cache mixes up"},
	} {
		t.Run(name, func(t *testing.T) {
			p := threeFiles(t, "gcc", "OBJECTS = main.o part.o odd.o", "")
			p.write(map[string]string{
				"odd.c": "int odd(void) {\n#ifdef STALE\nreturn 100;\n#endif\nreturn 2; }\n",
				// The real one would need a server.
				"../bin/sccache": "#!/bin/sh\nexec \"$@\" -DSTALE\n",
			})
			t.Setenv("PATH", p.root+"/bin:"+os.Getenv("PATH"))
			t.Setenv("LAUNCHER", p.root+"/bin/sccache")
			p.origin = "build: 'true; " + strings.ReplaceAll(test.build, "ROOT", p.root) + "', binary: app"
			if test.failure != "" {
				p.expectFailure("-O1", "failed", test.failure)
				return
			}
			p.expect("-O1", "3", false)
		})
	}
}

func TestOtherLaunchersRunTheWrapper(t *testing.T) {
	for _, launcher := range []string{"ccache", "distcc"} {
		t.Run(launcher, func(t *testing.T) {
			testenv.Need(t, launcher)
			p := threeFiles(
				t,
				"gcc",
				"OBJECTS = main.o part.o odd.o\nCC = "+launcher+" gcc",
				"int odd(void) { return N; }\n",
			)
			t.Setenv("CCACHE_DIR", t.TempDir())
			t.Setenv("DISTCC_DIR", t.TempDir())
			p.expect("-O1 -DN=1", "2", false)
			p.expect("-O1 -DN=2", "3", false)
		})
	}
}

func TestCXXModulesGetTheFlags(t *testing.T) {
	for name, commands := range map[string]string{
		"gcc": "$(CXX) -std=c++20 -fmodules-ts -c -x c++ calc.cppm\n\t$(CXX) -std=c++20 -fmodules-ts main.cc calc.o -o app",
		"clang, as CMake calls it": "echo '-x c++-module -fmodule-output=calc.pcm' > map\n\t$(CXX) -std=c++20 @map -c calc.cppm\n" +
			"\t$(CXX) -std=c++20 -fmodule-file=calc=calc.pcm main.cc calc.o -o app",
		"clang, in two steps": "$(CXX) -std=c++20 --precompile calc.cppm -o calc.pcm\n\t$(CXX) -std=c++20 -c calc.pcm\n" +
			"\t$(CXX) -std=c++20 -fprebuilt-module-path=. main.cc calc.o -o app",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.Need(t, "make", "g++")
			cc := "gcc"
			if name != "gcc" {
				cc = needClang(t).Driver
			}
			p := newProject(t, cc, map[string]string{
				"calc.cppm": "export module calc;\nexport int step(int x) { return x % 5 ? x * 3 + 1 : x / 5; }\n",
				"main.cc":   "import calc;\nint main(int c, char **) { return step(c) != 4; }\n",
				"Makefile":  "app:\n\t" + commands + "\n",
			})
			p.origin = "build: make, binary: app"
			product := p.expectEvidence("-O2 +lto +pgo", "in all 2 objects", "matched")
			checkNotes(t, product, "all 2 objects were compiled with the flag set")
		})
	}
}

func TestAFailedBuildsLogEndsWithTheCommandThatRan(t *testing.T) {
	for name, test := range map[string]struct{ origin, odd, want string }{
		"sources":       {"sources: odd.c", "oops", " odd.c "},
		"compiling":     {"build: make, binary: app", "oops", " -c odd.c -o odd.o"},
		"linking":       {"build: make, binary: app", "", " -o app"},
		"preprocessing": {"build: cc -E odd.c, binary: app", "#error", " -E odd.c "},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// The build gets over a failure of its own first.
			p := threeFiles(
				t,
				"gcc",
				"OBJECTS = odd.o main.o part.o\nX := $(shell cc -c absent.c 2>/dev/null)",
				test.odd,
			)
			p.origin = test.origin
			_, err := p.try("-O1 -DOURS")
			if err == nil {
				t.Fatal("it built")
			}
			log := workload.AsFailure(err).Log
			_, command, _ := strings.Cut(strings.ReplaceAll(log, "\\\n  ", ""), "optbench ran")
			if !strings.Contains(command, "/gcc ") || !strings.Contains(command, "-O1 -DOURS") ||
				!strings.Contains(command, test.want) {
				t.Errorf("the log lacks gcc, our flags or %q:\n%s", test.want, log)
			}
		})
	}
}

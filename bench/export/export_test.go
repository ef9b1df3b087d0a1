//go:build linux

package export

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

// internals matches what has no place in a script: the flags that give evidence, and the cache.
var internals = regexp.MustCompile(`-fdump-|-print-(after|before)|--trace|--print-(gc|icf)|staleness|/cache/`)

// checkElsewhere exports a flag set, and builds it again with nothing but the export.
func checkElsewhere(t *testing.T, s system, compiler, flags string) *shipment {
	t.Helper()
	f := newFixture(t, s, compiler)
	f.write(map[string]string{"api.txt": "step\n"})
	e := f.export(flags)
	if (e.Settings == nil) != (s.name == sources.name) {
		t.Errorf("settings: %+v", e.Settings)
	} else if e.Settings != nil {
		t.Logf("the settings use the wrapper: %v", e.Settings.Wrapped)
	}
	shipped := f.ship(e)
	if log := shipped.build(); !e.ByFunctions && !shipped.isMeasured() || strings.Contains(log, "build.sh: ") {
		t.Errorf("at another path the code differs, or the script complains:\n%s", log)
	}
	if s.name == withCMake.name {
		// CMake gives absolute paths, whatever the compiler is told instead.
		if got := testenv.Run(t, shipped.dir, "sh", "-c", "b/app; true"); got != f.dir+"/main.c\n" {
			t.Errorf("__FILE__ is %q", got)
		}
	}
	if found := internals.FindAllString(shipped.scripts(), -1); found != nil {
		t.Errorf("the scripts hold %q", found)
	}
	return shipped
}

func TestEachBuildSystemAndStageIsReproducedElsewhere(t *testing.T) {
	// These have both compilers, and the stages that depend on paths.
	usual := []string{"sources/gcc/autofdo", "Make/clang/bolt", "CMake/gcc/pgo"}
	for _, s := range []system{sources, withMake, withCMake, withMeson, withAutotools} {
		for _, compiler := range []string{"gcc", "clang"} {
			for _, stage := range []string{"lto", "pgo", "autofdo", "bolt"} {
				if name := s.name + "/" + compiler + "/" + stage; testenv.Full() || slices.Contains(usual, name) {
					t.Run(name, func(t *testing.T) {
						t.Parallel()
						checkElsewhere(t, s, compiler, "-O2 +"+stage)
					})
				}
			}
		}
	}
}

func TestTheOtherStagesAreReproducedAndTrained(t *testing.T) {
	for _, test := range []struct {
		system          system
		compiler, flags string
		trains, usual   bool
	}{
		{withMake, "gcc", "-O2 -g +lto +pgo +gc-sections +bolt +strip", true, true},
		{sources, "clang", "-O2 +thinlto +cspgo +icf +hidden +exports=api.txt", true, true},
		{sources, "gcc", "-O2 +pgo +static +bolt", true, false},
		{sources, "gcc", "-O2 +gold +order +icf=safe", false, false},
		{sources, "gcc", "-O2 +mold +hugify", true, false},
		{sources, "gcc", "-O2 +lld +gc-sections", false, false},
		{sources, "gcc", "-O2 +pgo +training", false, false},
		{sources, "clang", "-O2 +bolt +training", false, false},
		{sources, "clang", "-O2 +autofdo +training=100Hz", false, false},
		{withMake, "clang", "-O2 +bfd +order", false, false},
		{withMake, "gcc", "project", false, false},
		{withCMake, "clang", "-O2 +thinlto +pgo +propeller", false, false},
		{withCMake, "clang", "-O2 +thinlto +pgo +bolt=19", true, false},
		{withCMake, "gcc", "-O2 +lto +pgo +bolt=sample", true, false},
	} {
		if !test.usual && !testenv.Full() {
			continue
		}
		t.Run(test.system.name+"/"+test.compiler+"/"+test.flags, func(t *testing.T) {
			t.Parallel()
			s := checkElsewhere(t, test.system, test.compiler, test.flags)
			if !test.trains {
				s.expectRefusal("train", "--train")
				return
			}
			// With these gone, only a new training can make the same code.
			testenv.Run(t, s.kit, "sh", "-c", "find profiles -type f ! -name '*.map' ! -name save_counts.o -delete")
			s.build("--train")
			isSampled := strings.Contains(test.flags, "sample") || strings.Contains(test.flags, "+static")
			if !s.Trains || !isSampled && !s.isMeasured() {
				t.Errorf("trains: %v; the same counts gave other code", s.Trains)
			}
		})
	}
}

func TestAScriptRefusesToBuildSomethingElse(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc-11", "gcc-12")
	f := newFixture(t, withMake, "gcc-12")
	s := f.ship(f.export("-O2 +pgo"))
	s.expectRefusal("gcc-11 is not version 12.", "SHIP_CC=gcc-11")
	s.expectRefusal("no-such-cc is not installed", "SHIP_CC=no-such-cc")

	testenv.Run(t, s.dir, "sed", "-i", "s|x / 2; n++|x / 2; if (x % 11) n++|", "lib/step.c")
	s.expectRefusal("These functions differ: step")
	if _, err := os.Stat(filepath.Join(s.dir, "app")); err == nil {
		t.Error("the program that was refused is still there")
	}
	s.build("--force")
	if log := s.build("--train"); strings.Contains(log, "warning") {
		t.Errorf("the new profile does not fit:\n%s", log)
	}

	testenv.Write(t, s.dir, map[string]string{"Makefile": "app:\n\tPATH=/usr/bin gcc -Iinclude *.c lib/*.c -o app\n"})
	s.expectRefusal("compiled nothing with the flags", "--force")
	s.dir = t.TempDir()
	s.expectRefusal("run this in the project's folder")
}

func TestABuildThatCannotBeRepeatedIsNotCalledReproduced(t *testing.T) {
	t.Parallel()
	f := newFixture(t, withMake, "gcc")
	// Only a constant differs, so the functions keep their sizes.
	f.write(map[string]string{
		"stamp.c":  "const char *stamp = STAMP;\nint main(void) { return *stamp; }\n",
		"Makefile": "app:\n\t$(CC) $(CFLAGS) -DSTAMP=\\\"$$(date +%N)\\\" stamp.c -o app\n",
	})
	e, err := f.try("-O2")
	f.must(err)
	if e.Reproduced || !slices.Equal(e.Failure.Differing, []string{"app"}) || e.Settings.Reproduced {
		t.Errorf("%+v, settings %+v", e, e.Settings)
	}
}

func TestAProjectsHabitsAreMetAsWhenMeasured(t *testing.T) {
	t.Setenv("LEVEL", "7")
	t.Setenv("UPLOAD_TO", "ftp://me:hunter2@localhost")
	t.Setenv("CPPFLAGS", "-DTHIRD=3")
	f := newFixture(t, withMake, "gcc")
	const text = "it's $(exit 1) `x` \\\\ *"
	f.write(map[string]string{
		"show.cc": "#include <cstdio>\nextern \"C\" int step(int);\n" +
			"int main() { std::printf(\"%s %d\", TEXT, step(LEVEL * THIRD) + (int)sizeof KEY); }\n",
		"own.rsp": "-O0 '-DLEVEL=LEVEL_'\n",
		"Makefile": "CC = /usr/bin/gcc\nTOP = " + f.dir + "\napp: libstep.so\n" +
			"\t$(CXX) -pie -s @own.rsp -DLEVEL_=$(LEVEL) $(CPPFLAGS) $(TOP)/show.cc -L. -lstep -Wl,-rpath,'$$ORIGIN' -o app\n" +
			"libstep.so: lib/step.c\n\t$(CC) -shared -fPIC -x c $< -o $@\n" +
			"upload:\n\techo $(UPLOAD_TO)\n",
	})
	flags := `['-O2', '-fno-pie', '-no-pie', '-std=c++17', '-DKEY=\"$API_TOKEN\"', "'-DTEXT=\"` +
		strings.NewReplacer("'", `'\\''`, `\`, `\\`).Replace(text) + `\"'"]`
	e, err := f.try(flags)
	f.must(err)
	if !e.Reproduced {
		t.Fatalf("%+v", *e.Failure)
	}
	s := f.ship(e)
	if strings.Contains(s.scripts(), "hunter2") {
		t.Error("the scripts hold the secret")
	}
	s.expectRefusal("API_TOKEN")
	before := testenv.Run(t, s.dir, "cat", "Makefile")
	s.build("API_TOKEN=hunter2hunter2", "CFLAGS=-O0", "CPPFLAGS=-DTHIRD=4")
	if got := testenv.Run(t, s.dir, "./app"); got != "it's $(exit 1) `x` \\ * 22" || !s.isMeasured() {
		t.Errorf("it printed %q, or is other code", got)
	}
	if testenv.Run(t, s.dir, "cat", "Makefile") != before {
		t.Error("the Makefile was left changed")
	}
}

func TestOnlyAnExportsOwnFilesAreReplaced(t *testing.T) {
	t.Parallel()
	f := newFixture(t, sources, "gcc")
	out := filepath.Join(f.root, "out")
	listing := func() string { return testenv.Run(t, f.root, "sh", "-c", "find -L out -type f | sort | xargs cksum") }
	refuses := func(obstacle, remedy string) {
		t.Helper()
		testenv.Run(t, out, "sh", "-c", obstacle)
		before := listing()
		if _, err := f.try("-O1"); !errors.Is(err, ErrOccupied) || listing() != before {
			t.Errorf("after `%s`: %v, and the folder has\n%s", obstacle, err, listing())
		}
		testenv.Run(t, out, "sh", "-c", remedy)
	}
	testenv.Write(t, out, map[string]string{"notes.txt": "mine"})
	refuses("echo mine >build.sh", "rm build.sh")
	refuses("mkdir ../theirs && ln -s ../theirs measured", "rm measured")
	f.export("-O2 +pgo")
	refuses("echo '# mine' >>support/tools.sh", "rm support/tools.sh")
	f.export("-O1")
	if got := listing(); !strings.Contains(got, "notes.txt") || strings.Contains(got, "profiles") {
		t.Errorf("the folder has\n%s", got)
	}
}

func TestALibraryThatIsFoundByItsPathIsComparedAndTrained(t *testing.T) {
	if !testenv.Full() {
		t.Skip("it needs make test-full")
	}
	t.Parallel()
	f := newFixture(t, withCMake, "gcc")
	f.origin = strings.Replace(f.origin, "-S .", "-S . -DBUILD_SHARED_LIBS=ON", 1)
	e := f.export("-O2 +pgo +bolt")
	s := f.ship(e)
	want := testenv.Run(t, s.kit, "env", "LD_LIBRARY_PATH=measured/b", "measured/b/app", "1000")
	for _, args := range [][]string{nil, {"--train"}} {
		s.build(args...)
		sections := testenv.Run(t, s.dir, "readelf", "-SW", "b/libstep.so")
		if got := testenv.Run(t, s.dir, "b/app", "1000"); got != want || !strings.Contains(sections, "bolt_info") {
			t.Errorf("%q: it printed %q, and its library has\n%s", args, got, sections)
		}
	}
	if !e.NamesFolder {
		t.Error("the library path goes unmentioned")
	}
}

func TestAUsersOwnProfileIsKept(t *testing.T) {
	for _, s := range []system{sources, withMake} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, s, "gcc")
			testenv.Run(t, f.dir, "sh", "-ec", `flags='-O2 -fprofile-generate'
				gcc $flags -Iinclude -c main.c; cd lib; gcc $flags -c step.c; cd ..
				gcc $flags main.o lib/step.o; ./a.out 1000; mkdir own; mv *.gcda lib/*.gcda own; rm *.o lib/*.o a.out`)
			e := f.export("-O2 -fprofile-use=own -Wno-error=coverage-mismatch")
			shipped := f.ship(e)
			testenv.Run(t, shipped.dir, "rm", "-r", "own")
			if shipped.build(); !shipped.isMeasured() || e.Trains || e.Profiles == "" {
				t.Errorf("other code, or %+v", e)
			}
		})
	}
}

func TestAPrebuiltProgramIsRewritten(t *testing.T) {
	t.Parallel()
	f := newFixture(t, system{origin: "binary: app"}, "gcc")
	testenv.Run(t, f.dir, "gcc", "-Iinclude", "main.c", "lib/step.c", "-o", "app")
	s := f.ship(f.export("+strip"))
	if s.build(); !s.isMeasured() || strings.Contains(testenv.Run(t, s.dir, "readelf", "-S", "app"), ".symtab") {
		t.Error("it is not the stripped program")
	}
}

func TestTrainingHasTheWorkloadsHooksAndServer(t *testing.T) {
	t.Parallel()
	f := newFixture(t, system{origin: "sources: server.c"}, "gcc")
	f.write(map[string]string{"../count": "500", "server.c": `#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(void) {
	sigset_t stop;
	int signal, n, sum = 0;
	sigemptyset(&stop), sigaddset(&stop, SIGUSR1), sigprocmask(SIG_BLOCK, &stop, 0);
	fclose(fopen("ready", "w"));
	sigwait(&stop, &signal);
	if (fscanf(fopen(getenv("REQUEST"), "r"), "%d", &n) != 1) return 1;
	for (int i = 0; i < n; i++) sum += i % 7 ? rand() % 3 : getpid() > 0;
	return sum < 0;
}
`})
	f.settings = `env: {REQUEST: 'a "b" ${NAME:-c}'}, setup: cp ../count input, stdin: input, prepare: rm -f ready, ` +
		`serve: {start: $BIN, ready: test -e ready, stop: SIGUSR1}, run: 'cat >"$REQUEST"'`
	s := f.ship(f.export("-O2 +pgo"))
	testenv.Write(t, s.dir, map[string]string{"../count": "500"})
	testenv.Run(t, s.kit, "rm", "-r", "profiles/gcda")
	if s.build("--train", "PORT=1"); !s.isMeasured() {
		t.Error("the same training gave other code")
	}
	if left := testenv.Run(
		t,
		s.dir,
		"ls",
		"-A",
	); strings.Contains(left, "input") ||
		strings.Contains(left, "optbench") {
		t.Errorf("training left its files:\n%s", left)
	}
}

func TestFilesAndProbesKeepTheFlagsThatSingleThemOut(t *testing.T) {
	f := newFixture(t, withMake, "gcc")
	f.origin = "build: ./configure && make, binary: app"
	f.write(map[string]string{
		"raw.c":     "#ifdef __OPTIMIZE__\n#error\n#endif\nint raw(void) { return 4; }\n",
		"plain.c":   "char mark[] = \"machine code\";\n",
		"configure": "#!/bin/sh -e\n$CC -O0 -c raw.c -o try.o\n$CC -c plain.c -o try.o\ngrep -q 'machine code' try.o\n",
		"Makefile": "CC = sccache gcc\nCFLAGS = -O3 -Iinclude\napp: raw.o plain.o main.o lib/step.o\n\t$(CC) $^ -o $@\n" +
			"\tgrep -q 'machine code' plain.o\nraw.o: CFLAGS += -O0\nplain.o: CFLAGS += -fno-lto\n",
	})
	e, err := f.try("-O2 +lto")
	f.must(err)
	if !e.Reproduced {
		t.Fatalf("%+v", *e.Failure)
	}
}

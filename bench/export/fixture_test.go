//go:build linux

package export

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

func TestMain(m *testing.M) {
	// These tests time nothing, so they need not wait for those that do.
	dir, err := os.MkdirTemp("", "export")
	if err != nil || os.Setenv("OPTBENCH_LOCK", filepath.Join(dir, "lock")) != nil {
		panic("no lock of our own")
	}
	// Secrets are read once.
	_ = os.Setenv("API_TOKEN", "hunter2hunter2")
	m.Run()
	_ = os.RemoveAll(dir)
}

// program has what ties a build to its path: static functions, one of them in a
// header and two called through a pointer, and __FILE__.
var program = map[string]string{
	"include/step.h": `int step(int);
static __attribute__((noinline, unused)) int halve(int x) { return x % 5 ? x / 2 : x / 3 + step(x % 7); }
`,
	"main.c": `#include <stdio.h>
#include <stdlib.h>
#include "step.h"
static int often(int x) { return x % 3 ? halve(x) : step(x % 1000); }
static int seldom(int x) { return step(x + 1); }
static int (*volatile pick[])(int) = {often, seldom};
int main(int argc, char **argv) {
	if (argc < 2) return puts(__FILE__);
	unsigned sum = 0;
	for (int i = 0, n = atoi(argv[1]); i < n; i++) sum += pick[i % 999 == 0](i % 9999);
	printf("%u\n", sum);
}
`,
	"lib/step.c": "int step(int x) { int n = 0; while (x > 1) { x = x % 2 ? 3 * x + 1 : x / 2; n++; } return n; }\n",
}

// A system is a way to build the program. Each has flags of its own, which must lose.
type system struct {
	name, origin string
	tools        []string
	files        map[string]string
}

var (
	sources  = system{name: "sources", origin: "sources: [main.c, lib/step.c], cflags: -Iinclude -O1"}
	withMake = system{"Make", "build: make, binary: app", []string{"make"}, map[string]string{
		"Makefile": "CC = gcc\nCFLAGS = -O3 -flto -I$(CURDIR)/include\napp: main.c lib/libstep.a\n" +
			"\t$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@\nlib/libstep.a: lib/step.c\n\t$(MAKE) -C lib\n",
		"lib/Makefile": "CFLAGS = -O1\nlibstep.a: step.o\n\t$(AR) rc $@ $^\n",
	}}
	withCMake = system{
		"CMake", "build: [cmake -S . -B b -DCMAKE_BUILD_TYPE=Release, cmake --build b], binary: b/app",
		[]string{"cmake", "make"},
		map[string]string{"CMakeLists.txt": "cmake_minimum_required(VERSION 3.13)\nproject(app C)\n" +
			"include_directories(include)\nadd_library(step lib/step.c)\nadd_executable(app main.c)\n" +
			"target_link_libraries(app step)\n"},
	}
	withMeson = system{
		"Meson", "build: meson setup b --buildtype=release && ninja -C b, binary: b/app", []string{"meson", "ninja"},
		map[string]string{"meson.build": "project('app', 'c')\nexecutable('app', 'main.c', " +
			"include_directories: 'include', link_with: static_library('step', 'lib/step.c'))\n"},
	}
	withAutotools = system{
		"autotools", "build: ./configure && make, binary: app", []string{"autoreconf", "automake", "make"},
		map[string]string{
			"configure.ac": "AC_INIT([app],[1])\nAM_INIT_AUTOMAKE([foreign subdir-objects no-dependencies])\n" +
				"AM_MAINTAINER_MODE\nAC_PROG_CC\nAC_PROG_RANLIB\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
			"Makefile.am": "AM_CPPFLAGS = -I$(srcdir)/include\nbin_PROGRAMS = app\napp_SOURCES = main.c\n" +
				"app_LDADD = libstep.a\nnoinst_LIBRARIES = libstep.a\nlibstep_a_SOURCES = lib/step.c\n",
		},
	}
)

// A fixture is a project, app/ beneath root, with a cache of its own.
type fixture struct {
	t         *testing.T
	root, dir string
	// compiler, origin and settings go into its matrix.
	compiler, origin, settings string
}

func newFixture(t *testing.T, s system, compiler string) *fixture {
	testenv.Need(t, s.tools...)
	if _, err := toolchain.FindProgram(compiler); err != nil {
		testenv.Lacks(t, compiler)
	}
	f := &fixture{t: t, root: t.TempDir(), compiler: compiler, origin: s.origin, settings: "run: $BIN 300000"}
	f.dir = filepath.Join(f.root, "app")
	files := maps.Clone(program)
	maps.Copy(files, s.files)
	f.write(files)
	if files["configure.ac"] != "" {
		testenv.Run(t, f.dir, "autoreconf", "-fi")
	}
	return f
}

func (f *fixture) write(files map[string]string) { testenv.Write(f.t, f.dir, files) }

type silence struct{}

func (silence) Log(string)                             {}
func (silence) Status(string, int, int, time.Duration) {}

// try exports a flag set to the folder "out" beside the project.
func (f *fixture) try(flags string) (*results.Export, error) {
	f.t.Helper()
	f.write(map[string]string{"matrix.yaml": "compilers: {cc: " + f.compiler + "}\nflags:\n  it: " + flags +
		"\nworkloads: {app: {" + f.origin + ", " + f.settings + "}}\n"})
	options := matrix.Options{Stages: build.StageNames(), CheckFlags: build.CheckFlags}
	m, err := matrix.Load(filepath.Join(f.dir, "matrix.yaml"), options)
	f.must(err)
	cell, err := Choose(m, "it", nil)
	f.must(err)
	store, err := cache.Open(filepath.Join(f.root, "cache"))
	f.must(err)
	s, err := bench.Open(bench.Options{Store: store, Matrix: m, Progress: silence{}})
	f.must(err)
	defer s.Close()
	to, err := OpenFolder(filepath.Join(f.root, "out"))
	if err != nil {
		return nil, err
	}
	return Write(f.t.Context(), s, cell, Options{To: to})
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatalf("%v\n%s", err, workload.AsFailure(err).Log)
	}
}

// export expects the script and any settings to reproduce the build.
func (f *fixture) export(flags string) *results.Export {
	f.t.Helper()
	e, err := f.try(flags)
	if err != nil && workload.AsFailure(err).Status == results.Skipped {
		testenv.Lacks(f.t, "what "+flags+" needs ("+err.Error()+")")
	}
	f.must(err)
	if !e.Reproduced {
		f.t.Fatalf("not reproduced: %+v", *e.Failure)
	}
	if s := e.Settings; s != nil && !s.Reproduced {
		f.t.Errorf("%s: %+v", s.File, *s.Failure)
	}
	return e
}

// A shipment is an export and a copy of its project, both at new paths, with the cache and the original gone.
type shipment struct {
	*results.Export
	t        *testing.T
	kit, dir string
}

func (f *fixture) ship(e *results.Export) *shipment {
	s := &shipment{e, f.t, filepath.Join(f.root, "it's $moved"), filepath.Join(f.root, "a/longer/path/project")}
	f.must(os.MkdirAll(filepath.Dir(s.dir), 0o777))
	f.must(os.Rename(filepath.Dir(e.Script), s.kit))
	f.must(os.Rename(f.dir, s.dir))
	f.must(cache.RemoveAll(filepath.Join(f.root, "cache")))
	return s
}

// run runs the script with nothing of ours in its environment but the variables among its arguments.
func (s *shipment) run(args ...string) (log string, err error) {
	cmd := exec.CommandContext(s.t.Context(), filepath.Join(s.kit, scriptName))
	cmd.Dir, cmd.Env = s.dir, []string{"PATH=/usr/bin:/bin"}
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			cmd.Args = append(cmd.Args, arg)
		} else {
			cmd.Env = append(cmd.Env, arg)
		}
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s *shipment) build(args ...string) string {
	s.t.Helper()
	log, err := s.run(args...)
	if err != nil {
		s.t.Fatalf("build.sh %q: %v\n%s", args, err, log)
	}
	return log
}

func (s *shipment) expectRefusal(reason string, args ...string) {
	s.t.Helper()
	if log, err := s.run(args...); err == nil || !strings.Contains(log, reason) {
		s.t.Errorf("build.sh %q: %v, want a refusal with %q\n%s", args, err, reason, log)
	}
}

// isMeasured reports whether the program that was built loads what the measured one does.
func (s *shipment) isMeasured() bool {
	s.t.Helper()
	built, errBuilt := elfinfo.Read(filepath.Join(s.dir, s.Program))
	measured, errMeasured := elfinfo.Read(filepath.Join(s.kit, measuredDir, s.Program))
	if errBuilt != nil || errMeasured != nil {
		s.t.Fatal(errBuilt, errMeasured)
	}
	return built.Image == measured.Image
}

// scripts gives the text of all that is neither a profile nor a binary.
func (s *shipment) scripts() string {
	return testenv.Run(
		s.t,
		s.kit,
		"sh",
		"-c",
		"find . -type f ! -path './measured/*' ! -path './profiles/*' | xargs cat",
	)
}

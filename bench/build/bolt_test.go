//go:build linux

package build

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/bench/workload"
	profiles "github.com/optbench/optbench/internal/profile"
	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// interpreter has a computed goto, and work that only a child does and that only
// a second argument causes. Its functions are not in the order of their calls.
var interpreter = map[string]string{
	"vm.c": `#include <stdio.h>
#include <stdlib.h>
#define APART __attribute__((noinline))
APART long never(long x) { return printf("never %ld\n", x); }
APART long second_input(long x) { return x % 5 ? x : x / 5; }
APART long in_child(long n) {
	long steps = 0;
	for (long i = 1; i < n; i++)
		for (long x = i; x > 1; x = x % 2 ? 3 * x + 1 : x / 2)
			if (__builtin_expect(++steps == -n, 1)) steps = never(x) + never(i);
	return steps;
}
static APART long dispatch(const char *code, long n) {
	static void *ops[] = {&&add, &&mix, &&loop, &&halt};
	long x = 1;
	const char *pc = code;
	goto *ops[(int)*pc++];
add: x += 3; goto *ops[(int)*pc++];
mix: x ^= x >> 3; goto *ops[(int)*pc++];
loop: if (--n > 0) pc = code; goto *ops[(int)*pc++];
halt: return x;
}
char program[] = {0, 1, 0, 2, 3};
long interpret(long n) { return dispatch(program, n); }
`,
	"main.c": `#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
long interpret(long), in_child(long), second_input(long);
int main(int argc, char **argv) {
	long n = argc > 1 ? atol(argv[1]) : 1000, x = interpret(n);
	if (chdir("/")) return 1;
	if (!fork()) exit(printf("%ld ", in_child(n)) < 0);
	wait(0);
	printf("%ld\n", argc > 2 ? second_input(x) : x);
}
`,
	"Makefile": "app: main.o libvm.so.1\n\t$(CC) -o $@ $^\n" +
		"libvm.so.1: vm.c\n\t$(CC) -fPIC -shared -Wl,-soname,$@ -o $@.0 $<\n\tln -sf $@.0 $@\n",
}

const (
	interpreterPrints = "59431 13309"
	withLibrary       = "build: make, binary: app"
	// longEnough gives a sampler something to see.
	longEnough = "train: [$BIN 200000]"
)

func needBolt(t *testing.T, majors ...int) {
	t.Helper()
	for _, major := range majors {
		testenv.Need(t, fmt.Sprintf("llvm-bolt-%d", major), fmt.Sprintf("clang-%d", major))
	}
}

// expectLaidOut builds the interpreter and checks that it works and that the
// evidence matches.
func (p *fixture) expectLaidOut(flags, evidence string) Product {
	p.t.Helper()
	product := p.build(flags)
	var said []string
	for _, s := range product.Stages {
		said = append(said, s.Name+": "+s.Evidence)
	}
	p.t.Logf("%s %s: %q", p.compiler, flags, said)
	if !regexp.MustCompile(evidence).MatchString(strings.Join(said, "\n")) {
		p.t.Errorf("%s: evidence %q, want %q", flags, said, evidence)
	}
	dir := p.t.TempDir()
	for _, library := range product.Program.Libraries {
		if err := workload.CopyFile(product.Program.Files[library].Path, filepath.Join(dir, "libvm.so.1")); err != nil {
			p.t.Fatal(err)
		}
	}
	if got := strings.TrimSpace(
		testenv.Run(p.t, dir, "sh", "-c", `LD_LIBRARY_PATH=. "$0"`, product.Program.Path),
	); got != interpreterPrints {
		p.t.Errorf("%s: printed %q, want %q", flags, got, interpreterPrints)
	}
	return product
}

// expectLaidOutOnce also checks that a second build comes from the cache.
func (p *fixture) expectLaidOutOnce(flags, evidence string) Product {
	p.t.Helper()
	product := p.expectLaidOut(flags, evidence)
	if again := p.build(flags); !again.Cached || again.Info.Image != product.Info.Image {
		p.t.Errorf("%s: the second build was not the first one, from the cache", flags)
	}
	return product
}

// functionsOf lists those of the interpreter's functions that a binary has, by address.
func functionsOf(t *testing.T, binary string) (names []string) {
	t.Helper()
	code, err := profiles.ReadCodeMap(binary)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range code {
		if name, _, _ := strings.Cut(s.Name, "."); !strings.Contains(s.Name, ".cold") &&
			slices.Contains([]string{"main", "interpret", "dispatch", "in_child", "second_input", "never"}, name) {
			names = append(names, name)
		}
	}
	return names
}

func TestBoltMovesWhatAnyInputOrChildRan(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		major     int
		cc, flags string
	}{{16, "gcc", "-O2 +bolt=16"}, {19, "clang-19", "-O2 +bolt"}, {22, "gcc", "-O2 +bolt=22"}} {
		t.Run(c.flags, func(t *testing.T) {
			t.Parallel()
			needBolt(t, c.major)
			p := newProject(t, c.cc, interpreter)
			p.settings = "train: [$BIN 10 second, $BIN 100]"
			product := p.expectLaidOut(
				c.flags,
				fmt.Sprintf(
					`BOLT %d, instrumented: \d+ of \d+ functions have a profile, [1-9]\d* have a new block order, [1-9]`,
					c.major,
				),
			)
			// BOLT leaves what never ran where it was, below all that it moves.
			if got := functionsOf(t, product.Program.Path); got[0] != "never" || len(got) != 6 {
				t.Errorf("functions lie in the order %v; want only never to stay", got)
			}
			if added := product.Stages[0].Added; !slices.Contains(added, "-Wl,--emit-relocs") ||
				!slices.Contains(added, "-no-pie") {
				t.Errorf("added %v", added)
			}
			p.expectLaidOut(c.flags+" +hugify +strip", "hugify: start-up code asks for huge pages")
		})
	}
}

func TestBoltComposes(t *testing.T) {
	t.Parallel()
	needBolt(t, 19)
	forEachCompiler(t, func(t *testing.T, cc string) {
		p := newProject(t, cc, interpreter)
		p.expectLaidOut("-O2 +lto +pgo +bolt", "pgo: profile matched.*\nbolt: BOLT")
		p.expectLaidOutOnce("-O2 +bolt +training", "the build that \\+bolt instruments")
		p.control = true
		if control := p.build(
			"-O2 +hugify",
		); len(control.Stages) > 0 ||
			!strings.Contains(strings.Join(control.Commands, " "), "-Wl,--emit-relocs") {
			t.Errorf("the control has stages %v and commands %q", control.Stages, control.Commands)
		}
	})
}

func TestBoltRewritesAProjectsLibrary(t *testing.T) {
	t.Parallel()
	// This version stops at a computed goto in a library, unless told to skip it.
	needBolt(t, 19)
	p := newProject(t, "gcc", interpreter)
	p.origin = withLibrary
	p.expectLaidOutOnce("-O2 +bolt=19", `in app [1-9].*; in libvm.so.1.0 [1-9].* [1-9]\d* moved`)
}

func TestBoltTakesPrebuiltBinaries(t *testing.T) {
	t.Parallel()
	needBolt(t, 19)
	p := newProject(t, "gcc", interpreter)
	p.sh("gcc -O2 -o plain *.c; gcc -O2 -s -o stripped *.c; gcc -O2 -Wl,--emit-relocs -o relocatable *.c")
	p.origin = "binary: relocatable"
	bolted := p.expectLaidOut("+bolt=19", "instrumented")
	p.sh("cp " + bolted.Program.Path + " bolted")
	p.origin = "binary: bolted"
	p.expectFailure("+bolt", results.Failed, "has been through BOLT already")
	p.origin = "binary: stripped"
	p.expectFailure("+bolt", results.Failed, "stripped is stripped")
	p.origin, p.settings = "binary: plain", longEnough
	p.expectFailure("+bolt=instrument", results.Skipped, "plain has no relocations")
	testenv.Need(t, "perf")
	p.expectLaidOutOnce("+bolt", "samples.*none can move")
}

func TestBoltSamples(t *testing.T) {
	t.Parallel()
	needBolt(t, 16)
	testenv.Need(t, "perf")
	p := newProject(t, "gcc", interpreter)
	p.settings = "train: [\"sh -c 'i=0; while [ $i -lt 300000 ]; do i=$((i+1)); done'\"]"
	p.expectFailure("-O2 +bolt=sample", results.Failed, "samples fell in the program")
	p.origin, p.settings = withLibrary, longEnough
	p.expectLaidOut("-O2 +bolt=16 +bolt=sample", `samples.*in libvm.so.1.0 [1-9]`)
}

func TestBoltKeepsExceptionsInAStaticProgram(t *testing.T) {
	t.Parallel()
	needBolt(t, 16, 19)
	testenv.Need(t, "perf", "g++")
	p := newProject(t, "gcc", map[string]string{"main.cc": `#include <cstdio>
		__attribute__((noinline)) void check(int i) { if (i % 2) throw i; }
		int main() { int n = 0; for (int i = 0; i < 100000; i++) try { check(i); } catch (int) { n++; } printf("%d", n); }`})
	p.expect("-O2 -static +bolt +strip", "50000", false)
	p.expectFailure("-O2 -static +bolt=16", results.Skipped, "static programs crash")
}

func TestBoltOptionsReplaceTheDefaults(t *testing.T) {
	t.Parallel()
	needBolt(t, 19)
	p := newProject(t, "gcc", interpreter)
	product := p.expectLaidOutOnce(
		"-O2 +bolt=19 +bolt=-reorder-blocks=none +bolt=--split-functions=0",
		" 0 have a new block order",
	)
	if last := product.Commands[len(product.Commands)-1]; strings.Contains(last, "ext-tsp") ||
		!strings.Contains(last, "cdsort") {
		t.Errorf("ran %s", last)
	}
	p.expectFailure(
		"-O2 +bolt=19 +bolt=-no-such-thing",
		results.Failed,
		"Unknown command line argument '-no-such-thing'",
	)
	p.expectFailure("-O2 +bolt=99", results.Skipped, "install the packages bolt-99 and libbolt-99-dev")
	p.expectFailure("-O2 -Wl,--gc-sections +gold +bolt", results.Skipped, "gold crashes")
	p.settings = "train: ['true']"
	p.expectFailure("-O2 +bolt=19", results.Failed, "wrote no profile")
}

func TestBoltThatMisbehavesFailsTheCell(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", filepath.Join(dir, "bin")+":"+os.Getenv("PATH"))
	p := newProject(t, "gcc", interpreter)
	fake := func(action string) {
		testenv.Write(
			t,
			dir,
			map[string]string{
				"bin/llvm-bolt-98": "#!/bin/sh\n[ $1 = --version ] && exec echo LLVM version 98.0\n" + action + "\n",
			},
		)
	}
	fake("kill -SEGV $$")
	p.expectFailure("+bolt=98", results.Skipped, "install the package libbolt-98-dev")
	testenv.Write(t, dir, map[string]string{"lib/libbolt_rt_instr.a": "!<arch>\n"})
	p.expectFailure("+bolt=98", results.Failed, "llvm-bolt 98 on program")
	fake("true")
	p.expectFailure("+bolt=98", results.Failed, "wrote nothing")
}

func TestLayoutStagesRefuseWhatCannotWork(t *testing.T) {
	for words, want := range map[string]string{
		"bolt order":                  "cannot go together",
		"hugify propeller":            "cannot go together",
		"order propeller":             "cannot go together",
		"mold order":                  "cannot go together",
		"bolt=fast":                   `cannot take "fast"`,
		"bolt=sample bolt=instrument": `cannot take "instrument"`,
		"bolt=--data=x":               "sets -data itself",
	} {
		var set matrix.FlagSet
		for word := range strings.FieldsSeq(words) {
			name, argument, _ := strings.Cut(word, "=")
			set.Stages = append(set.Stages, matrix.StageWord{Name: name, Argument: argument})
		}
		if err := CheckFlags(&set); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want %q", words, err, want)
		}
	}
}

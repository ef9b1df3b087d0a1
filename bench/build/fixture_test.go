//go:build linux

package build

import (
	"cmp"
	"path/filepath"
	"strings"
	"testing"

	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A fixture is a folder, app/ beneath root, with a cache of its own.
type fixture struct {
	t         *testing.T
	root, dir string
	// compiler and settings go into its matrix.
	compiler, settings string
	// origin says where the program comes from; by default, all its sources.
	origin string
	// control builds the cell's control in its place.
	control bool
	// annotated builds it with debug information and remarks.
	annotated bool
	// cpu stands in for the host's processor.
	cpu string
}

func newProject(t *testing.T, compiler string, files map[string]string) *fixture {
	p := &fixture{t: t, root: t.TempDir(), compiler: compiler}
	p.dir = filepath.Join(p.root, "app")
	p.write(files)
	return p
}

// forEachCompiler runs a test with gcc and the newest clang.
func forEachCompiler(t *testing.T, test func(t *testing.T, cc string)) {
	t.Run("gcc", func(t *testing.T) {
		t.Parallel()
		test(t, "gcc")
	})
	t.Run("clang", func(t *testing.T) {
		t.Parallel()
		test(t, needClang(t).Driver)
	})
}

// withCompiler runs a slow test with one compiler, gcc or clang. The full tests run it with both.
func withCompiler(t *testing.T, usual string, test func(t *testing.T, cc string)) {
	if testenv.Full() {
		forEachCompiler(t, test)
		return
	}
	t.Run(usual, func(t *testing.T) {
		t.Parallel()
		if usual == "clang" {
			usual = needClang(t).Driver
		}
		test(t, usual)
	})
}

func needClang(t *testing.T) *toolchain.Toolchain {
	tc, err := toolchain.Find(t.Context(), &matrix.Compiler{CC: "clang"})
	if err != nil || tc.Linker == "" || tc.ProfileRuntime(t.Context()) != nil {
		testenv.Lacks(t, "clang with lld and its runtime")
	}
	return tc
}

func (p *fixture) write(files map[string]string) { testenv.Write(p.t, p.dir, files) }

func (p *fixture) sh(script string) string { return testenv.Run(p.t, p.dir, "sh", "-ec", script) }

// try builds one cell as a new run would.
func (p *fixture) try(flags string) (Product, error) {
	p.t.Helper()
	b, cell, end := p.startRun(flags)
	defer end()
	if p.annotated {
		return b.Annotated(p.t.Context(), cell)
	}
	return b.Build(p.t.Context(), cell)
}

// startRun gives the builder of a new run, and its one cell.
func (p *fixture) startRun(flags string) (b *Builder, cell matrix.Cell, end func()) {
	p.t.Helper()
	p.write(map[string]string{"matrix.yaml": "compilers: {cc: " + p.compiler + "}\nflags: {it: '" + flags + "'}\n" +
		"workloads: {app: {" + cmp.Or(p.origin, "sources: '*.c*'") + ", " + p.settings + "}}\n"})
	m, err := matrix.Load(
		filepath.Join(p.dir, "matrix.yaml"),
		matrix.Options{Stages: StageNames(), CheckFlags: CheckFlags},
	)
	if err != nil {
		p.t.Fatal(err)
	}
	cells, err := m.Cells(nil)
	if err != nil {
		p.t.Fatal(err)
	}
	store, err := cache.Open(filepath.Join(p.root, "cache"))
	if err != nil {
		p.t.Fatal(err)
	}
	workspace, err := store.NewWorkspace()
	if err != nil {
		p.t.Fatal(err)
	}
	if p.control {
		cells[0].FlagSet.Control = true
	}
	b = New(Options{Store: store, Workspace: workspace.Dir, Jobs: 2, Matrix: m, CPU: p.cpu})
	return b, cells[0], func() {
		b.Close()
		_ = workspace.Remove()
	}
}

func (p *fixture) build(flags string) Product {
	p.t.Helper()
	product, err := p.try(flags)
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", flags, err, workload.AsFailure(err).Log)
	}
	return product
}

// expect builds, and checks what the program prints and whether it was cached.
func (p *fixture) expect(flags, output string, cached bool) {
	p.t.Helper()
	product := p.build(flags)
	if got := strings.TrimSpace(
		testenv.Run(p.t, p.dir, product.Program.Path),
	); got != output ||
		product.Cached != cached {
		p.t.Fatalf("printed %q, cached %v; want %q, cached %v", got, product.Cached, output, cached)
	}
}

func (p *fixture) expectEvidence(flags string, want ...string) Product {
	p.t.Helper()
	product := p.build(flags)
	if len(product.Stages) != len(want) {
		p.t.Fatalf("%s: stages %+v, want %q", flags, product.Stages, want)
	}
	for i, s := range product.Stages {
		if !s.Applied || !strings.Contains(s.Name+": "+s.Evidence, want[i]) {
			p.t.Errorf("%s: stage %+v, want %q", flags, s, want[i])
		}
	}
	return product
}

func (p *fixture) expectFailure(flags string, status results.Status, reason string) {
	p.t.Helper()
	_, err := p.try(flags)
	if err == nil {
		p.t.Fatalf("%s built; want %s: %s", flags, status, reason)
	}
	if f := workload.AsFailure(err); f.Status != status || !strings.Contains(f.Reason, reason) {
		p.t.Errorf("%s: %s: %s; want %s: %s", flags, f.Status, f.Reason, status, reason)
	}
}

// printing is a program that prints the value of an expression.
func printing(preamble, expression string) string {
	return preamble + "\nint printf(const char *, ...);\nint main(void) { printf(\"%d\\n\", " + expression + "); }\n"
}

// twoFiles has a static function, a call across files, and code that never runs.
var twoFiles = map[string]string{
	"main.c": `#include <stdio.h>
int step(int);
static __attribute__((noinline)) int pick(int x) { return x % 3 ? x : step(x); }
int unused(int x) { return x ? step(x) : 7; }
int main(int argc, char **argv) {
	int sum = 0;
	for (int i = 0; i < 1000 * argc; i++) sum += pick(i);
	printf("%d\n", sum);
}
`,
	"step.c": "int step(int x) { int n = 0; while (x > 1) { x = x % 2 ? 3 * x + 1 : x / 2; n++; } return n; }\n",
}

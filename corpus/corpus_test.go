package corpus

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/optbench/optbench/internal/testenv"
)

func TestEveryFolderIsListedInOrder(t *testing.T) {
	entries, err := os.ReadDir("workloads")
	if err != nil {
		t.Fatal(err)
	}
	var folders, names []string
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, entry.Name())
		}
	}
	for _, w := range All() {
		names = append(names, w.Name)
	}
	if !slices.Equal(names, folders) {
		t.Errorf("All lists %v, but the folders are %v", names, folders)
	}
}

func TestFilesHoldsTheHarnessAndExactlyTheListedSources(t *testing.T) {
	for _, w := range All() {
		if err := fstest.TestFS(shrunk(w).Files(), "harness.h"); err != nil {
			t.Errorf("%s: %v", w.Name, err)
		}
		sources, _ := fs.Glob(w.Files(), "*.c*")
		if !slices.Equal(sources, slices.Sorted(slices.Values(w.Sources))) {
			t.Errorf("%s lists the sources %v, but has %v", w.Name, w.Sources, sources)
		}
	}
}

func TestSummariesFitOneLine(t *testing.T) {
	for _, w := range All() {
		if w.Summary == "" || len(w.Summary) > 60 || strings.Contains(w.Summary, "\n") {
			t.Errorf("%s: summary %q is not one line of 1 to 60 characters", w.Name, w.Summary)
		}
	}
}

func TestFindNeedsTheWholeName(t *testing.T) {
	if w, ok := Find("bubble-sort"); !ok || w.Name != "bubble-sort" {
		t.Errorf(`Find("bubble-sort") = %v, %v`, w, ok)
	}
	if w, ok := Find("bubble"); ok {
		t.Errorf(`Find("bubble") found %s`, w.Name)
	}
}

func TestChangingAResultLeavesTheCatalogAlone(t *testing.T) {
	All()[0].Sources[0] = "changed.c"
	if All()[0].Sources[0] == "changed.c" {
		t.Error("All shares its Sources between callers")
	}
}

func TestBuiltWorkloads(t *testing.T) {
	for _, w := range All() {
		t.Run(w.Name, func(t *testing.T) {
			t.Parallel()
			// With -DPLAIN_LOOP, blas needs no library.
			plain, optimised := build(t, shrunk(w), "-O0", "-DPLAIN_LOOP"), build(t, shrunk(w), "-O2", "-DPLAIN_LOOP")
			want := plain.output(t, w.Run)

			t.Run("optimising keeps the output", func(t *testing.T) {
				if got := optimised.output(t, w.Run); got != want {
					t.Errorf("-O2 printed %q, but -O0 printed %q", got, want)
				}
			})
			t.Run("training has other input", func(t *testing.T) {
				if optimised.output(t, w.Train) == want {
					t.Errorf("Run and Train both printed %q", want)
				}
			})
			t.Run("bad arguments get the usage", func(t *testing.T) {
				for _, args := range []string{
					"", "5", "5 1 1", "0 1", "-5 1", "5x 1", "5 x", "5 ''",
					"99999999999 1", "5 18446744073709551616",
				} {
					out, err := optimised.command("$BIN " + args).CombinedOutput()
					exit, ok := errors.AsType[*exec.ExitError](err)
					if !ok || exit.ExitCode() != 2 || !strings.Contains(string(out), w.Usage) {
						t.Errorf("arguments %q: got %v and %q, want exit status 2 and %q", args, err, out, w.Usage)
					}
				}
			})
		})
	}
}

func TestLTOTinyPrintsTheFiveResultsForFive(t *testing.T) {
	w, _ := Find("lto-tiny")
	const want = "square: 25\ncube: 125\nsum: 15\nsum of cubes: 225\nn-th prime: 11\n"
	if got := build(t, w, "-O2").output(t, w.Run); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryBLASAgreesWithThePlainLoop(t *testing.T) {
	w, _ := Find("blas")
	want := build(t, w, "-O2", "-DPLAIN_LOOP").output(t, w.Run)
	// Debian keeps the reference BLAS in a folder of its own, because libblas
	// is whichever implementation the system prefers.
	for _, library := range []string{"blas/libblas.so", "libopenblas.so"} {
		t.Run(library, func(t *testing.T) {
			path := strings.TrimSpace(testenv.Run(t, "", "gcc", "-print-file-name="+library))
			if !filepath.IsAbs(path) {
				testenv.Lacks(t, library)
			}
			if got := build(t, w, path, "-Wl,-rpath,"+filepath.Dir(path)).output(t, w.Run); got != want {
				t.Errorf("got %q, but the plain loop printed %q", got, want)
			}
		})
	}
}

func TestBLASDoesNotLinkWithoutALibrary(t *testing.T) {
	w, _ := Find("blas")
	if out, err := compileCommand(t, w).CombinedOutput(); err == nil || !strings.Contains(string(out), "dgemm_") {
		t.Errorf("got %v and %q, want an undefined dgemm_", err, out)
	}
}

// A program is the path of a workload built in a copy of its Files.
type program string

func build(t *testing.T, w Program, flags ...string) program {
	t.Helper()
	cmd := compileCommand(t, w, flags...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return program(filepath.Join(cmd.Dir, w.Name))
}

func compileCommand(t *testing.T, w Program, flags ...string) *exec.Cmd {
	t.Helper()
	compiler := "gcc"
	if filepath.Ext(w.Sources[0]) == ".cpp" {
		compiler = "g++"
		testenv.Need(t, compiler)
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, w.Files()); err != nil {
		t.Fatal(err)
	}
	strict := []string{"-Wall", "-Wextra", "-Werror", "-o", w.Name}
	cmd := exec.Command(compiler, slices.Concat(strict, w.Sources, flags, strings.Fields(w.Libs))...)
	cmd.Dir = dir
	return cmd
}

func (p program) command(line string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", line)
	cmd.Dir = filepath.Dir(string(p))
	cmd.Env = append(os.Environ(), "BIN=./"+filepath.Base(string(p)))
	return cmd
}

// output returns what line prints. It must succeed and print something.
func (p program) output(t *testing.T, line string) string {
	t.Helper()
	out, err := p.command(line).CombinedOutput()
	if err != nil || len(out) == 0 {
		t.Fatalf("%s: printed %q, error %v", line, out, err)
	}
	return string(out)
}

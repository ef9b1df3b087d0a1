//go:build linux

package examples

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

// runsTheCorpus uses an installed program from an empty folder.
func runsTheCorpus(t *testing.T, program string) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("OPTBENCH_LOCK", filepath.Join(t.TempDir(), "lock"))
	testenv.Run(t, dir, program, "init")
	if out := testenv.Run(
		t,
		dir,
		program,
		"run",
		"--cache",
		t.TempDir(),
		"--only",
		"gcc/O3,sort",
		"--rounds",
		"4",
	); !strings.Contains(
		out,
		"baseline",
	) {
		t.Errorf("%s printed:\n%s", program, out)
	}
}

func TestThePackagesWorkAwayFromTheCheckout(t *testing.T) {
	testenv.Need(t, "dpkg-deb", "tar", "gzip")
	dist := t.TempDir()
	testenv.Run(t, "../..", "scripts/dist", dist, runtime.GOARCH)
	only := func(pattern string) string {
		paths, _ := filepath.Glob(filepath.Join(dist, pattern))
		if len(paths) != 1 {
			t.Fatalf("%s matches %v", pattern, paths)
		}
		return paths[0]
	}
	testenv.Run(t, dist, "tar", "-xzf", only("*.tar.gz"))
	testenv.Run(t, dist, "dpkg-deb", "--extract", only("*.deb"), "deb")
	for _, prefix := range []string{filepath.Dir(only("optbench-*/bin")), only("deb/usr")} {
		runsTheCorpus(t, prefix+"/bin/optbench")
		for file, want := range map[string]string{
			"man/man1/optbench-gate.1.gz": "[MATRIX] (--base", "bash-completion/completions/optbench": "complete ", "zsh/vendor-completions/_optbench": "#compdef",
			"optbench/matrix.schema.json": "$schema", "doc/optbench/copyright": "golang.org/x/perf: LICENSE",
		} {
			if text := testenv.Run(t, prefix+"/share", "gzip", "-dcf", file); !strings.Contains(text, want) {
				t.Errorf("%s lacks %q", file, want)
			}
		}
	}
}

func TestGoInstallFromAClone(t *testing.T) {
	if _, err := os.Stat("../../.git"); err != nil {
		testenv.Lacks(t, "a git checkout")
	}
	testenv.Need(t, "git")
	root, _ := filepath.Abs("../..")
	dir := t.TempDir()
	testenv.Run(t, dir, "git", "clone", "--quiet", "file://"+root, "clone")
	t.Setenv("GOBIN", dir)
	testenv.Run(t, dir+"/clone", "go", "install", "-trimpath", "./cmd/optbench")
	if err := os.RemoveAll(dir + "/clone"); err != nil {
		t.Fatal(err)
	}
	runsTheCorpus(t, dir+"/optbench")
}

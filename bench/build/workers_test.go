//go:build linux

package build

import (
	"fmt"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/results"
)

const workerHeaders = "#include <signal.h>\n#include <stdlib.h>\n#include <sys/wait.h>\n#include <time.h>\n#include <unistd.h>\n"

// isCold reports whether PGO has put a function among those that never ran. The link must keep sections apart.
func isCold(p *fixture, library, function string) bool {
	return strings.Contains(p.sh("objdump -t "+library+" | grep -w "+function), ".text.unlikely")
}

func TestWorkersAreProfiledHoweverTheyLeave(t *testing.T) {
	testenv.Need(t, "make", "objdump", "ld.gold")
	forEachCompiler(t, func(t *testing.T, cc string) {
		workers := strings.Fields("by_exit by_Exit by_quick_exit by_exec after_vfork")
		var library strings.Builder
		for n, name := range append(workers, "never") {
			// GCC would merge equal functions.
			fmt.Fprintf(&library, "void %s(void) { for (volatile int i = %d; i < 1000; i++); }\n", name, n)
		}
		p := newProject(t, cc, map[string]string{
			"work.c": library.String(),
			"main.c": workerHeaders + `void by_exit(void), by_Exit(void), by_quick_exit(void), by_exec(void), after_vfork(void);
int main(void) {
	if (!fork()) by_exit(), _exit(0);
	if (!fork()) by_Exit(), _Exit(0);
	if (!fork()) by_quick_exit(), quick_exit(0);
	if (!fork()) by_exec(), execl("/absent", "absent", NULL), execlp("sh", "sh", "-c", "exit 0", NULL), abort();
	if (!vfork()) _exit(0);
	after_vfork();
	for (int status; wait(&status) > 0;) if (status) return 1;
}
`,
			// The workers' code is in a library that shares no symbol of the profiling runtime.
			"work.map": "{ global: by_*; after_*; never; local: *; };\n",
			"Makefile": "app:\n\t$(CC) -shared -fPIC work.c -Wl,--version-script=work.map,-z,keep-text-section-prefix -o libwork.so\n" +
				"\t$(CC) main.c -L. -lwork -o app\n",
		})
		p.origin = "build: make, binary: app"
		product := p.build("-O2 +gold +pgo")
		built := product.Program.Files["libwork.so"].Path
		for _, name := range workers {
			if isCold(p, built, name) {
				t.Errorf("%s was optimised as if it had never run", name)
			}
		}
		if !isCold(p, built, "never") {
			t.Error("a function that never ran is not among the cold ones, so this test shows nothing")
		}
		checkNotes(t, product, "the profile includes the counts of 4 forked children")
		if notes := strings.Join(product.Notes, "; "); strings.Contains(notes, "without writing") {
			t.Errorf("notes: %s", notes)
		}
	})
}

func TestAKilledWorkerFailsTheCellUnlessItWasIdle(t *testing.T) {
	p := newProject(t, "gcc", map[string]string{"main.c": workerHeaders + `int main(int c, char **v) {
	if (!fork()) {
		while (c > 1 && clock() < CLOCKS_PER_SEC / 10);
		raise(SIGKILL);
	}
	while (c == 1 && clock() < CLOCKS_PER_SEC / 10);
	wait(NULL);
}
`})
	p.settings = "train: $BIN busy"
	p.expectFailure(
		"-O2 +pgo",
		results.Failed,
		"such as a forked child, ended without writing its counts, so the profile lacks",
	)
	p.settings = "train: $BIN"
	p.build("-O2 +pgo")
	cached := p.build("-O2 +pgo")
	checkNotes(
		t,
		cached,
		"in training, 1 process of the program, such as a forked child, ended without writing its counts",
	)
	if !cached.Cached {
		t.Error("the training was repeated")
	}
}

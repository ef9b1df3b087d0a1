//go:build linux

package build

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/results"
)

// busyChild spends its time in a forked child, in a function of another file.
var busyChild = map[string]string{
	"main.c": `#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
unsigned churn(unsigned);
int main(int argc, char **argv) {
	unsigned x = argc;
	if (fork()) return wait(0) < 0;
	for (int i = 0; i < 1500000; i++) x = churn(x);
	printf("%u\n", x);
}
`,
	"churn.c": `static inline unsigned mix(unsigned x) {
	x ^= x >> 7;
	return x * 2654435761u;
}
__attribute__((noinline)) unsigned churn(unsigned x) {
	for (int i = 0; i < 100; i++)
		x = mix(x + i);
	return x;
}
`,
}

func needPerf(t *testing.T) {
	b, cell, end := newProject(t, "gcc", twoFiles).startRun("-O2 +autofdo")
	defer end()
	if _, err := b.Plan(t.Context(), cell); err != nil {
		testenv.Lacks(t, "a perf that can sample ("+err.Error()+")")
	}
}

func TestAutoFDOAppliesSamplesOfForkedChildren(t *testing.T) {
	needPerf(t)
	t.Parallel()
	forEachCompiler(t, func(t *testing.T, cc string) {
		p := newProject(t, cc, busyChild)
		flags, lto := "-O2 -flto -fauto-profile", "lto: "
		if cc != "gcc" {
			flags = "-O2 +thinlto -fprofile-sample-use"
		}
		first := p.expectEvidence(flags, lto, "autofdo: profile matched ")
		again := p.build(flags)
		if !again.Cached || again.Stages[1].Evidence != first.Stages[1].Evidence {
			t.Errorf("cached %v, with %+v after %+v", again.Cached, again.Stages, first.Stages)
		}
	})
}

func TestAutoFDOReachesAProjectsSharedLibrary(t *testing.T) {
	needPerf(t)
	t.Parallel()
	p := newProject(t, "gcc", busyChild)
	p.write(map[string]string{"Makefile": "app: main.c libchurn.so\n\t$(CC) -o app main.c -L. -lchurn\n" +
		"libchurn.so: churn.c\n\t$(CC) -s -shared -fPIC -o $@ churn.c\n"})
	p.origin = "build: make, binary: app"
	product := p.expectEvidence(
		"-O2 +autofdo +gold -Wl,-z,keep-text-section-prefix",
		"gold: ",
		"autofdo: profile matched ",
	)
	if sections := p.sh(
		"readelf -SW " + product.Program.Files["libchurn.so"].Path,
	); !strings.Contains(
		sections,
		".text.hot",
	) {
		t.Errorf("the library has no hot code:\n%s", sections)
	}
}

func TestAutoFDOFailsIfTrainingMissesTheProgram(t *testing.T) {
	needPerf(t)
	t.Parallel()
	p := newProject(t, "gcc", busyChild)
	p.write(map[string]string{"spin": "#!/bin/sh\ni=0; while [ $i -lt 300000 ]; do i=$((i+1)); done\n"})
	p.settings = "train: ['./spin $BIN']"
	p.expectFailure("-O2 +autofdo", results.Failed, "only 0 of ")
}

func TestAutoFDOTakesAPerfDataOnlyWithItsOwnBinary(t *testing.T) {
	needPerf(t)
	t.Parallel()
	p := newProject(t, "gcc", busyChild)
	const link = "gcc -Wl,--build-id main.c churn.c "
	p.sh(
		"mkdir ../live; " + link + "-O2 -g -o ../live/server; perf record -qN -e cpu-clock:u -o perf.data ../live/server",
	)
	p.expectEvidence("-O2 +autofdo=perf.data", "timer samples")
	p.sh("mv ../live/server ..; " + link + "-O1 -g -o ../live/server")
	p.expectFailure("-O2 +autofdo=perf.data", results.Failed, "another build of server")
	p.sh("strip -o server ../server")
	p.expectFailure("-O2 +autofdo=perf.data", results.Failed, "no line tables")
	p.sh("mv ../server .")
	p.expectEvidence("-O2 +autofdo=perf.data", "timer samples")
}

func TestAutoFDOChecksAFinishedProfile(t *testing.T) {
	t.Parallel()
	p := newProject(t, needClang(t).Driver, busyChild)
	const churn, others = "churn:9000:10\n 1: 9000\n 2: 9000\n", "f:9:1\n 1: 9\ng:9:1\n 1: 9\n"
	p.write(
		map[string]string{
			"good":    churn,
			"empty":   "",
			"foreign": others,
			"partial": churn + others,
			"gcov":    "adcg\x07\x00\x00\x00",
			"prose":   "hello\n",
		},
	)
	p.expectEvidence("-O2 -fprofile-sample-use=good", "profile matched 1 of 3 functions; good has 1")
	p.expectEvidence("-O2 +autofdo=partial -Wno-error=coverage-mismatch", "partial has 3")
	for file, reason := range map[string]string{
		"empty": "is empty", "foreign": "another program", "partial": "collect it again", "gcov": "nor a sample profile for clang",
		"prose": "prose: ", "absent": "does not exist",
	} {
		p.expectFailure("-O2 +autofdo="+file, results.Failed, reason)
	}
	p.compiler = "gcc"
	p.expectFailure("-O2 -fauto-profile=gcov", results.Failed, "has version 7")
}

// branchRecorder stands in for perf on a CPU with branch records. Its samples
// have main call churn in each of two processes, which loaded the
// program at different addresses.
const branchRecorder = `#!/bin/sh
case $1 in
record)
	while [ "$1" != -- ]; do [ "$1" = -o ] && out=$2; shift; done
	[ "$out" = probe ] && exec echo 0x1/0x2/P > probe
	"$2"; "$2"; exec cp "$2" "$out";;
script) [ "$3" = probe ] && exec cat probe;;
esac
code=$(objdump -d --no-show-raw-insn "$4")
at() { echo "0x$(echo "$code" | sed -n "$1" | sed 's/[: ]*\([0-9a-f]*\).*/\1/;q')"; }
call=$(at '/call.*<churn>/p') back=$(at '/call.*<churn>/{n;p}') loop=$(at '/call.*<churn>/{n;n;p}')
entry=$(at '/<churn>:/p') ret=$(at '/<churn>:/,${/ret/p}')
set -- "$*" $(readelf -lW "$4" | grep 'LOAD.*R E')
# Like a new perf, it adds a frame for an inlined call unless it is told not to.
inlined=$(printf '\t%x (inlined)' $((back - $4 + $3)))
case $1 in *--no-inline*) inlined=;; esac
for pid in 1 2; do
	base=$((pid << 32))
	printf '%d PERF_RECORD_MMAP2 %d/%d: [%#x(0x9000) @ %#x 00:00 1 0]: r-xp /x/program\n' $pid $pid $pid $((base + $4)) $(($3))
	records=$(printf ' %#x/%#x/P/-/-/0' $((base+ret)) $((base+back)) $((base+call)) $((base+entry)) $((base+loop)) $((base+call)))
	for i in $(seq 30); do
		case $1 in
		*dso*) printf '%d \n%s\n\t%x (/x/program)\n\t2724a (/libc.so.6)\n%s\n\n' $pid "$inlined" $((back - $4 + $3)) "$records";;
		*) printf '%d %x %s\n' $pid $((base + back)) "$records";;
		esac
	done
done
`

func TestBranchRecordsFeedAutoFDOAndCSSPGO(t *testing.T) {
	clang := needClang(t)
	testenv.Need(t, "objdump", "readelf")
	p := newProject(t, clang.Driver, busyChild)
	if !strings.Contains(p.sh("uname -m"), "x86_64") {
		t.Skip("the stand-in for perf reads x86 code")
	}
	bin := t.TempDir()
	testenv.Write(t, bin, map[string]string{"perf": branchRecorder})
	t.Setenv("PATH", fmt.Sprint(bin, string(filepath.ListSeparator), os.Getenv("PATH")))
	p.expectEvidence("-O2 +autofdo", " branch records")
	product := p.expectEvidence("-O2 +csspgo", "csspgo: profile matched 2 of 3 functions; it covers 100% of ")
	if len(product.Stages[0].Added) != 1 || !p.build("-O2 +csspgo").Cached {
		t.Errorf("the probes need a control, and a second build the cache: %+v", product.Stages)
	}
}

//go:build linux

package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/internal/testenv"
)

func specOf(t *testing.T, args ...string) Spec {
	dir := t.TempDir()
	out := filepath.Join(dir, "out")
	return Spec{Args: args, Env: os.Environ(), Dir: dir, Stdout: out, Stderr: out}
}

func run(t *testing.T, spec Spec) (Result, string) {
	t.Helper()
	var l Launcher
	defer l.Close()
	result, err := l.Run(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	out, err := os.ReadFile(spec.Stdout)
	if err != nil {
		t.Fatal(err)
	}
	return result, strings.TrimSpace(string(out))
}

func TestPeakMemoryIsTheChildsAlone(t *testing.T) {
	ballast := make([]byte, 500<<20)
	for i := 0; i < len(ballast); i += 4096 {
		ballast[i] = 1
	}
	empty, _ := run(t, specOf(t, testenv.Compile(t, "int main(void) { return 0; }", "-static")))
	t.Logf("empty static program: %d KiB", empty.PeakRSS>>10)
	if mib := float64(empty.PeakRSS) / (1 << 20); mib <= 0 || mib >= 1.2 {
		t.Errorf("an empty static program peaked at %.2f MiB", mib)
	}
	runtime.KeepAlive(ballast)

	hungry := testenv.Compile(
		t,
		"char a[64 << 20]; int main(void) { for (int i = 0; i < sizeof a; i += 512) a[i] = 1; }",
	)
	if r, _ := run(t, specOf(t, "sh", "-c", hungry+"; true")); r.PeakRSS < 60<<20 || r.PeakRSS > 70<<20 {
		t.Errorf("a 64 MiB grandchild peaked at %d bytes", r.PeakRSS)
	}
}

func TestTheChildStartsPinnedWithDefaultSignals(t *testing.T) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	cpu := 0
	for !allowed.IsSet(cpu) {
		cpu++
	}
	spec := specOf(t, "cat", "/proc/self/status")
	spec.CPUs = []int{cpu}
	_, out := run(t, spec)
	pinned := fmt.Sprintf("Cpus_allowed_list:\t%d\n", cpu)
	for _, want := range []string{pinned, "SigBlk:\t0000000000000000", "SigIgn:\t0000000000000000"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in\n%s", want, out)
		}
	}
}

func TestTheChildGetsTheUsersOpenFileLimit(t *testing.T) {
	want := strings.TrimSpace(testenv.Run(t, "", "sh", "-c", "ulimit -n"))
	if _, got := run(t, specOf(t, "sh", "-c", "ulimit -n")); got != want {
		t.Errorf("the limit is %s, want %s", got, want)
	}
}

func TestFailuresAreDescribed(t *testing.T) {
	described := map[string]string{"exit 7": "exit status 7", "kill -SEGV $$": "SIGSEGV", "kill 0": "SIGTERM"}
	for script, want := range described {
		if r, _ := run(t, specOf(t, "sh", "-c", script)); r.Err() == nil || !strings.Contains(r.Err().Error(), want) {
			t.Errorf("%s: %v, want %s", script, r.Err(), want)
		}
	}
	var l Launcher
	defer l.Close()
	spec := specOf(t, "./script")
	testenv.Write(t, spec.Dir, map[string]string{"script": "#!/no/such/shell\n"})
	_, err := l.Run(t.Context(), spec)
	if !errors.Is(err, unix.ENOENT) || !strings.Contains(err.Error(), "cannot execute ./script") {
		t.Errorf("a missing interpreter: %v", err)
	}
}

// daemon leaves the session, ignores SIGTERM and writes its process ID to "pid".
const daemon = `(setsid sh -c 'trap "" TERM; echo $$ > new; mv new pid; exec sleep 600' &); ` +
	`until [ -e pid ]; do sleep 0.01; done; `

func checkDaemonIsDead(t *testing.T, dir string) {
	t.Helper()
	pid, err := strconv.Atoi(readLine(dir, "pid"))
	if err != nil {
		t.Fatal(err)
	}
	if err := unix.Kill(pid, 0); !errors.Is(err, unix.ESRCH) {
		t.Errorf("the daemon lives: %v", err)
	}
}

func TestNoDescendantSurvives(t *testing.T) {
	t.Run("exit", func(t *testing.T) {
		spec := specOf(t, "sh", "-c", daemon)
		if r, _ := run(t, spec); r.Err() != nil || !r.Orphans {
			t.Errorf("got %+v, want success with orphans", r)
		}
		checkDaemonIsDead(t, spec.Dir)
	})
	t.Run("timeout", func(t *testing.T) {
		spec := specOf(t, "sh", "-c", daemon+"sleep 600")
		for spec.Timeout = 200 * time.Millisecond; readLine(spec.Dir, "pid") == ""; spec.Timeout *= 2 {
			if r, _ := run(t, spec); !errors.Is(r.Err(), ErrTimeout) {
				t.Fatalf("got %v, want a timeout", r.Err())
			}
		}
		checkDaemonIsDead(t, spec.Dir)
	})
	t.Run("cancel", func(t *testing.T) {
		spec := specOf(t, "sh", "-c", daemon+"sleep 600")
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			for readLine(spec.Dir, "pid") == "" && ctx.Err() == nil {
				time.Sleep(5 * time.Millisecond)
			}
			cancel()
		}()
		if _, err := new(Launcher).Run(ctx, spec); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want cancellation", err)
		}
		checkDaemonIsDead(t, spec.Dir)
	})
}

// workers spends 50 ms of CPU time in each of two threads and one child, and
// touches 2,000 pages in each.
const workers = `
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
static void *work(void *unused) {
	long page = sysconf(_SC_PAGESIZE);
	char *p = mmap(0, 2000 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(p, 2000 * page, MADV_NOHUGEPAGE);
	for (int i = 0; i < 2000; i++) p[i * page] = 1;
	for (struct timespec t = {0}; t.tv_nsec < 50000000;) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
	return unused;
}
int main(void) {
	if (fork() == 0) return work(0) != 0;
	pthread_t thread;
	pthread_create(&thread, 0, work, 0);
	work(0);
	pthread_join(thread, 0);
	wait(0);
}`

// spinners keeps two threads and one child ready to run until each has had
// 200 ms of CPU time, however unevenly a busy host serves them.
const spinners = `
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
static _Atomic int *finished;
static void *spin(void *unused) {
	for (struct timespec t = {0}; t.tv_nsec < 200000000;) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
	for (++*finished; *finished < 3;);
	return unused;
}
int main(void) {
	finished = mmap(0, sizeof *finished, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (fork() == 0) return spin(0) != 0;
	pthread_t thread;
	pthread_create(&thread, 0, spin, 0);
	spin(0);
	pthread_join(thread, 0);
	wait(0);
}`

func TestCensusSeesThreadsAndChildren(t *testing.T) {
	spec := specOf(t, testenv.Compile(t, spinners, "-pthread"))
	spec.Census = true
	if r, _ := run(t, spec); r.Parallelism != 3 {
		t.Errorf("three workers gave a parallelism of %d", r.Parallelism)
	}
	spec.Args = []string{"sh", "-c", "i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done"}
	if r, _ := run(t, spec); r.Parallelism != 1 {
		t.Errorf("one worker gave a parallelism of %d", r.Parallelism)
	}
}

func TestNeitherSleepNorItsOwnThreadsCountAsLostTime(t *testing.T) {
	const sleep = 100 * time.Millisecond
	spec := specOf(t, testenv.Compile(t, `
		#include <pthread.h>
		#include <time.h>
		#include <unistd.h>
		static void *spin(void *unused) {
			struct timespec now;
			do clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now); while (now.tv_nsec < 50e6);
			return unused;
		}
		int main(void) {
			pthread_t other;
			pthread_create(&other, 0, spin, 0);
			spin(0);
			pthread_join(other, 0);
			usleep(100000);
		}`, "-pthread"))
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	for cpu := 0; spec.CPUs == nil; cpu++ {
		if allowed.IsSet(cpu) {
			spec.CPUs = []int{cpu}
		}
	}
	r, _ := run(t, spec)
	// Whatever else the host does lengthens the wall time by as much as it takes.
	if taken := r.Wall - r.User - r.Sys - sleep; r.Lost() > taken+10*time.Millisecond {
		t.Errorf("%v counts as lost, and others took at most %v", r.Lost(), taken)
	}
}

//go:build linux

package build

import (
	"testing"

	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/results"
)

func TestAProfileFromAnotherGCCFailsTheCell(t *testing.T) {
	testenv.Need(t, "gcc-11", "gcc-12")
	p := newProject(t, "gcc-12", twoFiles)
	p.sh("gcc-11 -O2 -fprofile-generate *.c -o app; ./app; mkdir prof; mv *.gcda prof")
	p.expectFailure("-O2 -fprofile-use=prof", results.Failed, "matched 0 of 4")
}

func TestThreadsLoseNoCounts(t *testing.T) {
	const racing = `#include <pthread.h>
static volatile int sink;
static void *work(void *unused) { for (int i = 0; i < 3000000; i++) if (i % 3) sink = i; return unused; }
int main(void) {
	pthread_t threads[4];
	for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, 0);
	for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
}`
	forEachCompiler(t, func(t *testing.T, cc string) {
		p := newProject(t, cc, map[string]string{"main.c": racing})
		p.expectEvidence("-O1 +pgo", "matched 2 of 2")
		// A lost count needs a race, so look for the instruction that prevents one.
		p.sh(
			"objdump -d " + p.build(
				"-O1 +pgo +training",
			).Program.Path + " | sed -n '/<work>:/,/^$/p' | grep -E 'lock|ldadd|ldxr'",
		)
	})
}

func TestCcacheIsTurnedOff(t *testing.T) {
	p := newProject(t, "../cc", map[string]string{"main.c": printing("", "CACHING")})
	p.write(map[string]string{"../cc": "#!/bin/sh\nexec gcc -DCACHING=$((1 - ${CCACHE_DISABLE:-0})) \"$@\"\n"})
	p.expect("-O1", "0", false)
}

func TestCMakesReleaseLevelLosesAndItsNDEBUGStays(t *testing.T) {
	testenv.Need(t, "cmake", "make")
	p := newProject(t, "gcc", map[string]string{
		"main.c": printing(
			"#if defined NDEBUG && !defined __OPTIMIZE__\n#define RIGHT 1\n#else\n#define RIGHT 0\n#endif",
			"RIGHT",
		),
		"CMakeLists.txt": "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_executable(app main.c)\n",
	})
	p.origin = "build: cmake -B b -DCMAKE_BUILD_TYPE=Release && cmake --build b, binary: b/app"
	p.expect("-O0", "1", false)
}

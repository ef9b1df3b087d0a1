//go:build linux

package bench

import (
	"slices"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
)

// With SOURCE, the program looks for a file by the path of the folder where it was built.
const (
	lanesProgram = `#include <stdio.h>
		#include <unistd.h>
		int main(void) {
		#ifdef SOURCE
			if (access(SOURCE, R_OK) != 0) return 1;
		#endif
			usleep(5000);
			printf("took %d ms\n", TOOK);
		}`
	lanesMatrix = `
flags: {old: -DTOOK=10, new: -DTOOK=20}
measure: {lanes: auto, layouts: 4, rounds: 9}
base: &base
  binary: app
  run: {first: $BIN, second: $BIN}
  metrics: {work: {pattern: 'took (\S+) ms', unit: ms}}
`
)

// measureInLanes gates the two rows of a project that a command builds.
func measureInLanes(t *testing.T, build string) *results.Run {
	t.Helper()
	s, _ := openSessionOn(t, map[string]string{
		"main.c": lanesProgram, "build.sh": build,
		"matrix.yaml": lanesMatrix + "workloads: {app: {<<: *base, build: sh build.sh}}",
	})
	if len(s.machine.NewSeating(nil).Cores(s.machine.Allowed)) < 2 {
		t.Skip("lanes need two physical cores")
	}
	run := measure(t, s, Question{Gate: &results.Gate{}}, &Folder{Dir: t.TempDir()})
	if g := check.JudgeGate(run, nil); g.Verdict != check.Regressed || run.Lanes != 2 {
		t.Errorf("the gate %s in %d lanes", g.Verdict, run.Lanes)
	}
	for _, w := range run.Tables {
		failed := func(c *results.Cell) bool { return w.Facts(c).Status != results.OK }
		if slices.ContainsFunc(w.Cells, failed) {
			t.Errorf("%s has %v and %s", w.Name, w.Notes, marshal(t, w.Cells))
		}
	}
	return run
}

func TestTheRowsOfOneBuildShareTheHost(t *testing.T) {
	run := measureInLanes(t, "cc main.c -o app; pwd >CMakeCache.txt")
	first, second := run.Table("app/first"), run.Table("app/second")
	if slices.Equal(first.CPUs, second.CPUs) {
		t.Errorf("both ran on %v", first.CPUs)
	}
	for _, w := range []*results.Table{first, second} {
		if len(w.Company.Rounds) == 0 || len(w.Company.Solos) == 0 {
			t.Errorf("%s met %+v", w.Name, w.Company)
		}
	}
}

func TestTheRowsOfABuildThatNamesItsFolderTakeTurns(t *testing.T) {
	for _, w := range measureInLanes(t, `cc -DSOURCE="\"$PWD/main.c\"" main.c -o app`).Tables {
		if len(w.Company.Rounds) > 0 || !w.Process().Notes.Has(results.TakesTurns) {
			t.Errorf("%s met %+v", w.Name, w.Company)
		}
	}
}

func TestARowThatNeedsItsFolderAfterAllGetsItAlone(t *testing.T) {
	// Each character of the path is a separate store, so no file holds it whole.
	const build = `stores=$(echo "$PWD/main.c" | sed "s/./*p++='&';/g")
		cc -DSOURCE="({ static char path[999]; volatile char *p = path; $stores path; })" main.c -o app`
	run := measureInLanes(t, build)
	if w := run.Table("app/first"); !w.Notes.Has(results.FailedInCompany) {
		t.Errorf("its notes are %v", w.Notes)
	}
}

// If only some tables of a folder locked it, one of them would hold the lock while another needs it for a layout.
func TestWorkloadsOfOneProjectRebuildTheirLayoutsInLanes(t *testing.T) {
	s, _ := openSessionOn(t, map[string]string{
		"main.c":   lanesProgram,
		"build.sh": "cc main.c -o app; echo changed after linking >>app",
		"matrix.yaml": lanesMatrix + `workloads:
  single: {<<: *base, build: sh build.sh, run: $BIN}
  double: {<<: *base, build: sh build.sh}`,
	})
	if len(s.machine.NewSeating(nil).Cores(s.machine.Allowed)) < 2 {
		t.Skip("lanes need two physical cores")
	}
	run := measure(t, s, Question{}, Memory{})
	for _, name := range []string{"single", "double/first", "double/second"} {
		w := run.Table(name)
		if !w.Done || !w.Cells[0].Notes.Has(results.LayoutsRebuilt) {
			t.Errorf("%s has %d rounds, and %s", name, w.Rounds, marshal(t, w.Cells[0].Notes))
		}
	}
}

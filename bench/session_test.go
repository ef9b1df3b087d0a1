//go:build linux

package bench

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
)

// transcript is a Progress that keeps the log.
type transcript struct{ lines []string }

func (t *transcript) Log(line string)                        { t.lines = append(t.lines, line) }
func (t *transcript) Status(string, int, int, time.Duration) {}

// The program reports its own time, so no verdict depends on the host.
const (
	reportingProgram = `#include <stdio.h>
		#include <stdlib.h>
		int main(void) {
			if (TOOK == 0) return fprintf(stderr, "no access with %s\n", getenv("API_TOKEN")), 1;
			printf("took %d ms\n", TOOK);
		}`
	reportingWorkload = "\nworkloads: {app: {sources: main.c, metrics: {work: {pattern: 'took (\\S+) ms', unit: ms}}}}\n"
)

// openSession gives a session on a matrix with some flag sets.
func openSession(t *testing.T, flags string) (*Session, *transcript) {
	t.Helper()
	return openSessionOn(t, map[string]string{"main.c": reportingProgram, "matrix.yaml": flags + reportingWorkload})
}

// openSessionOn gives a session on a folder with some files, of which one is matrix.yaml.
func openSessionOn(t *testing.T, files map[string]string) (*Session, *transcript) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv(host.LockVariable, filepath.Join(t.TempDir(), "lock"))
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	m, err := matrix.Load(
		filepath.Join(dir, "matrix.yaml"),
		matrix.Options{Stages: build.StageNames(), CheckFlags: build.CheckFlags},
	)
	if err != nil {
		t.Fatal(err)
	}
	store, err := cache.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	log := new(transcript)
	s, err := Open(Options{Store: store, Matrix: m, Progress: log})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s, log
}

func measure(t *testing.T, s *Session, q Question, sink Sink) *results.Run {
	t.Helper()
	cells, err := s.Matrix.Cells(nil)
	if err != nil {
		t.Fatal(err)
	}
	experiment, err := NewCells(t.Context(), s.Matrix, cells, q)
	if err != nil {
		t.Fatal(err)
	}
	run, err := s.Measure(t.Context(), experiment, sink)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func marshal[T any](t *testing.T, value T) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestASessionGivesEachRunAndLeavesTheMatrixAlone(t *testing.T) {
	s, _ := openSession(t, "flags: {old: -DTOOK=10, new: -DTOOK=20}")
	before := s.Matrix.Workloads[0].Measure
	onBuilds := []results.Threshold{{Scope: results.Scope{Metric: "link"}, Limit: 1000}}
	first := measure(t, s, Question{Gate: &results.Gate{Thresholds: onBuilds}}, Memory{})
	if g := check.JudgeGate(first, nil); g.Verdict != check.Regressed || !first.Finished {
		t.Error(g.Verdict)
	}
	if builds := len(first.Table("app").Cells[0].Samples[results.LinkTime]); builds != matrix.JudgedBuilds {
		t.Errorf("a threshold on the link time gave %d builds", builds)
	}
	if after := s.Matrix.Workloads[0].Measure; !reflect.DeepEqual(after, before) {
		t.Errorf("the workload's measure became %+v", after)
	}
	second := measure(t, s, Question{}, Memory{})
	if cell := second.Table("app").Cells[1]; second.Seed == first.Seed || !cell.Cached || cell.Layouts < 8 {
		t.Errorf("the second run has seed %d, and %+v", second.Seed, cell)
	}
}

func TestTheRunThatIsGivenIsTheOneThatIsStored(t *testing.T) {
	s, _ := openSession(t, "flags: {old: -DTOOK=10, new: -DTOOK=20}")
	folder := &Folder{Dir: t.TempDir()}
	given := measure(t, s, Question{}, folder)
	stored, _, err := results.Load(folder.Path)
	if err != nil {
		t.Fatal(err)
	}
	for i, w := range given.Tables {
		other := stored.Tables[i]
		if marshal(t, w) != marshal(t, other) || marshal(t, w.Cells) != marshal(t, other.Cells) ||
			w.Planned() != other.Planned() {
			t.Errorf("%s was given as %s, and stored as %s", w.Name, marshal(t, w), marshal(t, other))
		}
		if unit := w.Primary(); !reflect.DeepEqual(w.Cells[1].Samples[unit], other.Cells[1].Samples[unit]) {
			t.Errorf("%s has other samples in the file", w.Name)
		}
	}
}

func TestNoSecretEntersARunOrTheLog(t *testing.T) {
	const token = "a-value-to-keep-quiet"
	t.Setenv("API_TOKEN", token)
	s, log := openSession(t, "flags: {old: -DTOOK=10 -DKEY=$API_TOKEN, broken: -DTOOK=0}")
	w := measure(t, s, Question{}, Memory{}).Table("app")
	text := marshal(t, w) + marshal(t, w.Cells) + strings.Join(log.lines, "\n")
	if strings.Contains(text, token) || w.Cells[1].Log != "no access with $API_TOKEN" {
		t.Error(text)
	}
}

// firstLookPolicy never asks for more rounds.
type firstLookPolicy struct{}

func (firstLookPolicy) Needs(*results.Run) []compare.Need { return nil }

func TestAQuestionMayBringItsOwnPolicy(t *testing.T) {
	s, _ := openSession(t, "flags: {old: -DTOOK=10, new: -DTOOK=20}\nmeasure: {layouts: 1}")
	run := measure(t, s, Question{Policy: firstLookPolicy{}}, Memory{})
	if w := run.Table("app"); w.Planned() != 1 || !run.Finished {
		t.Errorf("the table had %d planned rounds", w.Planned())
	}
}

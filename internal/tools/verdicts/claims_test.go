//go:build linux

package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

func allExamples(t *testing.T) []example {
	examples, err := findExamples(filepath.Join("../../..", examplesDir))
	if err != nil || len(examples) != 12 {
		t.Fatalf("%d examples: %v", len(examples), err)
	}
	return examples
}

func TestEveryExampleLoadsAndPlans(t *testing.T) {
	for i, e := range allExamples(t) {
		t.Run(filepath.Base(filepath.Dir(e.matrix)), func(t *testing.T) {
			t.Parallel()
			if e.number != i+1 || !strings.HasPrefix(e.setting, "Published: ") ||
				!strings.Contains(e.setting, "\n\nHere: ") {
				t.Errorf(
					"number %d must be %d, and say what was published and what is here:\n%s",
					e.number,
					i+1,
					e.setting,
				)
			}
			m, err := matrix.Load(e.matrix, matrix.Options{Stages: build.StageNames(), CheckFlags: build.CheckFlags})
			if err != nil {
				t.Fatal(err)
			}
			cells, claims, err := m.ClaimCells(m.Claims, nil)
			if err != nil {
				t.Fatal(err)
			}
			for _, set := range m.FlagSets {
				if !slices.ContainsFunc(cells, func(c matrix.Cell) bool { return c.FlagSet == set }) {
					t.Errorf("no claim uses the flag set %s", set.Name)
				}
			}
			run, err := bench.NewCells(t.Context(), m, cells, bench.Question{Claims: claims})
			if err != nil {
				t.Fatal(err)
			}
			for _, planned := range run.Plan(t.Context()) {
				if f := planned.Failure; f == nil && len(planned.Commands) == 0 ||
					f != nil && f.Status != results.Skipped {
					t.Errorf("%s cannot be planned: %v", planned.Variant, f)
				}
			}
		})
	}
}

// shrunk is a run in which gcc/lto's file has the given size, against 1000 bytes.
func shrunk(cpu string, size float64) *results.Run {
	w := &results.Table{Name: "app"}
	for variant, bytes := range map[string]float64{"gcc/O2": 1000, "gcc/lto": size} {
		w.Cells = append(w.Cells, &results.Cell{
			Variant:  variant,
			Baseline: "gcc/O2",
			Status:   results.OK,
			Samples:  map[results.Unit][]float64{results.FileSize: {bytes}, results.Time: {1}},
		})
	}
	claim := results.Claim{
		Says: "a|b", Scale: results.Smaller, Least: 0.1, Metric: "file",
		Contests: []results.Contest{{Of: "gcc/lto", Vs: "gcc/O2", Workloads: []string{"app"}}},
	}
	return &results.Run{Finished: true, Tables: []*results.Table{w}, Header: results.Header{
		Host: results.Host{
			CPU: cpu,
		},
		Compilers: []results.Compiler{{Version: "gcc 12.2.0"}, {Name: "missing"}},
		Claims:    []results.Claim{claim},
	}}
}

func TestJudgingOneClaimAgainKeepsTheOthers(t *testing.T) {
	examples, entries := allExamples(t), map[int]entry{}
	for _, e := range examples {
		entries[e.number] = newEntry(e, shrunk("Old", 800), nil)
	}
	page := writePage(entries)
	if entries = readPage(page, examples); writePage(entries) != page {
		t.Fatalf("reading changed the page:\n%s", writePage(entries))
	}
	entries[1] = newEntry(examples[0], shrunk("New", 950), []string{"--budget", "1s"})
	page = writePage(entries)
	for text, want := range map[string]int{
		`| 1 | a\|b | 5.0% lower in file size (exact) | refuted |`: 1, "| 20.0% lower in file size (exact) | confirmed |": 11,
		"- Host: New, 0 CPUs, Linux  on ; Old,": 1, "- Compilers: gcc 12.2.0\n": 1, "under `--budget 1s`": 1, "\n## ": 12,
	} {
		if got := strings.Count(page, text); got != want {
			t.Errorf("%q is there %d times, want %d", text, got, want)
		}
	}
}

func TestLeadingNumbersPickClaims(t *testing.T) {
	examples := allExamples(t)
	chosen, options, err := choose(examples, []string{"02", "11", "--rounds", "8"})
	if err != nil || !slices.Equal(chosen, []example{examples[1], examples[10]}) ||
		!slices.Equal(options, []string{"--rounds", "8"}) {
		t.Errorf("got %v, %q, %v", chosen, options, err)
	}
	if _, _, err := choose(examples, []string{"13"}); err == nil {
		t.Error("there is no claim 13")
	}
}

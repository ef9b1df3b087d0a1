package importers

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// Each file gives its count of cells, of failed ones, and of samples of time.
// Files that are no results, or hold no timed run, give nothing.
var external = map[string][3]int{
	"bencher/gbench_non_finite.json":      {1, 0, 1},
	"bencher/gbench_v1_5.json":            {2, 0, 6},
	"bencher/hyperfine_v1_memory.json":    {1, 0, 4},
	"bencher/hyperfine_v1_one_run.json":   {1, 0, 1},
	"bencher/hyperfine_v1_same_name.json": {2, 0, 8},
	"bencher/hyperfine_v2_counters.json":  {2, 0, 6},
	"bencher/hyperfine_v2_failure.json":   {1, 1, 0},
	"bencher/hyperfine_v2_one_run.json":   {1, 0, 1},

	"github-action-benchmark/go_fiber_duplicate_names_output.txt": {4, 0, 4},
	"github-action-benchmark/go_fiber_output.txt":                 {6, 0, 6},
	"github-action-benchmark/go_output.txt":                       {8, 0, 8},
	"github-action-benchmark/go_single_package_output.txt":        {2, 0, 2},
	"github-action-benchmark/googlecpp_output.json":               {2, 0, 2},

	"google-benchmark/test1_run1.json": {14, 0, 14},
	"google-benchmark/test1_run2.json": {14, 0, 14},
	"google-benchmark/test2_run.json":  {10, 0, 10},
	"google-benchmark/test3_run0.json": {2, 0, 4},
	"google-benchmark/test3_run1.json": {4, 0, 4},
	"google-benchmark/test5_run0.json": {1, 0, 1},
	"google-benchmark/test5_run1.json": {1, 0, 1},

	"hyperfine-2020/mdfind_data.json":         {1, 0, 3},
	"llvm-lnt/fake-results.json":              {1, 0, 1},
	"llvm-lnt/fake-results-fail-compile.json": {2, 1, 1},
	"llvm-lnt/fake-results-fail-exec.json":    {2, 1, 1},
}

func externalData(t *testing.T) string {
	root := os.Getenv("OPTBENCH_EXTERNAL_DATA")
	if root == "" {
		t.Skip("OPTBENCH_EXTERNAL_DATA is not set")
	}
	return root + "/"
}

func TestOtherProjectsFilesAreReadOrRefused(t *testing.T) {
	root := externalData(t)
	paths, _ := filepath.Glob(root + "*/*")
	for _, path := range paths {
		name := strings.TrimPrefix(path, root)
		var got [3]int
		run, err := Load([]string{path}, Arrangement{}, stats.Plan{})
		if err != nil && !strings.HasPrefix(err.Error(), path) {
			t.Errorf("the error does not name the file: %v", err)
		}
		for i := 0; err == nil && i < len(run.Tables); i++ {
			for _, c := range run.Tables[i].Cells {
				if got[0], got[2] = got[0]+1, got[2]+len(c.Samples[results.Time]); c.Status != results.OK {
					got[1]++
				}
			}
		}
		if got != external[name] {
			t.Errorf("%s: %v (%v), want %v", name, got, err, external[name])
		}
	}
}

func TestUnitsOfTimeAreNormalised(t *testing.T) {
	root := externalData(t) + "google-benchmark/"
	run, err := Load(
		[]string{root + "test1_run1.json", root + "test1_run2.json"},
		Arrangement{Filter: ".name:BM_DifferentTimeUnit"},
		stats.Plan{},
	)
	if err != nil {
		t.Fatal(err)
	}
	cells := run.Tables[0].Cells
	if got := slices.Concat(
		cells[0].Samples[results.Time],
		cells[1].Samples[results.Time],
	); got[0] != 1 ||
		math.Abs(got[1]-1e-9) > 1e-20 {
		t.Errorf("one second and one nanosecond read as %v", got)
	}
}

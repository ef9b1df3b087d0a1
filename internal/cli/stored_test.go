package cli

import (
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

func reportOf(path string) (stdout, stderr string, code int) {
	var out, errs strings.Builder
	code = Main([]string{"report", path, "--format", "csv"}, &out, &errs)
	return out.String(), errs.String(), code
}

// sameField allows for processors that fuse multiplication and addition.
func sameField(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return a == b || errX == nil && errY == nil && math.Abs(x-y) <= 1e-9*math.Abs(x)
}

// judged names the columns that follow from today's statistics, and not from the file alone.
var judged = []string{"ratio", "lo", "hi", "p", "verdict"}

// storedFacts gives the rows of a report, sorted, without those columns.
func storedFacts(report string) (rows [][]string) {
	records, _ := csv.NewReader(strings.NewReader(report)).ReadAll()
	for _, record := range records {
		var row []string
		for i, field := range record {
			if !slices.Contains(judged, records[0][i]) {
				row = append(row, field)
			}
		}
		rows = append(rows, row)
	}
	slices.SortStableFunc(rows, func(a, b []string) int { return slices.Compare(a[:4], b[:4]) })
	return rows
}

// Each file was stored by the first version that wrote its kind, and the CSV
// beside it is what that version printed.
func TestStoredResultsOpenWhole(t *testing.T) {
	paths, _ := filepath.Glob("testdata/stored/*.bench")
	if len(paths) == 0 {
		t.Fatal("there are none")
	}
	sameRow := func(a, b []string) bool { return slices.EqualFunc(a, b, sameField) }
	for _, path := range paths {
		then, err := os.ReadFile(strings.TrimSuffix(path, ".bench") + ".csv")
		if err != nil {
			t.Fatal(err)
		}
		now, stderr, _ := reportOf(path)
		if !slices.EqualFunc(storedFacts(now), storedFacts(string(then)), sameRow) {
			t.Errorf("%s now gives:\n%s%s", path, now, stderr)
		}
	}
}

func TestAStoredRunOfFormat1KeepsItsLayouts(t *testing.T) {
	run, _, err := results.Load("testdata/stored/1-gate.bench")
	if err != nil {
		t.Fatal(err)
	}
	w := run.Table("timed")
	c := compare.Against(w, w.Cell("gcc/slow"), "gcc/O2", results.Time)
	if c.Layouts != w.Layouts || c.N != w.Rounds || c.Verdict != stats.Worse || math.Abs(c.Ratio.Center-1.76) > 0.02 {
		t.Errorf("of %d rounds over %d layouts: %+v", w.Rounds, w.Layouts, c.Comparison)
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "future.bench")
	if err := os.WriteFile(path, []byte("# optbench results 99\nanything\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, stderr, code := reportOf(
		path,
	); code != exitUsage ||
		!strings.Contains(stderr, "future.bench:1: written in format 99") {
		t.Errorf("exit %d: %s", code, stderr)
	}
}

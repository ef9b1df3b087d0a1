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

// Each file was stored by the first version that wrote its kind, and the CSV
// beside it is what that version printed.
func TestStoredResultsStillSayWhatTheyDid(t *testing.T) {
	paths, _ := filepath.Glob("testdata/stored/*.bench")
	if len(paths) == 0 {
		t.Fatal("there are none")
	}
	for _, path := range paths {
		then, err := os.ReadFile(strings.TrimSuffix(path, ".bench") + ".csv")
		if err != nil {
			t.Fatal(err)
		}
		now, stderr, _ := reportOf(path)
		want, _ := csv.NewReader(strings.NewReader(string(then))).ReadAll()
		got, _ := csv.NewReader(strings.NewReader(now)).ReadAll()
		if !slices.EqualFunc(got, want, func(a, b []string) bool { return slices.EqualFunc(a, b, sameField) }) {
			t.Errorf("%s now gives:\n%s%s", path, now, stderr)
		}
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

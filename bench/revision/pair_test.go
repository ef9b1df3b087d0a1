//go:build linux

package revision

import (
	"slices"
	"testing"

	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

func cellOf(flags string, rows ...string) matrix.Cell {
	variant := matrix.Variant{Compiler: &matrix.Compiler{Name: "gcc"}, FlagSet: &matrix.FlagSet{Name: flags}}
	cell := matrix.Cell{Workload: &matrix.Workload{}, Variant: variant, Baseline: variant}
	for _, name := range rows {
		cell.Rows = append(cell.Rows, matrix.Row{Name: name})
	}
	return cell
}

func TestEachOldCellBecomesTheBaselineOfItsNewOne(t *testing.T) {
	old := []matrix.Cell{cellOf("O2@old"), {}}
	now := []matrix.Cell{cellOf("O2"), cellOf("added")}
	var got []string
	for _, cell := range Pair(old, now, nil) {
		got = append(got, cell.Variant.String()+" vs "+cell.Baseline.String())
	}
	want := []string{"gcc/O2@old vs gcc/O2@old", "gcc/O2 vs gcc/O2@old", "gcc/added vs gcc/added"}
	if !slices.Equal(got, want) {
		t.Errorf("the pairs are %q, want %q", got, want)
	}
}

func TestACommandThatOnlyTheBaseHasVanished(t *testing.T) {
	s := &Source{cells: []matrix.Cell{cellOf("O2", "app/pack")}}
	got := s.vanished([]matrix.Cell{cellOf("O2", "app/pack", "app/unpack")})
	if want := []results.CellName{{Workload: "app/unpack", Variant: "gcc/O2"}}; !slices.Equal(got, want) {
		t.Errorf("vanished are %v, want %v", got, want)
	}
}

func TestANewSourceIsPartOfTheChangeAndNewDataIsNot(t *testing.T) {
	for path, want := range map[string]bool{"new.c": true, "Makefile": true, "input.json": false, "run.sh": false} {
		if isEdit(path) != want {
			t.Errorf("%s: isEdit is %v", path, !want)
		}
	}
}

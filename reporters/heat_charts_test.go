package reporters

import (
	"slices"
	"strings"
	"testing"
)

func TestTheHeatMapEndsInItsGeomean(t *testing.T) {
	rows := runCharts{sample("sort", "gcc/pgo")}.overview()[0].heat.Rows
	last := rows[len(rows)-1]
	got := []string{last.Name}
	for _, tile := range last.Tiles[:3] {
		got = append(got, tile.Label())
	}
	// Only sort has gcc/O0.
	if want := []string{"geomean", "baseline", "✓ -23.1%", "✗ +1149% (1 of 2)"}; !slices.Equal(got, want) {
		t.Errorf("the last row is %q, want %q", got, want)
	}
	if rows := (runCharts{matrixOf(1, 3, 12)}).overview()[0].heat.Rows; len(rows) != 1 {
		t.Errorf("one workload has the rows %v", rows)
	}
}

func TestTheHeatMapsLegendHasEachMarkThatItShows(t *testing.T) {
	v := sample("sort", "gcc/pgo")
	if legend := (runCharts{v}).overview()[0].Caption; strings.ContainsAny(legend, "*!") {
		t.Errorf("no tile is marked, and the legend is %q", legend)
	}
	v.Tables[0].Rows[1].Metric("sec/op").Change.WithinLayout = true
	v.Tables[0].Rows[2].Metric("sec/op").Change.Tail = true
	legend := (runCharts{v}).overview()[0].Caption
	if !strings.Contains(legend, "* link layout") || !strings.Contains(legend, "! the tail") {
		t.Errorf("the legend is %q", legend)
	}
}

func TestTheHeatMapStarsOnlyASettledRecommendation(t *testing.T) {
	starred := func(v View) (names []string) {
		for _, column := range (runCharts{v}).overview()[0].heat.Columns {
			if column.Starred {
				names = append(names, column.Name)
			}
		}
		return names
	}
	v := sample("sort", "gcc/pgo")
	if got := starred(v); !slices.Equal(got, []string{"gcc/pgo"}) {
		t.Errorf("%q are starred, and the answer is %q", got, v.Conclusion())
	}
	for _, format := range []string{"html", "svg"} {
		text := render(t, format, v)
		if !strings.Contains(text, ">★ gcc/pgo<") || !strings.Contains(text, "recommended.") {
			t.Errorf("%s lacks the star or its legend", format)
		}
	}
	// Two rounds give no interval.
	if v = matrixOf(1, 3, 2); starred(v) != nil {
		t.Errorf("%q are starred, and the answer is %q", starred(v), v.Conclusion())
	}
}

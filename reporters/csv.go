package reporters

import (
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

var csvHeader = strings.Fields(
	"kind workload variant baseline status unit n median median_lo median_hi ratio lo hi p verdict reason",
)

// records returns a line for each cell and unit, then for each geomean.
func (v View) records() [][]string {
	records := [][]string{csvHeader}
	add := func(names, summary, ratio []string, reason string) {
		records = append(records, slices.Concat(texts(names...), summary, ratio, texts(reason)))
	}
	noSummary := make([]string, 4) // from n to median_hi
	noRatio := make([]string, 5)   // from ratio to verdict
	for _, t := range v.Tables {
		for _, row := range t.Rows {
			names := func(baseline string, unit results.Unit) []string {
				return []string{"cell", t.Name, row.Variant, baseline, string(row.Status), string(unit)}
			}
			if row.Status != results.OK {
				add(names(row.Baseline, ""), noSummary, noRatio, row.Reason)
				continue
			}
			for _, unit := range v.Units {
				m, measured := row.Lookup(unit)
				summary := numbers(float64(m.N), m.Median.Center, m.Median.Lo, m.Median.Hi)
				if measured && m.Change == nil {
					add(names(row.Baseline, unit), summary, noRatio, "")
				}
				for baseline, c := range row.Changes(unit) {
					add(names(baseline, unit), summary, ratioFields(c.Comparison), "")
				}
			}
			for _, c := range t.Counters {
				if c.Unavailable != "" {
					add(names(row.Baseline, c.Unit), noSummary, noRatio, "unavailable: "+c.Unavailable)
				}
			}
		}
	}
	for _, g := range v.Geomeans {
		summary := []string{strconv.Itoa(len(g.Workloads)), "", "", ""}
		add([]string{"geomean", "", g.Variant, g.Baseline, "", string(g.Unit)}, summary, ratioFields(g.Comparison), "")
	}
	return records
}

func ratioFields(c stats.Comparison) []string {
	return append(numbers(c.Ratio.Center, c.Ratio.Lo, c.Ratio.Hi, c.P), string(c.Verdict))
}

// numbers formats numbers as fields. An unknown number becomes an empty field.
func numbers(xs ...float64) []string {
	fields := make([]string, len(xs))
	for i, x := range xs {
		if number(x).known() {
			fields[i] = strconv.FormatFloat(x, 'g', 12, 64)
		}
	}
	return fields
}

// texts keeps a spreadsheet from taking a field for a formula.
func texts(fields ...string) []string {
	fields = slices.Clone(fields)
	for i, field := range fields {
		fields[i] = Printable(field)
		if strings.IndexAny(strings.TrimSpace(field), "=+-@") == 0 {
			fields[i] = "'" + fields[i]
		}
	}
	return fields
}

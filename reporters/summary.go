package reporters

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/reporters/chart"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// A summary is one table for many workloads: a row for each, in one unit, with a baseline and its variants.
type summary struct {
	unit     results.Unit
	baseline string
	variants []string
	// hasVariant holds the same names as variants.
	hasVariant map[string]bool
	tables     []compare.JudgedTable
	// means holds the geomean of each variant that has one.
	means map[string]compare.Geomean
}

func newSummary(unit results.Unit, baseline string) *summary {
	return &summary{unit: unit, baseline: baseline, hasVariant: map[string]bool{}, means: map[string]compare.Geomean{}}
}

// summariesOf returns a summary for each unit that is shown and each baseline.
func summariesOf(v View) (all []*summary) {
	type key struct {
		unit     results.Unit
		baseline string
	}
	byKey := map[key]*summary{}
	for _, t := range v.Tables {
		for _, unit := range v.unitsShown(t) {
			for _, row := range t.Rows {
				k := key{unit, row.Baseline}
				if byKey[k] == nil {
					byKey[k] = newSummary(unit, row.Baseline)
					all = append(all, byKey[k])
				}
				byKey[k].add(t, row)
			}
		}
	}
	for _, mean := range v.Geomeans {
		s := byKey[key{mean.Unit, mean.Baseline}]
		if s != nil && !mean.Net && len(mean.Workloads) > len(s.means[mean.Variant].Workloads) {
			s.means[mean.Variant] = mean
		}
	}
	place := func(s *summary) int { return slices.Index(v.Units, s.unit) }
	slices.SortStableFunc(all, func(a, b *summary) int { return cmp.Compare(place(a), place(b)) })
	return all
}

func (s *summary) add(t compare.JudgedTable, row compare.Row) {
	if len(s.tables) == 0 || s.tables[len(s.tables)-1].Table != t.Table {
		s.tables = append(s.tables, t)
	}
	if !row.IsBaseline() && !s.hasVariant[row.Variant] {
		s.hasVariant[row.Variant] = true
		s.variants = append(s.variants, row.Variant)
	}
}

func (v evidence) composeSummaries(p page) {
	all := summariesOf(v.View)
	for _, s := range all {
		if len(s.variants) > 1 && showsCharts(p) {
			// The heat map already shows this grid.
			continue
		}
		_, isShortOfRoom := p.(folding)
		isObvious := len(all) == 1 && len(s.variants) == 1 && s.unit == results.Time
		if !isShortOfRoom || !isObvious {
			p.heading(s.title(), s.detail())
		}
		if len(s.variants) > 1 {
			p.table(s.changes())
		} else {
			p.table(s.pair())
		}
	}
}

func (s *summary) title() string {
	switch len(s.variants) {
	case 0:
		return s.unit.Label() + " of " + s.baseline
	case 1:
		return s.unit.Label() + " of " + s.variants[0] + " against " + s.baseline
	}
	return s.unit.Label() + " against " + s.baseline
}

func (s *summary) detail() string {
	var details []string
	if s.tables[0].Meaning(s.unit).Better == results.Higher {
		details = append(details, "higher is better")
	}
	if len(s.variants) > 1 {
		details = append(details, "✓ better, ✗ worse, = same, ? unresolved")
	}
	return strings.Join(details, "; ")
}

// median returns a variant's median, or the reason why it has none.
func (s *summary) median(t compare.JudgedTable, variant string) string {
	row, ok := t.Row(variant)
	m, measured := row.Lookup(s.unit)
	switch {
	case !ok:
		return ""
	case row.Status != results.OK:
		return string(row.Status)
	case !measured:
		return unknown
	}
	return quantity(m.Median.Center, s.unit)
}

// change returns nil unless the variant was compared with the summary's baseline.
func (s *summary) change(t compare.JudgedTable, variant string) *compare.Change {
	if row, _ := t.Row(variant); row.Baseline == s.baseline {
		return row.Metric(s.unit).Change
	}
	return nil
}

// pair returns the table for a baseline with at most one variant. It has all the figures of each comparison.
func (s *summary) pair() grid {
	variant := strings.Join(s.variants, "")
	g := grid{header: []string{"workload", s.baseline, variant, "change", "interval", "p", "n", "verdict"}}
	for _, t := range s.tables {
		row := gridRow{name: t.Name, cells: []string{s.median(t, s.baseline), s.median(t, variant), "", "", "", "", ""}}
		c := s.change(t, variant)
		base, _ := t.Row(s.baseline)
		m := base.Metric(s.unit)
		switch {
		case c != nil:
			copy(row.cells[2:], []string{change(c.Ratio), bounds(c.Ratio), pOf(c), strconv.Itoa(c.N), verdictOf(c)})
			row.verdict = c.Verdict
		case variant == "" && m.N > 0:
			row.cells = []string{row.cells[0], spread(m.Median), "", "", "", strconv.Itoa(m.N), ""}
		}
		g.rows = append(g.rows, row)
	}
	if mean, ok := s.means[variant]; ok && len(s.tables) > 1 {
		g.rows = append(g.rows, gridRow{
			name:    strings.TrimSpace("geomean " + s.coverage(mean)),
			cells:   []string{"", "", change(mean.Ratio), bounds(mean.Ratio), "", "", verdictOf(&mean.Change)},
			verdict: mean.Verdict,
			summary: true,
		})
	}
	g.shortHeader = slices.Clone(g.header)
	g.shortHeader[1], g.shortHeader[2] = differingParts(s.baseline, variant)
	return g
}

// differingParts returns short titles for two variants that a heading has named in full.
func differingParts(baseline, variant string) (string, string) {
	const longest = 8
	ours, theirs := strings.Split(baseline, "/"), strings.Split(variant, "/")
	for i := range min(len(ours), len(theirs)) {
		if ours[i] != theirs[i] && max(widthOf(ours[i]), widthOf(theirs[i])) <= longest {
			return ours[i], theirs[i]
		}
	}
	if variant == "" {
		return "median", ""
	}
	return "base", "variant"
}

// changes is the table of several variants, with the baseline's median and each one's change.
func (s *summary) changes() grid {
	g := grid{header: slices.Concat([]string{"workload", s.baseline}, s.variants), divisible: true}
	for _, t := range s.tables {
		row := gridRow{name: t.Name}
		row.add(s.median(t, s.baseline), "")
		for _, variant := range s.variants {
			if c := s.change(t, variant); c != nil {
				row.add(withSign(c, ""), c.Verdict)
			} else {
				row.add(s.median(t, variant), "")
			}
		}
		g.rows = append(g.rows, row)
	}
	if len(s.means) == 0 || len(s.tables) == 1 {
		return g
	}
	last := gridRow{name: "geomean", summary: true}
	last.add("", "")
	for _, variant := range s.variants {
		if mean, ok := s.means[variant]; ok {
			last.add(withSign(&mean.Change, s.coverage(mean)), mean.Verdict)
		} else {
			last.add("", "")
		}
	}
	g.rows = append(g.rows, last)
	return g
}

// coverage is empty for a geomean of all the summary's workloads.
func (s *summary) coverage(mean compare.Geomean) string {
	if len(mean.Workloads) == len(s.tables) {
		return ""
	}
	return fmt.Sprintf("(%d of %d)", len(mean.Workloads), len(s.tables))
}

// withSign returns a change with the sign of its verdict, after any remark.
func withSign(c *compare.Change, remark string) string {
	return strings.TrimSpace(remark + " " + change(c.Ratio) + marks(c) + " " + chart.Tone(c.Verdict).Sign())
}

package reporters

import (
	"cmp"
	"slices"

	"github.com/optbench/optbench/internal/cmdline"
)

// A measured document reports on a single run.
type measured interface{ view() View }

func (v View) view() View { return v }

// describeMeasured says when the run was made and of what, since a page is read long after and far from its matrix.
func (h *htmlPage) describeMeasured(d measured) {
	v := d.view()
	if !v.Run.Started.IsZero() {
		h.Date = v.Run.Started.UTC().Format("2006-01-02 15:04 UTC")
	}
	variants := variantGrid(v)
	if len(variants.rows) == 0 {
		return
	}
	h.heading("Variants", "")
	h.table(variants)
	if _, isRun := d.(View); isRun {
		// They are what a run compares, so they come straight after its overview.
		first := slices.IndexFunc(h.Sections, func(s *htmlSection) bool { return s.Title != "" })
		h.Sections = slices.Insert(h.Sections[:len(h.Sections)-1], first, h.section)
	}
}

// variantGrid has a row for each variant whose flags or command the run holds.
func variantGrid(v View) grid {
	g := grid{header: []string{"variant", "flags"}, words: []string{"flags", "flags or command"}, prose: true}
	seen := map[string]bool{}
	for _, t := range v.Tables {
		for _, row := range t.Rows {
			recipe := cmp.Or(row.Command, cmdline.Join(t.Flags(row.Variant)))
			if seen[row.Variant] || recipe == "" || recipe == row.Variant {
				continue
			}
			seen[row.Variant] = true
			g.rows = append(g.rows, gridRow{name: row.Variant, cells: []string{recipe}})
			if row.Command != "" {
				g.header[1] = "flags or command"
			}
		}
	}
	return g
}

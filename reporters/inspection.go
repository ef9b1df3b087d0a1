package reporters

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// Inspections is the document of `inspect`.
type Inspections struct {
	Binaries []results.Inspection
	// All lists every export, section and command for people too.
	All bool
}

func (Inspections) title() string { return "optbench inspect" }

// A question is a finding with its name for people, and its key in data.
type question struct {
	name, key string
	results.Finding
}

func questions(b results.Inspection) []question {
	return slices.DeleteFunc([]question{
		{
			"static",
			"static",
			b.Static,
		},
		{"PIE", "pie", b.PIE},
		{"stripped", "stripped", b.Stripped},
		{"debug info", "debug_info", b.DebugInfo},
		{
			"LTO",
			"lto",
			b.LTO,
		},
		{"PGO", "pgo", b.PGO},
		{"BOLT", "bolt", b.BOLT},
		{"instrumented", "instrumented", b.Instrumented},
	}, func(q question) bool { return q.Answer == "" })
}

func (d Inspections) compose(p page) {
	for _, b := range d.Binaries {
		p.heading(b.Path, describeBinary(b))
		g := grid{header: []string{"", "answer", "evidence"}, words: []string{"answer", "evidence"}, prose: true}
		add := func(name, answer, evidence string) {
			g.rows = append(g.rows, gridRow{name: name, cells: []string{answer, evidence}})
		}
		list := func(name string, items []string, most int, why string) {
			switch shown := firstOf(items, most, d.All); {
			case items == nil:
				add(name, string(results.CannotTell), why)
			case len(items) == 0:
				add(name, "none", "")
			case len(shown) < len(items):
				add(name, strconv.Itoa(len(items)), strings.Join(shown, ", ")+", … (--all lists them)")
			default:
				add(name, strconv.Itoa(len(items)), strings.Join(shown, ", "))
			}
		}
		for _, q := range questions(b) {
			add(q.name, string(q.Answer), q.Evidence)
		}
		list("compilers", b.Compilers, 8, "none left its mark")
		if b.Static.Answer != "" {
			list("linker", map[bool][]string{true: {b.Linker}}[b.Linker != ""], 1, "it left no mark; GNU ld never does")
			list("libraries", b.Libraries, 40, "")
		}
		list("exports", b.Exports, 12, "it has no table of them that can be read")
		if b.Flags == nil {
			add("flags", string(results.CannotTell), "none were recorded")
		}
		p.table(g)
		p.notes(binaryNotes(b))
		d.composeLists(p, b)
	}
}

func firstOf[T any](items []T, most int, all bool) []T {
	if all {
		return items
	}
	return items[:min(most, len(items))]
}

func describeBinary(b results.Inspection) string {
	words := []string{b.Architecture, string(b.Kind)}
	if b.Bits > 0 {
		words = slices.Insert(words, 0, fmt.Sprintf("%d-bit", b.Bits))
	}
	if b.Kind == results.Archive || b.Kind == results.ThinArchive {
		words = append(words, "of", compare.Plural(b.Objects, "object"))
	}
	return strings.TrimSpace(strings.Join(words, " ")) + ", " + quantity(float64(b.Size), results.FileSize)
}

func binaryNotes(b results.Inspection) []string {
	byGCC := func(mark string) bool { return strings.HasPrefix(mark, "GCC: ") }
	if b.Static.Answer != "" && len(b.Compilers) > 1 && slices.ContainsFunc(b.Compilers, byGCC) {
		return append(
			slices.Clip(b.Notes),
			"the C library's start-up files bring their own compiler's mark into any program",
		)
	}
	return b.Notes
}

func (d Inspections) composeLists(p page, b results.Inspection) {
	counted := func(title string, shown, all int) string {
		if shown < all {
			return fmt.Sprintf("%s, %d of %d (--all lists them)", title, shown, all)
		}
		return title
	}
	if flags := firstOf(b.Flags, 5, d.All); len(flags) > 0 {
		p.fold(counted("Recorded flags", len(flags), len(b.Flags)), func() {
			for _, line := range flags {
				p.command(line)
			}
		})
	}
	largest := slices.SortedStableFunc(
		slices.Values(b.Sections),
		func(a, b results.Section) int { return cmp.Compare(b.Size, a.Size) },
	)
	g := grid{header: []string{"section", "size"}}
	for _, s := range firstOf(largest, 8, d.All) {
		g.rows = append(g.rows, gridRow{name: s.Name, cells: []string{quantity(float64(s.Size), results.FileSize)}})
	}
	if len(g.rows) > 0 {
		p.fold(counted("Largest sections", len(g.rows), len(largest)), func() { p.table(g) })
	}
}

func (d Inspections) writeJSON(w io.Writer) error {
	return encodeJSON(w, struct {
		Schema   int                  `json:"schema"`
		Binaries []results.Inspection `json:"binaries"`
	}{jsonSchema, orEmpty(d.Binaries)})
}

func (d Inspections) records() [][]string {
	records := [][]string{{"path", "fact", "value", "detail"}}
	for _, b := range d.Binaries {
		add := func(fact string, values ...string) {
			for _, value := range values {
				if value != "" {
					records = append(records, texts(b.Path, fact, value, ""))
				}
			}
		}
		add("kind", string(b.Kind))
		add("bits", strings.TrimLeft(strconv.Itoa(b.Bits), "0"))
		add("architecture", b.Architecture)
		for _, q := range questions(b) {
			records = append(records, texts(b.Path, q.key, string(q.Answer), q.Evidence))
		}
		add("compiler", b.Compilers...)
		add("flags", b.Flags...)
		add("linker", b.Linker)
		add("loader", b.Loader)
		add("library", b.Libraries...)
		add("export", b.Exports...)
		for _, s := range b.Sections {
			records = append(records, texts(b.Path, "section", s.Name, strconv.FormatInt(s.Size, 10)))
		}
		add("note", b.Notes...)
	}
	return records
}

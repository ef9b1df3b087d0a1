package reporters

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
)

// Inspections is the document of `inspect`.
type Inspections struct {
	Binaries []results.Inspection
	// All lists every export, section and command in the reports for people, as JSON and CSV always do.
	All bool
}

func (Inspections) title() string { return "optbench inspect" }

// Unless All is set, a report for people lists only so many of each.
const (
	shownCompilers = 8
	shownNeeded    = 40
	shownExports   = 12
	shownCommands  = 5
	shownSections  = 8
)

// A question is a worded finding, with its name for people and its key in CSV.
type question struct {
	name, key string
	jsonAnswer
}

// questions leaves out those that do not apply to the binary.
func questions(b results.Inspection) (list []question) {
	add := func(name, key string, f results.Fact) {
		if f.Answer != "" {
			list = append(list, question{name, key, newJSONAnswer(f, b.Objects)})
		}
	}
	add("static", "static", b.Static)
	add("PIE", "pie", b.PIE)
	add("stripped", "stripped", b.Stripped)
	add("debug info", "debug_info", b.DebugInfo)
	add("LTO", "lto", b.LTO)
	add("PGO", "pgo", b.PGO)
	add("BOLT", "bolt", b.BOLT)
	add("instrumented", "instrumented", b.Instrumented)
	return list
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
		list("compilers", b.Compilers, shownCompilers, "none left its mark")
		if b.Static.Answer != "" {
			var linkers []string
			if b.Linker != "" {
				linkers = []string{b.Linker}
			}
			list("linker", linkers, 1, "it left no mark; GNU ld never does")
			list("libraries", b.Libraries, shownNeeded, "")
		}
		list("exports", b.Exports, shownExports, "it has no table of them that can be read")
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
		words = append(words, "of", phrase.Plural(b.Objects, "object"))
	}
	return strings.TrimSpace(strings.Join(words, " ")) + ", " + quantity(float64(b.Size), results.FileSize)
}

func binaryNotes(b results.Inspection) []string {
	notes := converted(b.Notes, inspectionNoteText)
	isLinked := b.Static.Answer != ""
	byGCC := func(mark string) bool { return strings.HasPrefix(mark, "GCC: ") }
	if isLinked && len(b.Compilers) > 1 && slices.ContainsFunc(b.Compilers, byGCC) {
		notes = append(notes, "the C library's start-up files bring their own compiler's mark into any program")
	}
	return notes
}

func (d Inspections) composeLists(p page, b results.Inspection) {
	counted := func(title string, shown, all int) string {
		if shown < all {
			return fmt.Sprintf("%s, %d of %d (--all lists them)", title, shown, all)
		}
		return title
	}
	if flags := firstOf(b.Flags, shownCommands, d.All); len(flags) > 0 {
		p.fold(counted("Recorded flags", len(flags), len(b.Flags)), func() {
			for _, line := range flags {
				p.command(line)
			}
		})
	}
	largest := slices.Clone(b.Sections)
	slices.SortStableFunc(largest, func(a, b results.Section) int { return cmp.Compare(b.Size, a.Size) })
	g := grid{header: []string{"section", "size"}}
	for _, s := range firstOf(largest, shownSections, d.All) {
		g.rows = append(g.rows, gridRow{name: s.Name, cells: []string{quantity(float64(s.Size), results.FileSize)}})
	}
	if len(g.rows) > 0 {
		p.fold(counted("Largest sections", len(g.rows), len(largest)), func() { p.table(g) })
	}
}

type jsonInspection struct {
	Path         string             `json:"path"`
	Kind         results.BinaryKind `json:"kind"`
	Size         int64              `json:"size"`
	Objects      int                `json:"objects,omitempty"`
	Bits         int                `json:"bits,omitempty"`
	Architecture string             `json:"architecture"`

	Static       jsonAnswer `json:"static,omitzero"`
	PIE          jsonAnswer `json:"pie,omitzero"`
	Stripped     jsonAnswer `json:"stripped"`
	DebugInfo    jsonAnswer `json:"debug_info"`
	LTO          jsonAnswer `json:"lto"`
	PGO          jsonAnswer `json:"pgo"`
	BOLT         jsonAnswer `json:"bolt"`
	Instrumented jsonAnswer `json:"instrumented"`

	// A list is null if the file does not tell.
	Compilers []string      `json:"compilers"`
	Flags     []string      `json:"flags"`
	Libraries []string      `json:"libraries"`
	Exports   []string      `json:"exports"`
	Sections  []jsonSection `json:"sections"`
	Linker    string        `json:"linker,omitempty"`
	Loader    string        `json:"loader,omitempty"`
	Notes     []string      `json:"notes,omitempty"`
}

type jsonAnswer struct {
	Answer   results.Answer `json:"answer"`
	Evidence string         `json:"evidence"`
}

func newJSONAnswer(f results.Fact, objects int) jsonAnswer {
	return jsonAnswer{f.Answer, evidenceText(f.Evidence, objects)}
}

type jsonSection struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

func newJSONInspection(b results.Inspection) jsonInspection {
	out := jsonInspection{
		Path:         b.Path,
		Kind:         b.Kind,
		Size:         b.Size,
		Objects:      b.Objects,
		Bits:         b.Bits,
		Architecture: b.Architecture,
		Static:       newJSONAnswer(b.Static, b.Objects),
		PIE:          newJSONAnswer(b.PIE, b.Objects),
		Stripped:     newJSONAnswer(b.Stripped, b.Objects),
		DebugInfo:    newJSONAnswer(b.DebugInfo, b.Objects),
		LTO:          newJSONAnswer(b.LTO, b.Objects),
		PGO:          newJSONAnswer(b.PGO, b.Objects),
		BOLT:         newJSONAnswer(b.BOLT, b.Objects),
		Instrumented: newJSONAnswer(b.Instrumented, b.Objects),
		Compilers:    b.Compilers,
		Flags:        b.Flags,
		Libraries:    b.Libraries,
		Exports:      b.Exports,
		Linker:       b.Linker,
		Loader:       b.Loader,
		Notes:        converted(b.Notes, inspectionNoteText),
	}
	for _, s := range b.Sections {
		out.Sections = append(out.Sections, jsonSection(s))
	}
	return out
}

func (d Inspections) writeJSON(w io.Writer) error {
	return encodeJSON(w, struct {
		Schema   int              `json:"schema"`
		Binaries []jsonInspection `json:"binaries"`
	}{jsonSchema, converted(d.Binaries, newJSONInspection)})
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
		if b.Bits > 0 {
			add("bits", strconv.Itoa(b.Bits))
		}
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
		add("note", converted(b.Notes, inspectionNoteText)...)
	}
	return records
}

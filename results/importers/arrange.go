package importers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchproc"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// An Arrangement says what to compare with what, in benchstat's syntax. By
// default each benchmark is a row, and each file a column.
type Arrangement struct{ Filter, Row, Column string }

// Load sets files side by side as one run of unpaired samples. The first column
// is the baseline. A path may be written LABEL=PATH.
func Load(paths []string, a Arrangement, plan stats.Plan) (*results.Run, error) {
	sheets := newSheets(paths)
	errs := make([]error, len(sheets))
	var group sync.WaitGroup
	for i, s := range sheets {
		group.Go(func() { errs[i] = s.read() })
	}
	if group.Wait(); errors.Join(errs...) != nil {
		return nil, errors.Join(errs...)
	}
	if len(sheets) == 1 && sheets[0].commands && a.Row == "" && a.Column == "" {
		a.Row, a.Column = ".file", ".fullname"
	}
	placed, err := a.place(sheets)
	if err != nil {
		return nil, err
	}
	return tabulate(sheets, placed, plan), nil
}

func newSheets(paths []string) (sheets []*sheet) {
	names := results.Names{}
	for _, path := range paths {
		s := newSheet(path)
		if label, rest, ok := strings.Cut(path, "="); ok && !exists(path) {
			s.label, s.path = label, rest
		}
		s.label = names.Unique(s.label)
		sheets = append(sheets, s)
	}
	return sheets
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// A placement is a series in its row and column.
type placement struct {
	*series
	row, column benchproc.Key
	// rest holds what else tells series apart, by key.
	rest  map[string]string
	match benchproc.Match
}

func (a Arrangement) place(sheets []*sheet) (placed []placement, err error) {
	filter, err := benchproc.NewFilter(cmp.Or(a.Filter, "*"))
	if err != nil {
		return nil, fmt.Errorf("--filter: %w", err)
	}
	var parser benchproc.ProjectionParser
	rows, err := parser.Parse(cmp.Or(a.Row, ".fullname"), filter)
	if err != nil {
		return nil, fmt.Errorf("--row: %w", err)
	}
	columns, err := parser.Parse(cmp.Or(a.Column, ".file"), filter)
	if err != nil {
		return nil, fmt.Errorf("--col: %w", err)
	}
	residue := parser.Residue()
	for _, s := range sheets {
		for _, one := range s.series {
			key := one.key.Clone()
			key.SetConfig(".file", s.label)
			if len(key.Values) == 0 {
				key.Values = []benchfmt.Value{{Unit: string(results.Time)}}
			}
			match, _ := filter.Match(key)
			if !match.Any() {
				continue
			}
			p := placement{one, rows.Project(key), columns.Project(key), map[string]string{}, match}
			rest := residue.Project(key)
			for _, field := range residue.FlattenedFields() {
				p.rest[field.Name] = rest.Get(field)
			}
			placed = append(placed, p)
		}
	}
	if len(placed) == 0 {
		return nil, fmt.Errorf(
			"nothing matches %q; keys are .name, .fullname, .unit, .file, /PART and those of the files",
			a.Filter,
		)
	}
	for _, field := range slices.Concat(rows.FlattenedFields(), columns.FlattenedFields()) {
		if !slices.ContainsFunc(placed, func(p placement) bool {
			return field.Name == ".fullname" || valueOf(p.row, field)+valueOf(p.column, field) != ""
		}) {
			return nil, fmt.Errorf("no result has the key %q", field.Name)
		}
	}
	return placed, nil
}

func valueOf(key benchproc.Key, field *benchproc.Field) string {
	if !slices.Contains(key.Projection().FlattenedFields(), field) {
		return ""
	}
	return key.Get(field)
}

// distinguishing gives the keys in which the series of one cell differ, such as
// the packages of two benchmarks of one name. They must not be pooled.
func distinguishing(placed []placement) []string {
	first, keys := map[[2]benchproc.Key]placement{}, map[string]bool{}
	packages := map[benchproc.Key]string{}
	for _, p := range placed {
		// Other keys, such as the commit, are what differs between two files.
		if pkg := p.rest["pkg"]; pkg != "" {
			if packages[p.row] = cmp.Or(packages[p.row], pkg); packages[p.row] != pkg {
				keys["pkg"] = true
			}
		}
		other, seen := first[[2]benchproc.Key{p.row, p.column}]
		if !seen {
			first[[2]benchproc.Key{p.row, p.column}] = p
			continue
		}
		for key, value := range p.rest {
			if value != other.rest[key] {
				keys[key] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(keys))
}

func tabulate(sheets []*sheet, placed []placement, plan stats.Plan) *results.Run {
	run := &results.Run{Finished: true}
	meanings := map[results.Unit]results.Meaning{}
	for _, s := range sheets {
		run.Sources = append(run.Sources, s.path)
		if s.cutShort {
			run.CutShort = append(run.CutShort, s.path)
		}
		maps.Copy(meanings, s.meanings)
	}
	slices.SortStableFunc(
		placed,
		func(a, b placement) int { return cmp.Or(order(a.row, b.row), order(a.column, b.column)) },
	)
	baseline := label(slices.MinFunc(placed, func(a, b placement) int { return order(a.column, b.column) }).column)
	extra := distinguishing(placed)
	workloads := map[string]*results.Workload{}
	for _, p := range placed {
		name := qualified(label(p.row), extra, func(key string) string { return p.rest[key] })
		w := workloads[name]
		if w == nil {
			w = &results.Workload{Name: name, Unpaired: true, Meanings: meanings}
			workloads[name], run.Workloads = w, append(run.Workloads, w)
		}
		if cpu := strings.Join(strings.Fields(p.rest["cpu"]), " "); cpu != "" && !slices.Contains(w.Models, cpu) {
			if w.Models = append(w.Models, cpu); len(w.Models) == 2 {
				w.Notes.Add(results.Note{Kind: results.OtherCPUs, Text: strings.Join(w.Models, " and ")})
			}
		}
		cell := w.Cell(label(p.column))
		if cell == nil {
			cell = &results.Cell{
				Workload: name,
				Variant:  label(p.column),
				Baseline: baseline,
				Status:   results.Failed,
				Samples:  map[results.Unit][]float64{},
			}
			if w.Cells = append(w.Cells, cell); cell.Variant != baseline {
				plan.Comparisons++
			}
		}
		p.addTo(w, cell)
	}
	for _, w := range run.Workloads {
		w.Plan = plan
	}
	run.Plan = plan
	return run
}

// qualified puts the values of keys after a name.
func qualified(name string, keys []string, value func(key string) string) string {
	for _, key := range keys {
		if v := value(key); v != "" {
			name += " (" + v + ")"
		}
	}
	return name
}

// label names a row or a column, also for results that lack its key.
func label(key benchproc.Key) string { return cmp.Or(key.StringValues(), "(none)") }

// order puts results that lack the key last.
func order(a, b benchproc.Key) int {
	switch {
	case a == b:
		return 0
	case b.StringValues() == "", a.StringValues() != "" && a.Less(b):
		return -1
	}
	return 1
}

// outranks reports whether a benchmark is better judged on unit than on the best so far.
func outranks(unit, best results.Unit) bool {
	return best == "" || unit == results.Time || unit == results.CPUTime && best != results.Time
}

func (p placement) addTo(w *results.Workload, cell *results.Cell) {
	for i, v := range p.key.Values {
		if unit := results.Unit(v.Unit); p.match.Test(i) {
			if cell.Samples[unit] == nil {
				cell.Samples[unit] = p.samples[i]
			} else {
				cell.Samples[unit] = append(cell.Samples[unit], p.samples[i]...)
			}
			if cell.Status, cell.Reason = results.OK, ""; outranks(unit, w.Unit) {
				w.Unit = unit
			}
		}
	}
	w.HigherIsBetter, w.SelfTimed = w.HigherIsBetter || p.higherIsBetter, w.SelfTimed || p.selfTimed
	if succeeded := len(cell.Samples[w.Primary()]); p.failures > succeeded && succeeded > 0 {
		cell.Status, cell.Reason = results.Failed, fmt.Sprintf(
			"%d of its %d runs failed (%s)",
			p.failures,
			p.failures+succeeded,
			p.reason,
		)
	} else if p.failures > 0 && cell.Status == results.OK {
		cell.Notes.Add(results.Note{Kind: results.FailedRuns, Count: p.failures, Text: p.reason})
	} else if p.failures > 0 {
		cell.Reason = p.reason
	}
}

package importers

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// An Arrangement says what to compare with what, in benchstat's syntax. By
// default each benchmark is a row, and each file a column.
type Arrangement struct {
	Filter, Row, Column string
	// Ignore names the keys whose values may differ between samples that are pooled or compared.
	Ignore string
}

// Load sets files side by side as one run of unpaired samples. The first column
// is the baseline. A path may be written LABEL=PATH, and may name a folder of executions.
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
	rows, err := a.place(sheets)
	if err != nil {
		return nil, err
	}
	return tabulate(sheets, rows, plan), nil
}

func newSheets(paths []string) (sheets []*sheet) {
	names := results.Names{}
	for _, path := range paths {
		s := newSheet(path)
		if label, rest, ok := strings.Cut(path, "="); ok && !exists(path) {
			s = newSheet(rest)
			s.label = label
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

func tabulate(sheets []*sheet, rows []*heading, plan stats.Plan) *results.Run {
	run := &results.Run{Finished: true}
	meanings := map[results.Unit]results.Meaning{}
	for _, s := range sheets {
		run.Sources = append(run.Sources, s.path)
		if s.cutShort {
			run.CutShort = append(run.CutShort, s.path)
		}
		maps.Copy(meanings, s.meanings)
	}
	baseline, extra := firstColumn(rows).label, distinguishing(rows)
	workloads := make(map[string]*results.Table, len(rows))
	for _, row := range rows {
		var filled []filledCell
		for _, p := range row.placed {
			name := qualified(row.label, extra, func(key string) string { return p.rest.values[key] })
			w := workloads[name]
			if w == nil {
				w = &results.Table{Name: name, Unpaired: true, Meanings: meanings}
				workloads[name] = w
				run.Tables = append(run.Tables, w)
			}
			addModel(w, p.rest.cpu)
			cell := w.Cell(p.column.label)
			if cell == nil {
				cell = &results.Cell{
					Workload: name,
					Variant:  p.column.label,
					Baseline: baseline,
					Status:   results.Failed,
					Samples:  map[results.Unit][]float64{},
				}
				w.Cells = append(w.Cells, cell)
				if cell.Variant != baseline {
					plan.Comparisons++
				}
			}
			p.addTo(w, cell)
			filled = append(filled, filledCell{p, w, cell})
		}
		noteLoneExecutions(filled)
		noteOtherPackages(filled)
		// Its series can be collected while the other rows are made.
		row.placed = nil
	}
	for _, w := range run.Tables {
		w.Plan = plan
	}
	run.Plan = plan
	sortSamples(run.Tables)
	return run
}

// sortSamples sorts the samples of all cells. The order of unpaired samples means nothing,
// and analysis would otherwise sort a copy of them for each comparison.
func sortSamples(workloads []*results.Table) {
	var group sync.WaitGroup
	for some := range slices.Chunk(workloads, len(workloads)/runtime.GOMAXPROCS(0)+1) {
		group.Go(func() {
			for _, w := range some {
				for _, cell := range w.Cells {
					for _, samples := range cell.Samples {
						stats.Sort(samples)
					}
				}
			}
		})
	}
	group.Wait()
}

// A filledCell is a placement with the table and the cell that it went to.
type filledCell struct {
	placement
	table *results.Table
	cell  *results.Cell
}

// noteLoneExecutions explains why a harness's many measurements have become one sample.
func noteLoneExecutions(row []filledCell) {
	for _, f := range row {
		if f.format != nil && f.format.summarises && len(f.cell.Samples[f.table.Primary()]) == 1 {
			f.cell.Notes.Add(results.Note{Kind: results.OneExecution, Text: string(f.format.tool.name)})
		}
	}
}

// noteOtherPackages marks the tables of a row that would be one if their packages were, as after a module is renamed.
func noteOtherPackages(row []filledCell) {
	var first *filledCell
	for i, f := range row {
		switch pkg := f.rest.values["pkg"]; {
		case len(f.table.Cells) > 1 || pkg == "":
		case first == nil:
			first = &row[i]
		case f.column != first.column && pkg != first.rest.values["pkg"]:
			f.table.Notes.Add(results.Note{Kind: results.OtherPackage})
		}
	}
}

// addModel records a CPU that measured some of a table, and makes a note if there are two.
func addModel(w *results.Table, cpu string) {
	if cpu == "" || slices.Contains(w.Models, cpu) {
		return
	}
	w.Models = append(w.Models, cpu)
	if len(w.Models) == 2 {
		w.Notes.Add(results.Note{Kind: results.OtherCPUs, Text: strings.Join(w.Models, " and ")})
	}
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

// outranks reports whether a benchmark is better judged on unit than on the best so far.
func outranks(unit, best results.Unit) bool {
	return best == "" || unit == results.Time || unit == results.CPUTime && best != results.Time
}

func (p placement) addTo(w *results.Table, cell *results.Cell) {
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
	for _, note := range p.notes {
		cell.Notes.Add(note)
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

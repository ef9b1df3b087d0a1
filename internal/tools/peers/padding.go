//go:build linux

package main

import (
	"fmt"
	"log"
	"path/filepath"
	"strings"
	"time"

	"github.com/optbench/optbench/corpus"
	"github.com/optbench/optbench/stats"
)

// paddings are the bytes by which variants shift each file's code.
var paddings = []int{16, 160, 320}

// paddedTables measures variants that differ only in where their code lies, so
// that every `better` or `worse` is false.
func paddedTables(l lab) {
	tables := l.repeats(200)
	paddedCorpus(l, tables)
	falseTables(l, tables)
}

// usualPrograms gives the programs of corpus:all.
func usualPrograms() (list []corpus.Program) {
	for _, w := range corpus.All() {
		if !w.ByName {
			list = append(list, w)
		}
	}
	return list
}

// paddedCorpus counts the rows that a short budget is enough to call `same`. It
// takes at most limit programs, each with a baseline and a variant for each padding.
func paddedCorpus(l lab, limit int) {
	const budget = 6 * time.Second
	dir := filepath.Join(l.dir, "corpus")
	var matrix strings.Builder
	matrix.WriteString("flags:\n  plain: -O2\n")
	for _, bytes := range paddings {
		fmt.Fprintf(&matrix, "  pad%d: -O2 %s\n", bytes, paddingFlag(l.dir, bytes))
	}
	matrix.WriteString("workloads:\n")
	programs := usualPrograms()
	for _, w := range programs[:min(limit, len(programs))] {
		fmt.Fprintf(&matrix, "- corpus:%s\n", w.Name)
	}
	write(dir, "matrix.yaml", matrix.String())
	rows := l.measure(dir, "run", "--budget", budget.String()).times()
	tally := verdictTally{}
	tally.addPadded(rows)
	fmt.Printf("  %v\n", tally)
	showShare(fmt.Sprintf("padded rows called same in %v a workload", budget), tally[stats.Same], len(rows), "27 of 36")
}

// addPadded counts rows whose sides differ only in placement, and prints each
// false verdict. It reports whether there was one.
func (t verdictTally) addPadded(rows []comparison) (anyFalse bool) {
	before := t.changes()
	for _, row := range rows {
		if row.Identical {
			log.Fatalf("%s on %s is the baseline's binary, so the trial would show nothing", row.Variant, row.Workload)
		}
		t[row.Verdict]++
		if row.Verdict.Moved() {
			fmt.Printf("  false: %s on %s is %s, at %.3f after %d rounds\n",
				row.Variant, row.Workload, row.Verdict, row.Ratio, row.N)
		}
	}
	return t.changes() > before
}

// A subject is a program whose tables are counted.
type subject struct {
	name string
	// workload is its entry in a matrix.
	workload string
	// plain is the baseline's flags. Those of dead also put code that never runs between its functions.
	plain, dead string
}

// paddingSubjects gives the real projects, then the corpus at a quarter of its usual sizes.
func paddingSubjects(l lab) (subjects []subject) {
	for _, p := range projects {
		dir := filepath.Join(l.dir, p.name)
		p.unpack(dir)
		// A project stays unedited, so its dead code is no-ops before each function's entry.
		// The baseline has some too, because the option itself changes GCC's register allocation.
		const noOps = "-O2 -fpatchable-function-entry=%d,%[1]d"
		subjects = append(subjects, subject{p.name, p.workload(dir), fmt.Sprintf(noOps, 16), fmt.Sprintf(noOps, 64)})
	}
	for _, w := range usualPrograms() {
		dir := filepath.Join(l.dir, w.Name)
		addDeadFunctions(copyProgram(w.Name, dir), dir)
		workload := fmt.Sprintf("{dir: %q, sources: [%s], libs: %q, run: %q}",
			dir, strings.Join(w.Sources, ", "), w.Libs, shortened(w, 4, 1))
		subjects = append(subjects, subject{w.Name, workload, "-O2", "-O2 -DDEAD_BYTES=40"})
	}
	return subjects
}

// falseTables counts the tables with a false verdict. Each is a run of its own,
// and so has the whole error rate to itself. It holds a baseline, a padded
// variant and one with dead code, whose builds later tables find in the cache.
func falseTables(l lab, tables int) {
	subjects := paddingSubjects(l)
	dir := filepath.Join(l.dir, "tables")
	tally, wrong := verdictTally{}, 0
	for i := range tables {
		s := subjects[i%len(subjects)]
		bytes := paddings[(i+i/len(subjects))%len(paddings)]
		padded := s.plain + " " + paddingFlag(l.dir, bytes)
		write(dir, "matrix.yaml", fmt.Sprintf("flags: {plain: %q, pad%d: %q, dead: %q}\nworkloads: {%s: %s}\n",
			s.plain, bytes, padded, s.dead, s.name, s.workload))
		if tally.addPadded(l.measure(dir, "run").times()) {
			wrong++
		}
		showProgress(i+1, tables, tally)
	}
	showShare("tables with a false better or worse", wrong, tables, "at most 1%")
}

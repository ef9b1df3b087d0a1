package check

import (
	"math"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// An Outcome is how a row, or a whole gate, fared.
type Outcome string

// The outcomes, gravest first. A gate has one of the first three, or Passed.
const (
	Regressed  Outcome = "regressed"
	Unmeasured Outcome = "unmeasured"
	Undecided  Outcome = "unresolved"
	Accepted   Outcome = "accepted"
	New        Outcome = "new"
	Passed     Outcome = "passed"
)

var gravity = []Outcome{Regressed, Unmeasured, Undecided, Accepted, New, Passed}

// A Gate is a judged [results.Gate].
type Gate struct {
	*results.Gate
	Verdict Outcome
	Ground  Ground
	// Findings has the gravest first.
	Findings []Finding
	Warnings []Warning
	// Named holds the gate's edits, and the limits that the new side's matrix has raised.
	Named results.Edits
}

// A Finding is one metric of one row, or a geomean, against its threshold.
type Finding struct {
	// A geomean has no workload, and counts its Rows.
	results.CellName
	Rows     int
	Baseline string
	Unit     results.Unit
	// Limit is the harm that was allowed.
	Limit float64
	// Change is nil if there is no comparison, and Gap then says why.
	Change  *compare.Change
	Gap     *Gap
	Outcome Outcome
	// Improved says that it has passed, and is also shown to be better.
	Improved bool
	Notes    []Note

	pair     pair
	accepted bool
}

const (
	// freshRounds is the fewest that confirm a regression, unless fewer showed it.
	freshRounds = 8
	// geomeanRows is the fewest rows whose geomean is gated unasked.
	geomeanRows = 4
)

// JudgeGate decides a run's gate. noise, which may be nil, serves unpaired samples.
func JudgeGate(run *results.Run, noise Noise) *Gate {
	var j Judge
	j.open(run)
	g := gating{Judge: &j, Gate: &Gate{Gate: run.Gate}, noise: noise}.judge()
	g.conclude(run)
	return g
}

// gating is the work of judging one gate.
type gating struct {
	*Judge
	*Gate
	noise Noise
	rules []rules
	// live says that only its needs are wanted.
	live bool
}

func (g gating) judge() *Gate {
	g.rules, g.Named = rulesOf(g.Gate.Gate), slices.Clone(g.Edits)
	for _, place := range g.Vanished {
		g.vanished(place)
	}
	// Until every table has begun there is no geomean, and only the table in progress can need more.
	early := g.live && g.awaitsRows()
	for _, w := range g.run.Workloads {
		if process := w.Process(); early && (process.Done || process.Rounds == 0) {
			continue
		}
		served := map[string]bool{}
		for _, cell := range w.Cells {
			if baseline := w.Facts(cell).Baseline; baseline != cell.Variant {
				served[baseline] = true
			}
		}
		for _, cell := range w.Cells {
			if !served[cell.Variant] {
				g.cell(w, cell)
			}
		}
	}
	if g.run.Partial() == "" && !early {
		// The geomeans drop the rows that were measured for them alone.
		g.idleThresholds()
		g.geomeans()
	} else if IsLoneShard(g.run) {
		g.serveGeomeans()
	}
	return g.Gate
}

func (g gating) newFinding(p pair) Finding {
	return Finding{CellName: p.place(), Baseline: p.against, Unit: p.unit, pair: p}
}

// cell makes the findings of a cell that is no baseline of another.
func (g gating) cell(w *results.Workload, cell *results.Cell) {
	facts := w.Facts(cell)
	p := pair{w, cell, facts.Baseline, w.Primary()}
	f, problem, alone := g.newFinding(p), p.problem(), facts.Baseline == cell.Variant
	switch {
	case alone && w.Unpaired, problem == nil && p.reportedOnlyBy(p.against):
		g.vanished(f.CellName)
		return
	case p.idle():
		return
	case (alone || w.Cell(facts.Baseline) == nil) && facts.Status == results.OK:
		f.Outcome, f.Gap = New, &Gap{Kind: OnlyNew}
	case problem != nil:
		f.Outcome, f.Gap = Unmeasured, problem
		if p.onEqualInputs() {
			// Like a benchmark that has vanished, it has no metric.
			f.pair = pair{}
			g.excuse(&f)
		}
	case p.reportedOnlyBy(cell.Variant):
		f.Outcome, f.Gap = New, &Gap{Kind: OnlyNew}
		g.Findings = append(g.Findings, f)
		return
	default:
		g.rows(p)
		return
	}
	// The program's own row speaks for all that it reports.
	if w.Parent == "" {
		g.Findings = append(g.Findings, f)
	}
}

// rows judges each metric of a cell that both sides measured.
func (g gating) rows(p pair) {
	w, first := p.table, len(g.Findings)
	if differs := w.Facts(p.cell).Differs; differs != "" && w.Parent == "" {
		g.Warnings = append(g.Warnings, Warning{Kind: OtherOutput, About: g.newFinding(p), Detail: differs})
	}
	g.noteLooserThresholds(p)
	for _, p.unit = range g.askedUnits(p) {
		if !p.onEqualInputs() || !p.unit.OfBuild() {
			g.row(p, g.share(p))
		}
	}
	var primary *Finding
	for _, f := range g.Findings[first:] {
		if f.Unit == w.Primary() {
			primary = &f
		}
	}
	g.unasked(p, primary)
}

// reportedOnlyBy says whether a pair is of a number that one side's program alone reports.
func (p pair) reportedOnlyBy(variant string) bool {
	has := func(variant string) bool { return len(p.table.Cell(variant).Samples[p.unit]) > 0 }
	return p.table.Parent != "" && !p.table.Unpaired && has(variant) && has(p.cell.Variant) != has(p.against)
}

func (g gating) row(p pair, share float64) {
	f := g.newFinding(p)
	f.Limit = share
	if p.table.Unpaired {
		old, now := p.table.Cell(p.against).Samples[p.unit], p.cell.Samples[p.unit]
		if len(old) == 0 {
			// Other tools' benchmarks each have units of their own.
			if len(now) > 0 && !math.IsInf(share, 1) {
				f.Outcome, f.Gap = New, &Gap{Kind: OnlyNew, Metric: p.unit.Label()}
				g.Findings = append(g.Findings, f)
			}
			return
		} else if len(now) > 0 {
			if margin, nights := g.nightly(p); margin > f.Limit {
				f.Limit = margin
				f.Notes = append(f.Notes, Note{Kind: Widened, Count: nights})
			}
		}
	}
	f.Change = g.change(p, min(f.Limit, maxMargin), 0)
	switch models := p.table.Models; {
	case f.Change == nil:
		f.Outcome, f.Gap = Unmeasured, p.absence()
		if p.table.Rounds < stats.FirstLook && p.table.Parent == "" {
			// Counters take turns.
			g.need(p, nil, compare.FewRounds)
		}
	case len(models) > 1:
		f.Outcome, f.Change, f.Gap = Unmeasured, nil, &Gap{Kind: OtherCPUs, Models: models}
	default:
		most := g.accept(&f)
		g.decide(&f, most)
		g.weighBaseline(&f, most)
	}
	g.Findings = append(g.Findings, f)
}

// maxMargin stands in for no limit where a comparison needs a margin.
const maxMargin = 0.5

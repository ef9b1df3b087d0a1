package check

import (
	"math"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// maxMargin is the margin of a comparison whose limit is larger or infinite.
const maxMargin = 0.5

// gating is the work of making one gate's findings.
type gating struct {
	judge       *Judge
	result      *GateResult
	rules       ruleSets
	baselines   baselines
	acceptances acceptances
	// live says that the run is still measuring, so that only the judge's needs will be read.
	live bool
}

func newGating(j *Judge, noise Noise) *gating {
	gate := j.run.Gate
	return &gating{
		judge:       j,
		result:      &GateResult{Gate: gate, Named: slices.Clone(gate.Edits)},
		rules:       rulesOf(gate),
		baselines:   baselines{j, noise},
		acceptances: acceptancesOf(j.run),
	}
}

func (g *gating) add(f Finding) { g.result.Findings = append(g.result.Findings, f) }

func (g *gating) warn(w Warning) { g.result.Warnings = append(g.result.Warnings, w) }

// judgeAll makes the findings of every table, and then those of the geomeans.
func (g *gating) judgeAll() {
	run := g.judge.run
	for _, name := range g.result.Vanished {
		g.addVanished(name)
	}
	// Until every table has begun there is no geomean, and only a table in progress can need more rounds.
	early := g.live && g.judge.awaitsTables()
	for _, w := range run.Tables {
		inProgress := !w.Process().Done && w.Process().Rounds > 0
		if inProgress || !early {
			g.judgeTable(w)
		}
	}
	means := geomeans{g.judge, g.result, g.rules, g.baselines}
	switch {
	case run.Partial() == "" && !early:
		// This comes first, because the geomeans remove the findings that were made only for them.
		g.findUnusedThresholds()
		means.judgeAll()
	case IsLoneShard(run):
		means.measureForJoining()
	}
}

// judgeTable judges each cell of a table that is not the baseline of another.
func (g *gating) judgeTable(w *results.Table) {
	isBaseline := map[string]bool{}
	for _, cell := range w.Cells {
		if baseline := w.Facts(cell).Baseline; baseline != cell.Variant {
			isBaseline[baseline] = true
		}
	}
	for _, cell := range w.Cells {
		if !isBaseline[cell.Variant] {
			g.judgeCell(pair{w, cell, w.Facts(cell).Baseline, w.Primary()})
		}
	}
}

func (g *gating) judgeCell(p pair) {
	f := newFinding(p)
	problem := p.problem()
	isOwnBaseline := p.against == p.cell.Variant
	// If a whole program is new or has failed, its own table says so for all the benchmarks that it reports.
	isProgram := p.table.Parent == ""
	switch {
	case isOwnBaseline && p.table.Unpaired, problem == nil && p.reportedOnlyBy(p.against):
		g.addVanished(f.CellName)
	case p.reportedByNeither():
		// There is nothing to judge.
	case (isOwnBaseline || p.other() == nil) && p.facts().Status == results.OK:
		if isProgram {
			g.addNew(f, "")
		}
	case problem != nil:
		if isProgram {
			g.addFailed(f, problem)
		}
	case p.reportedOnlyBy(p.cell.Variant):
		g.addNew(f, "")
	default:
		g.judgeMetrics(p)
	}
}

// addNew adds a finding about a cell, or one of its metrics, that only the new side has.
func (g *gating) addNew(f Finding, metric results.Metric) {
	f.Outcome = New
	f.Gap = &Gap{Kind: OnlyNew, Metric: metric}
	g.add(f)
}

func (g *gating) addVanished(name results.CellName) {
	f := Finding{CellName: name, Outcome: Unmeasured, Gap: &Gap{Kind: OnlyOld}}
	g.acceptances.excuse(&f)
	g.add(f)
}

func (g *gating) addFailed(f Finding, problem *Gap) {
	f.Outcome = Unmeasured
	f.Gap = problem
	if f.pair.onEqualInputs() {
		// Any acceptance of the workload excuses this, whatever its metric, as it does a vanished benchmark.
		f.pair = pair{}
		g.acceptances.excuse(&f)
	}
	g.add(f)
}

// judgeMetrics judges each gated metric of a cell that both sides measured.
func (g *gating) judgeMetrics(p pair) {
	if differs := p.facts().Differs; differs != "" && p.table.Parent == "" {
		g.warn(Warning{Kind: OtherOutput, About: newFinding(p), Detail: differs})
	}
	if !g.live {
		g.rules.nameRaisedThresholds(p, &g.result.Named)
	}
	first := len(g.result.Findings)
	for _, unit := range g.rules.gatedUnits(p) {
		// A cell on equal inputs has the same build as its original, which is judged already.
		if !p.onEqualInputs() || !unit.OfBuild() {
			g.judgeMetric(p.in(unit), g.rules.share(p.in(unit)))
		}
	}
	var primary *Finding
	for _, f := range g.result.Findings[first:] {
		if f.Unit == p.table.Primary() {
			primary = &f
		}
	}
	g.judgeImplicit(p, primary)
}

// judgeMetric adds the finding of a pair that may get worse by a share.
func (g *gating) judgeMetric(p pair, share float64) {
	f := newFinding(p)
	f.Limit = share
	if p.table.Unpaired && len(p.other().Samples[p.unit]) == 0 {
		// In other tools' files, each benchmark has its own units.
		if len(p.cell.Samples[p.unit]) > 0 && !math.IsInf(share, 1) {
			g.addNew(f, p.unit.Metric())
		}
		return
	}
	if noise, runs := g.baselines.noiseMargin(p); noise > 0 && noise > f.Limit {
		f.Limit = noise
		f.Notes = append(f.Notes, Note{Kind: Widened, Count: runs})
	}
	change := g.baselines.change(p, min(f.Limit, maxMargin))
	switch {
	case change == nil:
		f.Outcome = Unmeasured
		f.Gap = p.absence()
		if p.mayAwaitItsTurn() {
			g.judge.need(p, nil, compare.FewRounds)
		}
	case len(p.table.Models) > 1:
		f.Outcome = Unmeasured
		f.Gap = &Gap{Kind: OtherCPUs, Models: p.table.Models}
	default:
		f.Change = change
		most := g.acceptances.limitOf(&f)
		g.decide(&f, most)
		g.baselines.allowForOutlier(&f, most)
	}
	g.add(f)
}

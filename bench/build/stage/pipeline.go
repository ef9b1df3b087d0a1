//go:build linux

package stage

import (
	"context"
	"fmt"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A Pipeline takes one cell through its stages: Require, then Run, then Prove.
type Pipeline struct {
	// stages holds those that were asked for, and active those that this build goes through.
	stages, active []*namedStage
	dialect        *Dialect
	cell           *cell
	results        []results.Stage
}

// A namedStage is a stage of a cell.
type namedStage struct {
	definition
	stage
	// added holds the flags that it gave to [draft.add].
	added []string
	// fed is the recipe that its feed was given.
	fed driver.Recipe
}

func (s *namedStage) trains() bool {
	switch s.stage.(type) {
	case feedbackTrainer, rewriteTrainer:
		return true
	}
	return false
}

// New gives the stages that flags and words ask for, and the flags that are left.
func (l *Dialect) New(flags []string, words []matrix.StageWord) (p *Pipeline, rest []string, err error) {
	requests, rest := l.requestsOf(flags, words)
	p = &Pipeline{dialect: l}
	for _, d := range l.definitions {
		if requests[d.name] == nil {
			continue
		}
		for _, name := range d.excludes {
			if name != d.name && requests[name] != nil {
				return nil, nil, fmt.Errorf("+%s and +%s cannot go together", name, d.name)
			}
		}
		s, err := d.create(*requests[d.name])
		if err != nil {
			return nil, nil, fmt.Errorf("+%s %w", d.name, err)
		}
		p.stages = append(p.stages, &namedStage{definition: d, stage: s})
	}
	if m := p.measurer(); m != nil && p.lastToTrain() == nil {
		return nil, nil, fmt.Errorf("+%s needs a stage that trains, as in \"+pgo +%[1]s\"", m.name)
	}
	return p, rest, nil
}

// measurer gives the [measuringStage], or nil.
func (p *Pipeline) measurer() *namedStage {
	for _, s := range p.stages {
		if _, ok := s.stage.(measuringStage); ok {
			return s
		}
	}
	return nil
}

func (p *Pipeline) lastToTrain() *namedStage {
	for _, s := range slices.Backward(p.stages) {
		if s.trains() {
			return s
		}
	}
	return nil
}

// Results says what became of the stages: the evidence of those that were proved, and why one failed.
func (p *Pipeline) Results() []results.Stage { return p.results }

func (p *Pipeline) failed(s *namedStage, err error) error {
	p.results = append(p.results, results.Stage{Name: s.name, Evidence: err.Error(), Added: s.added})
	return fmt.Errorf("%s: %w", s.name, err)
}

// Require finds the stages' tools, and adds to r what all of the cell's builds need.
func (p *Pipeline) Require(ctx context.Context, c *driver.Cell, d driver.Driver, r *driver.Recipe) error {
	p.cell = &cell{Cell: c, Driver: d}
	for _, s := range p.stages {
		p.cell.traits |= s.traits
	}
	// Stages read symbols, for their work or for its proof.
	r.KeepSymbols = len(p.stages) > 0 || c.FlagSet.Control
	for _, s := range p.stages {
		var err error
		changing := draft{Recipe: r}
		switch {
		case s.lacking != "":
			err = toolchain.Skip("%s", s.lacking)
		case s.only != "" && s.only != c.Toolchain.Family:
			err = toolchain.Skip("only %s has this stage", s.only)
		case s.readsIR && c.Toolchain.Intel:
			err = toolchain.Skip("icx cannot print its IR, which is the evidence of this stage")
		case c.Kind() == driver.Prebuilt && !s.prebuilt:
			err = toolchain.Skip("%s has no source to build again", c.Workload.Binary)
		default:
			err = s.require(ctx, p.cell, &changing)
		}
		s.added = changing.added
		if err != nil {
			return p.failed(s, err)
		}
	}
	return nil
}

// NeedsControl reports whether Require added flags for which a stage must not get the credit.
func (p *Pipeline) NeedsControl() bool {
	return p.measurer() == nil && slices.ContainsFunc(p.stages, func(s *namedStage) bool { return s.added != nil })
}

// RunOptions changes a cell's final build, and none that it trains.
type RunOptions struct {
	// Annotated gives it symbols, debug information and the compiler's remarks.
	Annotated bool
	// Pad holds any object of padding, which comes first in each of its links.
	Pad []string
}

// Run makes the cell's program from the recipe that Require completed.
func (p *Pipeline) Run(ctx context.Context, r driver.Recipe, o RunOptions) (*driver.Artifact, error) {
	p.cell.annotated = o.Annotated
	p.active = slices.Clone(p.stages)
	if p.cell.FlagSet.Control {
		p.active = p.controlStages()
	}
	if o.Annotated {
		p.active = slices.DeleteFunc(p.active, func(s *namedStage) bool { return s.traits.has(strips) })
	}
	if p.measurer() != nil && slices.Contains(p.active, p.lastToTrain()) {
		return p.runToTraining(ctx, r, o)
	}
	return p.run(ctx, p.active, r, o)
}

// controlStages leaves out the stages that added flags, and those built on them.
func (p *Pipeline) controlStages() []*namedStage {
	left := map[string]bool{}
	for _, s := range p.stages {
		left[s.name] = s.added != nil
	}
	return slices.DeleteFunc(slices.Clone(p.stages), func(s *namedStage) bool {
		return left[s.name] || slices.ContainsFunc(s.implies, func(name string) bool { return left[name] })
	})
}

func (p *Pipeline) run(
	ctx context.Context,
	stages []*namedStage,
	r driver.Recipe,
	o RunOptions,
) (*driver.Artifact, error) {
	if err := p.feed(ctx, stages, &r); err != nil {
		return nil, err
	}
	r = r.With(p.cell.FlagSet.Late...)
	r.Pad = o.Pad
	a, err := p.cell.Make(ctx, r)
	if err == nil && o.Annotated {
		a, err = annotate(ctx, p.cell, p.dialect.annotated(p.cell, r), a)
	}
	if err != nil {
		return nil, err
	}
	for _, s := range stages {
		if rewriter, ok := s.stage.(rewriteStage); ok {
			if err := rewriter.rewrite(ctx, p.cell, a); err != nil {
				return nil, p.failed(s, err)
			}
		}
	}
	return a, nil
}

func (p *Pipeline) feed(ctx context.Context, stages []*namedStage, r *driver.Recipe) error {
	for _, s := range stages {
		if feedback, ok := s.stage.(feedbackStage); ok {
			s.fed = *r
			if err := feedback.feed(ctx, p.cell, r); err != nil {
				return p.failed(s, err)
			}
		}
	}
	return nil
}

// runToTraining goes as far as the cell's last training build, which is then its program.
func (p *Pipeline) runToTraining(ctx context.Context, r driver.Recipe, o RunOptions) (*driver.Artifact, error) {
	last, measurer := p.lastToTrain(), p.measurer()
	earlier := p.active[:slices.Index(p.active, last)]
	var made trainingBuild
	switch trainer := last.stage.(type) {
	case feedbackTrainer:
		err := p.feed(ctx, earlier, &r)
		if err != nil {
			return nil, err
		}
		r.Pad = o.Pad
		if made, err = trainer.buildForTraining(ctx, p.cell, r); err != nil {
			return nil, p.failed(last, err)
		}
	case rewriteTrainer:
		a, err := p.run(ctx, earlier, r, o)
		if err != nil {
			return nil, err
		}
		if made, err = trainer.rewriteForTraining(ctx, p.cell, a); err != nil {
			return nil, p.failed(last, err)
		}
	}
	a, err := measurer.stage.(measuringStage).adopt(made, last.name)
	if err != nil {
		return nil, p.failed(measurer, err)
	}
	// Only the stages that merely add flags are complete.
	p.active = slices.DeleteFunc(p.active, func(s *namedStage) bool {
		_, feeds := s.stage.(feedbackStage)
		_, rewrites := s.stage.(rewriteStage)
		return feeds || rewrites
	})
	return a, nil
}

// Prove has each stage that Run went through show that it applied to a.
func (p *Pipeline) Prove(ctx context.Context, a *driver.Artifact) error {
	for _, s := range p.active {
		evidence, err := s.prove(ctx, p.cell, a)
		if err != nil {
			return p.failed(s, err)
		}
		p.results = append(p.results, results.Stage{Name: s.name, Applied: true, Evidence: evidence, Added: s.added})
	}
	return nil
}

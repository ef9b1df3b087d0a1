//go:build linux

package stage

import (
	"context"
	"fmt"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/results"
)

// A Pipeline takes one cell through its stages: Require, then Run, then Prove.
type Pipeline struct {
	// stages holds the stages that were asked for.
	stages []*namedStage
	// active holds the stages that this build goes through. A control, for example, leaves some out.
	active  []*namedStage
	dialect *Dialect
	cell    *cell
	results []results.Stage
}

// A namedStage is a stage of one cell, with its definition.
type namedStage struct {
	definition
	stage
	// added holds the flags that the stage passed to [draft.add].
	added []string
	// fed is the recipe that its feed method was given.
	fed driver.Recipe
}

func (s *namedStage) trains() bool {
	switch s.stage.(type) {
	case feedbackTrainer, rewriteTrainer:
		return true
	}
	return false
}

// checkApplies skips a cell whose compiler or workload cannot have the stage.
func (d definition) checkApplies(c *driver.Cell) error {
	switch {
	case d.lacking != "":
		return toolchain.Skip("%s", d.lacking)
	case d.only != "" && d.only != c.Toolchain.Family:
		return toolchain.Skip("only %s has this stage", d.only)
	case d.readsIR && c.Toolchain.Intel:
		return toolchain.Skip("icx cannot print its IR, which is the evidence of this stage")
	case c.Kind() == driver.Prebuilt && !d.prebuilt:
		return toolchain.Skip("%s has no source to build again", c.Workload.Binary)
	}
	return nil
}

// measurer returns the [measuringStage], or nil.
func (p *Pipeline) measurer() *namedStage {
	for _, s := range p.stages {
		if _, ok := s.stage.(measuringStage); ok {
			return s
		}
	}
	return nil
}

// lastToTrain returns the last stage that trains, or nil.
func (p *Pipeline) lastToTrain() *namedStage {
	for _, s := range slices.Backward(p.stages) {
		if s.trains() {
			return s
		}
	}
	return nil
}

// Results returns the evidence of each stage that was proved, and the reason of any stage that failed.
func (p *Pipeline) Results() []results.Stage { return p.results }

// failed records a stage's failure, and returns the error with the stage's name.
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
		if err := s.checkApplies(c); err != nil {
			return p.failed(s, err)
		}
		changing := draft{Recipe: r}
		err := s.require(ctx, p.cell, &changing)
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

// RunOptions changes a cell's final build. It does not change the builds that are trained.
type RunOptions struct {
	// Annotated gives the build symbols, debug information and the compiler's remarks.
	Annotated bool
	// Pad holds any object of padding, which comes first in each of the build's links.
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

// controlStages leaves out the stages that added flags, and the stages that need them.
func (p *Pipeline) controlStages() (kept []*namedStage) {
	var missing trait
	for _, s := range p.stages {
		if s.added != nil || missing.has(s.needs) {
			missing |= s.traits
		} else {
			kept = append(kept, s)
		}
	}
	return kept
}

// run feeds the recipe through the stages, makes the final build, and has the stages rewrite it.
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
	if err != nil {
		return nil, err
	}
	if o.Annotated {
		a, err = annotate(ctx, p.cell, p.dialect.annotated(p.cell, r), a)
		if err != nil {
			return nil, err
		}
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
	last := p.lastToTrain()
	measurer := p.measurer()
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

//go:build linux

package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/results"
)

const remedies = "if it prints timings or floats, give the workload ignore (a pattern), tolerance, or check (a command)"

// remedyFor says what to do about a variant whose output
// differs from that of the model, the cell that it is checked against.
func remedyFor(e, model *builtCell) string {
	if e.product.ReordersMath || model.product.ReordersMath {
		const format = "icx reorders floating-point arithmetic, so give it %s, or the workload a tolerance"
		return fmt.Sprintf(format, toolchain.StrictMath)
	}
	return remedies
}

// A reference is a baseline's output, and the CPUs that it was produced on.
type reference struct {
	*workload.Reference
	cpus []int
}

// unstableOutput is a baseline that disagrees with itself, so that no variant
// can be checked against it.
type unstableOutput struct{ error }

func (u *unstableOutput) Unwrap() error { return u.error }

func isUnstable(err error) bool {
	unstable, _ := errors.AsType[*unstableOutput](err)
	return unstable != nil
}

// outputs checks each execution's output against that of its baseline.
type outputs struct {
	env        *tableEnv
	programs   *programs
	references map[*builtCell]reference
}

// verify compares the output of the execution that has just ended in e's sandbox with a reference.
func (c *outputs) verify(ctx context.Context, e *builtCell, ref *workload.Reference) (err error) {
	sandbox := c.programs.sandbox(e)
	program := c.programs.folders.program(e, e.product.Program)
	c.env.lanes.Concurrently(func() { err = sandbox.Verify(ctx, program, ref) })
	return err
}

// check verifies the execution of e that has just ended.
func (c *outputs) check(ctx context.Context, e *builtCell, o workload.Options) error {
	// Without its baseline, a variant must at least agree with itself.
	model := e.baseline
	if _, ok := c.references[model]; !ok || model.side() != e.side() {
		model = e
	}
	ref, ok := c.references[model]
	if !ok {
		return c.adopt(ctx, e, o)
	}
	mismatch := c.verify(ctx, e, ref.Reference)
	if !workload.IsWrongOutput(mismatch) || !c.programs.workload.Output.Check.IsZero() {
		return mismatch
	}
	if !model.ok() {
		return fmt.Errorf("against %s, %w", model.Cell.Variant, mismatch)
	}
	return c.blame(ctx, e, model, o, mismatch)
}

// adopt makes e's output the reference.
func (c *outputs) adopt(ctx context.Context, e *builtCell, o workload.Options) error {
	ref, err := c.programs.sandbox(e).Keep()
	if err != nil {
		return err
	}
	if ref.Empty {
		c.env.note(results.Note{Kind: results.PrintsNothing})
	}
	// A check may reject the baseline too.
	if err := c.verify(ctx, e, ref); err != nil {
		return err
	}
	for other, theirs := range c.references {
		areBaselines := e.baseline == e && other.baseline == other && other != e
		if areBaselines && other.side() == e.side() && c.verify(ctx, e, theirs.Reference) != nil {
			c.env.note(results.Note{Kind: results.BaselinesDiffer})
		}
	}
	if old, ok := c.references[e.baseline]; ok && e.Cell.Differs == "" {
		// Another revision may well be meant to give another answer.
		if err := c.verify(ctx, e, old.Reference); workload.IsWrongOutput(err) {
			e.Cell.Differs = err.Error()
			c.env.out.Cell(e.Cell)
		}
	}
	c.references[e] = reference{ref, o.CPUs}
	return nil
}

// blame finds out whose fault a mismatch is, by running the model again.
func (c *outputs) blame(ctx context.Context, e, model *builtCell, o workload.Options, mismatch error) error {
	ref := c.references[model]
	got, err := c.programs.sandbox(e).Keep()
	if err != nil {
		return err
	}
	plain := workload.Options{CPUs: o.CPUs, LoadCPUs: o.LoadCPUs, Env: o.Env}
	if _, err := c.programs.execute(ctx, model, model.product.Program, plain); err != nil {
		return fmt.Errorf("against %s, %w", model.Cell.Variant, mismatch)
	}
	// A program may print how many CPUs it has, and the warm-up had others.
	if !slices.Equal(ref.cpus, o.CPUs) && c.verify(ctx, model, got) == nil {
		c.references[model] = reference{got, o.CPUs}
		return nil
	}
	again := c.verify(ctx, model, ref.Reference)
	if again == nil && e != model {
		return fmt.Errorf("against %s, %w; %s", model.Cell.Variant, mismatch, remedyFor(e, model))
	}
	if again != nil {
		mismatch = again
	}
	err = fmt.Errorf("%s does not print the same each time: %w; %s; if it alters its files, restore them with prepare",
		model.Cell.Variant, mismatch, remedies)
	if model != e.baseline {
		return err
	}
	return &unstableOutput{err}
}

//go:build linux

package bench

import (
	"context"
	"fmt"
	"slices"

	"github.com/optbench/optbench/bench/workload"
)

const remedies = "if it prints timings or floats, give the workload ignore (a pattern), tolerance, or check (a command)"

// A reference is a baseline's output, and the CPUs that it was produced on.
type reference struct {
	*workload.Reference
	cpus []int
}

// unstableOutput is a baseline that disagrees with itself, so that no variant
// can be checked against it.
type unstableOutput struct{ error }

func (u *unstableOutput) Unwrap() error { return u.error }

// checkOutput verifies the execution of e that has just ended.
func (m *measurement) checkOutput(ctx context.Context, e *entrant, o workload.Options) error {
	// Without its baseline, a variant must at least agree with itself.
	judge := e.baseline
	if _, ok := m.references[judge]; !ok || judge.revision() != e.revision() {
		judge = e
	}
	ref, ok := m.references[judge]
	if !ok {
		return m.adopt(ctx, e, o)
	}
	mismatch := m.sandbox(e).Verify(ctx, e.product.Program, ref.Reference)
	if !workload.IsWrongOutput(mismatch) || !m.workload.Output.Check.IsZero() {
		return mismatch
	}
	if !judge.ok() {
		return fmt.Errorf("against %s, %w", judge.record.Variant, mismatch)
	}
	return m.blame(ctx, e, judge, o, mismatch)
}

// adopt makes e's output the reference.
func (m *measurement) adopt(ctx context.Context, e *entrant, o workload.Options) error {
	ref, err := m.sandbox(e).Keep()
	if err != nil {
		return err
	}
	if ref.Empty {
		m.note(
			"the program prints nothing, so only its exit status is checked; name files that it writes under outputs",
		)
	}
	// A check may reject the baseline too.
	if err := m.sandbox(e).Verify(ctx, e.product.Program, ref); err != nil {
		return err
	}
	for other, theirs := range m.references {
		if other.baseline == other && other != e && e.baseline == e && other.revision() == e.revision() &&
			m.sandbox(e).Verify(ctx, e.product.Program, theirs.Reference) != nil {
			m.note("the baselines print different output, so their times cannot be compared with each other")
		}
	}
	if old, ok := m.references[e.baseline]; ok && e.record.Differs == "" {
		// Another revision may well be meant to give another answer.
		if err := m.sandbox(e).Verify(ctx, e.product.Program, old.Reference); workload.IsWrongOutput(err) {
			e.record.Differs = m.secrets.hide(err.Error())
			m.recorder.Cell(e.record)
		}
	}
	m.references[e] = reference{ref, o.CPUs}
	return nil
}

// blame finds out whose fault a mismatch is, by running the judge again.
func (m *measurement) blame(ctx context.Context, e, judge *entrant, o workload.Options, mismatch error) error {
	ref := m.references[judge]
	got, err := m.sandbox(e).Keep()
	if err != nil {
		return err
	}
	if _, err := m.run(ctx, judge, workload.Options{CPUs: o.CPUs, LoadCPUs: o.LoadCPUs, Env: o.Env}); err != nil {
		return fmt.Errorf("against %s, %w", judge.record.Variant, mismatch)
	}
	// A program may print how many CPUs it has, and the warm-up had others.
	if !slices.Equal(ref.cpus, o.CPUs) && m.sandbox(e).Verify(ctx, judge.product.Program, got) == nil {
		m.references[judge] = reference{got, o.CPUs}
		return nil
	}
	again := m.sandbox(e).Verify(ctx, judge.product.Program, ref.Reference)
	if again == nil && e != judge {
		return fmt.Errorf("against %s, %w; %s", judge.record.Variant, mismatch, remedies)
	}
	if again != nil {
		mismatch = again
	}
	err = fmt.Errorf("%s does not print the same each time: %w; %s; if it alters its files, restore them with prepare",
		judge.record.Variant, mismatch, remedies)
	if judge != e.baseline {
		return err
	}
	return &unstableOutput{err}
}

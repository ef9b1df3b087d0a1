//go:build linux

package bench

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/bench/race"
	"github.com/optbench/optbench/bench/sides"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// revisions makes sure that a table which compares two revisions compares what it claims to.
type revisions struct {
	programs *programs
	table    *race.LiveTable
	// read holds the files that the run's builds, and its programs so far, have read. All tables share it.
	read matrix.Paths
	// mayAdd says that cells may be added, to compare the two programs on equal inputs.
	mayAdd bool
	// examined says that an earlier visit has done the work.
	examined bool
}

func (b *builds) readByBuilds() matrix.Paths {
	read := matrix.Paths{}
	for _, builtCells := range b.builtCells {
		if e := builtCells[0]; e.source.Workload.Comparison != nil {
			sides.NoteRead(read, slices.Concat(e.product.Evidence.Building, e.product.Evidence.Training)...)
		}
	}
	return read
}

// examine goes through the table's pairs, once they have been warmed up.
func (r *revisions) examine(ctx context.Context) {
	if r.examined {
		return
	}
	r.examined = true
	for _, now := range r.programs.alive() {
		if old := now.baseline; old.revision() != now.revision() && old.ok() && now.ok() {
			r.examinePair(ctx, old, now)
		}
	}
}

func (r *revisions) side(e *builtCell) sides.Side {
	sandbox := r.programs.sandbox(e)
	s := sides.Side{Workload: e.source.Workload, Tree: sandbox.Tree(), Product: e.product}
	s.WarmUp = sandbox.Observation(r.programs.env.session.Store.Owns)
	s.ProductsRead = sandbox.ProductsRead()
	sides.NoteRead(r.read, s.WarmUp)
	return s
}

func (r *revisions) examinePair(ctx context.Context, old, now *builtCell) {
	env := r.programs.env
	pair := sides.Pair{Old: r.side(old), New: r.side(now), SameCode: identity(old.product) == identity(now.product)}
	if err := pair.CheckBase(r.read); err != nil {
		env.out.fail(old.Cell, err)
		return
	}
	if wanted := pair.New.Wanted(); len(wanted) > 0 {
		for i, path := range wanted {
			wanted[i] = now.source.Workload.Comparison.Name(path)
		}
		env.note(results.Note{Kind: results.IgnoredFiles, Text: phrase.List(wanted)})
	}
	inputs := pair.Inputs(env.session.Store, r.programs.row.Command.String())
	if inputs.Equal {
		return
	}
	if pair.SameCode {
		old.Cell.Identity = identityWithFiles(identity(old.product), old.Cell.Revision)
		env.out.Cell(old.Cell)
	}
	now.Cell.ChangedInputs = slices.Clip(inputs.Changed)
	now.Cell.Unobserved = inputs.Blind
	for _, name := range inputs.Built {
		w := now.source.Workload
		now.Cell.ChangedInputs = append(now.Cell.ChangedInputs, w.Comparison.Name(filepath.Join(w.Dir, name)))
	}
	if !pair.SameCode && now.Cell.ChangedInputs != nil && r.mayAdd {
		now.Cell.EqualInputs = r.equalInputs(ctx, old, now, inputs)
	}
	env.out.Cell(now.Cell)
}

// The endings of the variants that run with one side's files.
const (
	onOldInputs = "@old-inputs"
	onNewInputs = "@new-inputs"
)

// equalInputs adds cells that compare the two programs on the same inputs: the old inputs or,
// if the new program fails on them, the new inputs. It returns the variant that has the new program.
func (r *revisions) equalInputs(ctx context.Context, old, now *builtCell, inputs sides.Inputs) string {
	added := withFilesOf(now, old, onOldInputs, inputs)
	baseline := old
	err := r.try(ctx, added, old)
	if err != nil {
		oldOnNew := withFilesOf(old, now, onNewInputs, inputs)
		if r.try(ctx, oldOnNew, now) == nil {
			r.admit(oldOnNew, oldOnNew)
			added = withFilesOf(now, now, onNewInputs, inputs)
			baseline = oldOnNew
			err = nil
		}
	}
	// Built data that only its own side can read is a part of the program.
	if ctx.Err() != nil || err != nil && inputs.Changed == nil {
		return ""
	}
	out := r.programs.env.out
	r.admit(added, baseline)
	r.programs.shareErrorRate(out)
	if err != nil {
		out.fail(added.Cell, fmt.Errorf("neither side runs on the other's inputs: %w", err))
	}
	return added.Cell.Variant
}

// withFilesOf returns a new cell that runs the code of one cell with the files of another.
func withFilesOf(code, files *builtCell, ending string, inputs sides.Inputs) *builtCell {
	added := *code
	added.filesOf = files.filesOf
	added.data = map[string]workload.File{}
	added.product.Program.SetupVariables = files.product.Program.SetupVariables
	for _, name := range inputs.Built {
		added.data[name] = files.product.Program.Files[name]
	}
	added.Cell = &results.Cell{
		Workload: code.Cell.Workload,
		Variant:  code.Cell.Variant + ending,
		Revision: code.Cell.Revision,
		Role:     results.EqualInputsRole,
		Status:   results.OK,
		Binary:   code.Cell.Binary,
		Flags:    code.Cell.Flags,
		Cached:   true,
		Identity: identityWithFiles(identity(code.product), ending),
	}
	return &added
}

// try runs a new cell once, in the sandbox of its files' owner. If that fails, the sandbox is reset.
func (r *revisions) try(ctx context.Context, added, owner *builtCell) error {
	p := r.programs
	p.env.status(0, "warming up %s", added.Cell.Variant)
	options := p.env.options()
	options.Inspect = true
	// Other lanes pause, since a failure that they caused would be blamed on the inputs.
	var err error
	p.env.lanes.Alone(func() { _, err = p.execute(ctx, added, added.product.Program, options) })
	if err != nil {
		p.failSandbox(ctx, owner, p.reset(ctx, owner))
	}
	return err
}

func (r *revisions) admit(e, baseline *builtCell) {
	p := r.programs
	e.baseline = baseline
	e.Cell.Baseline = baseline.Cell.Variant
	if recorded := p.record.Cell(e.Cell.Variant); recorded != nil {
		// The run is being resumed.
		e.Cell = recorded
	} else {
		p.env.out.Cell(e.Cell)
	}
	p.builtCells = append(p.builtCells, e)
	p.byContender[&e.Contender] = e
	p.reports.admit(e)
	r.table.Contenders = append(r.table.Contenders, &e.Contender)
}

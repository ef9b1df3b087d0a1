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
	table    *race.Table
	// read holds the files that the run's builds, and its programs so far, have read. All tables share it.
	read matrix.Paths
	// adds says that the table may get entrants on equal inputs.
	adds bool
	// examined says that an earlier visit has done the work.
	examined bool
}

func (b *builds) readByBuilds() matrix.Paths {
	read := matrix.Paths{}
	for _, entrants := range b.entrants {
		if e := entrants[0]; e.source.Workload.Comparison != nil {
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

func (r *revisions) side(e *entrant) sides.Side {
	sandbox := r.programs.sandbox(e)
	s := sides.Side{Workload: e.source.Workload, Tree: sandbox.Tree(), Product: e.product}
	s.WarmUp = sandbox.Observation(r.programs.site.session.Store.Owns)
	s.ProductsRead = sandbox.ProductsRead()
	sides.NoteRead(r.read, s.WarmUp)
	return s
}

func (r *revisions) examinePair(ctx context.Context, old, now *entrant) {
	site := r.programs.site
	pair := sides.Pair{Old: r.side(old), New: r.side(now), SameCode: identity(old.product) == identity(now.product)}
	if err := pair.CheckBase(r.read); err != nil {
		site.out.fail(old.Cell, err)
		return
	}
	if wanted := pair.New.Wanted(); len(wanted) > 0 {
		for i, path := range wanted {
			wanted[i] = now.source.Workload.Comparison.Name(path)
		}
		site.note(results.Note{Kind: results.IgnoredFiles, Text: phrase.List(wanted)})
	}
	inputs := pair.Inputs(site.session.Store, r.programs.row.Command.String())
	if inputs.Equal {
		return
	}
	if pair.SameCode {
		old.Cell.Identity = amidOtherFiles(identity(old.product), old.Cell.Revision)
		site.out.Cell(old.Cell)
	}
	now.Cell.ChangedInputs, now.Cell.Unobserved = slices.Clip(inputs.Changed), inputs.Blind
	for _, name := range inputs.Built {
		w := now.source.Workload
		now.Cell.ChangedInputs = append(now.Cell.ChangedInputs, w.Comparison.Name(filepath.Join(w.Dir, name)))
	}
	if !pair.SameCode && now.Cell.ChangedInputs != nil && r.adds {
		now.Cell.EqualInputs = r.equalInputs(ctx, old, now, inputs)
	}
	site.out.Cell(now.Cell)
}

// The endings of the variants that run among one side's files.
const (
	onOldInputs = "@old-inputs"
	onNewInputs = "@new-inputs"
)

// equalInputs sets the two programs against each other on the same inputs: the old ones or,
// if the new program cannot take those, the new ones. It gives the variant that has the new program.
func (r *revisions) equalInputs(ctx context.Context, old, now *entrant, inputs sides.Inputs) string {
	guest, baseline := guestOf(now, old, onOldInputs, inputs), old
	err := r.try(ctx, guest, old)
	if oldOnNew := guestOf(old, now, onNewInputs, inputs); err != nil && r.try(ctx, oldOnNew, now) == nil {
		r.admit(oldOnNew, oldOnNew)
		guest, baseline, err = guestOf(now, now, onNewInputs, inputs), oldOnNew, nil
	}
	// Built data that only its own side can read is a part of the program.
	if ctx.Err() != nil || err != nil && inputs.Changed == nil {
		return ""
	}
	out := r.programs.site.out
	r.admit(guest, baseline)
	r.programs.shareErrorRate(out)
	if err != nil {
		out.fail(guest.Cell, fmt.Errorf("neither side runs on the other's inputs: %w", err))
	}
	return guest.Cell.Variant
}

// guestOf gives an entrant that has the code of one, and runs among the files of another.
func guestOf(code, files *entrant, ending string, inputs sides.Inputs) *entrant {
	guest := *code
	guest.among, guest.data = files.among, map[string]workload.File{}
	guest.product.Program.SetupVariables = files.product.Program.SetupVariables
	for _, name := range inputs.Built {
		guest.data[name] = files.product.Program.Files[name]
	}
	guest.Cell = &results.Cell{
		Workload: code.Cell.Workload,
		Variant:  code.Cell.Variant + ending,
		Revision: code.Cell.Revision,
		Role:     results.EqualInputsRole,
		Status:   results.OK,
		Binary:   code.Cell.Binary,
		Flags:    code.Cell.Flags,
		Cached:   true,
		Identity: amidOtherFiles(identity(code.product), ending),
	}
	return &guest
}

// try runs a guest once. If that fails, its host gets a fresh sandbox.
func (r *revisions) try(ctx context.Context, guest, host *entrant) error {
	p := r.programs
	p.site.status(0, "warming up %s", guest.Cell.Variant)
	options := p.site.options()
	options.Inspect = true
	_, err := p.execute(ctx, guest, guest.product.Program, options)
	if err != nil {
		p.failSandbox(ctx, host, p.reset(ctx, host))
	}
	return err
}

func (r *revisions) admit(e, baseline *entrant) {
	p := r.programs
	e.baseline, e.Cell.Baseline = baseline, baseline.Cell.Variant
	if recorded := p.record.Cell(e.Cell.Variant); recorded != nil {
		// The run is being resumed.
		e.Cell = recorded
	} else {
		p.site.out.Cell(e.Cell)
	}
	p.entrants, p.byContender[&e.Contender] = append(p.entrants, e), e
	p.reports.admit(e)
	r.table.Contenders = append(r.table.Contenders, &e.Contender)
}

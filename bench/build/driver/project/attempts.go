//go:build linux

package project

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/filekind"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A view says which of the folder's files one attempt at a build is given, and which of its own flags it keeps.
type view struct {
	// removed names old products that the build would not remake.
	removed []string
	// ownOnly withholds the files that git ignores, except for the paths in lent.
	ownOnly bool
	lent    []string

	exemptions exemptionPolicy
}

// makesOwnFiles reports whether a workload's build starts without the files that git ignores. Both sides of a
// comparison do, because those files belong to the working tree and may be stale.
func makesOwnFiles(w *matrix.Workload) bool { return w.Comparison != nil && !w.Borrows(w.Dir) }

func (v view) withholds(w *matrix.Workload, path string) bool {
	return workload.Observation{OwnOnly: v.ownOnly, Lent: v.lent}.Withheld(path) && w.Borrows(path)
}

// An attempt is one run of the build command.
type attempt struct {
	step.Discovery[Facts]
	err error
	// incomplete says that the command failed or made no program, which a withheld file could explain.
	incomplete bool
	// missed lists the withheld files that the command looked for, the most recent first.
	missed []string
	// exempting is nil if the command did not run.
	exempting *exemptionLog
}

// byProduct matches the files that make looks for, but does not need.
var byProduct = regexp.MustCompile(`\.(d|Po|Plo|gcda|gcno|log)$`)

// singleLoans is how many files are lent one at a time, each at the cost of a failed build.
const singleLoans = 6

// buildWhole runs the build, and repeats it with another view until it succeeds with as few of the user's ignored
// files as possible, and with the right exemptions.
func (d *Runner) buildWhole(ctx context.Context, r driver.Recipe) (step.Discovery[Facts], error) {
	v := view{ownOnly: makesOwnFiles(d.cell.Workload), exemptions: d.exemptions}
	// Exemptions are corrected only once. Otherwise a build whose flags depend on them could be repeated for ever.
	isSettled := false
	var leftoverErr error
	var tried []workload.Input
	for {
		a := d.runProject(ctx, r, v)
		// The files that earlier attempts used are inputs too: with other content, such an attempt might have
		// succeeded.
		a.Tried = tried
		tried = slices.Concat(tried, a.Seen.Inputs)
		old, isLeftover := errors.AsType[*leftover](a.err)
		switch {
		case a.err == nil && d.wantedData(a.Seen) != nil:
			v.lent = slices.Concat(v.lent, d.wantedData(a.Seen))
		case a.err == nil && !isSettled && !a.exempting.followed(a.Facts.Exemptions):
			v.exemptions = a.Facts.Exemptions
			isSettled = true
		case a.err == nil, ctx.Err() != nil:
			return a.Discovery, a.err
		case isLeftover && !slices.Contains(v.removed, old.name):
			// A rule with no prerequisites remakes its target only if that is missing.
			v.removed = append(v.removed, old.name)
			if leftoverErr == nil {
				leftoverErr = a.err
			}
		case leftoverErr != nil:
			return a.Discovery, leftoverErr
		case v.exemptions == nil && a.mayLackExemption():
			v.exemptions = keepingAll()
		case !d.lendMore(&v, a):
			return a.Discovery, a.err
		}
	}
}

// mayLackExemption reports whether a failed attempt could have succeeded with all of the project's exemptions.
func (a attempt) mayLackExemption() bool {
	return a.incomplete && workload.AsFailure(a.err).Status != results.Timeout && !a.exempting.followed(keepingAll())
}

// wantedData lists the withheld data files that a build looked for, and succeeded without. Optional code is not
// listed, since the build may have generated its own elsewhere.
func (d *Runner) wantedData(seen workload.Observation) (paths []string) {
	tree := d.cell.Tree
	for _, wanted := range tree.Wanted(d.cell.Workload, seen) {
		isCode := func(path string) bool {
			if path != wanted && !strings.HasPrefix(path, wanted+"/") {
				return false
			}
			kind := filekind.Of(path, tree.Root+path)
			return kind != filekind.Data && kind != filekind.Document
		}
		if !byProduct.MatchString(wanted) && !tree.Has(isCode) {
			paths = append(paths, wanted)
		}
	}
	return paths
}

// lendMore widens a view after a failed attempt, and reports whether that was possible.
func (d *Runner) lendMore(v *view, a attempt) bool {
	w := d.cell.Workload
	switch {
	case !v.ownOnly, !a.incomplete, workload.AsFailure(a.err).Status == results.Timeout:
		return false
	case len(a.missed) > 0 && len(v.lent) < singleLoans:
		// The last thing that a build looks for is most often what it fails on.
		v.lent = append(slices.Clip(v.lent), a.missed[0])
	case len(a.missed) > 0:
		v.lent = slices.Concat(v.lent, a.missed)
	case d.cell.Tree.Has(func(path string) bool { return v.withholds(w, path) }):
		// The build missed no file by name. It may have looked with a pattern, or it was not traced, so it gets
		// everything.
		v.lent = []string{w.Dir}
	default:
		return false
	}
	return true
}

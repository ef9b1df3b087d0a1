//go:build linux

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/git"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// digestLength is how much of a digest a header keeps.
const digestLength = 16

func (e *Cells) describe(ctx context.Context, s *Session, h *results.Header) (err error) {
	h.Matrix = e.matrix.Path
	h.Plan = e.plan(e.matrix.Measure)
	h.Shard = e.shard
	h.Lanes = e.laneCount(s.machine)
	if e.shard != nil {
		// A shard has a file of its own, among its siblings'.
		h.ID += fmt.Sprintf("_%dof%d", e.shard.Index, e.shard.Count)
	}
	h.Commit, h.Dirty = git.Head(ctx, e.matrix.Dir)
	if err := git.Unreadable(ctx, e.matrix.Dir); err != nil {
		s.log("warning: the run is stored without its commit: %v", err)
	}
	h.Gate = s.secrets.hideGate(e.question.Gate)
	h.Claims = e.question.Claims
	h.Sides = s.secrets.hideSides(e.question.Sides)
	s.Progress.Status("reading the compilers and the sources", 0, 0, 0)
	for _, c := range e.matrix.Compilers {
		if !slices.ContainsFunc(e.cells, func(cell matrix.Cell) bool { return cell.Compiler == c }) {
			continue
		}
		if tc, err := s.Builder.Toolchain(ctx, c); err == nil {
			described := tc.Describe(ctx)
			// A compiler that cannot be read fails its cells, with a better message.
			described.Digest, _ = tc.Digest(ctx, s.Store)
			h.Compilers = append(h.Compilers, described)
		}
	}
	h.Inputs, err = e.Inputs(s.Options)
	return err
}

// Commit returns the commit that is checked out in the matrix's folder, or "".
func (e *Cells) Commit(ctx context.Context) string {
	commit, _ := git.Head(ctx, e.matrix.Dir)
	return commit
}

// Inputs digests what the whole matrix is made of.
func (e *Cells) Inputs(o Options) (results.Inputs, error) {
	cells := withoutControls(e.whole)
	text, err := e.matrix.Fingerprint(cells)
	if err != nil {
		return results.Inputs{}, err
	}
	asked := struct {
		Gate   *results.Gate
		Claims []results.Claim
	}{Claims: e.question.Claims}
	if g := e.question.Gate; g != nil {
		asked.Gate = &results.Gate{
			Thresholds: g.Thresholds,
			Geomeans:   g.Geomeans,
			Lenient:    g.Lenient,
			Accepted:   g.Accepted,
		}
	}
	policy, err := json.Marshal(asked)
	if err != nil {
		return results.Inputs{}, err
	}
	return results.Inputs{
		Matrix:  string(cache.NewKey(text, string(policy))[:digestLength]),
		Sources: e.sourcesDigest(cells, o),
	}, nil
}

// sourcesDigest digests the files of some cells' workloads. It reads each folder once.
func (e *Cells) sourcesDigest(cells []matrix.Cell, o Options) string {
	var folders []string
	sharing := map[string][]*matrix.Workload{}
	for _, cell := range cells {
		w := cell.Workload.Under(cell.FlagSet)
		folder := cell.Workload.Dir
		if w.Files != nil {
			folder = w.Name
		}
		// Another revision is known by its commit.
		if w.Revision != nil || slices.Contains(sharing[folder], w) {
			continue
		}
		if sharing[folder] == nil {
			folders = append(folders, folder)
		}
		sharing[folder] = append(sharing[folder], w)
	}
	var digests []string
	for _, folder := range folders {
		// A folder that cannot be listed fails its cells, on every host alike.
		omitted := slices.Concat(o.Store.Folders(), o.Omit, []string{e.matrix.Path})
		digest, _ := workload.SourceDigest(o.Store, sharing[folder], omitted)
		digests = append(digests, string(digest))
	}
	return string(cache.NewKey(digests...)[:digestLength])
}

//go:build linux

package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/git"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// digestLength is how much of a digest a header keeps.
const digestLength = 16

// plan judges a table. The error rate is shared over the whole matrix, in a shard too.
func (r *Run) plan(m matrix.Measure) stats.Plan {
	if r.planned == 0 && r.part == nil {
		r.planned = r.comparisons()
	}
	return stats.Plan{
		Margin:      m.Margin,
		Confidence:  m.Confidence,
		Comparisons: r.planned,
		Sequential:  m.Rounds == 0,
		SiftLayouts: true,
	}
}

// header describes the run as it would start now.
func (r *Run) header(ctx context.Context) (h results.Header, err error) {
	now := time.Now()
	h = results.Header{
		ID: results.NewID(now), Started: now.UTC().Truncate(time.Second), Version: r.Version, Matrix: r.matrix.Path,
		Seed: r.Seed, Host: r.machine.Describe(), Plan: r.plan(r.matrix.Measure), Shard: r.part,
	}
	if r.comparison != nil {
		return h, nil
	}
	if r.part != nil {
		// A shard has a file of its own, among its siblings'.
		h.ID += fmt.Sprintf("_%dof%d", r.part.Index, r.part.Count)
	}
	h.Commit, h.Dirty = git.Head(ctx, r.matrix.Dir)
	if q := r.question; q != nil {
		h.Gate, h.Claims = r.secrets.hideGate(q.Gate), q.Claims
	}
	for _, c := range r.matrix.Compilers {
		if !slices.ContainsFunc(r.cells, func(cell matrix.Cell) bool { return cell.Compiler == c }) {
			continue
		}
		if tc, err := r.builder.Toolchain(ctx, c); err == nil {
			described := tc.Describe(ctx)
			// One that cannot be read fails its cells, which says more.
			described.Digest, _ = tc.Digest(ctx, r.Store)
			h.Compilers = append(h.Compilers, described)
		}
	}
	h.Inputs, err = r.Inputs(r.Options)
	return h, err
}

// Commit gives that of the matrix's folder, or "".
func (r *Run) Commit(ctx context.Context) string {
	commit, _ := git.Head(ctx, r.matrix.Dir)
	return commit
}

// Inputs digests what the whole matrix is made of.
func (r *Run) Inputs(o Options) (results.Inputs, error) {
	cells := withoutControls(r.whole)
	text, err := r.matrix.Fingerprint(cells)
	if err != nil {
		return results.Inputs{}, err
	}
	var policy []byte
	if q := r.question; q != nil {
		asked := Question{Claims: q.Claims}
		if g := q.Gate; g != nil {
			asked.Gate = &results.Gate{
				Thresholds: g.Thresholds,
				Geomeans:   g.Geomeans,
				Lenient:    g.Lenient,
				Accepted:   g.Accepted,
			}
		}
		if policy, err = json.Marshal(asked); err != nil {
			return results.Inputs{}, err
		}
	}
	var folders []string
	sharing := map[string][]*matrix.Workload{}
	for _, cell := range cells {
		w, folder := cell.Workload, cell.Workload.Dir
		if w.Files != nil {
			folder = w.Name
		}
		// Another revision is known by its commit.
		if w.Revision != nil || slices.Contains(sharing[folder], w) {
			continue
		}
		if sharing[folder] = append(sharing[folder], w); len(sharing[folder]) == 1 {
			folders = append(folders, folder)
		}
	}
	var digests []string
	for _, folder := range folders {
		// A folder that cannot be listed fails its cells, on every host alike.
		digest, _ := workload.SourceDigest(
			o.Store,
			sharing[folder],
			slices.Concat(o.Store.Folders(), o.Omit, []string{r.matrix.Path}),
		)
		digests = append(digests, string(digest))
	}
	return results.Inputs{
		Matrix:  string(cache.NewKey(text, string(policy))[:digestLength]),
		Sources: string(cache.NewKey(digests...)[:digestLength]),
	}, nil
}

//go:build linux

package bench

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/results"
)

// homes keeps other runs out of the folders where a table's projects were built,
// which lead to its sandbox while it is measured. The host's lock would not:
// containers may share a cache and not that lock.
type homes struct {
	entrants []*entrant
	releases []func()
	// inLane says that the visit in progress does without the homes that its programs ignore.
	inLane bool
}

// trees lists the folders to claim. In one order, two runs cannot wait for each other.
func (h *homes) trees(inLane bool) (trees []string) {
	for _, e := range h.entrants {
		spared := inLane && e.ignoresHome
		if home := e.product.Program.Home; home != "" && e.ok() && !spared {
			trees = append(trees, filepath.Dir(filepath.Dir(home)))
		}
	}
	slices.Sort(trees)
	return slices.Compact(trees)
}

func (h *homes) claim(ctx context.Context) {
	for _, tree := range h.trees(h.inLane) {
		// What prevents the claim will fail the execution too, and be reported there.
		if release, _ := cache.ClaimTree(ctx, tree); release != nil {
			h.releases = append(h.releases, release)
		}
	}
}

func (h *homes) release() {
	for _, release := range h.releases {
		release()
	}
	h.releases = nil
}

// program readies one of an entrant's builds for its sandbox.
func (h *homes) program(e *entrant, p workload.Program) workload.Program {
	if h.inLane && e.ignoresHome {
		p.Home = ""
	}
	return p
}

// examineHomes marks the entrants that can do without their homes. A home leads to one
// sandbox at a time, so only then can several rows of one build be measured at once.
func examineHomes(out *recording, builds map[buildID][]*entrant) {
	for _, entrants := range builds {
		program := entrants[0].product.Program
		if len(entrants) < 2 || program.Home == "" {
			continue
		}
		named := program.NamesHome()
		for _, e := range entrants {
			e.ignoresHome = !named
			if named {
				out.note(&out.Run.Workload(e.Cell.Workload).Notes, results.Note{Kind: results.TakesTurns})
			}
		}
	}
}

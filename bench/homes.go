//go:build linux

package bench

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/internal/cache"
)

// homes keeps other runs out of the folders where a table's projects were built,
// which lead to its sandbox while it is measured. The host's lock would not:
// containers may share a cache and not that lock.
type homes struct {
	entrants []*entrant
	releases []func()
}

// trees lists the folders to claim. In one order, two runs cannot wait for each other.
func (h *homes) trees() (trees []string) {
	for _, e := range h.entrants {
		if home := e.product.Program.Home; home != "" && e.ok() && !e.needsNoHome {
			trees = append(trees, filepath.Dir(filepath.Dir(home)))
		}
	}
	slices.Sort(trees)
	return slices.Compact(trees)
}

func (h *homes) claim(ctx context.Context) {
	for _, tree := range h.trees() {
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

// spareHomes marks the entrants that can do without their homes. A home leads to one sandbox
// at a time, so only then can several rows of one build be measured at once.
func spareHomes(builds map[buildID][]*entrant) {
	for _, entrants := range builds {
		program := entrants[0].product.Program
		if len(entrants) > 1 && program.Home != "" && !program.NamesHome() {
			for _, e := range entrants {
				e.needsNoHome = true
			}
		}
	}
}

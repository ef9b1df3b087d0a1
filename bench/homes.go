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

func (h *homes) claim(ctx context.Context) {
	var trees []string
	for _, e := range h.entrants {
		if home := e.product.Program.Home; home != "" && e.ok() {
			trees = append(trees, filepath.Dir(filepath.Dir(home)))
		}
	}
	// In one order, two runs cannot wait for each other.
	slices.Sort(trees)
	for _, tree := range slices.Compact(trees) {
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

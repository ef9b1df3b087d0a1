//go:build linux

package bisect

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/optbench/optbench/bench/build/language"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A journal keeps an unfinished search's probes in the cache. They count only
// for the same commits, matrix, options, inputs, compilers and host.
type journal struct {
	Lead   *lead
	Probes map[string]results.Probe

	store *cache.Store
	key   cache.Key
}

func openJournal(ctx context.Context, o Options, r Range) *journal {
	text, _ := os.ReadFile(o.Matrix.Path)
	parts := slices.Concat(
		[]string{"bisect", o.Version, r.Source.Root, r.Good, r.Bad, r.Build.String(), string(o.Metric), string(text)},
		r.Settings,
	)
	if machine, err := host.This(); err == nil {
		parts = append(parts, fmt.Sprint(machine.Describe()))
	}
	for _, path := range r.Source.Inputs() {
		digest, _ := o.Store.Digest(path)
		parts = append(parts, string(digest))
	}
	seen := map[*matrix.Compiler]bool{}
	for _, cell := range r.Cells {
		parts = append(parts, cell.String(), fmt.Sprint(cell.FlagSet.Words()))
		if !seen[cell.Compiler] {
			seen[cell.Compiler] = true
			if t, err := language.Find(ctx, cell.Compiler); err == nil {
				parts = append(parts, t.Driver, t.Version)
			}
		}
	}
	key := cache.NewKey(parts...)
	entry, _ := cache.Get[journal](o.Store, key)
	j := entry.Facts
	j.store = o.Store
	j.key = key
	if j.Probes == nil {
		j.Probes = map[string]results.Probe{}
	}
	return &j
}

func (j *journal) save() error {
	if _, err := cache.Put(j.store, j.key, *j, nil); err != nil {
		return Failure{fmt.Errorf("cannot use the cache: %w", err)}
	}
	return nil
}

// end forgets a finished search, so that asking again measures again.
func (j *journal) end() error {
	j.Lead, j.Probes = nil, nil
	return j.save()
}

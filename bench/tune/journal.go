//go:build linux

package tune

import (
	"context"
	"fmt"

	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/cache"
)

// A journal keeps a search's ledger in the cache. It counts only for the same
// workloads, sources, compilers, options and host.
type journal struct {
	store *cache.Store
	key   cache.Key
}

func (t *tuner) openJournal(ctx context.Context, j *Job) (journal, error) {
	s, o := t.lab.session, t.lab.space.Options
	experiment, err := j.experiment(ctx, s.Matrix)
	if err != nil {
		return journal{}, err
	}
	inputs, err := experiment.Inputs(s.Options)
	if err != nil {
		return journal{}, err
	}
	machine, err := host.This()
	if err != nil {
		return journal{}, err
	}
	parts := []string{
		"tune", s.Version, s.Matrix.Dir, t.Metric, inputs.Matrix, inputs.Sources, machine.Describe().CPU,
		fmt.Sprint(o.Allowed, o.Extra, o.NoStages, o.OnlyExtra),
	}
	for _, tc := range o.Toolchains {
		parts = append(parts, tc.Name, tc.Driver, tc.Version, fmt.Sprint(tc.Flags))
	}
	return journal{s.Store, cache.NewKey(parts...)}, nil
}

// read gives the ledger of the last such search, or nil.
func (j journal) read() *ledger {
	entry, _ := cache.Get[*ledger](j.store, j.key)
	return entry.Facts
}

func (j journal) write(l ledger) error {
	if _, err := cache.Put(j.store, j.key, l, nil); err != nil {
		return fmt.Errorf("cannot use the cache: %w", err)
	}
	return nil
}

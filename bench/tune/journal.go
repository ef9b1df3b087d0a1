//go:build linux

package tune

import (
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

// openJournal needs the baseline to have been built, since its code stands for the sources.
func (t *tuner) openJournal() (journal, error) {
	l := t.lab
	s := l.session
	o := l.space.Options
	machine, err := host.This()
	if err != nil {
		return journal{}, err
	}
	parts := []string{
		"tune",
		s.Version,
		s.Matrix.Dir,
		machine.Describe().CPU,
		string(t.Metric),
		l.describe(l.space.Start(), l.baseline(), false).code,
		fmt.Sprint(o.Baseline.FlagSet.Words(), o.Allowed, o.Extra, o.NoStages, o.OnlyExtra),
	}
	for _, cell := range l.subjects {
		w := cell.Workload
		parts = append(parts, fmt.Sprint(w.Train, w.Setup, w.Prepare, w.Stdin, w.Env, w.ExitCodes))
		parts = append(parts, fmt.Sprint(w.Output.Ignore, w.Output.Tolerance, w.Output.Files, w.Output.Check))
		for _, row := range cell.Rows {
			parts = append(parts, row.Name, row.Command.String(), string(row.Benchmarks))
		}
	}
	for _, tc := range o.Toolchains {
		parts = append(parts, tc.Name, tc.Driver, tc.Version, fmt.Sprint(tc.Flags))
	}
	return journal{s.Store, cache.NewKey(parts...)}, nil
}

// read returns the ledger of the last such search, or nil.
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

//go:build linux

package step

import (
	"encoding/json"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/secret"
)

// A Discovery is the outcome of a step that learns its inputs by running.
type Discovery[T any] struct {
	Seen workload.Observation
	// Files holds further inputs, which optbench itself handed to the step.
	Files []string
	// Tried holds what attempts that were given up had used.
	Tried []workload.Input
	// Vocabulary stands for the texts that the step both made and read. See [Vocabulary].
	Vocabulary string
	Facts      T
	Products   map[string]string
}

// A trail is all that one run of a step turned out to depend on, without the content.
type trail struct {
	Seen       workload.Observation
	Files      []string         `json:",omitempty"`
	Tried      []workload.Input `json:",omitempty"`
	Vocabulary string           `json:",omitempty"`
	// Unsteady says that an input changed while the step ran.
	Unsteady bool `json:",omitempty"`
}

// lasts reports whether later runs may go by the trail.
func (t trail) lasts() bool { return t.Seen.Blind == "" && !t.Unsteady }

// rewritten gives a copy in which each path is replaced.
func (t trail) rewritten(replace func(path string) string) trail {
	t.Seen.Inputs, t.Tried = slices.Clone(t.Seen.Inputs), slices.Clone(t.Tried)
	for _, inputs := range [][]workload.Input{t.Seen.Inputs, t.Tried} {
		for i, in := range inputs {
			inputs[i].Path = replace(in.Path)
		}
	}
	return t
}

// changes are the uses that depend on nothing.
const changes = trace.Written | trace.Removed

// maxTrails is how many are remembered for one step. Commits that use the same paths share one.
const maxTrails = 12

// Discover caches such a step. The inputs known beforehand lead to the trails
// of its earlier runs, and the present state of a trail completes the key.
//
// What was not wholly observed serves this run alone.
func Discover[T any](
	f *Folder,
	in Inputs,
	do func() (Discovery[T], error),
) (entry cache.Entry[T], hit bool, err error) {
	known, err := f.Key(in)
	if err != nil {
		return entry, false, err
	}
	for _, id := range slices.Concat(f.trails(f.forThisRun(known)), f.trails(known)) {
		stored, ok := LookUp[trail](f, id)
		if !ok {
			continue
		}
		t := stored.Facts.rewritten(secret.Reveal)
		if in.Suffices != nil && !in.Suffices(t.Seen) {
			continue
		}
		if entry, hit = LookUp[T](f, f.keyOf(known, in, t)); hit {
			f.noteSeen(in, t.Seen)
			return entry, true, f.remember(known, t)
		}
	}
	start := time.Now()
	found, err := do()
	if err != nil {
		return entry, false, err
	}
	t := trail{Seen: found.Seen, Files: found.Files, Tried: found.Tried, Vocabulary: found.Vocabulary}
	key := f.keyOf(known, in, t)
	if t.Unsteady = f.changedSince(t.Seen, start); t.Unsteady {
		// The key would speak of the file as it is now.
		key = f.keyOf(known, in, t)
	}
	if entry, err = Put(f, key, found.Facts, found.Products); err != nil {
		return entry, false, err
	}
	f.noteSeen(in, t.Seen)
	return entry, false, f.remember(known, t)
}

func (f *Folder) noteSeen(in Inputs, seen workload.Observation) {
	f.update(func(l *Ledger) {
		if in.Trains {
			l.Evidence.Training = append(l.Evidence.Training, seen)
		} else {
			l.Evidence.Building = append(l.Evidence.Building, seen)
		}
	})
}

// forThisRun gives a key that no other run, and no other snapshot, has.
func (f *Folder) forThisRun(key cache.Key) cache.Key { return cache.NewKey(string(key), f.Tree.Root) }

// trails lists those of a step, the last used first.
func (f *Folder) trails(step cache.Key) []cache.Key {
	index, _ := LookUp[[]cache.Key](f, step)
	return index.Facts
}

// remember puts a trail first among a step's. Another process may undo that, which costs only a build.
func (f *Folder) remember(step cache.Key, t trail) error {
	if f.mode == Afresh {
		return nil
	}
	if !t.lasts() {
		step = f.forThisRun(step)
	}
	t = t.rewritten(secret.Conceal)
	text, err := json.Marshal(t)
	if err != nil {
		return err
	}
	id := cache.NewKey(string(text))
	defer f.Pool.Lock(string(step))()
	if _, stored := LookUp[trail](f, id); !stored {
		if _, err := Put(f, id, t, nil); err != nil {
			return err
		}
	}
	ids := f.trails(step)
	if len(ids) > 0 && ids[0] == id {
		return nil
	}
	ids = slices.Insert(slices.DeleteFunc(ids, func(other cache.Key) bool { return other == id }), 0, id)
	_, err = Put(f, step, ids[:min(len(ids), maxTrails)], nil)
	return err
}

// keyOf digests a step's inputs as they are now.
func (f *Folder) keyOf(known cache.Key, in Inputs, t trail) cache.Key {
	if !t.lasts() {
		known = f.forThisRun(known)
	}
	parts := []string{string(known)}
	hidden := func(path string) bool { return t.Seen.Withheld(path) && f.Workload.Borrows(path) }
	readers := slices.Clone(in.Files)
	for _, input := range slices.Concat(t.Seen.Inputs, t.Tried) {
		// A file of the tree that is only touched, or added to, becomes a product with all that it held.
		if input.Use&^changes == 0 && input.Place != workload.InTree {
			continue
		}
		state := f.Tree.State(f.Pool.Store, input, hidden)
		parts = append(parts, input.Path, string(state))
		if input.Loaded() && state != workload.Absent {
			readers = append(readers, f.Tree.Locate(input))
		}
	}
	for _, file := range t.Files {
		// One that cannot be read fails the step.
		digest, _ := f.Pool.Store.Digest(f.Path(file))
		parts = append(parts, file, string(digest))
	}
	for _, setting := range f.variablesNamed(in, t.Vocabulary, readers) {
		parts = append(parts, f.Tree.Portable(setting))
	}
	return cache.NewKey(parts...)
}

// changedSince reports whether something else has changed a file that a step used, since the step began.
func (f *Folder) changedSince(seen workload.Observation, start time.Time) bool {
	for _, in := range seen.Inputs {
		var stat unix.Stat_t
		if in.Changed() || unix.Stat(f.Tree.Locate(in), &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
			continue
		}
		// A time in the future is another machine's clock.
		if changed := time.Unix(stat.Ctim.Unix()); changed.After(start) && changed.Before(time.Now()) {
			return true
		}
	}
	return false
}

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
	// Tried holds the files that abandoned attempts used.
	Tried []workload.Input
	// Vocabulary holds the words of the files that the step made and then read. See [Vocabulary].
	Vocabulary string
	Facts      T
	Products   map[string]string
}

// A trail lists the files that one run of a step used. It holds their paths and not their content.
type trail struct {
	Seen       workload.Observation
	Files      []string         `json:",omitempty"`
	Tried      []workload.Input `json:",omitempty"`
	Vocabulary string           `json:",omitempty"`
	// Unsteady says that an input changed while the step ran.
	Unsteady bool `json:",omitempty"`
}

// isReusable reports whether later runs of optbench may rely on the trail.
func (t trail) isReusable() bool { return t.Seen.Blind == "" && !t.Unsteady }

// rewritten returns a copy in which each path is replaced.
func (t trail) rewritten(replace func(path string) string) trail {
	t.Seen.Inputs = slices.Clone(t.Seen.Inputs)
	t.Tried = slices.Clone(t.Tried)
	for _, inputs := range [][]workload.Input{t.Seen.Inputs, t.Tried} {
		for i, in := range inputs {
			inputs[i].Path = replace(in.Path)
		}
	}
	return t
}

// changes are the uses of a file that do not depend on the file's content.
const changes = trace.Written | trace.Removed

// maxTrails is the most trails that are kept for one step. Commits that use the same paths share a trail.
const maxTrails = 12

// Discover caches a step that learns its inputs by running. It calls do unless the cache has the step's products.
//
// The inputs that are known beforehand lead to the trails of the step's earlier runs. The present content of a
// trail's files then completes the key. If tracing may have missed a file, only this run of optbench uses the entry.
func Discover[T any](f *Folder, in Inputs, do func() (Discovery[T], error)) (cache.Entry[T], bool, error) {
	var none cache.Entry[T]
	known, err := f.Key(in)
	if err != nil {
		return none, false, err
	}
	index := trailIndex{folder: f, inputs: in, known: known}
	for _, id := range index.candidates() {
		stored, ok := LookUp[trail](f, id)
		if !ok {
			continue
		}
		t := stored.Facts.rewritten(secret.Reveal)
		if in.Suffices != nil && !in.Suffices(t.Seen) {
			continue
		}
		if entry, hit := LookUp[T](f, index.productKey(t)); hit {
			f.Ledger.addObservation(t.Seen, in.Trains)
			return entry, true, index.remember(t)
		}
	}

	start := time.Now()
	found, err := do()
	if err != nil {
		return none, false, err
	}
	t := trail{Seen: found.Seen, Files: found.Files, Tried: found.Tried, Vocabulary: found.Vocabulary}
	// The files are digested before they are checked, so that a change between the two is noticed.
	key := index.productKey(t)
	if changedSince(f.Tree, t.Seen, start) {
		// The key describes the file as it is now, not as the step read it. Later runs must not find this entry.
		t.Unsteady = true
		key = index.productKey(t)
	}
	entry, err := Put(f, key, found.Facts, found.Products)
	if err != nil {
		return none, false, err
	}
	f.Ledger.addObservation(t.Seen, in.Trains)
	return entry, false, index.remember(t)
}

// A trailIndex keeps the trails of one step in the cache.
type trailIndex struct {
	folder *Folder
	inputs Inputs
	// known is the key of the inputs.
	known cache.Key
}

// privateKey returns a key of the step that no other run of optbench, and no other snapshot, has.
func (x trailIndex) privateKey() cache.Key { return cache.NewKey(string(x.known), x.folder.Tree.Root) }

// listKey returns the key of the list to which a trail belongs.
func (x trailIndex) listKey(t trail) cache.Key {
	if t.isReusable() {
		return x.known
	}
	return x.privateKey()
}

// list returns the IDs of the trails that are listed under a key, the most recently used first.
func (x trailIndex) list(key cache.Key) []cache.Key {
	entry, _ := LookUp[[]cache.Key](x.folder, key)
	return entry.Facts
}

// candidates returns the IDs of all the step's trails, in the order in which to try them.
func (x trailIndex) candidates() []cache.Key {
	return slices.Concat(x.list(x.privateKey()), x.list(x.known))
}

// remember stores a trail and moves it to the front of its list. Another process may overwrite the list
// at the same time, which costs only a rebuild.
func (x trailIndex) remember(t trail) error {
	f := x.folder
	if f.IsTimed() {
		return nil
	}
	listKey := x.listKey(t)
	t = t.rewritten(secret.Conceal)
	text, err := json.Marshal(t)
	if err != nil {
		return err
	}
	id := cache.NewKey(string(text))
	unlock := f.Pool.Lock(string(listKey))
	defer unlock()
	if _, stored := LookUp[trail](f, id); !stored {
		if _, err := Put(f, id, t, nil); err != nil {
			return err
		}
	}
	ids := x.list(listKey)
	if len(ids) > 0 && ids[0] == id {
		return nil
	}
	ids = slices.DeleteFunc(ids, func(other cache.Key) bool { return other == id })
	ids = slices.Insert(ids, 0, id)
	_, err = Put(f, listKey, ids[:min(len(ids), maxTrails)], nil)
	return err
}

// productKey digests the step's known inputs and the files of a trail, as they are now.
func (x trailIndex) productKey(t trail) cache.Key {
	f := x.folder
	parts := []string{string(x.listKey(t))}
	hidden := func(path string) bool { return t.Seen.Withheld(path) && f.Workload.Borrows(path) }
	readers := slices.Clone(x.inputs.Files)
	for _, input := range slices.Concat(t.Seen.Inputs, t.Tried) {
		// A file that is only written is no input, unless it is in the tree. There the step may have
		// appended to it, so that its old content is part of the product.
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
		// The error is ignored, because the step itself fails if it cannot read the file.
		digest, _ := f.Pool.Store.Digest(f.Path(file))
		parts = append(parts, file, string(digest))
	}
	for _, setting := range variablesNamed(f, x.inputs, t.Vocabulary, readers) {
		parts = append(parts, f.Tree.Portable(setting))
	}
	return cache.NewKey(parts...)
}

// changedSince reports whether something else has changed a file that a step used, since the step began.
func changedSince(tree *workload.Tree, seen workload.Observation, start time.Time) bool {
	for _, in := range seen.Inputs {
		if in.Changed() {
			continue
		}
		var stat unix.Stat_t
		err := unix.Stat(tree.Locate(in), &stat)
		if err != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
			continue
		}
		// A time in the future comes from another machine's clock, and says nothing.
		changed := time.Unix(stat.Ctim.Unix())
		if changed.After(start) && changed.Before(time.Now()) {
			return true
		}
	}
	return false
}

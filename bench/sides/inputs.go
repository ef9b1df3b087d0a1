//go:build linux

package sides

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/filekind"
	"github.com/optbench/optbench/internal/fspath"
)

// Inputs says how the input files of two sides differ.
type Inputs struct {
	// Equal says that neither program could have noticed a difference in its files.
	Equal bool
	// Changed names the differing files that a program uses, relative to the repository.
	Changed []string
	// Built names the data files that a program reads, and that the two builds made differently.
	// The paths are relative to the workload's folder.
	Built []string
	// Blind, unless it is empty, says why the programs were not traced. Changed then holds all that they might use.
	Blind string
}

// Inputs compares what the two programs used. The command is the one that they ran.
func (p Pair) Inputs(store *cache.Store, command string) Inputs {
	c := p.comparison()
	if blind := cmp.Or(p.Old.WarmUp.Blind, p.New.WarmUp.Blind); blind != "" {
		return Inputs{Changed: p.possibleInputs(command), Blind: blind}
	}
	parents := parentsOf(c.Changed)
	found := Inputs{Built: p.builtData()}
	// Only the first execution is traced. If it leaves files behind, those may lead later executions to other inputs.
	laterMayDiffer := (p.Old.leavesFiles() || p.New.leavesFiles()) && p.possibleInputs(command) != nil
	found.Equal = found.Built == nil && !laterMayDiffer
	for _, in := range slices.Concat(p.Old.WarmUp.Inputs, p.New.WarmUp.Inputs) {
		isChanged := c.Changed.Covers(in.Path)
		onlyWritten := in.Use&^(trace.Written|trace.Removed) == 0
		if !isChanged && !parents[in.Path] || onlyWritten || p.Old.state(store, in) == p.New.state(store, in) {
			continue
		}
		found.Equal = false
		// A folder is not named. If a program uses a new entry in its listing, that file is named instead.
		if isChanged {
			found.Changed = append(found.Changed, c.Name(in.Path))
		}
	}
	slices.Sort(found.Changed)
	found.Changed = slices.Compact(found.Changed)
	return found
}

// builtData returns the value of [Inputs.Built].
func (p Pair) builtData() (names []string) {
	for _, name := range slices.Concat(p.Old.ProductsRead, p.New.ProductsRead) {
		old, now := p.Old.Product.Program.Files[name], p.New.Product.Program.Files[name]
		// The cache names a file by its digest.
		differs := old.Path != "" && now.Path != "" && filepath.Base(old.Path) != filepath.Base(now.Path)
		if differs && filekind.Of(name, now.Path) == filekind.Data {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// leavesFiles reports whether the warm-up wrote a file that is still there.
func (s Side) leavesFiles() bool {
	return slices.ContainsFunc(s.WarmUp.Inputs, func(in workload.Input) bool {
		return in.Use.Has(trace.Written) && !slices.Contains(s.Workload.Output.Files, s.nameOf(in.Path))
	})
}

func (s Side) nameOf(path string) string { return strings.TrimPrefix(path, s.Workload.Dir+"/") }

// state returns the state of the side's own version of a path that either side used.
func (s Side) state(store *cache.Store, in workload.Input) workload.State {
	in.Place = workload.InRevision
	if fspath.Holds(s.Workload.Dir, in.Path) {
		in.Place = workload.InTree
	}
	return s.Tree.State(store, in, nil)
}

// possibleInputs names the changed files that a program might read, for when it is not known which it does.
func (p Pair) possibleInputs(command string) (names []string) {
	c := p.comparison()
	for _, path := range slices.Sorted(maps.Keys(c.Changed)) {
		kind := p.New.kindOf(path)
		if kind == filekind.Data || kind == filekind.Script || strings.Contains(command, filepath.Base(path)) {
			names = append(names, c.Name(path))
		}
	}
	return names
}

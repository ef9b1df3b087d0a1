//go:build linux

package explain

import (
	"cmp"
	"debug/elf"
	"maps"
	"slices"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/profile"
	"github.com/optbench/optbench/results"
)

// compareSizes takes sections from the builds that were timed, and functions
// from those that are sure to have symbols.
func (p *pair) compareSizes() error {
	var sections, symbols [2]map[string]int64
	for i, s := range p.sides() {
		var err error
		if sections[i], err = sectionSizes(s.timed.Program); err != nil {
			return err
		}
		if symbols[i], err = functionSizes(s.annotated.Program); err != nil {
			return err
		}
	}
	p.Sections = sizeChanges(sections[0], sections[1])
	if len(symbols[0]) > 0 && len(symbols[1]) > 0 {
		p.Symbols = sizeChanges(symbols[0], symbols[1])
	}
	return nil
}

// sectionSizes adds up what the program and its own libraries load.
func sectionSizes(program workload.Program) (map[string]int64, error) {
	sizes := map[string]int64{}
	for _, path := range program.Images() {
		f, err := elf.Open(path)
		if err != nil {
			return nil, err
		}
		for _, s := range f.Sections {
			if s.Flags&elf.SHF_ALLOC != 0 {
				sizes[s.Name] += int64(s.Size)
			}
		}
		f.Close()
	}
	return sizes, nil
}

// functionSizes counts a function's clones and cold parts with it.
func functionSizes(program workload.Program) (map[string]int64, error) {
	sizes := map[string]int64{}
	for _, path := range program.Images() {
		b, err := profile.OpenBinary(path, false)
		if err != nil {
			return nil, err
		}
		for _, s := range b.Symbols() {
			sizes[b.SourceName(s.Name)] += int64(s.Size)
		}
	}
	return sizes, nil
}

func sizeChanges(of, vs map[string]int64) (changes []results.SizeChange) {
	names := maps.Clone(of)
	maps.Copy(names, vs)
	for name := range names {
		if of[name] != vs[name] {
			changes = append(changes, results.SizeChange{Name: name, Of: of[name], Vs: vs[name]})
		}
	}
	distance := func(c results.SizeChange) int64 { return max(c.Of-c.Vs, c.Vs-c.Of) }
	slices.SortFunc(changes, func(a, b results.SizeChange) int {
		return cmp.Or(cmp.Compare(distance(b), distance(a)), cmp.Compare(a.Name, b.Name))
	})
	return changes
}

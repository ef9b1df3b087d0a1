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

// compareSizes compares the sections of the timed builds. It compares the functions of the annotated builds, because
// those are not stripped.
func compareSizes(of, vs *side) (sections, functions []results.SizeChange, err error) {
	ofSections, err1 := sectionSizes(of.timed.Program)
	vsSections, err2 := sectionSizes(vs.timed.Program)
	ofFunctions, err3 := functionSizes(of.annotated.Program)
	vsFunctions, err4 := functionSizes(vs.annotated.Program)
	if err := cmp.Or(err1, err2, err3, err4); err != nil {
		return nil, nil, err
	}
	if len(ofFunctions) > 0 && len(vsFunctions) > 0 {
		functions = sizeChanges(ofFunctions, vsFunctions)
	}
	return sizeChanges(ofSections, vsSections), functions, nil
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
	slices.SortFunc(changes, func(a, b results.SizeChange) int {
		return cmp.Or(largerFirst(float64(a.Of-a.Vs), float64(b.Of-b.Vs)), cmp.Compare(a.Name, b.Name))
	})
	return changes
}

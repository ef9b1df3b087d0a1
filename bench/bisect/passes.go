//go:build linux

package bisect

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/ianlancetaylor/demangle"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/build/driver/sources"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// findPass goes on where clang's level is a culprit, since clang has no flag
// for each pass. It finds the file, since the pass limit counts within one.
// Then it cuts both levels' pipelines short at the same stage, and finds the
// pass after which they differ.
func (s *flagSearch) findPass(ctx context.Context, culprits []int, whole results.Probe) error {
	i, ofLevel, vsLevel := s.levels(s.cell.Workload)
	if !slices.Contains(culprits, i) {
		return nil
	}
	rest := s.variant("", s.build(slices.DeleteFunc(slices.Clone(culprits), func(c int) bool { return c == i })))
	paths := s.cell.Workload.Sources
	if paths == nil || build.HasStages(rest) {
		s.Notes = append(
			s.Notes,
			"to name clang's pass, give the workload as sources, and compare flag sets with no LTO or profile",
		)
		return nil
	}
	// with has the level in question for the first files, and one file as it is told.
	with := func(name string, files int, file string, e matrix.Exception) matrix.Cell {
		cell := rest
		cell.FlagSet = new(*rest.FlagSet)
		cell.FlagSet.Name, cell.FlagSet.Exceptions = name, map[string]matrix.Exception{file: e}
		for _, source := range paths[:files] {
			cell.FlagSet.Exceptions[source] = matrix.Exception{Flags: ofLevel}
		}
		return cell
	}
	ranges, err := search(len(paths), func(n int) (results.Sign, error) {
		probe, err := s.compare(
			ctx,
			ofLevel.String()+" in "+compare.Plural(n, "file"),
			"none",
			with(
				"probe",
				n,
				"",
				matrix.Exception{},
			),
			with("reference", 0, "", matrix.Exception{}),
			reaches(0.5, whole.Ratio),
		)
		return probe.Sign, err
	})
	if err != nil {
		return err
	}
	n := ranges[len(ranges)-1][1] - 1
	cut := func(level option, passes int) matrix.Cell {
		return with(
			level.String()+"-"+strconv.Itoa(passes),
			n,
			paths[n],
			matrix.Exception{Flags: level, Limited: true, Passes: passes},
		)
	}
	var pipelines [2][]sources.Pass
	for side, level := range []option{ofLevel, vsLevel} {
		if pipelines[side], err = s.Builder.Passes(ctx, cut(level, 0), paths[n]); err != nil {
			return Failure{err}
		}
	}
	return s.searchPasses(
		ctx,
		paths[n],
		stagesOf(pipelines[0], pipelines[1]),
		pipelines,
		whole,
		func(at [2]int) (of, vs matrix.Cell) {
			return cut(ofLevel, at[0]), cut(vsLevel, at[1])
		},
	)
}

func (s *flagSearch) searchPasses(
	ctx context.Context,
	source string,
	stages [][2]int,
	pipelines [2][]sources.Pass,
	whole results.Probe,
	cut func([2]int) (of, vs matrix.Cell),
) error {
	probe := func(i int, t test) (results.Probe, error) {
		of, vs := cut(stages[i])
		return s.compare(
			ctx,
			fmt.Sprintf("%d passes", stages[i][0]),
			fmt.Sprintf("%d of the other level", stages[i][1]),
			of,
			vs,
			t,
		)
	}
	last := len(stages) - 1
	inFile, err := probe(last, confirms(whole.Ratio))
	if err != nil {
		return err
	} else if inFile.Sign != results.Shows {
		s.Notes = append(s.Notes, "no pass is named, since no one file makes much of the change")
		return nil
	}
	half := reaches(0.5, inFile.Ratio)
	if bare, err := probe(0, half); err != nil || bare.Sign != results.Lacks {
		s.Notes = append(
			s.Notes,
			fmt.Sprintf(
				"no pass is named: in %s the levels may differ with no pass run, in the front end or the code generator",
				source,
			),
		)
		return err
	}
	ranges, err := search(last, func(i int) (results.Sign, error) {
		p, err := probe(i, half)
		return p.Sign, err
	})
	if err != nil {
		return err
	}
	r := ranges[len(ranges)-1]
	// The pass may be one that only the other level runs.
	side := 0
	if stages[r[1]][0] == stages[r[0]][0] {
		side = 1
	}
	number := stages[r[1]][side]
	if r[1]-r[0] > 1 {
		s.Notes = append(
			s.Notes,
			fmt.Sprintf(
				"in %s the change first shows between passes %d and %d, which could not be told apart",
				source,
				stages[r[0]][side],
				number,
			),
		)
		return nil
	}
	// One wrong probe would name a wrong pass, so both sides of it are measured again.
	clear(s.known)
	for end, want := range []results.Sign{results.Lacks, results.Shows} {
		if again, err := probe(r[end], half); err != nil || again.Sign != want {
			s.Notes = append(s.Notes, "no pass is named, since a second measurement did not bear out the first")
			return err
		}
	}
	pass := pipelines[side][number-1]
	s.Pass = &results.CulpritPass{Name: pass.Name, On: demangle.Filter(pass.On), Source: source, Number: number}
	s.Summary += fmt.Sprintf(" The change first shows after clang's %s on %s in %s, pass %d of %s.",
		pass.Name, s.Pass.On, source, number, []string{s.Variant, s.cell.Baseline.String()}[side])
	return nil
}

// stagesOf walks two pipelines together, a pass at a time, and gives how many of
// each have run. A pass that both have is one step for both.
func stagesOf(a, b []sources.Pass) (stages [][2]int) {
	// A pipeline that has left the other rejoins it at the nearest pass that they share.
	const window = 400
	stages = [][2]int{{0, 0}}
	for i, j := 0, 0; i < len(a) || j < len(b); {
		skipA, skipB := len(a)-i, len(b)-j
		places := map[sources.Pass]int{}
		for k := min(len(b)-j, window) - 1; k >= 0 && (i == len(a) || a[i] != b[j]); k-- {
			places[b[j+k]] = k
		}
		if i < len(a) && j < len(b) && a[i] == b[j] {
			skipA, skipB = 0, 0
		}
		for k := 0; k < min(len(a)-i, window) && k < skipA+skipB; k++ {
			if other, shared := places[a[i+k]]; shared && k+other < skipA+skipB {
				skipA, skipB = k, other
			}
		}
		if skipA+skipB > 2*window && i < len(a) && j < len(b) {
			// Nothing near is shared, so both move on.
			skipA, skipB = 1, 1
		}
		if skipA+skipB == 0 {
			i, j = i+1, j+1
			stages = append(stages, [2]int{i, j})
		}
		for range skipB {
			j++
			stages = append(stages, [2]int{i, j})
		}
		for range skipA {
			i++
			stages = append(stages, [2]int{i, j})
		}
	}
	return stages
}

//go:build linux

package tune

import (
	"context"
	"slices"

	"github.com/optbench/optbench/bench/tune/space"
)

// A fault is a build that failed where the baseline does not.
type fault struct {
	Build   space.Build
	Failure failure
	// InBuild says that a tool failed, and not the program.
	InBuild bool
	// Examined says that its cause has been looked for, and Smallest that it was found.
	Examined, Smallest bool
}

// faults keeps a search away from what has failed.
type faults struct {
	List []*fault
	// Built holds the moves that have compiled, and Strikes counts the failed builds of each, both by [moveKey].
	Built   map[string]bool
	Strikes map[string]int
}

func newFaults() faults { return faults{Built: map[string]bool{}, Strikes: map[string]int{}} }

func moveKey(b space.Build, m space.Move) string { return b.Foundation.Key() + " " + m.Name }

// mostStrikes is how many builds may fail with a move that has never compiled.
const mostStrikes = 2

// forbid reports whether a build contains a combination of moves and stages that is known to break the program.
func (f *faults) forbid(b space.Build) bool {
	return slices.ContainsFunc(f.List, func(known *fault) bool {
		return !known.InBuild && known.Smallest && b.Includes(known.Build)
	})
}

// excludes reports whether a move is not worth adding to a build.
func (f *faults) excludes(b space.Build, m space.Move) bool {
	key := moveKey(b, m)
	return f.Strikes[key] >= mostStrikes && !f.Built[key] || f.forbid(b.With(m))
}

func (f *faults) noteBuilt(b space.Build) {
	for _, m := range b.Moves {
		f.Built[moveKey(b, m)] = true
	}
}

// noteUnbuilt records a failed build, and blames its moves that have never compiled.
// This needs no extra build, and later builds narrow it down.
func (f *faults) noteUnbuilt(b space.Build, why failure) {
	suspect := b.Bare()
	for _, m := range b.Moves {
		if !f.Built[moveKey(b, m)] {
			suspect = suspect.With(m)
			f.Strikes[moveKey(b, m)]++
		}
	}
	switch len(suspect.Moves) {
	case 0:
		suspect = b
	case 1:
		f.Strikes[moveKey(b, suspect.Moves[0])] = mostStrikes
	}
	i := slices.IndexFunc(f.List, func(known *fault) bool { return known.InBuild && known.Failure == why })
	switch {
	case i < 0:
		f.List = append(f.List, &fault{Build: suspect, Failure: why, InBuild: true, Examined: true})
	case len(suspect.Moves) < len(f.List[i].Build.Moves):
		f.List[i].Build = suspect
	}
}

func (f *faults) noteWrong(b space.Build, why failure) {
	if !f.forbid(b) {
		f.List = append(f.List, &fault{Build: b, Failure: why})
	}
}

// unexamined returns a fault whose cause is still to be looked for, or nil.
func (f *faults) unexamined() *fault {
	i := slices.IndexFunc(f.List, func(known *fault) bool { return !known.Examined })
	if i < 0 {
		return nil
	}
	return f.List[i]
}

// A faultFinder narrows down the cause of a program's failure.
type faultFinder struct {
	trier
	baseline space.Build
}

// examine finds the fewest moves and stages with which a program still goes wrong.
// What was found before an error is kept.
func (t faultFinder) examine(ctx context.Context, f *fault) (err error) {
	f.Examined = true
	firstToFail := func(builds []space.Build) (int, error) {
		i, why, err := t.firstToFail(ctx, builds)
		if i >= 0 {
			f.Build = builds[i]
			f.Failure = why
		}
		return i, err
	}
	_, err = reduce(f.Build.Moves, func(subsets [][]space.Move) (int, error) {
		return firstToFail(each(subsets, func(moves []space.Move) space.Build { return f.Build.Bare().With(moves...) }))
	})
	withStages := func(stages []string) space.Build {
		b := f.Build
		b.Stages = stages
		return b
	}
	if err == nil && len(f.Build.Stages) > 0 {
		_, err = firstToFail([]space.Build{withStages(nil)})
	}
	if err == nil {
		_, err = reduce(f.Build.Stages, func(subsets [][]string) (int, error) {
			return firstToFail(each(subsets, withStages))
		})
	}
	f.Smallest = err == nil
	if f.Smallest {
		// The cause explains every other fault that contains it.
		list := &t.ledger.Faults.List
		*list = slices.DeleteFunc(*list, func(other *fault) bool {
			return other != f && !other.InBuild && other.Build.Includes(f.Build)
		})
	}
	return err
}

// firstToFail runs some builds, and returns the index of one that goes wrong, or -1.
func (t faultFinder) firstToFail(ctx context.Context, builds []space.Build) (int, failure, error) {
	if err := t.build(ctx, builds); err != nil {
		return -1, failure{}, err
	}
	var indexes []int
	var runnable []space.Build
	for i, b := range builds {
		if t.ledger.of(b).Code != "" && b.Key() != t.baseline.Key() {
			indexes = append(indexes, i)
			runnable = append(runnable, b)
		}
	}
	if runnable == nil {
		return -1, failure{}, nil
	}
	s, err := t.lab.screen(ctx, t.baseline, runnable, effort{most: 1})
	for n, r := range s.readings {
		if r.failure != nil {
			t.ledger.of(runnable[n]).Failed = true
			return indexes[n], *r.failure, err
		}
	}
	return -1, failure{}, err
}

// each converts every element of a slice.
func each[From, To any](all []From, convert func(From) To) []To {
	converted := make([]To, len(all))
	for i, one := range all {
		converted[i] = convert(one)
	}
	return converted
}

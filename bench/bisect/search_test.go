//go:build linux

package bisect

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/optbench/optbench/bench/build/driver/sources"
	"github.com/optbench/optbench/results"
)

func TestSearchEndsOnTheNearestCommitsThatWork(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		last := rapid.IntRange(1, 200).Draw(t, "last")
		step := rapid.IntRange(1, last).Draw(t, "step")
		broken := rapid.SliceOf(rapid.IntRange(1, 200)).Draw(t, "broken")
		ranges, _ := search(last, func(i int) (results.Sign, error) {
			if slices.Contains(broken, i) {
				return results.Broken, nil
			}
			if i >= step {
				return results.Shows, nil
			}
			return results.Lacks, nil
		})
		lo, hi := step-1, step
		for slices.Contains(broken, lo) {
			lo--
		}
		for hi < last && slices.Contains(broken, hi) {
			hi++
		}
		if got := ranges[len(ranges)-1]; got != (span{lo, hi}) {
			t.Fatalf("got %v, want %d..%d", got, lo, hi)
		}
	})
}

func TestSearchGivesUpWhereNoProbeIsDecided(t *testing.T) {
	probes := 0
	ranges, _ := search(1000, func(int) (results.Sign, error) {
		probes++
		return results.Unclear, nil
	})
	if probes != mostUnclear || !slices.Equal(ranges, []span{{0, 1000}}) {
		t.Errorf("%d probes gave %v", probes, ranges)
	}
}

func TestMinimiseFindsJustTheFlagsThatMatterTogether(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		needed := rapid.SliceOfNDistinct(rapid.IntRange(0, 59), 1, 4, rapid.ID).Draw(t, "needed")
		all := (&space{differences: make([]difference, 60)}).all()
		found, complete, _ := minimise(all, func(chosen []int) (results.Sign, error) {
			if slices.ContainsFunc(needed, func(n int) bool { return !slices.Contains(chosen, n) }) {
				return results.Lacks, nil
			}
			return results.Shows, nil
		})
		slices.Sort(found)
		if slices.Sort(needed); !complete || !slices.Equal(found, needed) {
			t.Fatalf("found %v", found)
		}
	})
}

func TestPipelinesAreCutAtTheSameStage(t *testing.T) {
	passes := func(names string) (list []sources.Pass) {
		for _, name := range names {
			list = append(list, sources.Pass{Name: string(name)})
		}
		return list
	}
	want := []pipelinePoint{{0, 0}, {1, 1}, {2, 1}, {3, 1}, {4, 2}, {4, 3}, {5, 4}, {6, 4}}
	if got := alignPipelines(passes("aXYbcZ"), passes("abQc")); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

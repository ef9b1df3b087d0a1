//go:build linux

package bisect

import (
	"slices"

	"github.com/optbench/optbench/results"
)

// mostUnclear is how many probes in a row may each spend a whole budget without an answer.
const mostUnclear = 6

// A span is a range of positions. The first lacks the change, and the last shows it.
type span struct{ first, last int }

func (s span) steps() int { return s.last - s.first }

// search narrows the span from 0 to last, until no position within it can be judged.
// It returns each span that it went through, the narrowest last.
func search(last int, probe func(i int) (results.Sign, error)) (spans []span, err error) {
	current := span{0, last}
	skipped := map[int]bool{}
	unclear := 0
	for {
		spans = append(spans, current)
		var untried []int
		for i := current.first + 1; i < current.last; i++ {
			if !skipped[i] {
				untried = append(untried, i)
			}
		}
		if untried == nil || unclear == mostUnclear {
			return slices.Compact(spans), nil
		}
		i := middleOfLongestRun(untried)
		sign, err := probe(i)
		if err != nil {
			return spans, err
		}
		switch sign {
		case results.Shows:
			current.last = i
			unclear = 0
		case results.Lacks:
			current.first = i
			unclear = 0
		case results.Unclear:
			skipped[i] = true
			unclear++
		case results.Broken:
			skipped[i] = true
		}
	}
}

// narrowest is like search, but returns only the last span.
func narrowest(last int, probe func(i int) (results.Sign, error)) (span, error) {
	spans, err := search(last, probe)
	return spans[len(spans)-1], err
}

// middleOfLongestRun returns the middle of the longest run of consecutive numbers in a sorted list.
// Broken commits tend to be neighbours, so this keeps well clear of those that were skipped.
func middleOfLongestRun(sorted []int) (middle int) {
	longest, start := 0, 0
	for end := 1; end <= len(sorted); end++ {
		if end < len(sorted) && sorted[end] == sorted[end-1]+1 {
			continue
		}
		if end-start > longest {
			longest = end - start
			middle = sorted[(start+end-1)/2]
		}
		start = end
	}
	return middle
}

// mostCulprits is the number of flags beyond which a change counts as spread over many.
const mostCulprits = 6

// minimise finds a small subset of the candidates that shows the change which all of them show together.
// It searches for the shortest prefix that does so, whose last member must be needed, and repeats that with the
// candidates before it. So members that matter only in combination are all found.
// The result is incomplete if more than mostCulprits are needed.
func minimise(candidates []int, shows func([]int) (results.Sign, error)) (found []int, complete bool, err error) {
	for len(found) < mostCulprits {
		needed, err := narrowest(len(candidates), func(n int) (results.Sign, error) {
			return shows(slices.Concat(found, candidates[:n]))
		})
		if err != nil {
			return nil, false, err
		}
		found = append(found, candidates[needed.first:needed.last]...)
		candidates = candidates[:needed.first]
		if len(candidates) == 0 {
			return found, len(found) <= mostCulprits, nil
		}
		if sign, err := shows(found); err != nil || sign == results.Shows {
			return found, len(found) <= mostCulprits, err
		}
	}
	return found, false, nil
}

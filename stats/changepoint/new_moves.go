package changepoint

import (
	"math"
	"slices"
)

// isSameAs reports whether c is the move that was found as earlier, when the series was shorter.
// The slice all holds c and the moves that were found with it.
//
// As runs are added, a step's place shifts, and steps and creep turn into each other.
func (c Move) isSameAs(earlier Move, all []Move) bool {
	distance := func(to Move) int { return max(to.First-earlier.Last, earlier.First-to.Last, 0) }
	switch {
	case c.Verdict != earlier.Verdict || distance(c) > shortestCreep:
		return false
	case c.Kind == Creep:
		return true
	case earlier.Kind == Creep:
		// A step after the end of that creep cannot have been a part of it.
		return c.First <= earlier.Last+1-ConfirmingRuns
	}
	// If there are two steps close together, the earlier move is taken to be the nearer one.
	return !slices.ContainsFunc(all, func(other Move) bool {
		return other.Kind == Step && other.Verdict == c.Verdict &&
			math.Abs(float64(other.Index-earlier.Index)) < math.Abs(float64(c.Index-earlier.Index))
	})
}

// newsWindow is the age, in runs, beyond which a move is never new.
const newsWindow = 90

// NewMoves returns the indexes of the changes that are new. They were found in a series with the given number of runs,
// and are new if they were never found in its first known runs. The function find analyses such a beginning.
func NewMoves(find func(runs int) Course, changes []Move, known, runs int) (news []int) {
	for i, c := range changes {
		if known < runs && c.Last >= known-newsWindow {
			news = append(news, i)
		}
	}
	// A move that was confirmed, then doubted, and then confirmed again is not new, so shorter beginnings are tried too.
	for n := known; n > max(known-newsWindow, 0) && len(news) > 0 && n > changes[news[0]].First-shortestCreep; n-- {
		for _, earlier := range find(n).Moves {
			news = slices.DeleteFunc(news, func(i int) bool { return changes[i].isSameAs(earlier, changes) })
		}
	}
	return news
}

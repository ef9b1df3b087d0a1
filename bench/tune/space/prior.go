//go:build linux

package space

import (
	_ "embed"
	"encoding/json"
	"sync"

	"github.com/optbench/optbench/bench/build/toolchain"
)

// A Belief holds the chances that a move makes a program clearly better, and clearly worse.
type Belief struct{ Helps, Harms float64 }

// An Offer is a move that a search may try.
type Offer struct {
	Move
	Belief
}

// askedFor is the belief in a move that the user has named or allowed.
var askedFor = Belief{Helps: 0.5, Harms: 0.2}

// A Tally counts the programs of a survey by what one move did to them.
type Tally struct {
	Programs int `json:"programs"`
	// Changed counts the programs whose code it changed.
	Changed int `json:"changed"`
	Faster  int `json:"faster"`
	Slower  int `json:"slower"`
	Smaller int `json:"smaller"`
	Larger  int `json:"larger"`
}

// A Survey holds the tallies of each family's moves, by their names.
type Survey map[toolchain.Family]map[string]Tally

// prior.json is written by `make prior`.
//
//go:embed prior.json
var priorText []byte

var prior = sync.OnceValue(func() (survey Survey) {
	if err := json.Unmarshal(priorText, &survey); err != nil {
		panic("prior.json: " + err.Error())
	}
	return survey
})

// beliefIn starts from what is usual for a move that changes code, and lets the survey outweigh that.
func beliefIn(family toolchain.Family, m Move, forSize bool) Belief {
	const (
		// weight is how many programs the usual chances count as.
		weight                   = 3
		usualHelps, usualHarms   = 0.06, 0.1
		usualChanges, leastShare = 0.5, 0.05
	)
	t := prior()[family][m.Name]
	helped, harmed := t.Faster, t.Slower
	if forSize {
		helped, harmed = t.Smaller, t.Larger
	}
	changes := max(leastShare, (float64(t.Changed)+usualChanges)/float64(t.Programs+1))
	given := func(count int, usual float64) float64 {
		return (float64(count) + weight*usual) / float64(t.Changed+weight)
	}
	// The survey counts only clear regressions, but the slight regressions of several moves add up to a clear one.
	const slightHarms = 0.04
	harms := min(0.9, given(harmed, usualHarms)+slightHarms)
	return Belief{Helps: changes * given(helped, usualHelps), Harms: changes * harms}
}

//go:build linux

package tune

import (
	"time"

	"github.com/optbench/optbench/bench/tune/space"
)

// A ledger is all that a search has learned. It is stored as JSON, so that the search can be resumed.
type ledger struct {
	// Candidates holds each build that was tried, by its key, and Order lists the keys by age.
	Candidates map[string]*candidate
	Order      []string
	Climbs     []*climb
	Faults     faults
	// Finished says that the costly stages have been tried.
	Finished bool
	// Leader is the key of the best so far.
	Leader string
	// Spent is the time of the searches before this one.
	Spent time.Duration
}

// A candidate is a build that was tried. Its figures are logarithms.
type candidate struct {
	Build space.Build
	// Cost and Time are against the baseline. Weight is the inverse of the variance of Cost, or 0 before it is known.
	Cost, Time, Weight float64
	Size               float64
	// Code is as in [buildResult], and BuildCost is the time of its steps.
	Code      string
	BuildCost time.Duration
	// At is when it was first tried.
	At time.Duration
	// Timed is false if another candidate had the same code. Led says that it has been the leader.
	Timed, Led, Failed bool
}

func newLedger() *ledger { return &ledger{Candidates: map[string]*candidate{}, Faults: newFaults()} }

func (l *ledger) of(b space.Build) *candidate { return l.Candidates[b.Key()] }

// enter returns a build's record, which it makes if need be.
func (l *ledger) enter(b space.Build, at time.Duration) *candidate {
	key := b.Key()
	if l.Candidates[key] == nil {
		l.Candidates[key] = &candidate{Build: b, At: l.Spent + at}
		l.Order = append(l.Order, key)
	}
	return l.Candidates[key]
}

func (c *candidate) isMeasured() bool { return c.Weight > 0 && !c.Failed }

// wasTried is false for a build that was cut off before its first round. The candidate may be nil.
func (c *candidate) wasTried() bool { return c != nil && (c.Weight > 0 || c.Failed) }

// tried counts the builds that were tried, including the baseline.
func (l *ledger) tried() (count int) {
	for _, c := range l.Candidates {
		if c.wasTried() {
			count++
		}
	}
	return count
}

// finest is the least standard error that a reading counts with, so that an exact one has a weight.
const finest = 1e-4

func (c *candidate) noteBuild(r buildResult) {
	c.Code = r.code
	c.Size = r.size
	c.BuildCost = r.cost
}

// copyFigures takes over the measurements of a candidate that has the same code.
func (c *candidate) copyFigures(twin *candidate) {
	c.Cost = twin.Cost
	c.Time = twin.Time
	c.Weight = twin.Weight
}

// add pools a reading against an anchor with the earlier readings, weighted by their inverse variance.
func (c *candidate) add(r reading, anchor *candidate) {
	weight := 1 / (r.noise*r.noise + finest*finest)
	share := weight / (c.Weight + weight)
	c.Cost += share * (anchor.Cost + r.cost - c.Cost)
	c.Time += share * (anchor.Time + r.time - c.Time)
	c.Weight += weight
}

// withCode finds a measured candidate that has some code, or returns nil.
func (l *ledger) withCode(code string) *candidate {
	for _, key := range l.Order {
		if c := l.Candidates[key]; c.Code == code && c.Timed && c.isMeasured() {
			return c
		}
	}
	return nil
}

// foundations lists the measured candidates that have no moves.
func (l *ledger) foundations() (list []*candidate) {
	for _, key := range l.Order {
		if c := l.Candidates[key]; c.isMeasured() && len(c.Build.Moves) == 0 {
			list = append(list, c)
		}
	}
	return list
}

// borrowsProfile reports whether it was tried with another build's profile. It is proved with its own.
func (c *candidate) borrowsProfile() bool { return c.Build.Profiled() && len(c.Build.Moves) > 0 }

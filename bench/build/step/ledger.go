//go:build linux

package step

import (
	"slices"
	"sync"
	"time"

	"github.com/optbench/optbench/bench/workload"
)

// A Ledger records the steps of one cell, with their cost and notes. It is safe for concurrent use.
type Ledger struct {
	mu      sync.Mutex
	summary Summary
}

// A Summary is what a [Ledger] has recorded.
type Summary struct {
	Steps []Step
	Notes []string
	// Cost is what the steps took when they ran, in this run or an earlier one.
	Cost Cost
	// Worked says that some product did not come from the cache.
	Worked bool
	// Waited is the time spent waiting for job slots and for the folder.
	Waited   time.Duration
	Evidence Evidence
}

// Summary returns what has been recorded so far.
func (l *Ledger) Summary() Summary {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.summary
}

func (l *Ledger) update(change func(*Summary)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.summary)
}

// Trial calls attempt, and then forgets the steps and the cost that attempt recorded.
func (l *Ledger) Trial(attempt func() error) error {
	before := l.Summary()
	err := attempt()
	l.update(func(s *Summary) {
		s.Steps = before.Steps
		s.Cost = before.Cost
	})
	return err
}

// Account adds a step's cost. A step is fresh if its product did not come from the cache.
func (l *Ledger) Account(cost Cost, fresh bool) {
	l.update(func(s *Summary) {
		s.Cost = s.Cost.Plus(cost)
		s.Worked = s.Worked || fresh
	})
}

// Note adds a remark for the report, unless the same remark is there already.
func (l *Ledger) Note(text string) {
	l.update(func(s *Summary) {
		if !slices.Contains(s.Notes, text) {
			s.Notes = append(s.Notes, text)
		}
	})
}

func (l *Ledger) addSteps(steps []Step) {
	l.update(func(s *Summary) { s.Steps = append(s.Steps, steps...) })
}

func (l *Ledger) addWaitSince(start time.Time) {
	l.update(func(s *Summary) { s.Waited += time.Since(start) })
}

func (l *Ledger) addObservation(seen workload.Observation, isTraining bool) {
	l.update(func(s *Summary) {
		if isTraining {
			s.Evidence.Training = append(s.Evidence.Training, seen)
		} else {
			s.Evidence.Building = append(s.Evidence.Building, seen)
		}
	})
}

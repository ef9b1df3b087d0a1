package race

import (
	"time"
)

// An activity is what the host is used for. Activities of different kinds never overlap.
type activity int

const (
	// timing is that of the lanes' executions, each on its own cores.
	timing activity = iota
	// preparing is setting up, warming up and linking, which may use every core.
	preparing
	// soloing is that of one table that has the host to itself.
	soloing
)

// A floor decides which lanes may use the host now. Its methods are called with the turn.
// A nil floor is that of a single lane, which never has to wait.
type floor struct {
	turns
	clock Clock
	host  Host

	// current is what the lanes at work are doing, and working counts them.
	current activity
	working int
	// pausing counts the lanes that wait for timing to pause.
	pausing int
	// due is when the executions in progress should all have ended.
	due time.Time
	// busy adds up the time that the lanes have been at work, as of tallied.
	busy    time.Duration
	tallied time.Time
}

// enter waits until an activity may begin. Cost is about how long it takes, or 0 if that is unknown.
func (f *floor) enter(a activity, cost time.Duration) {
	if a == timing {
		f.await(func() bool { return f.mayTime(cost) })
	} else {
		f.pausing++
		f.await(func() bool { return f.working == 0 || a == preparing && f.current == preparing })
		f.pausing--
	}
	if (a == preparing) != (f.current == preparing) {
		f.host.Reserve(a != preparing)
	}
	now := f.tally()
	if end := now.Add(cost); f.working == 0 || end.After(f.due) {
		f.due = end
	}
	f.current = a
	f.working++
}

// mayTime reports whether an execution may begin. While a pause waits for a long
// execution to end, the other lanes go on with those that will end sooner.
func (f *floor) mayTime(cost time.Duration) bool {
	switch {
	case f.working == 0:
		return f.pausing == 0
	case f.current != timing:
		return false
	case f.pausing == 0:
		return true
	default:
		return cost > 0 && f.clock.Now().Add(cost).Before(f.due)
	}
}

func (f *floor) leave() {
	f.tally()
	f.working--
}

// tally brings busy up to date, and gives the time.
func (f *floor) tally() time.Time {
	now := f.clock.Now()
	if f.working > 0 {
		f.busy += time.Duration(f.working) * now.Sub(f.tallied)
	}
	f.tallied = now
	return now
}

// do carries out an activity of unknown length.
func (f *floor) do(a activity, work func()) {
	if f != nil {
		f.enter(a, 0)
		defer f.leave()
	}
	work()
}

// execute runs an execution of about some cost. It gives the time that other lanes were at work meanwhile.
func (f *floor) execute(cost time.Duration, work func()) (neighbours time.Duration) {
	if f == nil {
		work()
		return 0
	}
	f.enter(timing, cost)
	start, busy := f.tallied, f.busy
	work()
	f.leave()
	return f.busy - busy - f.tallied.Sub(start)
}

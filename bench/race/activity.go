package race

import "time"

// An activity is what the host is used for. Activities of different kinds never overlap.
type activity int

const (
	// timing is the lanes' executions, each on its own cores.
	timing activity = iota
	// preparing is setting up, warming up and linking, which may use every core.
	preparing
	// soloing is the work of one table that has the host to itself.
	soloing
)

// An activityLock decides which lanes may use the host now. Many lanes may hold it for timing, or many
// for preparing, or one for soloing. The caller of each method must have the turn.
//
// The methods do and execute also accept a nil lock, which stands for a single lane that never has to wait.
type activityLock struct {
	turns
	clock Clock
	host  Host

	// current is what the holders of the lock are doing, and holders counts them.
	current activity
	holders int
	// waitingForPause counts the lanes that wait for timing to pause.
	waitingForPause int
	// due is when the executions in progress should all have ended.
	due time.Time
	// held is the sum of the times for which lanes have held the lock, up to heldAsOf.
	held     time.Duration
	heldAsOf time.Time
}

// enter waits until an activity may begin. Cost is about how long it takes, or 0 if that is unknown.
func (l *activityLock) enter(a activity, cost time.Duration) {
	if a == timing {
		l.await(func() bool { return l.mayTime(cost) })
	} else {
		l.waitingForPause++
		l.await(func() bool {
			joinsOthers := a == preparing && l.current == preparing
			return l.holders == 0 || joinsOthers
		})
		l.waitingForPause--
	}
	wasReserved := l.current != preparing
	if reserved := a != preparing; reserved != wasReserved {
		l.host.Reserve(reserved)
	}
	l.updateHeld()
	if end := l.heldAsOf.Add(cost); l.holders == 0 || end.After(l.due) {
		l.due = end
	}
	l.current = a
	l.holders++
}

// mayTime reports whether an execution may begin. While a pause waits for a long
// execution to end, the other lanes go on with executions that will end sooner.
func (l *activityLock) mayTime(cost time.Duration) bool {
	switch {
	case l.holders == 0:
		return l.waitingForPause == 0
	case l.current != timing:
		return false
	case l.waitingForPause == 0:
		return true
	default:
		return cost > 0 && l.clock.Now().Add(cost).Before(l.due)
	}
}

func (l *activityLock) leave() {
	l.updateHeld()
	l.holders--
}

// updateHeld brings held and heldAsOf up to the present.
func (l *activityLock) updateHeld() {
	now := l.clock.Now()
	if l.holders > 0 {
		l.held += time.Duration(l.holders) * now.Sub(l.heldAsOf)
	}
	l.heldAsOf = now
}

// do carries out an activity of unknown length.
func (l *activityLock) do(a activity, work func()) {
	if l != nil {
		l.enter(a, 0)
		defer l.leave()
	}
	work()
}

// execute runs an execution that takes about cost. It returns the sum of the times that other lanes worked meanwhile.
func (l *activityLock) execute(cost time.Duration, work func()) (neighbours time.Duration) {
	if l == nil {
		work()
		return 0
	}
	l.enter(timing, cost)
	start := l.heldAsOf
	heldBefore := l.held
	work()
	l.leave()
	own := l.heldAsOf.Sub(start)
	return l.held - heldBefore - own
}

package race

import (
	"slices"
	"sync"
)

// turns lets several goroutines run one at a time, in a fixed order. Whoever has
// the turn may read and change the run, so its records and its policy need no locks.
type turns struct {
	mu    sync.Mutex
	taken bool
	queue []waiter
}

// A waiter gets the turn once it is free and ready reports true. A nil ready counts as true.
type waiter struct {
	ready func() bool
	wake  chan struct{}
}

// join queues for the turn, which comes when the channel is closed.
func (t *turns) join(ready func() bool) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	w := waiter{ready, make(chan struct{})}
	t.queue = append(t.queue, w)
	t.handOn()
	return w.wake
}

// release ends the caller's turn.
func (t *turns) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.taken = false
	t.handOn()
}

// handOn passes a free turn to the first waiter that is ready for it.
func (t *turns) handOn() {
	if t.taken {
		return
	}
	i := slices.IndexFunc(t.queue, func(w waiter) bool { return w.ready == nil || w.ready() })
	if i >= 0 {
		t.taken = true
		close(t.queue[i].wake)
		t.queue = slices.Delete(t.queue, i, i+1)
	}
}

// await lets others take turns until ready reports true. The caller has the turn before and after.
func (t *turns) await(ready func() bool) {
	if !ready() {
		wake := t.join(ready)
		t.release()
		<-wake
	}
}

// concurrently lets others take turns while the caller does some work.
func (t *turns) concurrently(work func()) {
	t.release()
	work()
	<-t.join(nil)
}

// start runs a function in a new goroutine, in a turn of its own.
func (t *turns) start(run func()) {
	wake := t.join(nil)
	go func() {
		<-wake
		run()
		t.release()
	}()
}

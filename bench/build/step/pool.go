//go:build linux

package step

import (
	"sync"

	"github.com/optbench/optbench/bench/build/memo"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/matrix"
)

// A Pool holds what the builds of one run share. It is safe for concurrent use.
type Pool struct {
	// Store is nil if builds are only planned.
	Store *cache.Store
	// Workspace is a private folder in the store.
	Workspace string
	// Matrix is the matrix that is being run.
	Matrix *matrix.Matrix
	// CPU tells processor models apart.
	CPU string

	launchers    chan *launch.Launcher
	vocabularies memo.Map[string, vocabulary]
	words        memo.Map[cache.Key, []string]
	libraries    memo.Map[string, []string]
	locks        memo.Map[string, *sync.Mutex]
}

// NewPool returns a pool that runs at most jobs tools at once. The caller fills in its fields.
func NewPool(jobs int) *Pool {
	p := &Pool{launchers: make(chan *launch.Launcher, jobs)}
	for range jobs {
		p.launchers <- new(launch.Launcher)
	}
	return p
}

// Jobs is how many tools may run at once.
func (p *Pool) Jobs() int { return cap(p.launchers) }

// Close ends the pool's processes. They start again if it is used.
func (p *Pool) Close() {
	for range p.Jobs() {
		l := <-p.launchers
		l.Close()
		p.launchers <- l
	}
}

// Borrow waits for one of the job slots.
func (p *Pool) Borrow() (l *launch.Launcher, release func()) {
	l = <-p.launchers
	return l, func() { p.launchers <- l }
}

// Lock takes the mutex that all callers with the same name share.
func (p *Pool) Lock(name string) (unlock func()) {
	mu, _ := p.locks.Get(name, func() (*sync.Mutex, error) { return new(sync.Mutex), nil })
	mu.Lock()
	return mu.Unlock
}

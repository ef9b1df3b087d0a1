// Package memo remembers the results of slow questions.
package memo

import "sync"

// A Map computes the value of each key once. It is safe for concurrent use, and its zero value is empty.
type Map[K comparable, V any] struct{ values sync.Map }

// Get returns the value of key. Only the first call for a key runs compute. Later calls wait for it, and get
// the same value and error.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	once, _ := m.values.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (V, error))()
}

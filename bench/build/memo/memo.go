// Package memo remembers the results of slow questions.
package memo

import "sync"

// A Map computes the value of each key once. It is safe for concurrent use, and its zero value is empty.
type Map[K comparable, V any] struct{ values sync.Map }

// Get gives the value of key, or the error of the one call of compute that was made for it.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	once, _ := m.values.LoadOrStore(key, sync.OnceValues(compute))
	return once.(func() (V, error))()
}

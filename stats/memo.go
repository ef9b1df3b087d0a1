package stats

import "sync"

// A memo remembers the results of a costly function, since a large report asks
// for the same few quantiles and tables again and again. It is safe for concurrent use.
type memo[K comparable, V any] struct {
	compute func(K) V
	mutex   sync.RWMutex
	known   map[K]V
}

func (m *memo[K, V]) get(key K) V {
	m.mutex.RLock()
	value, found := m.known[key]
	m.mutex.RUnlock()
	if found {
		return value
	}
	value = m.compute(key)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.known == nil {
		m.known = map[K]V{}
	}
	m.known[key] = value
	return value
}

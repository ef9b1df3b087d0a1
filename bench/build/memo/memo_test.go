package memo

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
)

func TestEachKeyIsComputedOnceEvenIfItFails(t *testing.T) {
	var m Map[int, int]
	var calls atomic.Int32
	var group sync.WaitGroup
	failure := errors.New("failed")
	for i := range 20 {
		key := i % 2
		group.Go(func() {
			value, err := m.Get(key, func() (int, error) {
				calls.Add(1)
				return key + 10, failure
			})
			if value != key+10 || !errors.Is(err, failure) {
				t.Errorf("key %d has the value %d and the error %v", key, value, err)
			}
		})
	}
	group.Wait()
	if calls.Load() != 2 {
		t.Errorf("2 keys were computed %d times", calls.Load())
	}
}

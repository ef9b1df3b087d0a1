//go:build linux

package tune

import (
	"sync/atomic"
	"time"

	"github.com/optbench/optbench/bench"
)

// progress shows the whole search in place of what each of its many short runs is doing.
type progress struct {
	bench.Progress
	clock *schedule
	text  atomic.Pointer[string]
}

func (p *progress) show(text string) {
	p.text.Store(&text)
	p.Status("", 0, 0, 0)
}

func (p *progress) Status(string, int, int, time.Duration) {
	total := int(p.clock.total.Seconds())
	p.Progress.Status(*p.text.Load(), min(int(p.clock.spent().Seconds()), total), total, 0)
}

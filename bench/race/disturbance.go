package race

import (
	"slices"
	"time"
)

// A disturbance counts the rounds of a table, and those in which other work took the CPU.
type disturbance struct{ rounds, disturbed int }

// observe gives those of a field that were disturbed in the round at an index.
func (d *disturbance) observe(f field, index int) field {
	f = slices.DeleteFunc(slices.Clone(f), func(c *Contender) bool { return !c.Cell.Disturbed(index) })
	d.rounds++
	if len(f) > 0 {
		d.disturbed++
	}
	return f
}

// mayPass reports whether it is worth running a disturbed round again. It is not
// on a host that disturbs two rounds in three, unless that may still be one burst.
func (d *disturbance) mayPass(spent time.Duration) bool {
	const burstRounds, burstTime = 20, 2 * time.Second
	return 3*d.disturbed <= 2*d.rounds || d.rounds < burstRounds && spent < burstTime
}

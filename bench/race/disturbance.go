package race

import "time"

// A disturbance counts how often other work has taken the CPU from a table's executions.
type disturbance struct{ disturbed, executions, rounds int }

// observe gives those of a field that were disturbed in the round at an index.
func (d *disturbance) observe(f field, index int) (disturbed field) {
	for _, c := range f {
		if c.Cell.Disturbed(index) {
			disturbed = append(disturbed, c)
		}
	}
	d.disturbed += len(disturbed)
	d.executions += len(f)
	d.rounds++
	return disturbed
}

// mayPass reports whether it is worth running a disturbed round again. It is not
// on a host that disturbs most executions, unless that may still be one burst.
func (d *disturbance) mayPass(spent time.Duration) bool {
	const burstRounds, burstTime = 20, 2 * time.Second
	return 3*d.disturbed <= 2*d.executions || d.rounds < burstRounds && spent < burstTime
}

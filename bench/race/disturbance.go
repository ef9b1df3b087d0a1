package race

import "time"

// disturbances counts the rounds of a table, and the rounds in which other work took the CPU.
type disturbances struct{ rounds, disturbed int }

func (d *disturbances) count(disturbed bool) {
	d.rounds++
	if disturbed {
		d.disturbed++
	}
}

// mayPass reports whether a disturbed round is worth running again. It is not on a host
// that disturbs more than two rounds in three, unless that may still be a single burst.
func (d *disturbances) mayPass(spent time.Duration) bool {
	const burstRounds, burstTime = 20, 2 * time.Second
	mayBeBurst := d.rounds < burstRounds && spent < burstTime
	return 3*d.disturbed <= 2*d.rounds || mayBeBurst
}

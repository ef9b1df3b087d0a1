//go:build linux

package slurm

import (
	"regexp"
	"strings"
)

func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

// squeue gives a reason as a code, or as a sentence where the controller has written one.
var (
	// hopeless matches the reasons for waiting that hold in every partition, and that no change of load can lift.
	hopeless = anyOf(`^DependencyNeverSatisfied$`, `^Reservation(Deleted|.*was.deleted)$`)
	// hopelessInPartition matches those that may hold in only one.
	hopelessInPartition = anyOf(
		`^(BadConstraints|PartitionConfig|PartitionTimeLimit|MaxMemPerLimit)$`,
		`^(AccountNotAllowed|QOSNotAllowed|InvalidQOS)$`,
		`(permitted.to|can't).use.this.partition`,
		`^(QOSMin\w+|(Assoc|QOS)Max\w+Per(Job|Node)\w*)$`,
	)
	// stranded matches those of a task that Slurm failed to start, and holds until it is told otherwise.
	stranded = anyOf(`requeued.held$`, `^JobHoldMaxRequeue$`)
)

// invalidAccount is a reason that Slurm 23.11 also gives, on a cluster without accounts, to tasks that it then runs.
const invalidAccount = "InvalidAccount"

// isHopeless reports whether a pending task can never start. With several
// partitions to choose from, the reason is only that of the last one tried.
func (t task) isHopeless(enforcesAccounts func() bool) bool {
	switch {
	case hopeless.MatchString(t.reason):
		return true
	case strings.Contains(t.partitions, ","):
		return false
	case t.reason == invalidAccount:
		return enforcesAccounts()
	}
	return hopelessInPartition.MatchString(t.reason)
}

// explain adds to the code that Slurm first gives to every request beyond a partition's limits.
func explain(reason string) string {
	if reason == "PartitionConfig" {
		return reason + ": the time, CPUs or memory asked for are beyond the partition's limits"
	}
	return reason
}

// passing matches the failures of sbatch that say nothing of the request. Most are from Slurm's slurm_errno.c.
var passing = anyOf(
	`(?i)unable to contact|timed out|temporarily|signal: killed`,
	`zero bytes were transmitted|missing socket error|delayed socket error|header lengths are longer`,
	`communication (connection|shutdown) failure|message (send|receive) failure`,
	`connection (refused|reset|rejected|forced closed)|broken pipe|transport endpoint is not connected`,
	`in standby mode|is shutting down|please retry|try again later|MaxJobCount limit reached`,
)

//go:build linux

package slurm

import (
	"regexp"
	"strings"
)

func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

// squeue returns a reason as a code, or as a sentence where the controller has written one.
var (
	// permanent matches the reasons for waiting that hold in every partition, and that no change of load can lift.
	permanent = anyOf(`^DependencyNeverSatisfied$`, `^Reservation(Deleted|.*was.deleted)$`)
	// permanentInPartition matches the permanent reasons that may hold in only one partition.
	permanentInPartition = anyOf(
		`^(BadConstraints|PartitionConfig|PartitionTimeLimit|MaxMemPerLimit)$`,
		`^(AccountNotAllowed|QOSNotAllowed|InvalidQOS)$`,
		`(permitted.to|can't).use.this.partition`,
		`^(QOSMin\w+|(Assoc|QOS)Max\w+Per(Job|Node)\w*)$`,
	)
	// heldAfterFailure matches the reasons of a task that Slurm failed to start, and holds until it is released.
	heldAfterFailure = anyOf(`requeued.held$`, `^JobHoldMaxRequeue$`)
)

// invalidAccount is a reason that Slurm 23.11 also gives, on a cluster without accounts, to tasks that it then runs.
const invalidAccount = "InvalidAccount"

// canNeverStart reports whether a pending task can never start. With several
// partitions to choose from, the reason applies only to the last partition that was tried.
func (t task) canNeverStart(enforcesAccounts func() bool) bool {
	switch {
	case permanent.MatchString(t.reason):
		return true
	case strings.Contains(t.partitions, ","):
		return false
	case t.reason == invalidAccount:
		return enforcesAccounts()
	}
	return permanentInPartition.MatchString(t.reason)
}

// explain spells out the code that Slurm first reports for every request beyond a partition's limits.
func explain(reason string) string {
	if reason == "PartitionConfig" {
		return reason + ": the time, CPUs or memory asked for are beyond the partition's limits"
	}
	return reason
}

// transient matches the failures of sbatch that the request did not cause. Most are from Slurm's slurm_errno.c.
var transient = anyOf(
	`(?i)unable to contact|timed out|temporarily|signal: killed`,
	`zero bytes were transmitted|missing socket error|delayed socket error|header lengths are longer`,
	`communication (connection|shutdown) failure|message (send|receive) failure`,
	`connection (refused|reset|rejected|forced closed)|broken pipe|transport endpoint is not connected`,
	`in standby mode|is shutting down|please retry|try again later|MaxJobCount limit reached`,
)

//go:build linux

package slurm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A Refusal is Slurm's answer to a request that it will never grant, or a task's
// to its command line. Asking again cannot help.
type Refusal struct{ error }

func (r Refusal) Unwrap() error { return r.error }

// call runs one of Slurm's commands, and gives what it printed.
func call(ctx context.Context, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	// These variables would filter our own tasks out.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "SQUEUE_") || strings.HasPrefix(setting, "SCANCEL_") ||
			strings.HasPrefix(setting, "SBATCH_WAIT=")
	})
	// Ctrl-C must not cut a submission short, or its tasks could outlive the cancelling.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", Refusal{
			fmt.Errorf("%s is not installed; use --slurm on a login node, or install the package slurm-client", name),
		}
	} else if err != nil {
		return "", errors.New(cmp.Or(strings.TrimSpace(stderr.String()), name+": "+err.Error()))
	}
	return string(out), nil
}

// A task is one attempt at a shard that is still in the queue.
type task struct {
	pending, completing bool
	// id is as scancel takes it.
	id, node, partitions, reason string
}

// isHopeless reports whether a pending task can never start. With several
// partitions to choose from, the reason is only that of the last one tried.
func (t task) isHopeless() bool {
	return hopeless.MatchString(t.reason) && !strings.Contains(t.partitions, ",")
}

// ended holds the states from which a task does not come back by itself.
var ended = []string{
	"BOOT_FAIL",
	"CANCELLED",
	"COMPLETED",
	"DEADLINE",
	"FAILED",
	"NODE_FAIL",
	"OUT_OF_MEMORY",
	"PREEMPTED",
	"REVOKED",
	"TIMEOUT",
}

// queue gives by shard the tasks that have not ended, and the last state of
// those that have, for as long as Slurm remembers it. It needs no accounting.
func queue(ctx context.Context, name string) (active map[int]task, endings map[int]string, err error) {
	out, err := call(
		ctx,
		"squeue",
		"--name="+name,
		"--all",
		"--array",
		"--states=all",
		"--noheader",
		"--sort=i",
		"--format=%K|%F|%T|%N|%P|%r",
	)
	active, endings = map[int]task{}, map[int]string{}
	for line := range strings.Lines(out) {
		fields := strings.SplitN(strings.TrimSpace(line), "|", 6)
		shard, errIndex := strconv.Atoi(fields[0])
		switch {
		case len(fields) < 6 || errIndex != nil:
		case slices.Contains(ended, fields[2]):
			endings[shard] = fields[2]
		default:
			waits := fields[2] == "PENDING" || strings.HasSuffix(fields[2], "_HOLD") || fields[2] == "SPECIAL_EXIT"
			active[shard] = task{
				waits,
				fields[2] == "COMPLETING",
				fields[1] + "_" + fields[0],
				fields[3],
				fields[4],
				fields[5],
			}
		}
	}
	return active, endings, err
}

var (
	// hopeless matches the reasons for waiting that no change of load can lift.
	hopeless = regexp.MustCompile(
		`^(BadConstraints|DependencyNeverSatisfied|PartitionTimeLimit|AccountNotAllowed|QOSNotAllowed|InvalidQOS|` +
			`MaxMemPerLimit|QOSMin\w+|(Assoc|QOS)Max\w+Per(Job|Node)\w*)$`,
	)
	// stranded matches those of a task that Slurm failed to start, and holds until it is told otherwise.
	stranded = regexp.MustCompile(`requeued.held$|^JobHoldMaxRequeue$`)
	// unreachable matches a failure to ask, which says nothing of the request.
	unreachable = regexp.MustCompile(`(?i)unable to contact|timed out|temporarily|signal: killed`)
)

// unfollowable matches the options of sbatch after which squeue would not show
// the tasks, or that would keep sbatch from returning.
var unfollowable = regexp.MustCompile(`^(-[MW]|--(clusters?|wait|test-only|wrap)(=|$))`)

// CheckOptions refuses what would leave tasks that cannot be watched or cancelled.
func CheckOptions(options []string) error {
	const elsewhere = "for another cluster, set SLURM_CLUSTERS, which squeue and scancel obey too"
	for _, option := range options {
		if !strings.HasPrefix(option, "-") {
			return fmt.Errorf("--sbatch %s: give each option with its value, as in --sbatch=--mem=0", option)
		} else if unfollowable.MatchString(option) {
			return fmt.Errorf(
				"--sbatch %s: optbench could not follow such a job, so leave it out; %s",
				option,
				elsewhere,
			)
		}
	}
	if cluster := os.Getenv("SBATCH_CLUSTERS"); cluster != "" && cluster != os.Getenv("SLURM_CLUSTERS") {
		return errors.New("SBATCH_CLUSTERS would hide the job from optbench, so unset it; " + elsewhere)
	}
	return nil
}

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

// A Refusal says that Slurm will never grant a request, or that a task
// rejects its command line. Asking again cannot help.
type Refusal struct{ error }

func (r Refusal) Unwrap() error { return r.error }

// call runs one of Slurm's commands, and returns what it printed.
func call(ctx context.Context, name string, args ...string) (string, error) {
	const timeout = 3 * time.Minute
	ctx, cancel := context.WithTimeout(ctx, timeout)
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
		const remedy = "use --slurm on a login node, or install the package slurm-client"
		return "", Refusal{fmt.Errorf("%s is not installed; %s", name, remedy)}
	}
	if err != nil {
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

// ended holds the states from which a task does not come back by itself.
var ended = []string{
	"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED",
	"NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT",
}

// queue returns a job's active tasks, and the last state of its ended tasks for as long
// as Slurm remembers them. Both are keyed by shard. It works on a cluster without accounting.
func queue(ctx context.Context, name string) (active map[int]task, endings map[int]string, err error) {
	args := []string{"--name=" + name, "--all", "--array", "--states=all", "--noheader", "--sort=i"}
	// The fields are the index in the array, the array's number, the state, the node, the partitions and the reason.
	const format, fieldCount = "--format=%K|%F|%T|%N|%P|%r", 6
	out, err := call(ctx, "squeue", append(args, format)...)
	active, endings = map[int]task{}, map[int]string{}
	for line := range strings.Lines(out) {
		fields := strings.SplitN(strings.TrimSpace(line), "|", fieldCount)
		shard, errIndex := strconv.Atoi(fields[0])
		if len(fields) < fieldCount || errIndex != nil {
			continue
		}
		state := fields[2]
		if slices.Contains(ended, state) {
			endings[shard] = state
			continue
		}
		active[shard] = task{
			pending:    state == "PENDING" || strings.HasSuffix(state, "_HOLD") || state == "SPECIAL_EXIT",
			completing: state == "COMPLETING",
			id:         fields[1] + "_" + fields[0],
			node:       fields[3],
			partitions: fields[4],
			reason:     fields[5],
		}
	}
	return active, endings, err
}

// enforcesAccounts reports whether the cluster runs only the jobs of known accounts.
func enforcesAccounts(ctx context.Context) bool {
	config, _ := call(ctx, "scontrol", "show", "config")
	return accountsEnforced.MatchString(config)
}

var accountsEnforced = regexp.MustCompile(`(?m)^AccountingStorageEnforce *=.*associations`)

// unfollowable matches the options of sbatch after which squeue would not show
// the tasks, or that would keep sbatch from returning.
var unfollowable = regexp.MustCompile(`^(-[MW]|--(clusters?|wait|test-only|wrap)(=|$))`)

// CheckOptions refuses what would leave tasks that cannot be watched or cancelled.
func CheckOptions(options []string) error {
	const elsewhere = "for another cluster, set SLURM_CLUSTERS, which squeue and scancel obey too"
	for _, option := range options {
		if !strings.HasPrefix(option, "-") {
			return fmt.Errorf("--sbatch %s: give each option with its value, as in --sbatch=--mem=0", option)
		}
		if unfollowable.MatchString(option) {
			const problem = "optbench could not follow such a job, so leave it out"
			return fmt.Errorf("--sbatch %s: %s; %s", option, problem, elsewhere)
		}
	}
	if cluster := os.Getenv("SBATCH_CLUSTERS"); cluster != "" && cluster != os.Getenv("SLURM_CLUSTERS") {
		return errors.New("SBATCH_CLUSTERS would hide the job from optbench, so unset it; " + elsewhere)
	}
	return nil
}

//go:build linux

package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/internal/cpulist"
)

// Attempts is how often one watcher submits a shard. What Slurm requeues by
// itself is not counted.
const Attempts = 3

const (
	// The queue is asked often while things change, and then ever more rarely.
	shortestPause, longestPause = 250 * time.Millisecond, 30 * time.Second
	// outage is how long the controller may be silent, as when it restarts.
	outage = 15 * time.Minute
	// usageCode is the exit code of a task that objects to its command line or inputs.
	usageCode = 2
)

// A Watch submits a job's shards, and follows them until they have ended.
type Watch struct {
	*Job
	// Finished reports whether a shard's results are complete.
	Finished func(shard int) bool
	// Patience, unless 0, is how long tasks may wait while none runs.
	Patience time.Duration
	Progress bench.Progress
	// Queued is set once a task has been submitted, or seen in the queue.
	Queued bool

	shards []shardState
	// said holds each reason for waiting that has been shown.
	said map[string]bool
	// changed is the last time that a task started or ended, and busy is the last time that a task was running.
	changed, busy time.Time
	// accepted is set once sbatch has taken a submission. failing is when its current run of failures began.
	accepted bool
	failing  time.Time
	// enforcesAccounts asks the cluster the first time that it is called.
	enforcesAccounts func() bool
}

type shardState struct {
	attempts        int
	done, abandoned bool
	// due says that it waits to be submitted.
	due bool
	// running names the task and its node.
	running string
}

// ErrWatched is the error of a job that another process is watching.
var ErrWatched = errors.New("another optbench is attached to the job")

// ErrSilent is the error of a controller that does not answer. That says nothing
// of the tasks, which go on without it.
var ErrSilent = errors.New("no answer from Slurm")

// Do submits each shard that is neither finished nor in the queue, again if its
// task is killed, until all are finished or given up. If it fails, or ctx ends,
// tasks may remain; see [Job.Cancel].
func (w *Watch) Do(ctx context.Context) error {
	// Where the folder has no locks, two watchers at worst measure a shard twice.
	lock := flock.New(filepath.Join(w.dir, "lock"))
	if locked, err := lock.TryLock(); err == nil && !locked {
		return ErrWatched
	}
	defer func() { _ = lock.Unlock() }()
	w.shards = make([]shardState, w.Shards)
	w.said = map[string]bool{}
	w.changed, w.busy = time.Now(), time.Now()
	w.enforcesAccounts = sync.OnceValue(func() bool { return enforcesAccounts(ctx) })
	// heard is when the controller last answered. Until it has, the first failure ends the watch.
	var heard time.Time
	for {
		left, err := w.poll(ctx)
		_, refused := errors.AsType[Refusal](err)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil && left == 0:
			return nil
		case err == nil:
			heard = time.Now()
		case refused || errors.Is(err, errStuck):
			return err
		case time.Since(heard) > outage:
			return fmt.Errorf("%w: %w; any tasks go on, and --resume attaches to them", ErrSilent, err)
		default:
			w.sayOnce(fmt.Sprintf("%v, for now: %v", ErrSilent, err))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(shortestPause+time.Since(w.changed)/8, longestPause)):
		}
	}
}

func (w *Watch) sayOnce(line string) {
	if !w.said[line] {
		w.said[line] = true
		w.Progress.Log(line)
	}
}

// poll looks at the queue once, acts on it, and counts the shards still to come.
func (w *Watch) poll(ctx context.Context) (left int, err error) {
	// The queue is asked before the files, so that a task which has left it has written all.
	active, endings, err := queue(ctx, w.Name())
	if err != nil {
		return 0, err
	}
	w.Queued = w.Queued || len(active) > 0
	var due []int
	waiting := map[string]int{}
	for i := range w.shards {
		shard := i + 1
		s := &w.shards[i]
		t, queued := active[shard]
		if queued && s.due {
			// The controller took it, and its answer was lost.
			s.due = false
			s.attempts++
			w.failing = time.Time{}
		}
		switch {
		case s.done || s.abandoned:
			continue
		case t.completing && w.Finished(shard):
			// A node that hangs in its epilog may keep the task for hours.
			s.done = true
			w.event(shard, "finished")
			continue
		case t.pending && heldAfterFailure.MatchString(t.reason):
			w.event(shard, "could not be started; Slurm's reason is %s", t.reason)
			if _, err := call(ctx, "scancel", t.id); err != nil {
				return 0, err
			}
		case t.pending && t.canNeverStart(w.enforcesAccounts):
			name := w.describe([]int{shard})
			return 0, Refusal{fmt.Errorf("%s can never start; Slurm's reason is %s", name, explain(t.reason))}
		case t.pending:
			waiting[t.reason]++
			s.running = ""
		case queued:
			w.busy = time.Now()
			if s.running != t.id+t.node && t.node != "" {
				s.running = t.id + t.node
				w.event(shard, "runs on %s as task %s", t.node, t.id)
			}
		default:
			if err := w.settle(shard, cmp.Or(endings[shard], "gone from the queue")); err != nil {
				return 0, err
			}
			if s.done || s.abandoned {
				continue
			}
			due = append(due, shard)
		}
		left++
	}
	if due != nil {
		if err := w.submitDue(ctx, due, len(active) > 0); err != nil {
			return 0, err
		}
	}
	return left, w.showWaiting(waiting, left)
}

// submitDue submits shards, or leaves them for the next poll. A refusal ends
// the job, unless sbatch has taken the same request before and others are still queued.
func (w *Watch) submitDue(ctx context.Context, due []int, others bool) error {
	number, err := w.submit(ctx, due)
	if err == nil {
		w.Queued = true
		w.accepted = true
		w.failing = time.Time{}
		for _, shard := range due {
			w.shards[shard-1].attempts++
			w.shards[shard-1].due = false
		}
		w.Progress.Log(fmt.Sprintf("submitted %s as job %s", w.describe(due), number))
		return nil
	}
	if _, refused := errors.AsType[Refusal](err); refused {
		return err
	}
	isTransient := transient.MatchString(err.Error()) || w.accepted && others
	if !isTransient {
		return Refusal{fmt.Errorf("the job was refused by Slurm: %w", err)}
	}
	if w.failing.IsZero() {
		w.failing = time.Now()
	}
	if time.Since(w.failing) <= outage {
		w.sayOnce(fmt.Sprintf("%s could not be submitted, for now: %v", w.describe(due), err))
		return nil
	}
	w.failing = time.Time{}
	for _, shard := range due {
		w.shards[shard-1].abandoned = true
		w.event(shard, "is given up, since sbatch has failed for %v: %v", outage, err)
	}
	return nil
}

func (w *Watch) event(shard int, format string, args ...any) {
	w.changed = time.Now()
	w.Progress.Log(w.describe([]int{shard}) + " " + fmt.Sprintf(format, args...))
}

func (w *Watch) describe(shards []int) string {
	if len(shards) == 1 {
		return fmt.Sprintf("shard %d/%d", shards[0], w.Shards)
	}
	return fmt.Sprintf("shards %s of %d", cpulist.Format(shards), w.Shards)
}

// settle decides what becomes of a shard that has no task.
func (w *Watch) settle(shard int, ending string) error {
	s := &w.shards[shard-1]
	seen := s.attempts > 0 || s.running != ""
	wasDue := s.due
	s.running = ""
	s.due = true
	switch {
	case w.Finished(shard):
		s.done = true
		w.event(shard, "finished")
	case !seen || wasDue:
		// No task has ended since the last poll, so there is nothing to report.
	case w.exitCode(shard) == usageCode:
		return Refusal{fmt.Errorf("%s cannot run; %s", w.describe([]int{shard}), w.logTail(shard))}
	case s.attempts >= Attempts:
		s.abandoned = true
		w.event(shard, "is given up after %d attempts (%s); %s", s.attempts, ending, w.logTail(shard))
	default:
		w.event(shard, "did not finish (%s), and is tried again", ending)
	}
	return nil
}

var errStuck = errors.New("the job does not start")

// showWaiting shows Slurm's reasons, and fails once patience runs out.
func (w *Watch) showWaiting(waiting map[string]int, left int) error {
	reasons := slices.Sorted(maps.Keys(waiting))
	pending := 0
	for _, reason := range reasons {
		pending += waiting[reason]
		if reason != "None" {
			w.sayOnce("waiting; Slurm's reason is " + reason)
		}
	}
	status := fmt.Sprintf("shards; %d running", left-pending)
	if pending > 0 {
		status += fmt.Sprintf(", %d waiting (%s)", pending, strings.Join(reasons, "; "))
	}
	w.Progress.Status(status, w.Shards-left, w.Shards, 0)
	if pending > 0 && w.Patience > 0 && time.Since(w.busy) > w.Patience {
		said := strings.Join(reasons, "; ")
		return fmt.Errorf("%w: nothing has run for %v; Slurm's reason is %s", errStuck, w.Patience, said)
	}
	return nil
}

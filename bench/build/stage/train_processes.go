//go:build linux

package stage

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/build/driver"
)

//go:embed runtime/save_counts.c
var saveCountsRuntime string

// wrappedEndings are the functions that end a process's program without the exit handlers that write its profile.
var wrappedEndings = strings.Fields("_exit _Exit execl execle execlp execv execve execvp execvpe fexecve")

// savingAllCounts returns the recipe of an instrumented build whose processes write their counts however they leave.
// Otherwise the code that only forked workers run would look cold, and be optimised for size.
func savingAllCounts(ctx context.Context, c *cell, r driver.Recipe) (driver.Recipe, error) {
	object, err := compileRuntime(ctx, c, r, "save_counts.c", saveCountsRuntime)
	if err != nil {
		return r, fmt.Errorf("compiling the code that saves a forked process's counts: %w", err)
	}
	r.Runtime = []string{object, "-Wl,--wrap=" + strings.Join(wrappedEndings, ",--wrap=")}
	r.Link = slices.Concat(r.Link, r.Runtime)
	return r, nil
}

// processLogVariable names the file in which the runtime logs its processes.
const processLogVariable = "OPTBENCH_PROCESSES"

// processCounts says what became of a training's instrumented processes.
type processCounts struct {
	// Forked counts the children that wrote their counts, and Lost the processes that never did.
	Forked, Lost int
}

func (n *processCounts) add(more processCounts) {
	n.Forked += more.Forked
	n.Lost += more.Lost
}

// notes returns what a report should say about the processes.
func (n processCounts) notes() (notes []string) {
	if n.Forked == 1 {
		notes = append(notes, "the profile includes the counts of 1 forked child")
	} else if n.Forked > 1 {
		notes = append(notes, fmt.Sprintf("the profile includes the counts of %d forked children", n.Forked))
	}
	if n.Lost > 0 {
		notes = append(notes, "in training, "+describeLost(n.Lost))
	}
	return notes
}

// A processLog sums up the instrumented processes of one execution.
type processLog struct {
	processCounts
	// saved is the CPU time of the processes that wrote their counts.
	saved time.Duration
}

// takeProcessLog reads and removes a log. A program without the runtime leaves none.
func takeProcessLog(path string) (log processLog, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return log, nil
	} else if err != nil {
		return log, err
	}
	// Each of a process's modules logs the same events, so only the last counts.
	running := map[int]bool{}
	forked := map[int]bool{}
	saved := map[int]time.Duration{}
	for line := range strings.Lines(string(text)) {
		var event string
		var pid int
		var used time.Duration
		if _, err := fmt.Sscan(line, &event, &pid, &used); err != nil {
			return log, fmt.Errorf("%s: %w", path, err)
		}
		running[pid] = event != "saved"
		forked[pid] = forked[pid] || event == "forked"
		if !running[pid] {
			saved[pid] = used
		}
	}
	for pid, isRunning := range running {
		log.saved += saved[pid]
		if isRunning {
			log.Lost++
		} else if forked[pid] {
			log.Forked++
		}
	}
	return log, os.Remove(path)
}

// check fails a training whose lost processes did more than a tenth of its work. Total is the training's CPU time.
// A helper process that only waits until it is killed uses little time, and is accepted.
func (l processLog) check(total time.Duration) error {
	// This allows for a shell, and for writing the profiles.
	const overhead = 5 * time.Millisecond
	missing := total - l.saved
	if l.Lost == 0 || missing < total/10+overhead {
		return nil
	}
	return fmt.Errorf(
		"%s, so the profile lacks up to %d%% of the work, and PGO would treat that code as cold; "+
			"every process must end by exit or _exit, not by a signal, and be able to write files",
		describeLost(l.Lost), 100*missing/total,
	)
}

func describeLost(processes int) string {
	if processes == 1 {
		return "1 process of the program, such as a forked child, ended without writing its counts"
	}
	return fmt.Sprintf("%d processes of the program, such as forked children, ended without writing their counts",
		processes)
}

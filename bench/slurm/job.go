//go:build linux

// Package slurm runs the shards of a matrix as a job array. Slurm schedules,
// and a folder that all nodes share holds the state, so whoever watches a job
// may die and be replaced.
package slurm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/cpulist"
)

// Folder lies in the results folder, and holds a folder for each job.
const Folder = "optbench-slurm"

// A Job is all the tasks of one run.
type Job struct {
	// ID names the run. Later ones sort after earlier ones.
	ID     string `json:"id"`
	Shards int    `json:"shards"`
	// Command runs in WorkDir, and is given "--shard=I/N" after its first argument.
	Command []string `json:"command"`
	WorkDir string   `json:"work_dir"`
	// Options holds the user's options for sbatch.
	Options []string `json:"options"`
	// Inputs is what the submitter says the run is made of.
	Inputs string `json:"inputs"`

	dir string
}

const stateFile, scriptFile = "job.json", "task.sh"

// taskScript runs the command. It saves the exit code, which a later watcher could not learn otherwise.
const taskScript = `#!/bin/sh
%s --shard="$SLURM_ARRAY_TASK_ID/%d" %s
code=$?
echo $code >%s/"$SLURM_ARRAY_TASK_ID.exit"
exit $code
`

// Save creates the job's folder beneath the results folder, and writes its script and state there.
func (j *Job) Save(results string) (err error) {
	j.dir, err = filepath.Abs(filepath.Join(results, Folder, j.ID))
	if err != nil {
		return err
	}
	if strings.Contains(j.dir, `\`) {
		const remedy = "name another folder with --results"
		return fmt.Errorf("sbatch cannot write logs beneath %s, which has a backslash; %s", j.dir, remedy)
	}
	state, err := json.MarshalIndent(j, "", "  ")
	if err := errors.Join(err, os.MkdirAll(j.dir, 0o777)); err != nil {
		return err
	}
	start, rest := cmdline.Join(j.Command[:2]), cmdline.Join(j.Command[2:])
	script := fmt.Sprintf(taskScript, start, j.Shards, rest, cmdline.Join([]string{j.dir}))
	if err := renameio.WriteFile(filepath.Join(j.dir, scriptFile), []byte(script), 0o777); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(j.dir, stateFile), state, 0o666)
}

// Saved lists the jobs beneath a folder of results, the newest first.
func Saved(results string) (jobs []*Job, err error) {
	root, err := filepath.Abs(filepath.Join(results, Folder))
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(root)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range slices.Backward(entries) {
		j := &Job{dir: filepath.Join(root, entry.Name())}
		text, err := os.ReadFile(filepath.Join(j.dir, stateFile))
		if err == nil && json.Unmarshal(text, j) == nil && len(j.Command) > 1 {
			jobs = append(jobs, j)
		}
	}
	return jobs, err
}

// Name is the name of the job's tasks in Slurm. They are found by it, so a
// submitter may die even before it has learnt their number.
func (j *Job) Name() string { return "optbench-" + j.ID }

func (j *Job) log(shard int) string { return filepath.Join(j.dir, fmt.Sprintf("shard-%d.log", shard)) }

func (j *Job) exitFile(shard int) string { return filepath.Join(j.dir, fmt.Sprintf("%d.exit", shard)) }

// exitCode returns the exit code of a shard's last task, or -1 if that task has not ended by itself.
func (j *Job) exitCode(shard int) int {
	text, _ := os.ReadFile(j.exitFile(shard))
	code, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return -1
	}
	return code
}

// logTail returns the end of a shard's log.
func (j *Job) logTail(shard int) string {
	text, err := os.ReadFile(j.log(shard))
	if err != nil {
		const remedy = "--results and the sources must be on a shared folder"
		return "it left no log, so its node may not see " + j.dir + "; " + remedy
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	const mostLines = 6
	lines = lines[max(0, len(lines)-mostLines):]
	return fmt.Sprintf("%s ends:\n  %s", j.log(shard), strings.Join(lines, "\n  "))
}

// submit queues a task for each of the shards, and returns the array's number.
func (j *Job) submit(ctx context.Context, shards []int) (string, error) {
	for _, shard := range shards {
		if err := os.Remove(j.exitFile(shard)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	out, err := call(context.WithoutCancel(ctx), "sbatch", j.arguments(shards)...)
	number, _, _ := strings.Cut(strings.TrimSpace(out), ";")
	return number, err
}

// sharing matches --oversubscribe, as sbatch lets it be shortened.
var sharing = regexp.MustCompile(`^(-[hHOQvV]*s|--overs[a-z]*)$`)

// arguments returns the arguments of sbatch. The user's options override the defaults, but not the options after them.
func (j *Job) arguments(shards []int) []string {
	defaults := []string{"--nodes=1", "--ntasks=1", "--requeue", "--export=ALL"}
	// Since 23.02, sbatch refuses the two together.
	if !slices.ContainsFunc(j.Options, sharing.MatchString) {
		defaults = append(defaults, "--exclusive")
	}
	return slices.Concat(defaults, j.Options, []string{
		"--parsable",
		"--job-name=" + j.Name(),
		"--array=" + cpulist.Format(shards),
		"--chdir=" + j.WorkDir,
		"--open-mode=append",
		"--output=" + filepath.Join(strings.ReplaceAll(j.dir, "%", "%%"), "shard-%a.log"),
		filepath.Join(j.dir, scriptFile),
	})
}

// Cancel ends every task, even if ctx has been cancelled.
func (j *Job) Cancel(ctx context.Context) error {
	if _, err := call(context.WithoutCancel(ctx), "scancel", "--name="+j.Name()); err != nil {
		return fmt.Errorf("%w; cancel the job with `scancel --name=%s`", err, j.Name())
	}
	return nil
}

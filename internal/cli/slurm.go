//go:build linux

package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/slurm"
	"github.com/optbench/optbench/results"
)

type slurmFlags struct {
	tasks    uint16
	options  []string
	patience time.Duration
	// expected is set in a task, to the [slurm.Stamp] of its submitter.
	expected string
}

// passedOn lists the flags that are only passed on to sbatch, with its option for each.
var passedOn = []struct{ flag, option, help string }{
	{"partition", "--partition", "Slurm partition `name`"},
	{"constraint", "--constraint", "`features` that Slurm's nodes must have"},
	{"account", "--account", "Slurm account `name`"},
	{"time-limit", "--time", "`time` that Slurm gives each task, as in 90 (minutes), 4:00:00 or 4h"},
}

var slurmNames = []string{
	"slurm", "partition", "constraint", "account", "time-limit", "sbatch", "slurm-wait", "slurm-task",
}

func (flags *slurmFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.Uint16Var(&flags.tasks, "slurm", 0, "run this `count` of shards as a Slurm job array, and join them")
	for _, p := range passedOn {
		f.String(p.flag, "", p.help)
	}
	f.StringArrayVar(&flags.options, "sbatch", nil, "another `option` for sbatch, as in --sbatch=--mem=0 (repeatable)")
	f.DurationVar(&flags.patience, "slurm-wait", 0,
		"give up when Slurm has run no task for this `time` (default: never)")
	f.StringVar(&flags.expected, "slurm-task", "", "")
	f.Lookup("slurm-task").Hidden = true
}

func (flags *slurmFlags) check(cmd *cobra.Command) error {
	if cmd.Flags().Changed("slurm") && (flags.tasks == 0 || flags.tasks > results.MaxShards) {
		return fmt.Errorf("--slurm takes the count of tasks, from 1 to %d", results.MaxShards)
	}
	for _, name := range slurmNames {
		if flags.tasks == 0 && name != "slurm-task" && cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s goes with --slurm", name)
		}
	}
	if flags.tasks == 0 {
		return nil
	}
	return slurm.CheckOptions(flags.options)
}

func (flags *slurmFlags) folder(m *measureFlags) string {
	return filepath.Join(m.results, slurm.Folder)
}

func (flags *slurmFlags) sbatchOptions(cmd *cobra.Command) (options []string) {
	for _, p := range passedOn {
		value := cmd.Flags().Lookup(p.flag).Value.String()
		if d, err := time.ParseDuration(value); err == nil && p.option == "--time" {
			// sbatch takes whole minutes.
			value = fmt.Sprint(int64((d + time.Minute - 1) / time.Minute))
		}
		if value != "" {
			options = append(options, p.option+"="+value)
		}
	}
	return append(options, flags.options...)
}

// signalLag is how long after its programs a task may get the signal that ends them all.
const signalLag = time.Second

// stampOf describes what an experiment is made of now.
func stampOf(cmd *cobra.Command, e *bench.Cells, o bench.Options) (slurm.Stamp, error) {
	inputs, err := e.Inputs(o)
	if err != nil {
		return slurm.Stamp{}, failed(err)
	}
	return slurm.NewStamp(inputs, e.Commit(cmd.Context())), nil
}

// runTask measures one shard as a task of a job. It resumes an earlier attempt if it can, and else starts afresh.
func (flags *slurmFlags) runTask(cmd *cobra.Command, m *measureFlags, e *bench.Cells, o bench.Options) error {
	stamp, err := stampOf(cmd, e, o)
	if err != nil {
		return err
	}
	if err := stamp.Check(flags.expected); err != nil {
		return err
	}
	o.Grace = signalLag
	err = m.measure(cmd, e, o, true)
	if errors.Is(err, bench.ErrCannotResume) {
		progressOf(cmd).Log(err.Error())
		return m.measure(cmd, e, o, false)
	}
	return err
}

// submit has Slurm measure a run, and shows its joined shards.
func (flags *spreadFlags) submit(
	cmd *cobra.Command, m *measureFlags, e *bench.Cells, o bench.Options, base string,
) error {
	if _, err := m.detailed(e.Units()); err != nil {
		return err
	}
	stamp, err := stampOf(cmd, e, o)
	if err != nil {
		return err
	}
	job, err := flags.job(cmd, m, stamp, base)
	if err != nil {
		return err
	}
	meter := progressOf(cmd)
	meter.Log(fmt.Sprintf("Slurm job %s; if this process dies, --resume attaches to it again", job.Name()))
	files := job.ShardFiles(m.results)
	watch := slurm.Watch{Job: job, Finished: files.Finished, Patience: flags.slurm.patience, Progress: meter}
	err = watch.DoOrCancel(cmd.Context())
	if _, refused := errors.AsType[slurm.Refusal](err); refused || errors.Is(err, slurm.ErrWatched) {
		return err
	}
	if err != nil {
		return failed(err)
	}
	paths := files.All()
	if paths == nil {
		return failed(errors.New("no task stored any results"))
	}
	joined, text, err := results.LoadJoined(paths)
	if err != nil {
		return err
	}
	meter.Idle()
	meter.Log("stored the shards in " + m.results + "\n")
	if !joined.Finished {
		// An unfinished run must not replace a report.
		m.Files = nil
	}
	return m.show(cmd, joined, text)
}

// job returns the job that --resume attaches to, or else saves a new job.
func (flags *spreadFlags) job(cmd *cobra.Command, m *measureFlags, stamp slurm.Stamp, base string) (*slurm.Job, error) {
	saved, err := slurm.Saved(m.results)
	if err != nil {
		return nil, failed(err)
	}
	i := slices.IndexFunc(saved, func(j *slurm.Job) bool { return j.Command[1] == cmd.Name() })
	if !flags.resume || i < 0 {
		return flags.newJob(cmd, m, stamp, base)
	}
	job := saved[i]
	if options := flags.slurm.sbatchOptions(cmd); options != nil {
		job.Options = options
	}
	if job.Inputs == stamp.Inputs && job.Shards == int(flags.slurm.tasks) {
		return job, nil
	}
	if job.ShardFiles(m.results).AllFinished() {
		return flags.newJob(cmd, m, stamp, base)
	}
	const problem = "%w %s: it was submitted with other sources, another matrix or other options; " +
		"put those back, or end it with `scancel --name=%[2]s` and leave out --resume"
	return nil, fmt.Errorf(problem, bench.ErrCannotResume, job.Name())
}

// newJob saves a job whose tasks each run this command on one shard.
func (flags *spreadFlags) newJob(
	cmd *cobra.Command, m *measureFlags, stamp slurm.Stamp, base string,
) (*slurm.Job, error) {
	self, errSelf := os.Executable()
	dir, errDir := os.Getwd()
	if err := errors.Join(errSelf, errDir); err != nil {
		return nil, failed(err)
	}
	_, durations, err := flags.earlier()
	if err != nil {
		return nil, err
	}
	job := &slurm.Job{
		ID:      results.NewID(time.Now()),
		Shards:  int(flags.slurm.tasks),
		WorkDir: dir,
		Options: flags.slurm.sbatchOptions(cmd),
		Inputs:  stamp.Inputs,
	}
	forTasks := allExcept(spreadNames, []string{"output", "format"})
	job.Command = commandWords(cmd, cmd.Name(), cmd.Flags().Args(), base, forTasks)
	job.Command[0] = self
	job.Command = append(job.Command, "--run-id", job.ID, "--slurm-task", stamp.String())
	if durations == nil {
		return job, failed(job.Save(m.results))
	}
	// Tasks start at different times, and must all read the same durations.
	frozen := filepath.Join(flags.slurm.folder(m), job.ID, "durations.txt")
	job.Command = append(job.Command, "--durations", frozen)
	if err := job.Save(m.results); err != nil {
		return nil, failed(err)
	}
	return job, failed(os.WriteFile(frozen, durations, 0o666))
}

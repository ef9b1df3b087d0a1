//go:build linux

package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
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
	// expected is set in a task, to the inputs and the commit that its submitter saw.
	expected string
}

// passedOn gives sbatch's option for each flag that is only handed to it.
var passedOn = []struct{ flag, option, help string }{
	{"partition", "--partition", "Slurm partition `name`"},
	{"constraint", "--constraint", "`features` that Slurm's nodes must have"},
	{"account", "--account", "Slurm account `name`"},
	{"time-limit", "--time", "`time` that Slurm gives each task, as in 90 (minutes), 4:00:00 or 4h"},
}

var slurmNames = []string{
	"slurm",
	"partition",
	"constraint",
	"account",
	"time-limit",
	"sbatch",
	"slurm-wait",
	"slurm-task",
}

func (flags *slurmFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.Uint16Var(&flags.tasks, "slurm", 0, "run this `count` of shards as a Slurm job array, and join them")
	for _, p := range passedOn {
		f.String(p.flag, "", p.help)
	}
	f.StringArrayVar(&flags.options, "sbatch", nil, "another `option` for sbatch, as in --sbatch=--mem=0 (repeatable)")
	f.DurationVar(
		&flags.patience,
		"slurm-wait",
		0,
		"give up when Slurm has run no task for this `time` (default: never)",
	)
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
			value = fmt.Sprint(int64((d + time.Minute - 1) / time.Minute))
		}
		if value != "" {
			options = append(options, p.option+"="+value)
		}
	}
	return append(options, flags.options...)
}

func spell(inputs results.Inputs) string { return inputs.Matrix + "-" + inputs.Sources }

// signalLag is how long after its programs a task may get the signal that ends them all.
const signalLag = time.Second

// serve is a task. It goes on from an earlier attempt if it can, and else starts afresh.
func (flags *slurmFlags) serve(cmd *cobra.Command, m *measureFlags, e *bench.Cells, o bench.Options) error {
	submitted, commit, _ := strings.Cut(flags.expected, "@")
	if inputs, err := e.Inputs(o); err != nil {
		return failed(err)
	} else if now := e.Commit(cmd.Context()); spell(inputs) != submitted || now != commit && now != "" && commit != "" {
		// Its shard would be refused, after all the others had run.
		return errors.New(
			"the sources, the commit or the matrix are not those that were submitted; leave them alone until the job ends, in a folder that all nodes share",
		)
	}
	o.Grace = signalLag
	err := m.measure(cmd, e, o, true)
	if errors.Is(err, bench.ErrCannotResume) {
		progressOf(cmd).Log(err.Error())
		return m.measure(cmd, e, o, false)
	}
	return err
}

// submit sees a run through Slurm, and shows its joined shards.
func (flags *spreadFlags) submit(
	cmd *cobra.Command,
	m *measureFlags,
	e *bench.Cells,
	o bench.Options,
	base string,
) error {
	if _, err := m.detailed(e.Units()); err != nil {
		return err
	}
	inputs, err := e.Inputs(o)
	if err != nil {
		return failed(err)
	}
	job, err := flags.job(cmd, m, spell(inputs), e.Commit(cmd.Context()), base)
	if err != nil {
		return err
	}
	progress, stored := progressOf(cmd), shardFiles{dir: m.results, runID: job.ID}
	progress.Log(fmt.Sprintf("Slurm job %s; if this process dies, --resume attaches to it again", job.Name()))
	// A closed terminal, unlike Ctrl-C, is no wish to end the job.
	hangUps := make(chan os.Signal, 1)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(hangUps, syscall.SIGHUP)
		defer signal.Stop(hangUps)
	}
	watch := slurm.Watch{Job: job, Finished: stored.finished, Patience: flags.slurm.patience, Progress: progress}
	if err := watch.Do(
		cmd.Context(),
	); errors.Is(err, slurm.ErrWatched) ||
		err != nil && cmd.Context().Err() != nil && len(hangUps) > 0 {
		return err
	} else if errors.Is(
		err,
		slurm.ErrSilent,
	) {
		return failed(err)
	} else if _, refused := errors.AsType[slurm.Refusal](
		err,
	); err != nil {
		if errCancel := job.Cancel(cmd.Context()); errCancel != nil && watch.Queued {
			progress.Log(errCancel.Error())
		} else if watch.Queued {
			progress.Log("the job's tasks are ended")
		}
		if refused {
			return err
		}
		return failed(err)
	}
	paths := stored.paths(0)
	if paths == nil {
		return failed(errors.New("no task stored any results"))
	}
	joined, text, err := results.LoadJoined(paths)
	if err != nil {
		return err
	}
	progress.Idle()
	progress.Log("stored the shards in " + m.results + "\n")
	if !joined.Finished {
		// An unfinished run must not replace a report.
		m.files = nil
	}
	return m.show(cmd, joined, text)
}

// job gives the one to attach to, or saves a new one.
func (flags *spreadFlags) job(cmd *cobra.Command, m *measureFlags, inputs, commit, base string) (*slurm.Job, error) {
	self, errSelf := os.Executable()
	dir, errDir := os.Getwd()
	saved, errSaved := slurm.Saved(m.results)
	if err := errors.Join(errSelf, errDir, errSaved); err != nil {
		return nil, failed(err)
	}
	if i := slices.IndexFunc(
		saved,
		func(j *slurm.Job) bool { return j.Command[1] == cmd.Name() },
	); flags.resume &&
		i >= 0 {
		job := saved[i]
		if options := flags.slurm.sbatchOptions(cmd); options != nil {
			job.Options = options
		}
		if job.Inputs == inputs && job.Shards == int(flags.slurm.tasks) {
			return job, nil
		}
		stored := shardFiles{dir: m.results, runID: job.ID}
		if run, err := results.ReadJoined(stored.paths(0)); err != nil || !run.Finished {
			return nil, fmt.Errorf("%w %s: it was submitted with other sources, another matrix or other options; "+
				"put those back, or end it with `scancel --name=%[2]s` and leave out --resume", bench.ErrCannotResume, job.Name())
		}
	}
	job := &slurm.Job{
		ID:      results.NewID(time.Now()),
		Shards:  int(flags.slurm.tasks),
		WorkDir: dir,
		Options: flags.slurm.sbatchOptions(cmd),
		Inputs:  inputs,
	}
	job.Command = append(commandWords(cmd, cmd.Name(), cmd.Flags().Args(), base, func(name string) bool {
		return !slices.Contains(spreadNames, name) && name != "output" && name != "format"
	}), "--run-id", job.ID, "--slurm-task", inputs+"@"+commit)
	job.Command[0] = self
	_, durations, err := flags.earlier()
	if err != nil {
		return nil, err
	}
	// Tasks start at different times, and must all read the same.
	frozen := filepath.Join(flags.slurm.folder(m), job.ID, "durations.txt")
	if durations != nil {
		job.Command = append(job.Command, "--durations", frozen)
	}
	if err = job.Save(m.results); err == nil && durations != nil {
		err = os.WriteFile(frozen, durations, 0o666)
	}
	return job, failed(err)
}

// shardFiles finds the files of one run's tasks.
type shardFiles struct {
	dir, runID string
	// shards remembers each file's index, or 0 if it is another run's.
	shards map[string]int
}

// paths gives the files of a shard, or of all for 0.
func (s *shardFiles) paths(shard int) (paths []string) {
	if s.shards == nil {
		s.shards = map[string]int{}
	}
	// What cannot be read is missing, and the report says so.
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		path := filepath.Join(s.dir, entry.Name())
		if _, known := s.shards[path]; !known && results.IsStored(path) {
			if h, err := results.ReadHeader(path); err == nil && h.ShardKey() == s.runID {
				s.shards[path] = h.Shard.Index
			} else if err == nil {
				s.shards[path] = 0
			}
		}
		if index := s.shards[path]; index > 0 && (shard == 0 || index == shard) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (s *shardFiles) finished(shard int) bool {
	return slices.ContainsFunc(s.paths(shard), func(path string) bool {
		run, _, err := results.Load(path)
		return err == nil && run.Finished
	})
}

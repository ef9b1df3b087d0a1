//go:build linux

package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/results"
)

// spreadFlags spread a run over hosts, or over several attempts.
type spreadFlags struct {
	shard, runID, durations string
	resume                  bool
	slurm                   slurmFlags
	// topology is the folder of the host that a dry run places lanes on, or "" for this one.
	topology string
}

// spreadNames lists those flags.
var spreadNames = append([]string{"shard", "run-id", "durations", "resume"}, slurmNames...)

func (flags *spreadFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&flags.shard, "shard", "", "measure only part `I/N` of the matrix, from 1; report joins the parts")
	f.StringVar(
		&flags.runID,
		"run-id",
		"",
		"`name` that the shards of one run share (default: they belong together by content)",
	)
	f.StringVar(
		&flags.durations,
		"durations",
		"",
		"balance the shards by the times in this `file` of an earlier run, or the last complete run in a folder",
	)
	f.BoolVar(&flags.resume, "resume", false, "go on with the last run, or attach to its Slurm job")
	flags.slurm.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("shard", "slurm")
	cmd.MarkFlagsMutuallyExclusive("run-id", "slurm")
}

// narrow checks the flags, and leaves of a run what falls to this shard.
func (flags *spreadFlags) narrow(cmd *cobra.Command, e *bench.Cells) error {
	if err := flags.slurm.check(cmd); err != nil {
		return err
	}
	// A login node need not be fit to measure it.
	if flags.slurm.tasks == 0 && flags.topology == "" {
		if err := e.Check(); err != nil {
			return err
		}
	}
	if !cmd.Flags().Changed("shard") {
		if flags.runID != "" || flags.durations != "" && flags.slurm.tasks == 0 {
			return errors.New("--run-id goes with --shard, and --durations with --shard or --slurm")
		}
		return nil
	}
	first, second, _ := strings.Cut(flags.shard, "/")
	index, errIndex := strconv.Atoi(strings.TrimSpace(first))
	count, errCount := strconv.Atoi(strings.TrimSpace(second))
	if errIndex != nil || errCount != nil || index < 1 || index > count || count > results.MaxShards {
		return fmt.Errorf(
			"--shard %q: write I/N, as in 2/8, with I from 1 to N and N up to %d",
			flags.shard,
			results.MaxShards,
		)
	}
	earlier, _, err := flags.earlier()
	if err == nil {
		e.Narrow(results.Shard{Index: index, Count: count, RunID: flags.runID}, earlier)
	}
	return err
}

// earlier loads the run that --durations names, if any. A folder may have none yet.
func (flags *spreadFlags) earlier() (run *results.Run, text []byte, err error) {
	if flags.durations == "" {
		return nil, nil, nil
	}
	if !isDir(flags.durations) {
		if run, text, err = results.Load(flags.durations); err != nil {
			err = fmt.Errorf("--durations: %w", err)
		}
		return run, text, err
	}
	files, err := results.Files(flags.durations)
	tried := map[string]bool{}
	for _, f := range slices.Backward(files) {
		if key := f.ShardKey(); key == "" || !tried[key] {
			tried[key] = true
			if run, text, err := results.LoadJoined(results.Siblings(files, f)); err == nil && run.Finished {
				return run, text, nil
			}
		}
	}
	return nil, nil, err
}

// carryOut measures a run, or its part, here or through Slurm. base is the
// commit of --base, if any.
func (flags *spreadFlags) carryOut(
	cmd *cobra.Command,
	m *measureFlags,
	e *bench.Cells,
	o bench.Options,
	base string,
) error {
	if err := flags.narrow(cmd, e); err != nil {
		return err
	}
	o.Omit = append(slices.Clip(o.Omit), flags.slurm.folder(m))
	switch {
	case flags.slurm.tasks > 0:
		return flags.submit(cmd, m, e, o, base)
	case flags.slurm.expected != "":
		return flags.slurm.serve(cmd, m, e, o)
	}
	return m.measure(cmd, e, o, flags.resume)
}

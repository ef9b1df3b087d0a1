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
	"github.com/optbench/optbench/internal/stored"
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

// spreadNames lists the names of the flags in [spreadFlags].
var spreadNames = append([]string{"shard", "run-id", "durations", "resume"}, slurmNames...)

func (flags *spreadFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&flags.shard, "shard", "", "measure only part `I/N` of the matrix, from 1; report joins the parts")
	f.StringVar(&flags.runID, "run-id", "",
		"`name` that the shards of one run share (default: they belong together by content)")
	f.StringVar(&flags.durations, "durations", "",
		"balance the shards by the times in this `file` of an earlier run, or the last complete run in a folder")
	f.BoolVar(&flags.resume, "resume", false, "go on with the last run, or attach to its Slurm job")
	flags.slurm.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("shard", "slurm")
	cmd.MarkFlagsMutuallyExclusive("run-id", "slurm")
}

// narrow checks the flags, and narrows an experiment to this shard's part.
func (flags *spreadFlags) narrow(cmd *cobra.Command, e *bench.Cells) error {
	if err := flags.slurm.check(cmd); err != nil {
		return err
	}
	// A login node need not be able to measure the experiment.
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
	shard, err := parseShard(flags.shard)
	if err != nil {
		return err
	}
	shard.RunID = flags.runID
	earlier, _, err := flags.earlier()
	if err != nil {
		return err
	}
	e.Narrow(shard, earlier)
	return nil
}

// parseShard reads the value of --shard, such as "2/8".
func parseShard(text string) (results.Shard, error) {
	first, second, _ := strings.Cut(text, "/")
	index, errIndex := strconv.Atoi(strings.TrimSpace(first))
	count, errCount := strconv.Atoi(strings.TrimSpace(second))
	inRange := 1 <= index && index <= count && count <= results.MaxShards
	if errIndex != nil || errCount != nil || !inRange {
		const problem = "--shard %q: write I/N, as in 2/8, with I from 1 to N and N up to %d"
		return results.Shard{}, fmt.Errorf(problem, text, results.MaxShards)
	}
	return results.Shard{Index: index, Count: count}, nil
}

// earlier loads the run that --durations names. It returns nil without the flag, or for a folder with no finished run.
func (flags *spreadFlags) earlier() (run *results.Run, text []byte, err error) {
	if flags.durations == "" {
		return nil, nil, nil
	}
	run, text, err = stored.LoadFinished(flags.durations)
	if err != nil {
		return nil, nil, fmt.Errorf("--durations: %w", err)
	}
	return run, text, nil
}

// measure measures a run, or its part, here or through Slurm. base is the
// commit of --base, if any.
func (flags *spreadFlags) measure(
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
		return flags.slurm.runTask(cmd, m, e, o)
	}
	return m.measure(cmd, e, o, flags.resume)
}

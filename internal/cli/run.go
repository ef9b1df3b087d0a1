//go:build linux

package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/dryrun"
	"github.com/optbench/optbench/internal/output"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/reporters"
)

func init() { register(runCommand) }

type runFlags struct {
	measureFlags
	baseFlags
	spread spreadFlags
	dryRun bool
}

func runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "run [MATRIX]",
		Short: "Build, measure, store and print a matrix",
		Example: "  optbench run\n  optbench run --only gcc/pgo,sort --rounds 30 -o report.md\n" +
			"  optbench run --base main\n" +
			"  optbench run nightly.yaml --dry-run\n  optbench run nightly.yaml --shard 2/8\n" +
			"  optbench run nightly.yaml --slurm 50 --partition bench",
		Args: cobra.MaximumNArgs(1),
		RunE: flags.run,
	}
	flags.measureFlags.register(cmd)
	flags.baseFlags.register(cmd)
	flags.spread.register(cmd)
	cmd.Flags().BoolVar(&flags.dryRun, "dry-run", false, "print the cells and their commands, and build nothing")
	cmd.Flags().StringVar(&flags.spread.topology, "topology", "",
		"with --dry-run, place the lanes on the host whose /sys/devices/system/cpu is beneath this `folder`")
	return cmd
}

func (flags *runFlags) run(cmd *cobra.Command, args []string) error {
	m, err := flags.loadMatrix(cmd, args)
	if err := errors.Join(err, flags.check(reporters.View{})); err != nil {
		return err
	}
	if flags.spread.topology != "" && !flags.dryRun {
		return errors.New("--topology goes with --dry-run")
	}
	hasBase, err := flags.hasBase(cmd)
	if err != nil {
		return err
	}
	if hasBase {
		return flags.withBase(cmd, m, flags.Paths(), func(p pairing, o bench.Options) error {
			experiment, err := bench.NewCells(cmd.Context(), m, p.Cells, bench.Question{Sides: p.sides(cmd)})
			if err != nil {
				return err
			}
			if flags.dryRun {
				return flags.plan(cmd, experiment)
			}
			return flags.spread.measure(cmd, &flags.measureFlags, experiment, o, p.commit)
		})
	}
	cells, err := m.Cells(flags.only)
	if err != nil {
		return err
	}
	experiment, err := bench.NewCells(cmd.Context(), m, cells, bench.Question{})
	if err != nil {
		return err
	}
	if flags.dryRun {
		return flags.plan(cmd, experiment)
	}
	o, err := flags.options(cmd, m, flags.Paths())
	if err != nil {
		return err
	}
	return flags.spread.measure(cmd, &flags.measureFlags, experiment, o, "")
}

// plan prints what the experiment, or its shard, would do.
func (flags *runFlags) plan(cmd *cobra.Command, experiment *bench.Cells) error {
	if err := flags.spread.narrow(cmd, experiment); err != nil {
		return err
	}
	lanes, err := flags.spread.planLanes(experiment)
	if err != nil {
		return err
	}
	progressOf(cmd).Idle()
	_, err = io.WriteString(cmd.OutOrStdout(), dryrun.Text(experiment.Plan(cmd.Context()), lanes))
	if output.ReaderLeft(err) {
		return nil
	}
	return failed(err)
}

// planLanes says where a dry run's workloads would start, on this host or on the host of --topology.
// It returns "" if no lanes are asked for.
func (flags *spreadFlags) planLanes(experiment *bench.Cells) (string, error) {
	// A login node says nothing of the nodes that measure.
	hostIsUnknown := flags.slurm.tasks > 0 && flags.topology == ""
	if !experiment.WantsLanes() || hostIsUnknown {
		return "", nil
	}
	machine, err := host.This()
	if flags.topology != "" {
		machine, err = host.Copied(flags.topology)
	}
	if err != nil {
		return "", err
	}
	plan, err := experiment.PlanLanes(machine)
	if err != nil {
		return "", err
	}
	return dryrun.Lanes(plan), nil
}

// loadMatrix loads the matrix that args names. It refuses an output that would replace a file which the matrix names.
func (o *outputFlags) loadMatrix(cmd *cobra.Command, args []string) (*matrix.Matrix, error) {
	options := matrix.Options{Stages: build.StageNames(), CheckFlags: build.CheckFlags, Measure: measureOverrides(cmd)}
	path := defaultMatrix
	if len(args) > 0 {
		path = args[0]
	}
	m, err := matrix.Load(path, options)
	if err != nil {
		return nil, err
	}
	return m, o.Spare(output.MatrixInputs(m)...)
}

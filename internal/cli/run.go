//go:build linux

package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/secret"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results/compare"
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
			"  optbench run nightly.yaml --dry-run\n  optbench run nightly.yaml --shard 2/8\n  optbench run nightly.yaml --slurm 50 --partition bench",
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
		return flags.withBase(cmd, m, flags.paths(), func(p pairing, o bench.Options) error {
			experiment, err := bench.NewCells(cmd.Context(), m, p.Cells, bench.Question{Sides: p.sides(cmd)})
			if err != nil {
				return err
			}
			if flags.dryRun {
				return flags.plan(cmd, experiment)
			}
			return flags.spread.carryOut(cmd, &flags.measureFlags, experiment, o, p.commit)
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
	o, err := flags.options(cmd, m, flags.paths())
	if err != nil {
		return err
	}
	return flags.spread.carryOut(cmd, &flags.measureFlags, experiment, o, "")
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
	return failed(printPlan(cmd.OutOrStdout(), experiment.Plan(cmd.Context()), lanes))
}

// loadMatrix also refuses an output that would replace a file which the matrix names.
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
	return m, o.spare(workloadInputs(m)...)
}

// workloadInputs lists the paths that the workloads' keys and commands name. Some may name no file.
func workloadInputs(m *matrix.Matrix) (paths []string) {
	for _, w := range m.Workloads {
		names := append([]string{w.Stdin}, w.Sources...)
		for _, set := range m.FlagSets {
			names = append(names, w.Under(set).Binary)
			names = append(names, set.Variables.Values()...)
		}
		commands := slices.Concat(w.Train, w.Setup, w.Prepare, []cmdline.Command{w.Build, w.Output.Check})
		for _, row := range w.Rows {
			commands = append(commands, row.Command)
		}
		for _, command := range commands {
			names = append(names, shellWord.FindAllString(command.String(), -1)...)
		}
		for _, name := range names {
			if !filepath.IsAbs(name) {
				name = filepath.Join(w.Dir, name)
			}
			paths = append(paths, name)
		}
	}
	return paths
}

func openCache(dir string) (*cache.Store, error) {
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("no cache folder: %w; name one with --cache", err)
		}
		dir = filepath.Join(base, "optbench")
	}
	return cache.Open(dir)
}

func printPlan(w io.Writer, cells []bench.PlannedCell, lanes string) error {
	var text strings.Builder
	item := func(label, value string) { fmt.Fprintf(&text, "  %-8s %s\n", label, value) }
	commands := func(label string, list ...cmdline.Command) {
		for _, command := range list {
			if !command.IsZero() {
				item(label, command.String())
			}
		}
	}
	for _, c := range cells {
		if c.Baseline == c.Variant {
			fmt.Fprintf(&text, "%s, the baseline\n", c.Cell)
		} else {
			fmt.Fprintf(&text, "%s, against %s\n", c.Cell, c.Baseline)
		}
		if c.Failure != nil {
			item(string(c.Failure.Status), c.Failure.Reason+"\n")
			continue
		}
		for _, command := range c.Commands {
			item("build", command)
		}
		commands("setup", c.Workload.Setup...)
		commands("prepare", c.Workload.Prepare...)
		if server := c.Workload.Serve; server != nil {
			commands("serve", server.Start)
			commands("ready", server.Ready)
		}
		for _, row := range c.Rows {
			line := row.Command.String()
			if row.Name != c.Workload.Name {
				line += "  # " + row.Name
			}
			item("run", line)
		}
		commands("check", c.Workload.Output.Check)
		for _, note := range c.Notes {
			item("note", note)
		}
		text.WriteString("\n")
	}
	text.WriteString(lanes)
	fmt.Fprintf(
		&text,
		"%s. Commands run in a private copy of the workload's folder.\n"+
			"They rely on optbench, which also stands in for a project's compiler; for a script, see `optbench export`.\n",
		compare.Plural(len(cells), "cell"),
	)
	if _, err := io.WriteString(w, reporters.Inert(secret.Hide(text.String()))); !readerLeft(err) {
		return err
	}
	return nil
}

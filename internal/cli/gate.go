package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/history"
	"github.com/optbench/optbench/results/importers"
	"github.com/optbench/optbench/stats"
	"github.com/optbench/optbench/stats/changepoint"
)

func init() { register(gateCommand) }

type gateFlags struct {
	liveGate
	policy    matrix.GateFlags
	fromFiles bool
	history   string
	ignore    string
}

func gateCommand() *cobra.Command {
	var flags gateFlags
	cmd := &cobra.Command{
		Use:   "gate [MATRIX] (--base REV | --of X --vs Y | --files OLD NEW)",
		Short: "Fail if a commit, compiler or flag set made things worse",
		Example: "  optbench gate --base origin/main -o comment.md\n  optbench gate --of gcc-13 --vs gcc-12 --threshold code=1%\n" +
			"  optbench gate --files yesterday.txt today.txt --history nights",
		Args: cobra.MaximumNArgs(3),
		RunE: flags.run,
	}
	f := cmd.Flags()
	f.BoolVar(&flags.fromFiles, "files", false, "judge the results in two files, OLD and NEW, and measure nothing")
	f.StringVar(
		&flags.history,
		"history",
		"",
		"`folder` of earlier runs that shows how far nights differ, for --files (default: that of --results)",
	)
	f.StringVar(&flags.ignore, "ignore", "", "with --files, "+ignoreUsage)
	f.StringArrayVar(
		&flags.policy.Thresholds,
		"threshold",
		nil,
		"`[[WORKLOAD:]METRIC=]LIMIT` on harm, such as 5%, code=1% or parse:memory=off (repeatable)",
	)
	f.StringArrayVar(
		&flags.policy.Geomeans,
		"geomean",
		nil,
		"`[METRIC=]LIMIT` on the mean over workloads, or off (default: half the rows' limit, from 4 rows)",
	)
	f.StringVar(
		&flags.policy.Unresolved,
		"unresolved",
		"",
		"`fail` or warn on rows that are still undecided (default fail, with exit code 4)",
	)
	flags.register(cmd)
	return cmd
}

func (flags *gateFlags) run(cmd *cobra.Command, args []string) error {
	if flags.fromFiles {
		return flags.judgeFiles(cmd, args)
	} else if len(args) > 1 || flags.history != "" || flags.ignore != "" {
		return errors.New("two files, --history and --ignore go with --files")
	}
	return flags.measureGate(cmd, args, flags.policy)
}

// judgeFiles gates results that were measured apart. The matrix is optional.
func (flags *gateFlags) judgeFiles(cmd *cobra.Command, args []string) (err error) {
	if len(args) < 2 {
		return errors.New("--files takes two files, OLD and NEW")
	}
	gate, measure, paths := results.Gate{}, matrix.DefaultMeasure, slices.Clone(args[len(args)-2:])
	if len(args) == 3 {
		gate, measure, err = matrix.LoadGate(args[0])
	} else if _, errStat := os.Stat(defaultMatrix); errStat == nil {
		gate, measure, err = matrix.LoadGate(defaultMatrix)
	}
	if err := errors.Join(
		err,
		measure.Override(measureOverrides(cmd)),
		flags.policy.Apply(&gate),
		flags.check(reporters.Gate{}),
	); err != nil {
		return err
	}
	groups, err := filesOf(paths)
	if err == nil {
		paths, err = oneFileEach(groups)
	}
	if err != nil {
		return err
	}
	if err := cmp.Or(flags.spareResults(paths), flags.spareRuns(cmp.Or(flags.history, flags.results))); err != nil {
		return err
	}
	run, err := importers.Load(
		paths,
		importers.Arrangement{Ignore: flags.ignore},
		stats.Plan{Margin: measure.Margin, Confidence: measure.Confidence},
	)
	if errors.Is(err, importers.ErrNoResults) {
		return failed(err)
	} else if err != nil {
		return err
	}
	for _, t := range gate.Thresholds {
		if !slices.ContainsFunc(
			run.Workloads,
			func(w *results.Workload) bool { return t.Covers(results.CellName{Workload: w.Name}) },
		) {
			gate.Notes = append(gate.Notes, fmt.Sprintf("no benchmark matches %q, which has a threshold", t.Workload))
		}
	}
	// Both have just been read.
	old, _ := os.Stat(paths[0])
	if now, _ := os.Stat(paths[1]); os.SameFile(old, now) {
		gate.Notes = append(gate.Notes, "OLD and NEW are one file, so nothing could have regressed")
	}
	gate.Old, gate.New, run.Started, run.Gate = paths[0], paths[1], time.Now().UTC().Truncate(time.Second), &gate
	gate.Command = commandLine(
		cmd,
		"gate",
		args,
		"",
		func(name string) bool { return !slices.Contains(incidental, name) },
	)
	noise, err := history.LoadNoise(cmp.Or(flags.history, flags.results), paths[1:])
	if err != nil && flags.history != "" {
		return fmt.Errorf("--history: %w", err)
	}
	flags.noise = func(w *results.Workload, unit results.Unit) changepoint.Past {
		return noise.Past(w.Name, unit, cmp.Or(w.Models...))
	}
	return flags.show(cmd, run, nil)
}

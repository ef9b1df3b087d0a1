package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/internal/stored"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/history"
	"github.com/optbench/optbench/results/importers"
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
		Example: "  optbench gate --base origin/main -o comment.md\n" +
			"  optbench gate --of gcc-13 --vs gcc-12 --threshold code=1%\n" +
			"  optbench gate --files yesterday.txt today.txt --history nights",
		Args: cobra.MaximumNArgs(3),
		RunE: flags.run,
	}
	f := cmd.Flags()
	f.BoolVar(&flags.fromFiles, "files", false, "judge the results in two files, OLD and NEW, and measure nothing")
	f.StringVar(&flags.history, "history", "",
		"`folder` of earlier runs that shows how far nights differ, for --files (default: that of --results)")
	f.StringVar(&flags.ignore, "ignore", "", "with --files, "+ignoreUsage)
	f.StringArrayVar(&flags.policy.Thresholds, "threshold", nil,
		"`[[WORKLOAD:]METRIC=]LIMIT` on harm, such as 5%, code=1% or parse:memory=off (repeatable)")
	f.StringArrayVar(&flags.policy.Geomeans, "geomean", nil,
		"`[METRIC=]LIMIT` on the mean over workloads, or off (default: half the rows' limit, from 4 rows)")
	f.StringVar(&flags.policy.Unresolved, "unresolved", "",
		"`fail` or warn on rows that are still undecided (default fail, with exit code 4)")
	flags.register(cmd)
	return cmd
}

func (flags *gateFlags) run(cmd *cobra.Command, args []string) error {
	if flags.fromFiles {
		return flags.judgeFiles(cmd, args)
	}
	if len(args) > 1 || flags.history != "" || flags.ignore != "" {
		return errors.New("two files, --history and --ignore go with --files")
	}
	return flags.measureGate(cmd, args, flags.policy)
}

// judgeFiles gates results that were measured apart. The matrix is optional.
func (flags *gateFlags) judgeFiles(cmd *cobra.Command, args []string) error {
	if len(args) < 2 {
		return errors.New("--files takes two files, OLD and NEW")
	}
	matrixArgs, fileArgs := args[:len(args)-2], args[len(args)-2:]
	gate, measure, errMatrix := loadGate(matrixArgs)
	errMeasure := measure.Override(measureOverrides(cmd))
	errPolicy := flags.policy.Apply(&gate)
	if err := errors.Join(errMatrix, errMeasure, errPolicy, flags.check(reporters.GateReport{})); err != nil {
		return err
	}
	groups, err := stored.FilesOf(fileArgs)
	if err != nil {
		return err
	}
	paths, err := stored.OneFileEach(groups)
	if err != nil {
		return err
	}
	historyDir := cmp.Or(flags.history, flags.results)
	if err := cmp.Or(flags.SpareResults(paths), flags.SpareRuns(historyDir)); err != nil {
		return err
	}
	gate.Command = commandLine(cmd, "gate", args, "", allExcept(incidental))
	run, err := stored.LoadForGate(paths[0], paths[1], gate, flags.ignore, planOf(measure))
	if errors.Is(err, importers.ErrNoResults) {
		return failed(err)
	}
	if err != nil {
		return err
	}
	noise, err := history.LoadNoise(historyDir, paths[1:])
	if err != nil && flags.history != "" {
		return fmt.Errorf("--history: %w", err)
	}
	flags.noise = func(w *results.Table, unit results.Unit) changepoint.Past {
		return noise.Past(w.Name, unit, cmp.Or(w.Models...))
	}
	return flags.show(cmd, run, nil)
}

// loadGate reads the gate and measure of the matrix that args names, or of the default matrix if that exists.
func loadGate(args []string) (results.Gate, matrix.Measure, error) {
	if len(args) > 0 {
		return matrix.LoadGate(args[0])
	}
	if _, err := os.Stat(defaultMatrix); err == nil {
		return matrix.LoadGate(defaultMatrix)
	}
	return results.Gate{}, matrix.DefaultMeasure, nil
}

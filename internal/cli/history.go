package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/history"
)

func init() { register(historyCommand) }

type historyFlags struct {
	viewFlags
	filter    string
	matrix    string
	failOnNew bool
}

func historyCommand() *cobra.Command {
	var flags historyFlags
	cmd := &cobra.Command{
		Use:   "history [DIR]",
		Short: "Find steps and slow creep in a folder of runs",
		Long: "Follow each benchmark through a folder that holds a file for each run, " +
			"optbench's own or another tool's.\n" +
			"Runs are ordered by date, else by file name. A change is confirmed once it has lasted three runs or more.",
		Example: "  optbench history --metric memory,code    # the stored runs\n" +
			"  optbench history nightly/ --fail-on-new -o history.md",
		Args: cobra.MaximumNArgs(1),
		RunE: flags.run,
	}
	flags.register(cmd)
	f := cmd.Flags()
	f.Lookup("metric").Usage = "also follow these `metrics`, such as memory,code or all"
	f.StringVar(&flags.filter, "filter", "", "keep only the series that match this `query`, as benchstat's -filter")
	f.StringVar(&flags.matrix, "matrix", "", "`file` that accepts known changes (default: matrix.yaml, if any)")
	f.BoolVar(&flags.failOnNew, "fail-on-new", false,
		"exit with 1 if a change for the worse was confirmed since the last such check")
	registerSettings(cmd, isJudgingKey)
	return cmd
}

func (flags *historyFlags) run(cmd *cobra.Command, args []string) error {
	measure := matrix.DefaultMeasure
	if err := errors.Join(flags.check(reporters.History{}), measure.Override(measureOverrides(cmd))); err != nil {
		return err
	}
	known, gated, err := flags.accepted()
	if err != nil {
		return err
	}
	// Loading makes much garbage and keeps little, so the default setting would collect too often.
	defer debug.SetGCPercent(debug.SetGCPercent(200))
	dir := flags.results
	if len(args) > 0 {
		dir = args[0]
	}
	h, err := flags.load(dir)
	if err != nil {
		return err
	}
	checked := h.Checked()
	report := h.Analyse(planOf(measure), checked)
	report.Accept(known)
	report.AcceptGated(gated, time.Now())
	// A change counts as reported only once it has been written.
	if err := flags.write(cmd.OutOrStdout(), reporters.History{Report: report}); err != nil {
		return err
	}
	if len(h.Series) == 0 {
		return failed(errors.New("nothing was measured"))
	}
	if !flags.failOnNew {
		return nil
	}
	if err := h.MarkChecked(checked); err != nil {
		const consequence = "the next check will take only its last run for new"
		fmt.Fprintf(cmd.ErrOrStderr(), "%s; %s\n", reporters.Inert(err.Error()), consequence)
	}
	if n := report.Tally().Regressions; n > 0 {
		return outcome{exitRegressed, errors.New(phrase.Plural(n, "new change") + " for the worse")}
	}
	return failed(h.Blind())
}

// accepted reads the changes that the matrix accepts, if there is a matrix.
func (flags *historyFlags) accepted() ([]results.KnownChange, []results.Acceptance, error) {
	path := cmp.Or(flags.matrix, defaultMatrix)
	if _, err := os.Stat(path); err != nil && flags.matrix == "" {
		return nil, nil, nil
	}
	if err := flags.Spare(path); err != nil {
		return nil, nil, err
	}
	return matrix.LoadHistory(path)
}

func (flags *historyFlags) load(dir string) (*history.History, error) {
	if err := flags.SpareRuns(dir); err != nil {
		return nil, err
	}
	h, err := history.Load(dir, history.Selection{Except: flags.Paths(), Metrics: flags.metrics})
	if errors.Is(err, fs.ErrNotExist) {
		const remedy = "name one that holds a file for each run, or make one with `optbench run`"
		return nil, fmt.Errorf("there is no folder %s; %s", dir, remedy)
	}
	if err != nil {
		return nil, err
	}
	if len(h.Runs) == 0 {
		const need = "history needs a file for each run, in a format that `optbench report` reads"
		errs := []error{fmt.Errorf("no results in %s; %s", dir, need)}
		for _, d := range h.Damaged {
			errs = append(errs, d.Err)
		}
		return nil, errors.Join(errs...)
	}
	if _, err := flags.detailed(append(h.Units, results.Time)); err != nil {
		return nil, err
	}
	if flags.filter != "" {
		err = h.Narrow(flags.filter)
	}
	return h, err
}

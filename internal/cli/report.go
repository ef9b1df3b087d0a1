package cli

import (
	"errors"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/internal/stored"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/importers"
)

func init() { register(reportCommand) }

type reportFlags struct {
	viewFlags
	importers.Arrangement
}

const ignoreUsage = "compare results although these `keys` differ, such as pkg, as benchstat's -ignore"

func reportCommand() *cobra.Command {
	var flags reportFlags
	cmd := &cobra.Command{
		Use:   "report [FILE or DIR...]",
		Short: "Print a stored run, join its shards, or compare other tools' results",
		Example: "  optbench report --metric memory,code    # the last run\n" +
			"  optbench report old.txt new.txt -o report.md\n" +
			"  optbench report --col /format --filter .name:Encode go-bench.txt\n" +
			"  optbench report shard-*.bench -o joined.bench",
		RunE: flags.run,
	}
	flags.register(cmd)
	f := cmd.Flags()
	f.StringVar(&flags.Filter, "filter", "", "keep only what matches this `query`, as benchstat's -filter")
	f.StringVar(&flags.Row, "row", "", "`projection` that gives the tables, as benchstat's -row (default .fullname)")
	f.StringVar(&flags.Column, "col", "", "`projection` that gives the variants, as benchstat's -col (default .file)")
	f.StringVar(&flags.Ignore, "ignore", "", ignoreUsage)
	registerSettings(cmd, isJudgingKey)
	return cmd
}

func (flags *reportFlags) run(cmd *cobra.Command, paths []string) (err error) {
	measure := matrix.DefaultMeasure
	overrides := measureOverrides(cmd)
	if err := errors.Join(flags.check(reporters.View{}), measure.Override(overrides)); err != nil {
		return err
	}
	groups, err := stored.FilesOf(paths)
	if len(paths) == 0 {
		paths, err = stored.LastRun(flags.results + "/")
		groups = [][]string{paths}
	}
	if err != nil {
		return err
	}
	if err := flags.SpareResults(slices.Concat(groups...)); err != nil {
		return err
	}
	// Samples hold no pointers, so collecting more often costs little.
	defer debug.SetGCPercent(debug.SetGCPercent(33))
	if flags.Row == "" && flags.Column == "" && flags.Ignore == "" && stored.IsOneRun(groups) {
		return flags.showStored(cmd, slices.Concat(groups...), len(overrides) > 0)
	}
	if paths, err = stored.OneFileEach(groups); err != nil {
		return err
	}
	run, err := importers.Load(paths, flags.Arrangement, planOf(measure))
	if err != nil {
		return err
	}
	return flags.show(cmd, run, nil)
}

// copiesStored is the format that copies a stored run's own text.
const copiesStored = "benchfmt"

// showStored shows one of our runs. overridden says that the command line set a key of measure.
func (flags *reportFlags) showStored(cmd *cobra.Command, paths []string, overridden bool) (err error) {
	if overridden {
		return errors.New(
			"a stored run is judged by the margin and confidence that it stopped on; to change them, run again",
		)
	}
	var run *results.Run
	var text []byte
	if flags.Filter == "" && flags.Writes(copiesStored) {
		run, text, err = results.LoadJoined(paths)
	} else {
		run, err = results.ReadJoined(paths)
	}
	if err == nil && flags.Filter != "" {
		err = importers.Narrow(run, flags.Filter)
	}
	if err != nil {
		return err
	}
	return flags.show(cmd, run, text)
}

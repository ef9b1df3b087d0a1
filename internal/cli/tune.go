//go:build linux

package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/export"
	"github.com/optbench/optbench/bench/tune"
	"github.com/optbench/optbench/bench/tune/space"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/output"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
)

func init() { register(tuneCommand) }

type tuneFlags struct {
	outputFlags
	buildFlags
	time, metric, to, results   string
	allow, try                  []string
	noStages, onlyTried, resume bool
}

func tuneCommand() *cobra.Command {
	var flags tuneFlags
	cmd := &cobra.Command{
		Use:   "tune [MATRIX]",
		Short: "Search for the fastest safe build, and prove it",
		Long: "Search the matrix's compilers, their levels, " +
			"stages and single flags for the best build of its workloads.\n" +
			"The answer is shrunk to the flags that matter, " +
			"and confirmed against the baseline on fresh rounds and layouts.\n\n" +
			"Nothing is tried that changes floating-point results, the ABI, the language's rules, hardening, " +
			"or the CPUs\n" +
			"that the program runs on, unless --allow names it. " +
			"The exit code is 0 even if nothing beats the baseline,\n" +
			"and 4 if the time was too short to try anything.",
		Example: "  optbench tune --time 10m\n  optbench tune --time 1h --allow native --to release -o tune.html\n" +
			"  optbench tune --for code --only gcc --no-stages",
		Args: cobra.MaximumNArgs(1),
		RunE: flags.run,
	}
	flags.outputFlags.register(cmd)
	flags.buildFlags.register(cmd)
	// The search decides these itself.
	own := []string{"rounds", "budget", "builds", "counters"}
	registerSettings(cmd, allExcept(own))
	f := cmd.Flags()
	f.StringVar(&flags.time, "time", "10m", "the whole wall `time`, with builds and confirmation")
	f.StringVar(&flags.metric, "for", string(results.PrimaryMetric),
		"the `metric` to improve: time, code, file, or one that is reported")
	f.StringSliceVar(&flags.allow, "allow", nil, "also try these `risks`: native, fast-math, abi, language, hardening")
	f.StringArrayVar(&flags.try, "try", nil, "also try these `flags` of your own, together (repeatable)")
	f.BoolVar(&flags.onlyTried, "only-tried", false, "try nothing but what --try and --allow name")
	f.BoolVar(&flags.noStages, "no-stages", false, "add no stage, such as +lto or +pgo")
	f.BoolVar(&flags.resume, "resume", false, "go on from the last search of the same, for another --time")
	f.StringVar(&flags.to, "to", "", "export the answer to this `folder`")
	f.StringVar(&flags.results, "results", defaultResults, "`folder` in which to store the confirming run")
	f.Uint64("seed", 0, "`seed` of the search, of the order of rounds, and of the layouts (default: random)")
	cmd.Flag("only").Usage = "tune only the workloads, benchmarks or compilers in `filter`"
	return cmd
}

// searchOptions reads the flags that bound the search.
func (flags *tuneFlags) searchOptions() (o tune.Options, err error) {
	o = tune.Options{
		Start: time.Now(), NoStages: flags.noStages, OnlyExtra: flags.onlyTried, Resume: flags.resume,
		Exports: flags.to != "",
	}
	if o.Time, err = matrix.ParseDuration(flags.time); err != nil {
		return o, fmt.Errorf("--time: %w", err)
	}
	if o.Allowed, err = space.ParseRisks(flags.allow); err != nil {
		return o, fmt.Errorf("--allow: %w", err)
	}
	for _, text := range flags.try {
		words := cmdline.ResponseWords(text)
		if len(words) == 0 || !strings.HasPrefix(words[0], "-") && !matrix.IsVariable(words[0]) {
			return o, fmt.Errorf("--try: %q is no flag: flags start with -, and a variable is NAME=value", text)
		}
		if variables, _ := matrix.SplitVariables(words); variables.Check() != nil {
			return o, fmt.Errorf("--try: %w", variables.Check())
		}
		if slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "+") }) {
			return o, fmt.Errorf("--try: %q has a stage; put that in the baseline", text)
		}
		o.Extra = append(o.Extra, words)
	}
	return o, nil
}

func (flags *tuneFlags) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	search, err := flags.searchOptions()
	if err != nil {
		return err
	}
	m, err := flags.loadMatrix(cmd, args)
	if err := errors.Join(err, flags.check(reporters.Tuning{}), output.CheckWritable(flags.results)); err != nil {
		return err
	}
	cells, err := m.Cells(flags.only)
	if err != nil {
		return err
	}
	job, err := tune.NewJob(ctx, m, cells, tuneMetric(flags.metric))
	if err != nil {
		return err
	}
	if err := job.Check(search); err != nil {
		return err
	}
	folders, err := flags.exportFolders(job.Workloads())
	if err != nil {
		return err
	}
	outputs := append(flags.Paths(), flags.results)
	for _, folder := range folders {
		outputs = append(outputs, folder.Paths()...)
	}
	o, err := flags.options(cmd, m, outputs)
	if err != nil {
		return err
	}
	o.Quiet = true
	stored := &bench.Folder{Dir: flags.results}
	search.Sink = stored
	var answer tune.Answer
	var errExport error
	err = withSession(cmd, o, func(s *bench.Session) (err error) {
		answer, err = job.Search(ctx, s, search)
		if err == nil && answer.Ending == results.Completed {
			errExport = flags.export(cmd, s, answer, folders)
		}
		return failed(err)
	})
	if err != nil {
		return err
	}
	if stored.Path != "" {
		progressOf(cmd).Log("stored " + stored.Path + "\n")
	}
	if answer.Ending != results.Completed {
		// An unfinished search must not replace a report.
		flags.Files = nil
	}
	err = errors.Join(errExport, flags.write(cmd.OutOrStdout(), reporters.NewTuning(answer.Tuning)), ctx.Err())
	if answer.Ending == results.TooLittleTime {
		return verdictError(exitUndecided, "tune: too little time", err)
	}
	return err
}

// tuneMetric takes the usual words for the size of the code.
func tuneMetric(name string) results.Metric {
	if name == "size" || name == "code-size" {
		return results.TextSize.Metric()
	}
	return results.ParseMetric(name)
}

// exportFolders returns the folder of each workload: --to itself for one, and otherwise a subfolder.
func (flags *tuneFlags) exportFolders(workloads []string) (folders map[string]*export.Folder, err error) {
	if flags.to == "" {
		return nil, nil
	}
	folders = map[string]*export.Folder{}
	for _, name := range workloads {
		dir := flags.to
		if len(workloads) > 1 {
			dir = filepath.Join(dir, strings.ReplaceAll(name, "/", ","))
		}
		if folders[name], err = export.OpenFolder(dir); err != nil {
			return nil, err
		}
	}
	return folders, output.CheckWritable(flags.to)
}

func (flags *tuneFlags) export(
	cmd *cobra.Command, s *bench.Session, answer tune.Answer, folders map[string]*export.Folder,
) (err error) {
	if folders == nil {
		return nil
	}
	for _, cell := range export.Distinct(answer.Cells) {
		e, errWrite := writeExport(cmd, s, cell, folders[cell.Workload.Name], flags.results)
		if errWrite != nil {
			return errWrite
		}
		answer.Exports = append(answer.Exports, e)
		err = errors.Join(err, unreproduced(e, cell))
	}
	return err
}

//go:build linux

package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/explain"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
)

func init() { register(explainCommand) }

type explainFlags struct{ pairedFlags }

func explainCommand() *cobra.Command {
	var flags explainFlags
	cmd := &cobra.Command{
		Use:   "explain [MATRIX] (--of X --vs Y | --base REV)",
		Short: "Say why two builds differ: the function, the loop, and what the compiler did",
		Example: "  optbench explain --of O2 --vs O1 --only sort\n" +
			"  optbench explain --base main --only suite/BM_sort\n" +
			"  optbench explain --base main --only app,gcc/O2 -o why.html",
		Args: cobra.MaximumNArgs(1),
		RunE: flags.run,
	}
	flags.measureFlags.register(cmd, "builds")
	flags.pairFlags.register(cmd)
	// It shows every metric and stores nothing, but takes what other commands take.
	cmd.Flag("metric").Hidden, cmd.Flag("results").Hidden = true, true
	return cmd
}

func (flags *explainFlags) run(cmd *cobra.Command, args []string) error {
	m, err := flags.loadMatrix(cmd, args)
	if err := errors.Join(err, flags.check(reporters.Explanations{})); err != nil {
		return err
	}
	return flags.withPair(cmd, m, func(p pairing, o bench.Options) error { return flags.explain(cmd, m, p, o) })
}

func (flags *explainFlags) explain(cmd *cobra.Command, m *matrix.Matrix, p pairing, o bench.Options) error {
	job, err := explain.Prepare(cmd.Context(), m, p.Cells)
	if err != nil {
		return err
	}
	o.Omit = append(slices.Clip(o.Omit), flags.results)
	var all []*results.Explanation
	err = withSession(cmd, o, func(s *bench.Session) (err error) {
		all, err = job.Do(cmd.Context(), s)
		for _, e := range all {
			e.Hide(s.Redact)
		}
		return failed(err)
	})
	if err != nil {
		return err
	}
	if len(all) == 0 {
		return failed(fmt.Errorf("nothing to explain: %s has none of the chosen cells", p.old))
	}
	var errs []error
	for _, e := range all {
		for _, text := range p.Notes {
			e.Notes = append(e.Notes, results.ExplanationNote{Kind: results.VerbatimNote, Text: text})
		}
		if e.Status != results.OK {
			errs = append(errs, fmt.Errorf("%s: %s", e.Workload, e.Reason))
		}
	}
	return errors.Join(flags.write(cmd.OutOrStdout(), reporters.Explanations(all)), failed(errors.Join(errs...)))
}

// explainLine spells the explain command that measures as cmd did, with its
// flags of these names too.
func explainLine(cmd *cobra.Command, args []string, base string, names ...string) string {
	// Rounds that suit the other command's question may be too few to sample.
	settings := slices.DeleteFunc(matrix.MeasureKeys(), func(key string) bool {
		return key == "builds" || key == "rounds" || slices.Contains(incidental, key)
	})
	wanted := slices.Concat(names, settings)
	return commandLine(cmd, "explain", args, base, func(name string) bool { return slices.Contains(wanted, name) })
}

//go:build linux

package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/bisect"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/git"
	"github.com/optbench/optbench/internal/secret"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
)

func init() { register(bisectCommand) }

type bisectFlags struct {
	outputFlags
	pairFlags
	good, bad, build, metric string
}

func bisectCommand() *cobra.Command {
	var flags bisectFlags
	cmd := &cobra.Command{
		Use:   "bisect [MATRIX] (--good REV [--bad REV] | --of X --vs Y)",
		Short: "Find the commit, or the flags, behind a change",
		Example: "  optbench bisect --good v1.2 --bad HEAD\n  optbench bisect --of O2 --vs O1 --only sort\n" +
			"  optbench bisect --repo ~/llvm --good llvmorg-19.1.0 --build 'make clang'",
		Args: cobra.MaximumNArgs(1),
		RunE: flags.run,
	}
	flags.outputFlags.register(cmd)
	flags.pairFlags.register(cmd)
	registerSettings(cmd, allExcept())
	f := cmd.Flags()
	f.StringVar(&flags.good, "good", "", "a `revision` from before the change")
	f.StringVar(&flags.bad, "bad", "", "a `revision` from after it (default HEAD)")
	f.StringVar(&flags.build, "build", "",
		"`command` to run at the top of each commit's files, such as one that builds the compiler")
	const metricUsage = "the `metric` that changed, such as code or memory"
	f.StringVar(&flags.metric, "metric", string(results.PrimaryMetric), metricUsage)
	f.Uint64("seed", 0, seedHelp)
	// Scripts pass these to every command that measures.
	f.String("results", "", "")
	f.Lookup("results").Hidden, f.Lookup("base").Hidden = true, true
	return cmd
}

func (flags *bisectFlags) run(cmd *cobra.Command, args []string) error {
	byCommit := flags.good+flags.bad+flags.build+flags.repo != ""
	byFlags := flags.of+flags.vs != ""
	if flags.base != "" || byCommit == byFlags || byCommit && flags.good == "" {
		return errors.New("give --good REV and --bad REV to find a commit, or --of X and --vs Y to find flags")
	}
	m, err := flags.loadMatrix(cmd, args)
	if err := errors.Join(err, flags.check(reporters.Bisection{})); err != nil {
		return err
	}
	o, err := flags.options(cmd, m, flags.Paths())
	if err != nil {
		return err
	}
	o.Quiet = true
	search := flags.findFlags
	if byCommit {
		search = flags.findCommit
	}
	var b *results.Bisection
	err = withSession(cmd, o, func(s *bench.Session) (err error) {
		b, err = search(cmd, args, bisect.Options{Session: s, Metric: results.ParseMetric(flags.metric)})
		return err
	})
	if errors.As(err, new(bisect.Failure)) {
		return failed(err)
	}
	if err != nil {
		return err
	}
	code := 0
	if b.Culprits == nil {
		code = exitUndecided
	}
	return verdictError(code, "bisect: no culprit", flags.write(cmd.OutOrStdout(), reporters.Bisection{Bisection: b}))
}

func (flags *bisectFlags) findFlags(cmd *cobra.Command, args []string, o bisect.Options) (*results.Bisection, error) {
	p, err := flags.pair(cmd.Context(), o.Matrix, o.Options)
	if err != nil {
		return nil, err
	}
	b, err := bisect.Flags(cmd.Context(), o, p.Cells)
	if err != nil {
		return nil, err
	}
	if b.Culprits != nil {
		b.Explain = explainLine(cmd, args, "", "of", "vs", "only")
	}
	b.Hide(o.Redact)
	return b, nil
}

func (flags *bisectFlags) findCommit(
	cmd *cobra.Command,
	args []string,
	o bisect.Options,
) (_ *results.Bisection, err error) {
	ctx, overrides := cmd.Context(), measureOverrides(cmd)
	var r bisect.Range
	for _, key := range slices.Sorted(maps.Keys(overrides)) {
		// A search may be resumed with a larger budget, so the budget is not among its settings.
		if key != "budget" {
			r.Settings = append(r.Settings, key, overrides[key])
		}
	}
	if flags.build != "" {
		if r.Build, err = cmdline.Parse(flags.build); err != nil {
			return nil, fmt.Errorf("--build: %w", err)
		}
	}
	if r.Source, err = openSource(ctx, o.Matrix, flags.only, flags.repo, o.Options); err != nil {
		return nil, err
	}
	r.Cells = r.Source.Cells()
	r.Settings = append(r.Settings, flags.only...)
	if r.Good, err = r.Source.Resolve(ctx, flags.good); err != nil {
		return nil, fmt.Errorf("--good: %w", err)
	}
	if r.Bad, err = r.Source.Resolve(ctx, cmp.Or(flags.bad, "HEAD")); err != nil {
		return nil, fmt.Errorf("--bad: %w", err)
	}
	b, err := bisect.Commits(ctx, o, r)
	if err != nil {
		return nil, err
	}
	if b.Culprits != nil && r.Build.IsZero() {
		checkout := checkoutLine(ctx, r.Source.Repo, b.Culprits[0], o.Matrix.Path)
		b.Explain = checkout + " && " + explainLine(cmd, args, "", "only", "repo") + " --base HEAD^"
	}
	// CI puts a commit's hash and subject in variables too, and those must stay legible.
	b.Hide(secret.Hide)
	return b, nil
}

// checkoutLine spells how to check a commit out from here, with today's matrix,
// by which the commit was judged.
func checkoutLine(ctx context.Context, repo *git.Repo, commit, matrixPath string) string {
	checkout := []string{"git", "checkout"}
	if here, err := git.Open(ctx, "."); err != nil || here.Root != repo.Root {
		checkout = slices.Insert(checkout, 1, "-C", repo.Root)
	}
	line := cmdline.Join(slices.Concat(checkout, []string{git.Short(commit)}))
	head, _ := git.Head(ctx, repo.Root)
	if path, err := filepath.Abs(matrixPath); err == nil && repo.Differs(ctx, commit, head, path) {
		line += " && " + cmdline.Join(slices.Concat(checkout, []string{git.Short(head), "--", path}))
	}
	return line
}

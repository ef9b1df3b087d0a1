//go:build linux

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/revision"
	"github.com/optbench/optbench/internal/git"
	"github.com/optbench/optbench/internal/secret"
	"github.com/optbench/optbench/matrix"
)

// buildFlags are the flags of every command that builds a matrix.
type buildFlags struct {
	only  []string
	cache string
	jobs  uint16
}

func (flags *buildFlags) register(cmd *cobra.Command) {
	const help = "measure only the workloads, benchmarks, compilers or flag sets in `filter`, with their baselines"
	cmd.Flags().StringArrayVar(&flags.only, "only", nil, help)
	flags.registerTools(cmd)
}

// registerTools adds the flags that say how to build, and not what.
func (flags *buildFlags) registerTools(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&flags.cache, "cache", "", cacheHelp)
	f.Uint16VarP(&flags.jobs, "jobs", "j", 0, "`count` of build tools to run at once (default: one for each CPU)")
}

// options opens the cache for a session on a matrix. outputs are the files that the command will write.
func (flags *buildFlags) options(cmd *cobra.Command, m *matrix.Matrix, outputs []string) (bench.Options, error) {
	o := sessionOptions(cmd)
	o.Matrix = m
	o.Jobs = int(flags.jobs)
	// Our own streams may be redirected into a workload's folder.
	o.Omit = append(slices.Clip(outputs), "/proc/self/fd/1", "/proc/self/fd/2")
	// A build that lists its folder must not be made stale by the first run that is stored there.
	o.Omit = append(o.Omit, defaultResults)
	o.Progress.Status("reading the sources", 0, 0, 0)
	var err error
	o.Store, err = openCache(flags.cache)
	return o, err
}

// pairFlags choose two sides to compare: two variants, or two revisions.
type pairFlags struct {
	baseFlags
	of, vs string
}

func (flags *pairFlags) register(cmd *cobra.Command) {
	flags.baseFlags.register(cmd)
	f := cmd.Flags()
	f.StringVar(&flags.of, "of", "",
		"the `variant` in question: a compiler, a flag set or both; flags or a program need not be in the matrix")
	f.StringVar(&flags.vs, "vs", "", "the `variant` to set it against (default: the baseline)")
}

// pairedFlags are the flags of a command that times two sides once.
type pairedFlags struct {
	measureFlags
	pairFlags
}

// withPair calls do while the two sides' files exist.
func (flags *pairedFlags) withPair(cmd *cobra.Command, m *matrix.Matrix, do func(pairing, bench.Options) error) error {
	o, err := flags.options(cmd, m, flags.Paths())
	if err != nil {
		return err
	}
	p, err := flags.pair(cmd.Context(), m, o)
	defer p.close()
	if err != nil {
		return err
	}
	return do(p, o)
}

// A pairing is cells in which the old side is the baseline of the new.
type pairing struct {
	revision.Pairing
	// now and old name the sides.
	now, old string
	// commit is the base, if there is one.
	commit string
	// close removes its checkout.
	close func()
}

// pair returns the cells that the flags choose.
func (flags *pairFlags) pair(ctx context.Context, m *matrix.Matrix, o bench.Options) (p pairing, err error) {
	p.close = func() {}
	switch {
	case flags.base != "" && flags.of+flags.vs != "":
		return p, errors.New("--base compares revisions and --of variants; give one, and narrow --base with --only")
	case flags.base != "":
		return flags.pairRevisions(ctx, m, o)
	case flags.of == "":
		return p, errors.New("say what to compare: --base REV, or --of X --vs Y")
	}
	if p.Cells, err = m.Pair(flags.of, flags.vs, flags.only); err != nil {
		return p, err
	}
	p.now, p.old = secret.Hide(flags.of), secret.Hide(flags.vs)
	if p.old == "" {
		p.old = "the baseline"
	}
	return p, toolchain.CheckDistinct(ctx, p.Cells)
}

func (flags *baseFlags) pairRevisions(ctx context.Context, m *matrix.Matrix, o bench.Options) (p pairing, err error) {
	p.close = func() {}
	source, err := openSource(ctx, m, flags.only, flags.repo, o)
	if err != nil {
		return p, err
	}
	if p.commit, err = source.Resolve(ctx, flags.base); err != nil {
		return p, fmt.Errorf("--base: %w", err)
	}
	head, dirty := git.Head(ctx, source.Root)
	p.now, p.old = git.Short(head), git.Short(p.commit)
	if dirty || head == p.commit {
		p.now = "the working tree"
	}
	workspace, err := o.Store.NewWorkspace()
	if err != nil {
		return p, failed(fmt.Errorf("cannot use the cache: %w", err))
	}
	p.close = func() { _ = workspace.Remove() }
	o.Progress.Status("checking out "+p.old, 0, 0, 0)
	p.Pairing, err = source.Against(ctx, p.commit, workspace.Dir, flags.only)
	return p, failed(err)
}

// openSource finds the repository of the cells that filters choose.
func openSource(
	ctx context.Context, m *matrix.Matrix, filters []string, repo string, o bench.Options,
) (*revision.Source, error) {
	cells, err := m.Alone(filters)
	if err != nil {
		return nil, err
	}
	source, err := revision.Open(ctx, m, cells, repo)
	if err == nil {
		source.Omit = slices.Concat(o.Store.Folders(), o.Omit)
	}
	return source, err
}

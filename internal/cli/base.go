//go:build linux

package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// baseFlags set the working tree against a revision.
type baseFlags struct {
	buildFlags
	base, repo string
}

func (flags *baseFlags) register(cmd *cobra.Command) {
	flags.buildFlags.register(cmd)
	f := cmd.Flags()
	f.StringVar(&flags.base, "base", "", "set the working tree against this `revision`; REV... is where HEAD left it")
	f.StringVar(&flags.repo, "repo", "", "`folder` of the repository (default: that of the matrix or its workloads)")
}

// hasBase reports whether --base was given. An empty one, as from an unset variable, is an error.
func (flags *baseFlags) hasBase(cmd *cobra.Command) (bool, error) {
	switch {
	case flags.base == "" && cmd.Flags().Changed("base"):
		return false, errors.New("--base is empty; name a revision, such as main")
	case flags.base == "" && flags.repo != "":
		return false, errors.New("--repo goes with --base")
	}
	return flags.base != "", nil
}

// withBase calls do while the base's files exist. outputs are the files that the command will write.
func (flags *baseFlags) withBase(
	cmd *cobra.Command,
	m *matrix.Matrix,
	outputs []string,
	do func(pairing, bench.Options) error,
) error {
	o, err := flags.options(cmd, m, outputs)
	if err != nil {
		return err
	}
	p, err := flags.pairRevisions(cmd.Context(), m, o)
	defer p.close()
	if err != nil {
		return err
	}
	return do(p, o)
}

// sides describes a pairing of revisions for the header of a run.
func (p pairing) sides(cmd *cobra.Command) *results.Sides {
	return &results.Sides{
		New: p.now, Old: p.old, Vanished: p.Vanished, Notes: p.Notes,
		Explain: explainLine(cmd, cmd.Flags().Args(), p.commit, "base", "repo"),
	}
}

//go:build linux

package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/internal/git"
)

func init() { register(fetchCommand) }

func fetchCommand() *cobra.Command {
	var folder string
	cmd := &cobra.Command{
		Use:   "fetch REVISION",
		Short: "Fetch what a gate against a revision needs and this clone lacks",
		Long: "Fetch into .git/optbench the commits of submodules, the contents in Git LFS and the files of a\n" +
			"partial clone that a gate against the revision needs. It can then run without network or credentials.",
		Example: "  optbench fetch HEAD^\n  optbench fetch origin/main... --repo project",
		Args:    cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&folder, "repo", ".", "`folder` of the repository")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		repo, err := git.Open(cmd.Context(), folder)
		if err != nil {
			return err
		}
		commit, err := repo.Resolve(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		progress := progressOf(cmd)
		progress.Status("fetching what "+git.Short(commit)+" needs", 0, 0, 0)
		err = repo.Fetch(cmd.Context(), commit)
		if incomplete, ok := errors.AsType[*git.Incomplete](err); ok {
			for _, gap := range incomplete.Gaps {
				progress.Log(gap.Reason)
			}
			err = fmt.Errorf("%s is not whole, so a gate against it ends with 3 if a workload uses what it lacks",
				git.Short(commit))
		}
		if err == nil {
			progress.Log("all that " + git.Short(commit) + " needs is here")
		}
		return failed(err)
	}
	return cmd
}

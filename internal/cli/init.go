//go:build linux

package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/build/driver/project"
	"github.com/optbench/optbench/bench/build/language"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/scaffold"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/reporters"
)

func init() { register(initCommand) }

type initFlags struct {
	build   buildFlags
	noBuild bool
}

func initCommand() *cobra.Command {
	var flags initFlags
	cmd := &cobra.Command{
		Use:     "init [MATRIX]",
		Short:   "Write a first matrix for the sources or the project in its folder",
		Example: "  optbench init",
		Args:    cobra.MaximumNArgs(1),
		RunE:    flags.run,
	}
	flags.build.registerTools(cmd)
	cmd.Flags().BoolVar(&flags.noBuild, "no-build", false, "do not build a project to see which programs it makes")
	return cmd
}

func (flags *initFlags) run(cmd *cobra.Command, args []string) error {
	path, next := defaultMatrix, []string{"optbench", "run"}
	if len(args) > 0 {
		path, next = args[0], append(next, args[0])
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return err
	}
	draft, err := scaffold.Guess(dir, toolchain.Installed(), language.Starters()...)
	if err != nil {
		return err
	}
	if err := createMatrix(path, draft.Text()); err != nil {
		return err
	}
	doubt := ""
	if draft.IsProject() && flags.noBuild {
		doubt = " Its binary is a guess."
	} else if draft.IsProject() {
		err := flags.check(cmd, path, draft)
		if cmd.Context().Err() != nil {
			return failed(cmd.Context().Err())
		}
		if err != nil {
			doubt = fmt.Sprintf(" Its build and binary are guesses, which a trial did not bear out: %v.", err)
		}
	}
	text := fmt.Sprintf("Wrote %s %s.%s Next: %s", path, draft.Summary(), doubt, cmdline.Join(next))
	fmt.Fprint(cmd.OutOrStdout(), reporters.Wrap("", text))
	return nil
}

func createMatrix(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		const remedy = "name another file, as in `optbench init other.yaml`"
		return fmt.Errorf("%s exists already, and is left as it is; %s", path, remedy)
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return failed(errors.Join(err, file.Close()))
}

// check builds the project as `run` will, which then finds that build in the cache.
// It mends the matrix by what was made.
func (flags *initFlags) check(cmd *cobra.Command, path string, draft *scaffold.Draft) error {
	err := flags.buildDraft(cmd, path, draft)
	if wrong, ok := errors.AsType[*project.NoBinary](err); ok && draft.Correct(wrong.Programs) {
		err = flags.buildDraft(cmd, path, draft)
	}
	return errors.Join(err, os.WriteFile(path, []byte(draft.Text()), 0o666))
}

func (flags *initFlags) buildDraft(cmd *cobra.Command, path string, draft *scaffold.Draft) error {
	if err := os.WriteFile(path, []byte(draft.Text()), 0o666); err != nil {
		return err
	}
	m, err := new(outputFlags).loadMatrix(cmd, []string{path})
	if err != nil {
		return err
	}
	cells, err := m.Alone([]string{"variant=" + m.Compilers[0].Name + "/" + matrix.ProjectFlags})
	if err != nil {
		return err
	}
	o, err := flags.build.options(cmd, m, nil)
	if err != nil {
		return err
	}
	return withSession(cmd, o, func(s *bench.Session) error {
		return s.Locked(cmd.Context(), host.Building, func(ctx context.Context) error {
			for i, cell := range cells {
				status := "building " + cell.Workload.Binary + " in a copy (--no-build spares that)"
				o.Progress.Status(status, i, len(cells), 0)
				product, err := s.Builder.Build(ctx, cell)
				if err != nil {
					return err
				}
				if err := draft.Inspect(i, product.Program.Path); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

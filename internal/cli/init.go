//go:build linux

package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/scaffold"
	"github.com/optbench/optbench/reporters"
)

func init() { register(initCommand) }

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "init [MATRIX]",
		Short:   "Write a first matrix for the sources in its folder",
		Example: "  optbench init",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path, next := defaultMatrix, []string{"optbench", "run"}
			if len(args) > 0 {
				path, next = args[0], append(next, args[0])
			}
			dir, err := filepath.Abs(filepath.Dir(path))
			if err != nil {
				return err
			}
			text, summary, err := scaffold.Write(dir, toolchain.Installed())
			if err != nil {
				return err
			}
			file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf(
					"%s exists already, and is left as it is; name another file, as in `optbench init other.yaml`",
					path,
				)
			} else if err != nil {
				return err
			}
			_, err = file.WriteString(text)
			if err := errors.Join(err, file.Close()); err != nil {
				return failed(err)
			}
			fmt.Fprint(
				cmd.OutOrStdout(),
				reporters.Wrap("", fmt.Sprintf("Wrote %s %s. Next: %s", path, summary, cmdline.Join(next))),
			)
			return nil
		},
	}
}

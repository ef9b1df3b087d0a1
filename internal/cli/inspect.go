package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/internal/inspect"
	"github.com/optbench/optbench/reporters"
)

func init() { register(inspectCommand) }

func inspectCommand() *cobra.Command {
	var flags outputFlags
	var document reporters.Inspections
	cmd := &cobra.Command{
		Use:     "inspect BINARY...",
		Short:   "Say what a binary is and how it was optimised, without running it",
		Example: "  optbench inspect ./app\n  optbench inspect libcodec.so libcodec.a --all --format json",
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return errors.New("name an executable, library, object or archive, as in `optbench inspect ./app`")
			}
			if err := flags.check(document); err != nil {
				return err
			}
			var errs []error
			for _, path := range paths {
				if found, err := inspect.File(path); err != nil {
					errs = append(errs, err)
				} else {
					document.Binaries = append(document.Binaries, found)
				}
			}
			if document.Binaries == nil {
				return errors.Join(errs...)
			}
			errWrite := flags.write(cmd.OutOrStdout(), document)
			if errs != nil && errWrite != nil {
				// Bad input decides the exit code.
				errWrite = errors.New(errWrite.Error())
			}
			return errors.Join(append(errs, errWrite)...)
		},
	}
	flags.register(cmd)
	cmd.Flags().
		BoolVar(&document.All, "all", false, "list every export, section and recorded command; JSON and CSV always do")
	return cmd
}

package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/results"
)

func reportCommand() *cobra.Command {
	var flags outputFlags
	cmd := &cobra.Command{
		Use:     "report [FILE or DIR]",
		Short:   "Print a stored run; by default, the last",
		Example: "  optbench report --metric memory,code\n  optbench report optbench-results -o report.md -o report.json",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := flags.check(); err != nil {
				return err
			}
			path := flags.results
			if len(args) > 0 {
				path = args[0]
			}
			if info, errStat := os.Stat(path); len(args) == 0 || errStat == nil && info.IsDir() {
				if path, err = results.Latest(path); err != nil {
					return err
				}
			}
			return flags.show(cmd.OutOrStdout(), path)
		},
	}
	flags.register(cmd)
	return cmd
}

package cli

import (
	"github.com/spf13/cobra"

	"github.com/optbench/optbench/results"

	"github.com/optbench/optbench/matrix"
)

const defaultMatrix = results.DefaultMatrix

func registerSettings(cmd *cobra.Command, wanted func(key string) bool) {
	for _, s := range matrix.Settings {
		if wanted(s.Key) {
			cmd.Flags().String(s.Key, "", s.Help)
		}
	}
}

// measureOverrides gives the keys of measure that the command line sets.
func measureOverrides(cmd *cobra.Command) map[string]string {
	overrides := map[string]string{}
	for _, key := range matrix.MeasureKeys() {
		if flag := cmd.Flags().Lookup(key); flag != nil && flag.Changed {
			overrides[key] = flag.Value.String()
		}
	}
	return overrides
}

package cli

import (
	"github.com/spf13/cobra"

	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

const defaultMatrix = results.DefaultMatrix

// registerSettings adds a flag for each wanted key of measure.
func registerSettings(cmd *cobra.Command, wanted func(key string) bool) {
	for _, s := range matrix.Settings {
		if wanted(s.Key) {
			cmd.Flags().String(s.Key, "", s.Help)
		}
	}
}

// measureOverrides returns the keys of measure that the command line sets.
func measureOverrides(cmd *cobra.Command) map[string]string {
	overrides := map[string]string{}
	for _, key := range matrix.MeasureKeys() {
		if flag := cmd.Flags().Lookup(key); flag != nil && flag.Changed {
			overrides[key] = flag.Value.String()
		}
	}
	return overrides
}

// isJudgingKey reports whether a key of measure applies to results that exist already.
func isJudgingKey(key string) bool { return key == "margin" || key == "confidence" }

// planOf returns the plan by which results that exist already are judged.
func planOf(m matrix.Measure) stats.Plan {
	return stats.Plan{Margin: m.Margin, Confidence: m.Confidence}
}

//go:build !linux

package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/matrix"
)

func init() {
	linuxOnly := []string{
		"run", "time", "claim", "bisect", "explain", "tune", "export", "fetch", "init", "doctor", "cache",
	}
	for _, name := range linuxOnly {
		register(func() *cobra.Command {
			return &cobra.Command{
				Use: name, Short: "(needs Linux)", DisableFlagParsing: true,
				RunE: func(*cobra.Command, []string) error { return needsLinux(name) },
			}
		})
	}
}

func needsLinux(what string) error {
	const problem = "`optbench %s` needs Linux; on %s, use report, history, inspect and gate --files"
	return fmt.Errorf(problem, what, runtime.GOOS)
}

// liveGate can only refuse to measure here.
type liveGate struct{ viewFlags }

func (flags *liveGate) register(cmd *cobra.Command) {
	flags.viewFlags.register(cmd)
	registerSettings(cmd, allExcept())
	for _, name := range []string{"base", "of", "vs", "only"} {
		cmd.Flags().String(name, "", "(needs Linux)")
		cmd.MarkFlagsMutuallyExclusive("files", name)
	}
}

func (*liveGate) measureGate(*cobra.Command, []string, matrix.GateFlags) error {
	return needsLinux("gate")
}

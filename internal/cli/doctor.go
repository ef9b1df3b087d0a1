//go:build linux

package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/doctor"
)

func init() { register(doctorCommand, spinCommand) }

// loadSample is how long doctor watches the host's load.
const loadSample = 300 * time.Millisecond

func doctorCommand() *cobra.Command {
	var budget time.Duration
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check the toolchains and the host, and change nothing",
		Example: "  optbench doctor\n  optbench doctor --resolution=30s",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return failed(examine(cmd, budget)) },
	}
	f := cmd.Flags()
	f.DurationVar(&budget, "resolution", 0, "also measure the smallest change that this host resolves in this `time`")
	f.Lookup("resolution").NoOptDefVal = "10s"
	return cmd
}

// examine prints the findings. It measures the host's resolution only if budget is not 0.
func examine(cmd *cobra.Command, budget time.Duration) error {
	machine, err := host.This()
	if err != nil {
		return err
	}
	state := machine.Examine(machine.Busy(loadSample))
	if budget > 0 {
		resolution, err := measureResolution(cmd, budget)
		if err != nil {
			return err
		}
		state = append(state, resolution)
	}
	text := doctor.Section("Toolchains", build.Examine(cmd.Context())) + "\n" +
		doctor.Section("Counters", doctor.Counters(machine.Allowed[0])) + "\n" +
		doctor.Section("Host", state)
	_, err = io.WriteString(cmd.OutOrStdout(), text)
	return err
}

func measureResolution(cmd *cobra.Command, budget time.Duration) (finding host.Check, err error) {
	self, err := os.Executable()
	if err != nil {
		return finding, err
	}
	err = withSession(cmd, sessionOptions(cmd), func(s *bench.Session) (err error) {
		finding, err = doctor.Resolution(cmd.Context(), s, []string{self, "spin"}, budget)
		return err
	})
	return finding, err
}

// spinCommand is the program that doctor times against itself.
func spinCommand() *cobra.Command {
	spin := func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), doctor.Spin()) }
	return &cobra.Command{Use: "spin", Hidden: true, Run: spin}
}

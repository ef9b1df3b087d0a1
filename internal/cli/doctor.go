//go:build linux

package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/reporters"
)

func init() { register(doctorCommand) }

func doctorCommand() *cobra.Command {
	var budget time.Duration
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check the toolchains and the host, and change nothing",
		Example: "  optbench doctor\n  optbench doctor --resolution=30s",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			machine, err := host.This()
			if err != nil {
				return failed(err)
			}
			state := machine.Examine(machine.Busy(300 * time.Millisecond))
			if budget > 0 {
				resolution, err := measureResolution(cmd, budget)
				if err != nil {
					return failed(err)
				}
				state = append(state, resolution)
			}
			var text strings.Builder
			section := func(title string, findings []host.Finding) {
				text.WriteString(title + "\n")
				for _, f := range findings {
					mark := "ok"
					if f.Remedy != "" {
						mark = "!!"
					}
					text.WriteString(reporters.Wrap(fmt.Sprintf("  %s %-18s ", mark, f.Subject), f.State))
					if f.Remedy != "" {
						text.WriteString(reporters.Wrap(fmt.Sprintf("%24sremedy: ", ""), f.Remedy))
					}
				}
			}
			section("Toolchains", build.Examine(cmd.Context()))
			section("\nCounters", examineCounters(machine.Allowed[0]))
			section("\nHost", state)
			_, err = io.WriteString(cmd.OutOrStdout(), text.String())
			return failed(err)
		},
	}
	cmd.Flags().
		DurationVar(&budget, "resolution", 0, "also measure the smallest change that this host resolves in this `time`")
	cmd.Flags().Lookup("resolution").NoOptDefVal = "10s"
	return cmd
}

func examineCounters(cpu int) (findings []host.Finding) {
	for _, kind := range []struct{ subject, events string }{{"hardware", matrix.AutoCounters}, {"software", "task-clock"}} {
		records, _ := bench.ProbeCounters([]string{kind.events}, cpu)
		var outcomes []string
		names := map[string][]string{}
		for _, c := range records {
			outcome := "counted"
			if c.Unavailable != "" {
				outcome = "unavailable: " + c.Unavailable
			} else if c.UserOnly {
				outcome = "counted in user space only; `sysctl kernel.perf_event_paranoid=1` adds the kernel"
			}
			if names[outcome] == nil {
				outcomes = append(outcomes, outcome)
			}
			names[outcome] = append(names[outcome], c.Unit.Label())
		}
		for _, outcome := range outcomes {
			findings = append(findings, host.NewFinding(kind.subject, strings.Join(names[outcome], ", ")+": "+outcome))
		}
	}
	return findings
}

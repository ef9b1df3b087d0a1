//go:build linux

package cli

import (
	"fmt"
	"math"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

func init() { register(spinCommand) }

// spinCommand is the fixed work that doctor times against itself.
func spinCommand() *cobra.Command {
	return &cobra.Command{Use: "spin", Hidden: true, Run: func(cmd *cobra.Command, _ []string) {
		table, x := make([]uint32, 1<<18), uint32(1)
		for range 6_000_000 {
			if x = x*1664525 + 1013904223 + table[x>>14]; x&64 != 0 {
				table[x>>14]++
			}
		}
		fmt.Fprintln(cmd.OutOrStdout(), x)
	}}
}

// measureResolution times a program against itself for a while, and says how
// small a change that would have shown.
func measureResolution(cmd *cobra.Command, budget time.Duration) (host.Finding, error) {
	self, err := os.Executable()
	if err != nil {
		return host.Finding{}, err
	}
	spin, err := cmdline.Parse(cmdline.Join([]string{self, "spin"}))
	if err != nil {
		return host.Finding{}, err
	}
	measure := matrix.DefaultMeasure
	measure.Rounds, measure.Budget, measure.CPUs, measure.Counters = math.MaxInt32, budget, 1, nil
	twins := &bench.Commands{Measure: measure, List: []bench.Command{{Name: "a", Line: spin}, {Name: "b", Line: spin}}}
	var run *results.Run
	err = withSession(cmd, sessionOptions(cmd), func(s *bench.Session) (err error) {
		run, err = s.Measure(cmd.Context(), twins, bench.Memory{})
		return err
	})
	if err != nil {
		return host.Finding{}, err
	}
	const remedy = "allow a larger budget or a wider margin, or quieten the host"
	time := compare.New(run).Tables[0].Rows[1].Metric(results.Time)
	if time.Change == nil || !time.Change.Ratio.Bounded() {
		return host.Finding{
			Subject: "resolution",
			State:   fmt.Sprintf("no change can be resolved in %v, which held too few rounds", budget),
			Remedy:  remedy,
		}, nil
	}
	// A change is shown once its interval clears that of no change.
	width := time.Change.Ratio.Hi - time.Change.Ratio.Lo
	f := host.Finding{
		Subject: "resolution",
		State: fmt.Sprintf("changes of about %.2g%% in a %.0f ms program can be resolved in %v (%d rounds)",
			100*width, 1000*time.Median.Center, budget, time.N),
	}
	if width > measure.Margin {
		f.Remedy = remedy
	}
	return f, nil
}

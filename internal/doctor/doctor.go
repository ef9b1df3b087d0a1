//go:build linux

// Package doctor makes the checks of `optbench doctor` that need a session, and lays out all its findings.
package doctor

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// Section lays out findings under a title. A finding that has a remedy is marked.
func Section(title string, findings []host.Check) string {
	var text strings.Builder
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
	return text.String()
}

// Counters says which hardware and software events can be counted on a CPU.
func Counters(cpu int) []host.Check {
	return append(probeCounters("hardware", matrix.AutoCounters, cpu), probeCounters("software", "task-clock", cpu)...)
}

// probeCounters returns one finding for each group of events that had the same outcome.
func probeCounters(subject, events string, cpu int) (findings []host.Check) {
	records, _ := bench.ProbeCounters([]string{events}, cpu)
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
		findings = append(findings, host.NewFinding(subject, strings.Join(names[outcome], ", ")+": "+outcome))
	}
	return findings
}

// Spin does a fixed amount of work, with cache misses and unpredictable branches.
// Its result depends on all the work.
func Spin() uint32 {
	const (
		steps     = 6_000_000
		tableBits = 18
		// These make a linear congruential generator.
		multiplier, increment = 1664525, 1013904223
	)
	table := make([]uint32, 1<<tableBits)
	x := uint32(1)
	for range steps {
		x = x*multiplier + increment + table[x>>(32-tableBits)]
		if x&64 != 0 {
			table[x>>(32-tableBits)]++
		}
	}
	return x
}

// Resolution times a program against itself until the budget ends, and says how small a change would have shown.
func Resolution(ctx context.Context, s *bench.Session, program []string, budget time.Duration) (host.Check, error) {
	line, err := cmdline.Parse(cmdline.Join(program))
	if err != nil {
		return host.Check{}, err
	}
	measure := matrix.DefaultMeasure
	measure.Rounds = math.MaxInt32
	measure.Budget = budget
	measure.CPUs = 1
	measure.Counters = nil
	twice := &bench.Commands{Measure: measure, List: []bench.Command{{Name: "a", Line: line}, {Name: "b", Line: line}}}
	run, err := s.Measure(ctx, twice, bench.Memory{})
	if err != nil {
		return host.Check{}, err
	}
	f := host.Check{Subject: "resolution", Remedy: "allow a larger budget or a wider margin, or quieten the host"}
	timing := compare.New(run).Tables[0].Rows[1].Metric(results.Time)
	if timing.Change == nil || !timing.Change.Ratio.Bounded() {
		f.State = fmt.Sprintf("no change can be resolved in %v, which held too few rounds", budget)
		return f, nil
	}
	// A change is shown once its interval no longer overlaps the interval of no change.
	width := timing.Change.Ratio.Hi - timing.Change.Ratio.Lo
	f.State = fmt.Sprintf("changes of about %.2g%% in a %.0f ms program can be resolved in %v (%d rounds)",
		100*width, 1000*timing.Median.Center, budget, timing.N)
	if width <= measure.Margin {
		f.Remedy = ""
	}
	return f, nil
}

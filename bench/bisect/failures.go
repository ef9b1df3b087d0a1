//go:build linux

package bisect

import (
	"fmt"
	"strings"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/results"
)

// trouble says in one line why a run lacks a comparison.
func (p *prober) trouble(run *results.Run) string {
	if c := firstTroubled(run); c != nil {
		return fmt.Sprintf("%s on %s: %s: %s", c.Variant, c.Workload, c.Status, c.Reason)
	}
	return p.Metric.Label() + " was not measured"
}

// firstTroubled gives a cell that failed, or else one that was skipped, or else nil.
func firstTroubled(run *results.Run) (skipped *results.Cell) {
	for _, w := range run.Tables {
		for _, c := range w.Cells {
			switch {
			case w.Parent != "" || c.Status == results.OK:
			case c.Status != results.Skipped:
				return c
			case skipped == nil:
				skipped = c
			}
		}
	}
	return skipped
}

const endsIncomparable = "the two ends cannot be compared"

// endFailed is the error for a run of the two ends in which one did not build or run.
func (p *prober) endFailed(run *results.Run) error {
	log := ""
	if c := firstTroubled(run); c != nil {
		log = indented(c.Log)
		if c.LogFile != "" {
			log += "\nThe whole log is in " + c.LogFile
		}
	}
	return Failure{fmt.Errorf("%s: %s%s", endsIncomparable, p.trouble(run), log)}
}

// endNotReady is the error for an end that could not be checked out, or whose --build failed.
func (p *prober) endNotReady(err error) error {
	log := bench.TailOf(p.Redact(workload.AsFailure(err).Log))
	return Failure{fmt.Errorf("%s: %w%s", endsIncomparable, err, indented(log))}
}

// indented formats a log to stand beneath a message.
func indented(log string) string {
	if log == "" {
		return ""
	}
	return strings.ReplaceAll("\n"+log, "\n", "\n    ")
}

//go:build linux

package cli

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/reporters"
)

// liveGate holds the flags of a gate that measures.
type liveGate struct {
	pairedFlags
	spread spreadFlags
}

func (flags *liveGate) register(cmd *cobra.Command) {
	flags.measureFlags.register(cmd)
	flags.pairFlags.register(cmd)
	flags.spread.register(cmd)
	for _, name := range append([]string{"base", "of", "vs", "only"}, spreadNames...) {
		cmd.MarkFlagsMutuallyExclusive("files", name)
	}
}

func (flags *liveGate) measureGate(cmd *cobra.Command, args []string, policy matrix.GateFlags) error {
	m, err := flags.loadMatrix(cmd, args)
	if err := errors.Join(err, flags.check(reporters.GateReport{})); err != nil {
		return err
	}
	if err := cmp.Or(policy.Apply(&m.Gate), m.CheckGate()); err != nil {
		return err
	}
	return flags.withPair(cmd, m, func(p pairing, o bench.Options) (err error) {
		terms := matrix.Terms{Matrix: m, Cells: p.Cells, Gate: m.Gate}
		if p.Base != nil {
			if terms, err = p.Base.Terms(p.Cells, policy); err != nil {
				return err
			}
		}
		return flags.gatePair(cmd, args, terms, p, o)
	})
}

func (flags *liveGate) gatePair(cmd *cobra.Command, args []string, t matrix.Terms, p pairing, o bench.Options) error {
	gate := t.Gate
	gate.New, gate.Old = p.now, p.old
	gate.Notes = p.Notes
	gate.Vanished = slices.Concat(p.Vanished, gate.Vanished)
	gate.Command = commandLine(cmd, "gate", args, p.commit, allExcept(incidental, spreadNames))
	gate.Explain = explainLine(cmd, args, p.commit, "of", "vs", "base", "repo")
	experiment, err := bench.NewCells(cmd.Context(), t.Matrix, t.Cells, bench.Question{Gate: &gate})
	if err != nil {
		return err
	}
	return flags.spread.measure(cmd, &flags.measureFlags, experiment, o, p.commit)
}

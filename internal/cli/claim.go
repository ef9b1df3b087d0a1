//go:build linux

package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/bench"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
)

func init() { register(claimCommand) }

type claimFlags struct {
	measureFlags
	baseFlags
	spread spreadFlags
}

var claimHelp = map[string]string{
	"says":      "the claim in its own `words`",
	"of":        "the `variant` that it speaks of; flags or a program need not be in the matrix",
	"vs":        "the `variant` that it beats (default: the baseline)",
	"speedup":   "least `gain` in speed: 30% and 1.3x are a time ratio of 1/1.30; 5%..15% is a range, and 0% any gain",
	"less-time": "least `share` of time saved: 30% is a time ratio of 0.70",
	"smaller":   "least `share` saved of the file's size, or of the metric",
	"same":      "that they differ by no more than the margin, or than --same=`change`",
	"metric":    "the `metric` that it is about, such as memory, code, link or start-up",
	"workload":  "narrow it to a workload's `name`",
	"compiler":  "narrow it to a compiler's `name`",
}

func claimCommand() *cobra.Command {
	var flags claimFlags
	cmd := &cobra.Command{
		Use:   "claim [MATRIX]",
		Short: "Judge the matrix's claims, or one given as flags",
		Example: "  optbench claim\n  optbench claim --of lto --vs O2 --speedup 30%\n" +
			"  optbench claim --base main --speedup 10%\n" +
			"  optbench claim --of '-O2 +gc-sections' --vs O2 --smaller 5%..15% --metric code",
		Args: cobra.MaximumNArgs(1),
		RunE: flags.run,
	}
	for _, key := range matrix.ClaimKeys {
		cmd.Flags().String(key, "", claimHelp[key])
	}
	cmd.Flags().Lookup("same").NoOptDefVal = "margin"
	flags.measureFlags.register(cmd)
	flags.baseFlags.register(cmd)
	flags.spread.register(cmd)
	return cmd
}

func (flags *claimFlags) run(cmd *cobra.Command, args []string) error {
	if len(args) > 0 && strings.HasSuffix(args[0], "%") && cmd.Flags().Changed("same") {
		return fmt.Errorf("join the figure to its option, as in --same=%s", args[0])
	}
	m, err := flags.loadMatrix(cmd, args)
	if err := errors.Join(err, flags.check(reporters.Claims{})); err != nil {
		return err
	}
	typed := map[string]string{}
	for _, key := range matrix.ClaimKeys {
		if flag := cmd.Flags().Lookup(key); flag.Changed {
			typed[key] = flag.Value.String()
		}
	}
	hasBase, err := flags.hasBase(cmd)
	if err != nil {
		return err
	}
	if hasBase {
		return flags.claimOnChange(cmd, m, typed)
	}
	claims := m.Claims
	if len(typed) > 0 {
		claim, err := m.Claim(typed)
		if err != nil {
			return err
		}
		claims = []matrix.DeclaredClaim{claim}
	} else if claims == nil {
		return fmt.Errorf("%s has no claims; add some, or give one, as in `--of lto --vs O2 --speedup 30%%`", m.Path)
	}
	cells, stated, err := m.ClaimCells(claims, flags.only)
	if err != nil {
		return err
	}
	experiment, err := bench.NewCells(cmd.Context(), m, cells, bench.Question{Claims: stated})
	if err != nil {
		return err
	}
	o, err := flags.options(cmd, m, flags.Paths())
	if err != nil {
		return err
	}
	return flags.spread.measure(cmd, &flags.measureFlags, experiment, o, "")
}

// claimOnChange judges a claim that sets the working tree against the base.
func (flags *claimFlags) claimOnChange(cmd *cobra.Command, m *matrix.Matrix, typed map[string]string) error {
	claim, err := m.ClaimOnChange(typed)
	if err != nil {
		return err
	}
	return flags.withBase(cmd, m, flags.Paths(), func(p pairing, o bench.Options) error {
		cells, stated, err := claim.Between(p.Cells, p.now, p.old)
		if err != nil {
			return failed(err)
		}
		question := bench.Question{Claims: []results.Claim{stated}, Sides: p.sides(cmd)}
		experiment, err := bench.NewCells(cmd.Context(), m, cells, question)
		if err != nil {
			return err
		}
		return flags.spread.measure(cmd, &flags.measureFlags, experiment, o, p.commit)
	})
}

package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
)

// gateCodes and claimCodes hold the exit code of each verdict. Any other verdict has 0.
var (
	gateCodes = map[check.Outcome]int{
		check.Regressed: exitRegressed, check.Unmeasured: exitFailed, check.Undecided: exitUndecided,
	}
	claimCodes = map[check.ClaimVerdict]int{
		check.Refuted: exitRegressed, check.Unmeasurable: exitFailed, check.Unresolved: exitUndecided,
	}
)

// showGate writes a run's gate, and ends as its verdict says.
func (o *viewFlags) showGate(cmd *cobra.Command, view reporters.View) error {
	d := reporters.GateReport{View: view, GateResult: check.JudgeGate(view.Run, o.noise)}
	err := errors.Join(o.write(cmd.OutOrStdout(), d), failed(tellGitHub(cmd.ErrOrStderr(), d)))
	return verdictError(gateCodes[d.Verdict], "gate: "+string(d.Verdict), err)
}

// verdictError joins a verdict, whose exit code may be 0, with any failure to write it.
func verdictError(code int, summary string, err error) error {
	verdict := outcome{code, errors.New(summary)}
	// The first of the joined errors decides the exit code.
	switch code {
	case 0:
		return err
	case exitUndecided:
		return errors.Join(err, verdict)
	default:
		return errors.Join(verdict, err)
	}
}

// showClaims writes a run's claims, and ends as their verdicts say.
func (o *viewFlags) showClaims(cmd *cobra.Command, view reporters.View) error {
	claims, verdict := check.JudgeClaims(view.Run)
	d := reporters.Claims{View: view, Claims: claims}
	err := errors.Join(o.write(cmd.OutOrStdout(), d), failed(tellGitHub(cmd.ErrOrStderr(), d)))
	count := 0
	for _, c := range claims {
		if c.Verdict == verdict {
			count++
		}
	}
	code := claimCodes[verdict]
	run := view.Run
	isFinishedShard := run.Shard != nil && run.Partial() != "" && run.Finished
	measuredAll := view.Count(results.Skipped)+view.Failures() == 0
	if isFinishedShard && measuredAll && verdict != check.Refuted {
		// The shard has done its part, and the verdict is for the joined files.
		code = 0
	}
	return verdictError(code, phrase.Plural(count, "claim")+" "+string(verdict), err)
}

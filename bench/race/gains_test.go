package race_test

import (
	"strings"
	"testing"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/stats"
)

func TestAGateNamesARealGainAndNoOther(t *testing.T) {
	const runs = 40
	for _, c := range []struct {
		ratio, limit float64
		least, most  int
	}{{0.961, 0.02, runs - 4, runs}, {0.961, 3, runs - 8, runs}, {1, 0.02, 0, 0}, {1, 3, 0, 0}} {
		named := 0
		for seed := range runs {
			w := newWorld(t, seed)
			w.host = normal(w.random, 0.02)
			w.pair(c.ratio)
			g := w.gate(results.Gate{Thresholds: onTime(c.limit)})
			named += count(strings.Contains(w.headline(g), " improved: -"))
		}
		if named < c.least || named > c.most {
			t.Errorf("%+v: %d of %d gates named a gain", c, named, runs)
		}
	}
}

func TestAClaimGoesOnToSayWhatTheGainIsIfThatTakesSeconds(t *testing.T) {
	for unit, wantPrecise := range map[time.Duration]bool{20 * time.Millisecond: true, 5 * time.Second: false} {
		trial := newClaimTrial(t, 1, claimOf(results.Speedup, 0, 0, ""), []float64{0.7})
		trial.host, trial.unit = normal(trial.random, 0.1), unit
		trial.tables[0].Budget = time.Hour
		c := trial.judge()
		ratio := c.Contests[0].Ratio
		precise := trial.Plan.Precise(stats.Comparison{Ratio: ratio}, stats.Quotable)
		if c.Verdict != check.Confirmed || precise != wantPrecise {
			t.Errorf("at %v an execution, after %d rounds: %s", unit, trial.Tables[0].Rounds, c.Answer())
		}
	}
}

package race_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

type namedHost struct {
	name string
	make func(*rand.Rand) host
}

func hosts(t *testing.T) []namedHost {
	each := func(factor func(*rand.Rand) float64) func(*rand.Rand) host {
		return func(r *rand.Rand) host { return func() (float64, float64) { return factor(r), 0 } }
	}
	step, state := 0.0, 0.0
	return []namedHost{
		{"normal", each(func(r *rand.Rand) float64 { return 1 + 0.01*r.NormFloat64() })},
		{"skewed", each(func(r *rand.Rand) float64 { return 1 + 0.015*r.ExpFloat64() })},
		{"bimodal", each(func(r *rand.Rand) float64 { return 1 + 0.05*float64(r.IntN(2)) + 0.001*r.NormFloat64() })},
		{"tied", each(func(r *rand.Rand) float64 { return 1 + 0.01*math.Round(0.7*r.NormFloat64()) })},
		{"drifting", each(func(r *rand.Rand) float64 {
			step++
			return 1 + 0.2*math.Sin(step/40) + 0.005*r.NormFloat64()
		})},
		{"autocorrelated", each(func(r *rand.Rand) float64 {
			state = 0.9*state + 0.01*r.NormFloat64()
			return math.Exp(state)
		})},
		{"recorded, quiet", recorded(t, "quiet.csv")},
		{"recorded, bursty", recorded(t, "bursty-neighbour.csv")},
	}
}

const relink = 20 * time.Millisecond

// A tally counts what went wrong in some runs.
type tally struct{ runs, missed, meanMissed, alarms, rows, undecided, same, rounds int }

func holds(iv stats.Interval, truth float64) bool {
	return !(iv.Lo > truth*(1+1e-9) || iv.Hi < truth*(1-1e-9))
}

// add takes in a run whose tables have one true ratio each.
func (n *tally) add(report *compare.Report, truths []float64) {
	missed, alarm, logMean := false, false, 0.0
	for i, table := range report.Tables {
		logMean += math.Log(truths[i]) / float64(len(truths))
		for _, row := range table.Rows[1:] {
			c := row.Metric(results.Time).Change
			missed = missed || !holds(c.Ratio, truths[i])
			alarm = alarm || truths[i] == 1 && (c.Verdict == stats.Better || c.Verdict == stats.Worse)
			n.rows++
			n.rounds += c.N
			n.undecided += count(c.Verdict == stats.Unresolved)
			n.same += count(c.Verdict == stats.Same)
		}
	}
	n.runs++
	n.missed += count(missed)
	n.alarms += count(alarm)
	n.meanMissed += count(!holds(report.Geomeans[0].Ratio, math.Exp(logMean)))
}

func count(happened bool) int {
	if happened {
		return 1
	}
	return 0
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(whole) }

func (n *tally) String() string {
	return fmt.Sprintf(
		"%5d runs: intervals missed in %.1f%%, the geomean's in %.1f%%, false alarms in %.2f%%; "+
			"of rows, %.0f%% same and %.1f%% undecided, after %d rounds",
		n.runs, percent(n.missed, n.runs), percent(n.meanMissed, n.runs), percent(n.alarms, n.runs),
		percent(n.same, n.rows), percent(n.undecided, n.rows), n.rounds/n.rows,
	)
}

func (n *tally) calibrated() bool {
	return max(n.missed, n.meanMissed) <= plausible(n.runs, 0.05) && n.alarms <= plausible(n.runs, 0.01)
}

func TestTablesAreCalibratedWhereverTheyStop(t *testing.T) {
	effects := []float64{1, 1.01, 1.02, 1.04}
	for _, host := range hosts(t) {
		for _, linkTime := range []time.Duration{0, relink} {
			for _, tables := range []int{1, 10, 200} {
				var n tally
				for seed := range trials(max(1, 100/tables)) {
					w := newWorld(t, seed)
					// Slow rounds stop soonest, so they are the hardest case.
					w.host, w.unit = host.make(w.random), time.Second
					var truths []float64
					for i := range tables {
						truths = append(truths, effects[(seed+i)%len(effects)])
						t := w.table(
							program{ratio: 1, linkTime: linkTime},
							program{ratio: truths[i], linkTime: linkTime},
						)
						t.Budget = 10 * time.Hour
					}
					n.add(w.report(), truths)
				}
				t.Logf("%-16s layouts %-5t %3d tables, %v", host.name, linkTime > 0, tables, &n)
				if !n.calibrated() || n.undecided > plausible(n.rows, 0.01) {
					t.Error("that is too many")
				}
			}
		}
	}
}

// shifted gives a program whose code lies so many steps of 16 bytes further on.
func shifted(p program, steps int) program {
	moved := p
	for i := range p.byOffset {
		moved.byOffset[i] = p.byOffset[(i+steps)%stats.Offsets]
	}
	return moved
}

// slowLayouts makes a share of layouts 30% slower.
func slowLayouts(share float64) func(*rand.Rand) float64 {
	return func(r *rand.Rand) float64 { return 1 + 0.3*float64(count(r.Float64() < share)) }
}

func spread(sd float64) func(*rand.Rand) float64 {
	return func(r *rand.Rand) float64 { return math.Exp(sd * r.NormFloat64()) }
}

func TestPaddingIsNoChange(t *testing.T) {
	quiet := recorded(t, "quiet.csv")
	for _, c := range []struct {
		name string
		program
		// same is the least percentage of rows that must be called that.
		same float64
	}{
		{"one slow offset", program{byOffset: [4]float64{1, 1, 1, 1.3}}, 75},
		{"rising offsets", program{byOffset: [4]float64{1, 1.04, 1.08, 1.12}}, 75},
		{"a spread of 1%", program{byLayout: spread(0.01)}, 75},
		{"a spread of 5%", program{byLayout: spread(0.05)}, 0},
		{"a fifth of layouts slow", program{byLayout: slowLayouts(0.2)}, 0},
		{"half of layouts slow", program{byLayout: slowLayouts(0.5)}, 0},
		{"rebuilt for each layout", program{byLayout: spread(0.02), linkTime: time.Minute}, 0},
	} {
		var n tally
		for seed := range trials(60) {
			w := newWorld(t, seed)
			w.host = quiet(w.random)
			p := c.program
			p.ratio, p.linkTime = 1, max(p.linkTime, relink)
			w.table(p, shifted(p, 1), shifted(p, 2), shifted(p, 3), p).Budget = 6 * time.Second
			n.add(w.report(), []float64{1})
		}
		t.Logf("%-24s %v", c.name, &n)
		if !n.calibrated() || percent(n.same, n.rows) < c.same {
			t.Error("that is too many, or too few")
		}
	}
}

func TestThreePerCentIsCalledWorse(t *testing.T) {
	for _, host := range hosts(t) {
		runs, missed := trials(100), 0
		for seed := range runs {
			w := newWorld(t, seed)
			w.host = host.make(w.random)
			p := program{ratio: 1, linkTime: relink, byLayout: spread(0.01), byOffset: [4]float64{1, 1.02, 1, 1.05}}
			slower := shifted(p, 1)
			slower.ratio = 1.03
			w.table(p, slower)
			missed += count(w.change().Verdict != stats.Worse)
		}
		t.Logf("%-16s %.1f%% of %d called worse", host.name, percent(runs-missed, runs), runs)
		if missed > plausible(runs, 0.01) {
			t.Error("that is too few")
		}
	}
}

func TestARareSlowExecutionIsFoundSoon(t *testing.T) {
	for _, c := range []struct {
		oneIn int
		miss  float64
	}{{5, 0.01}, {10, 0.05}} {
		for _, linkTime := range []time.Duration{0, relink} {
			runs := trials(100)
			var same, worse, passed, failed, rounds, gateRounds int
			for seed := range runs {
				programs := []program{
					{ratio: 1, linkTime: linkTime},
					{ratio: 1, linkTime: linkTime, byExecution: oneIn(c.oneIn)},
				}
				w := newWorld(t, seed)
				w.table(programs...)
				change := w.change()
				same += count(change.Verdict == stats.Same)
				worse += count(change.Verdict == stats.Worse)
				rounds += w.Tables[0].Rounds

				w = newWorld(t, runs+seed)
				w.table(programs...)
				verdict := w.gate(results.Gate{}).Verdict
				passed += count(verdict == check.Passed)
				failed += count(verdict == check.Regressed)
				gateRounds += w.Tables[0].Rounds
			}
			t.Logf("one in %2d, layouts %-5t: of %d, %.1f%% same, after %d rounds; %.1f%% passed, after %d",
				c.oneIn, linkTime > 0, runs, percent(same, runs), rounds/runs, percent(passed, runs), gateRounds/runs)
			if max(same, passed) > plausible(runs, c.miss) || same+worse < runs || passed+failed < runs {
				t.Errorf("%d were worse, and %d failed", worse, failed)
			}
			if max(rounds, gateRounds)/runs > 400 {
				t.Error("that took too long")
			}
		}
	}
}

func TestHarmlessGatesOfManyRowsPass(t *testing.T) {
	for _, name := range []string{"quiet.csv", "bursty-neighbour.csv"} {
		host := recorded(t, name)
		runs, passed, rounds := trials(10), 0, 0
		for seed := range runs {
			w := newWorld(t, seed)
			w.host = host(w.random)
			p := program{ratio: 1, linkTime: relink, byLayout: spread(0.005), byOffset: [4]float64{1, 1.03, 1, 1}}
			for range 20 {
				w.table(p, shifted(p, 1)).Budget = 30 * time.Second
			}
			passed += count(w.gate(results.Gate{}).Verdict == check.Passed)
			rounds += len(w.log) / 2 / 20
		}
		t.Logf("%-20s %d of %d passed, after %d rounds a row", name, passed, runs, rounds/runs)
		if passed < runs*9/10 {
			t.Error("that is too few")
		}
	}
}

func TestAGateOnItsLimitRarelyPasses(t *testing.T) {
	runs, passed := trials(100), 0
	for seed := range runs {
		w := newWorld(t, seed)
		w.host = normal(w.random, 0.02)
		w.table(program{ratio: 1, linkTime: relink}, program{ratio: 1.0201, linkTime: relink})
		passed += count(w.gate(results.Gate{}).Verdict == check.Passed)
	}
	t.Logf("%.1f%% of %d passed", percent(passed, runs), runs)
	if passed > plausible(runs, 0.05) {
		t.Error("that is too many")
	}
}

func TestTheSpreadOfLayoutsIsToldFromNoise(t *testing.T) {
	for _, c := range []struct {
		name string
		program
		least, most float64
	}{
		{"noise alone", program{}, 0, 0.005},
		{"a tail", program{byExecution: oneIn(5)}, 0, 0.02},
		{"offsets", program{byOffset: [4]float64{1, 1, 1.1, 1.1}}, 0.04, 0.055},
		{"slow layouts", program{byLayout: slowLayouts(0.2)}, 0.07, 0.12},
	} {
		const runs = 20
		mean := 0.0
		for seed := range runs {
			w := newWorld(t, seed)
			w.host = normal(w.random, 0.01)
			p := c.program
			p.ratio, p.linkTime = 1, relink
			w.table(p, p).Budget = 10 * time.Second
			mean += w.report().Tables[0].Rows[1].LayoutSpread / runs
		}
		if !(mean >= c.least && mean <= c.most) {
			t.Errorf("%s: a spread of %.4f, want %v to %v", c.name, mean, c.least, c.most)
		}
	}
}

func TestTheEstimateOfMoreTimeIsAboutRight(t *testing.T) {
	var estimated, needed time.Duration
	for seed := range 50 {
		for _, budget := range []time.Duration{3 * time.Second, time.Hour} {
			w := newWorld(t, seed)
			w.host = normal(w.random, 0.04)
			w.pair(1).Budget = budget
			if c := w.change(); budget < time.Hour {
				estimated += min(time.Minute, c.Needs)
			} else {
				needed += w.visits[0].Spent - 3*time.Second
			}
		}
	}
	if ratio := estimated.Seconds() / needed.Seconds(); ratio < 0.4 || ratio > 3 {
		t.Errorf("estimated %v in all, and needed %v", estimated, needed)
	}
}

func TestUsuallyFasterAndSometimesSlowIsNoGain(t *testing.T) {
	for _, c := range []struct {
		ratio float64
		oneIn int
	}{{0.8, 3}, {0.85, 4}, {0.93, 10}} {
		runs, fooled := trials(100), 0
		for seed := range runs {
			w := newWorld(t, seed)
			variant := program{ratio: c.ratio, linkTime: relink, byExecution: oneIn(c.oneIn)}
			w.table(program{ratio: 1, linkTime: relink}, variant).Budget = 7 * time.Second
			fooled += count(w.gate(results.Gate{}).Verdict == check.Passed)
		}
		t.Logf(
			"%.2f of the time, and twice that once in %2d: %.1f%% of %d passed",
			c.ratio,
			c.oneIn,
			percent(fooled, runs),
			runs,
		)
		if fooled > plausible(runs, 0.07) {
			t.Error("that is too many")
		}
	}
}

func TestRunningALayoutAgainDoesNotWeighItTwice(t *testing.T) {
	const runs = 30
	total := 0.0
	for seed := range runs {
		w := newWorld(t, seed)
		variant := program{ratio: 1, linkTime: relink, byLayout: slowLayouts(0.1)}
		w.table(program{ratio: 1, linkTime: relink}, variant).Budget = 15 * time.Second
		total += w.change().Totals.Ratio / runs
	}
	if total < 1.02 || total > 1.04 {
		t.Errorf("a true ratio of 1.03 came out as %.3f", total)
	}
}

func TestFewLayoutsThatDoNotDifferAreNotBlamed(t *testing.T) {
	runs, passed := trials(30), 0
	for seed := range runs {
		w := newWorld(t, seed)
		w.host = normal(w.random, 0.02)
		p := program{ratio: 1, linkTime: 5 * time.Second}
		w.table(p, p)
		passed += count(w.gate(results.Gate{}).Verdict == check.Passed)
	}
	if runs-passed > plausible(runs, 0.02) {
		t.Errorf("%d of %d passed", passed, runs)
	}
}

package race_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/optbench/optbench/bench/race"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// relinked gives a program that has layouts, which move it a little.
func relinked(ratio float64) program {
	return program{ratio: ratio, linkTime: time.Millisecond, byLayout: spread(0.005)}
}

// memoryBound adds a table whose variant is the same alone, and slowed by a share in company.
func (w *world) memoryBound(share float64) *race.LiveTable {
	variant := relinked(1)
	variant.inCompany = share
	return w.table(relinked(1), variant)
}

// withdrawn counts the tables that were found unfit for company.
func (w *world) withdrawn() (n int) {
	for _, record := range w.Tables {
		n += count(record.MustBeAlone())
	}
	return n
}

// checkSolos expects each table in company to have solo rounds, and those to be a tenth of its rounds at most.
func (w *world) checkSolos() {
	w.t.Helper()
	for _, record := range w.Tables {
		solos, shared := len(record.Company.Solos), len(record.Company.Rounds)
		if 10*solos > record.Rounds+solos || shared > 0 && (solos == 0 || record.MustBeAlone()) {
			w.t.Errorf("%s has %d rounds, %d in company, and %d solo", record.Name, record.Rounds, shared, solos)
		}
	}
}

func TestLanesAreCalibratedAsOneLaneIs(t *testing.T) {
	const tables = 8
	effects := []float64{1, 1.01, 1.02, 1.04}
	for _, host := range hosts(t) {
		for _, lanes := range []int{1, 4} {
			if lanes == 1 && !*full {
				// It is only there to compare with.
				continue
			}
			var n tally
			withdrawn := 0
			for seed := range trials(2) {
				w := newWorld(t, seed)
				w.host, w.unit = host.make(w.random), time.Second
				w.withLanes(lanes)
				var truths []float64
				for i := range tables {
					truths = append(truths, effects[(seed+i)%len(effects)])
					w.table(relinked(1), relinked(truths[i])).Budget = 10 * time.Hour
				}
				n.add(w.report(), truths)
				withdrawn += w.withdrawn()
				w.checkSolos()
			}
			t.Logf("%-16s %d lanes, %v; %.1f%% withdrawn", host.name, lanes, &n, percent(withdrawn, n.rows))
			// A host that drifts between a round and its solo round looks like company, which only costs time.
			rate := 0.15
			if host.name == "drifting" {
				rate = 0.3
			}
			if !n.calibrated() || withdrawn > plausible(n.rows, rate) {
				t.Error("that is too many")
			}
		}
	}
}

func TestAMemoryBoundProgramGetsNoOtherRatio(t *testing.T) {
	quiet := recorded(t, "quiet.csv")
	for _, share := range []float64{0.02, 0.03, 0.05, 0.1, 0.5} {
		runs, withdrawn, wrong, unwarned, wrongUnchecked := trials(5), 0, 0, 0, 0
		for seed := range runs {
			for _, unchecked := range []bool{false, true} {
				w := newWorld(t, seed)
				w.host = quiet(w.random)
				w.withLanes(2)
				w.memoryBound(share).Unchecked = unchecked
				w.pair(1).Rounds = 70
				table := w.report().Tables[0]
				isWrong := table.Rows[1].Metric(results.Time).Change.Verdict.Moved()
				if unchecked {
					wrongUnchecked += count(isWrong)
					continue
				}
				w.checkSolos()
				wrong += count(isWrong)
				withdrawn += count(table.MustBeAlone())
				unwarned += count(table.Interference != nil && table.Interference.Bound < share)
			}
		}
		t.Logf(
			"company adds %2.0f%%: of %d, %.1f%% withdrawn, %.1f%% wrong (%.0f%% without the check), %.1f%% beyond the bound",
			100*share,
			runs,
			percent(withdrawn, runs),
			percent(wrong, runs),
			percent(wrongUnchecked, runs),
			percent(unwarned, runs),
		)
		if unwarned > plausible(runs, 0.05) ||
			share >= 0.05 && (wrong > plausible(runs, 0.02) || wrongUnchecked < runs/2) {
			t.Error("that is too many")
		}
	}
}

func TestANoisyNeighbourThatComesLaterIsNoticed(t *testing.T) {
	runs, noticed := trials(4), 0
	for seed := range runs {
		w := newWorld(t, seed)
		m := w.withLanes(2)
		victim := w.memoryBound(0.2)
		victim.Rounds = 70
		first := w.pair(1)
		first.Rounds, m.quiet[first] = 36, true
		w.pair(1).Rounds = 60
		w.report()
		noticed += count(victim.Record.MustBeAlone())
	}
	t.Logf("%d of %d were noticed", noticed, runs)
	if runs-noticed > plausible(runs, 0.02) {
		t.Error("that is too few")
	}
}

func TestGatesInLanesStayRight(t *testing.T) {
	geomean := results.Gate{Geomeans: []results.Threshold{{Limit: 0.01}}}
	geomean.Geomeans[0].Metric = results.PrimaryMetric
	for _, c := range []struct {
		name   string
		policy results.Gate
		// first is the ratio of one row and rest that of the others. Company adds a share to the first.
		first, rest, share float64
		unwanted           check.Outcome
		rate               float64
	}{
		{"no change fails", geomean, 1, 1, 0, check.Regressed, 0.01},
		{"a row on its limit passes", results.Gate{}, 1.0201, 1, 0, check.Passed, 0.05},
		{"a geomean on its limit passes", geomean, 1.0101, 1.0101, 0, check.Passed, 0.05},
		{"a slowdown by company fails", results.Gate{}, 1, 1, 0.1, check.Regressed, 0.01},
		{"a regression that company hides passes", results.Gate{}, 1.1, 1, -0.09, check.Passed, 0.01},
	} {
		runs, wrong := trials(4), 0
		for seed := range runs {
			w := newWorld(t, seed)
			w.host = normal(w.random, 0.01)
			w.withLanes(3)
			variant := relinked(c.first)
			variant.inCompany = c.share
			w.table(relinked(1), variant).Budget = 10 * time.Second
			for range 4 {
				w.table(relinked(1), relinked(c.rest)).Budget = 10 * time.Second
			}
			wrong += count(w.gate(c.policy).Verdict == c.unwanted)
			w.checkSolos()
		}
		t.Logf("%-40s in %.1f%% of %d", c.name, percent(wrong, runs), runs)
		if wrong > plausible(runs, c.rate) {
			t.Error("that is too many")
		}
	}
}

func TestLanesSaveTime(t *testing.T) {
	for _, c := range []struct {
		lanes, tables int
		least         float64
	}{{2, 12, 1.6}, {8, 24, 3}, {64, 128, 6}} {
		if c.lanes > 8 && !*full {
			continue
		}
		var took []time.Duration
		for _, lanes := range []int{1, c.lanes} {
			w := newWorld(t, 1)
			w.host = normal(w.random, 0.02)
			m := w.withLanes(lanes)
			for i := range c.tables {
				base := 1 + float64(i%4)
				w.table(relinked(base), relinked(base), relinked(0.8*base))
			}
			start := time.Now()
			w.report()
			t.Logf("%d lanes: %v, %d withdrawn, in %v of real time", lanes, m.took, w.withdrawn(), time.Since(start))
			took = append(took, m.took)
			if m.mostAtOnce != lanes {
				t.Errorf("%d executions overlapped in %d lanes", m.mostAtOnce, lanes)
			}
		}
		gain := took[0].Seconds() / took[1].Seconds()
		t.Logf("%d tables in %d lanes: %.2f times as fast", c.tables, c.lanes, gain)
		if gain < c.least {
			t.Error("that is too slow")
		}
	}
}

func TestWideExclusiveAndSolitaryTablesWaitTheirTurn(t *testing.T) {
	w := newWorld(t, 1)
	m := w.withLanes(4)
	for range 9 {
		w.table(relinked(1), relinked(1))
	}
	whole, solitary, paired := w.tables[1], w.tables[2], w.tables[3]
	m.widths[whole], solitary.Lanes, paired.Lanes = 3, 1, 2
	for _, t := range w.tables[4:7] {
		t.Exclusive = []string{"home"}
	}
	m.onExecute = func(table *race.LiveTable) bool {
		if table == paired && len(m.running) > 2 {
			t.Errorf("a table of 2 lanes ran among %d", len(m.running))
		}
		return true
	}
	for i, table := range w.report().Tables {
		alone := w.tables[i] == whole || w.tables[i] == solitary
		if !table.Done || alone && table.Interference != nil || table.Rounds < stats.MostTailRounds {
			t.Errorf("%s had %d rounds, and %+v", table.Name, table.Rounds, table.Interference)
		}
	}
	w.checkSolos()
}

func TestATableTooShortToCheckIsMeasuredAlone(t *testing.T) {
	w := newWorld(t, 1)
	w.withLanes(4)
	fixed, hurried, rough := w.memoryBound(1), w.memoryBound(1), w.memoryBound(1)
	fixed.Rounds, hurried.Budget = 8, 15*w.unit
	rough.Rounds, rough.Unchecked = 8, true
	// Its warm-up promises 11 rounds, and company leaves it 7.
	surprised := w.memoryBound(1)
	surprised.Budget = 23 * w.unit
	w.pair(1).Rounds = 40
	for i, table := range w.report().Tables[:4] {
		ratio := table.Rows[1].Metric(results.Time).Change.Ratio.Center
		if alone := w.tables[i] != rough; table.Notes.Has(results.TooShortToCheck) != alone || (ratio < 1.05) != alone {
			t.Errorf("%s has the ratio %.2f, and the notes %v", table.Name, ratio, table.Notes)
		}
	}
}

func TestAnExecutorCanWithdrawItsTable(t *testing.T) {
	w := newWorld(t, 1)
	m := w.withLanes(2)
	clashing := w.pair(1)
	w.pair(1)
	m.onExecute = func(table *race.LiveTable) bool {
		if table != clashing || !m.lanes.Shared() || table.Record.Rounds < 5 {
			return true
		}
		m.lanes.Alone(func() {
			m.lanes.Concurrently(func() { time.Sleep(time.Second) })
			if len(m.executing) > 0 {
				t.Error("another lane went on")
			}
		})
		table.Unfit = &results.Note{Kind: results.FailedInCompany}
		return false
	}
	table := w.report().Tables[0]
	if !table.Notes.Has(results.FailedInCompany) || table.Interference != nil || table.Rounds != stats.MostTailRounds {
		t.Errorf("it has %d rounds, and the notes %v", table.Rounds, table.Notes)
	}
}

func TestLanesGoOnFromAnyInterruption(t *testing.T) {
	for cut := 1; cut < 260; cut += 13 {
		w := newWorld(t, cut)
		m := w.withLanes(2)
		victim := w.memoryBound(0.5)
		for range 3 {
			w.table(relinked(1), relinked(1))
		}
		ctx, cancel := context.WithCancel(t.Context())
		m.onExecute = func(*race.LiveTable) bool {
			if len(w.log) == cut {
				cancel()
			}
			return true
		}
		if err := w.raceUntil(ctx, check.Tables{}); !errors.Is(err, context.Canceled) {
			t.Fatalf("cut at %d: %v", cut, err)
		}
		cancel()
		w.race(check.Tables{})
		w.checkSolos()
		c := compare.Against(victim.Record, victim.Contenders[1].Cell, "old", results.Time)
		unfinished := func(record *results.Table) bool { return !record.Done }
		if math.Abs(c.Ratio.Center-1) > 0.02 || slices.ContainsFunc(w.Tables, unfinished) {
			t.Errorf("cut at %d: the ratio is %.3f", cut, c.Ratio.Center)
		}
	}
}

func TestVoidedRoundsDoNotSteerAGate(t *testing.T) {
	const rounds = 12
	w := newWorld(t, 1)
	m := w.withLanes(2)
	victim := w.memoryBound(0.5)
	victim.Rounds = rounds
	victim.Unchecked = true
	w.pair(1).Rounds = 60
	// The table is withdrawn just after the gate has seen a regression that company caused.
	m.onExecute = func(table *race.LiveTable) bool {
		if table == victim && m.lanes.Shared() && table.Record.Rounds == rounds {
			table.Unfit = &results.Note{Kind: results.FailedInCompany}
			return false
		}
		return true
	}
	w.gate(results.Gate{})
	if !victim.Record.MustBeAlone() {
		t.Fatal("the table was not withdrawn")
	}
	if suspected := victim.Contenders[1].Cell.Suspected; len(suspected) > 0 || victim.Record.Rounds != rounds {
		t.Errorf("alone, it had %d rounds and was suspected at %v", victim.Record.Rounds, suspected)
	}
}

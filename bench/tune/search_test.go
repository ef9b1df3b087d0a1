//go:build linux

package tune

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/optbench/optbench/bench/tune/space"
	"github.com/optbench/optbench/results"
)

// A world is a lab whose truth is known. Of its moves, a third change the code and a few do harm.
type world struct {
	random *rand.Rand
	time   time.Time
	// buildTime is that of a plain build, and noise the standard deviation of a round.
	buildTime, roundTime time.Duration
	noise                float64
	// effects holds the cost of a move or a stage, by its name.
	effects map[string]float64
	// A build goes wrong if it has all of wrong, and fails to compile if it has crashing.
	wrong    []string
	crashing string
	built    map[string]bool
	timed    int
}

const worldMoves = 200

func newWorld(seed uint64) *world {
	w := &world{
		random: rand.New(rand.NewPCG(seed, 15)), buildTime: 150 * time.Millisecond, roundTime: 40 * time.Millisecond,
		noise: 0.02, effects: map[string]float64{"+pgo": -0.1, "+lto": 0.001}, built: map[string]bool{},
	}
	for i := 0; i < worldMoves; i += 3 {
		w.effects[fmt.Sprint("-f", i)] = 0
		if i%7 == 0 {
			w.effects[fmt.Sprint("-f", i)] = 0.3 * w.random.Float64()
		}
	}
	return w
}

func (w *world) now() time.Time { return w.time }

func (*world) moves(context.Context, space.Foundation) (offers []space.Offer, _ error) {
	for i := range worldMoves {
		name := fmt.Sprint("-f", i)
		move := space.Move{Name: name, Option: name, Words: []string{name}}
		offers = append(offers, space.Offer{Move: move, Belief: space.Belief{Helps: 0.02, Harms: 0.04}})
	}
	return offers, nil
}

func partsOf(b space.Build) []string {
	return append(each(b.Moves, func(m space.Move) string { return m.Name }), b.Stages...)
}

func (w *world) isWrong(b space.Build) bool {
	lacks := func(part string) bool { return !slices.Contains(partsOf(b), part) }
	return w.wrong != nil && !slices.ContainsFunc(w.wrong, lacks)
}

// code returns what a build has that changes its code, and its true cost. Any change moves that a little.
func (w *world) code(b space.Build) (code string, cost float64) {
	for _, part := range partsOf(b) {
		if effect, changes := w.effects[part]; changes {
			code, cost = code+part, cost+effect
		}
	}
	h := fnv.New64a()
	fmt.Fprint(h, code)
	if code != "" {
		cost += 0.002 * rand.New(rand.NewPCG(h.Sum64(), 0)).NormFloat64()
	}
	return code, cost
}

func (w *world) build(_ context.Context, builds []space.Build) ([]buildResult, error) {
	return each(builds, func(b space.Build) buildResult {
		code, _ := w.code(b)
		m := buildResult{code: "code " + code, cost: w.buildTime, fresh: !w.built[b.Key()]}
		if b.Profiled() {
			m.cost *= 2
		}
		if w.built[b.Key()] = true; m.fresh {
			w.time = w.time.Add(m.cost)
		}
		if slices.Contains(partsOf(b), w.crashing) {
			return buildResult{failure: &failure{Status: results.Failed, Reason: "internal compiler error"}}
		}
		return m
	}), nil
}

func (w *world) screen(_ context.Context, anchor space.Build, rivals []space.Build, e effort) (s screening, _ error) {
	wrong := &failure{Status: results.WrongOutput}
	if w.isWrong(anchor) {
		s.anchorFailure = wrong
	}
	// The anchor's noise is common to all rivals.
	_, base := w.code(anchor)
	var anchorSums []float64
	for _, b := range rivals {
		w.timed++
		_, cost := w.code(b)
		var r reading
		var sum float64
		for n := 1; ; n++ {
			if len(anchorSums) < n {
				anchorSums, s.rounds = append(anchorSums, base+w.noise*w.random.NormFloat64()), s.rounds+1
			}
			sum += cost + w.noise*w.random.NormFloat64() - anchorSums[n-1]
			r, s.rounds = reading{cost: sum / float64(n), noise: w.noise * math.Sqrt(2/float64(n))}, s.rounds+1
			if w.isWrong(b) {
				r.failure = wrong
			}
			if isLook := n <= 2 || n%4 == 0; r.failure != nil || isLook && !e.keeps(r, n, 0) {
				break
			}
		}
		s.readings = append(s.readings, r)
	}
	w.time = w.time.Add(scale(w.roundTime, s.rounds+2))
	return s, nil
}

// search runs the product's search in the world, going on from a ledger.
func (w *world) search(t *testing.T, total time.Duration, l *ledger) *search {
	t.Helper()
	clock := &schedule{now: w.now, start: w.time, total: total, round: w.roundTime}
	with := func(stages ...string) space.Build {
		return space.Build{Foundation: space.Foundation{Compiler: "cc", Level: "-O3", Stages: stages}}
	}
	s := &search{
		ranking: ranking{
			ledger: l, baseline: with(), finishes: func(space.Build) []space.Build { return nil },
			worth: 0.015, price: 0.008,
		},
		trier: trier{lab: w, ledger: l, clock: clock}, clock: clock, random: w.random,
		foundations: []space.Build{with("+lto", "+pgo"), with("+pgo"), with("+lto")},
		jobs:        2, afterStep: func() error { return nil },
	}
	if err := s.trier.build(t.Context(), []space.Build{s.baseline}); err != nil {
		t.Fatal(err)
	}
	base := l.of(s.baseline)
	base.Weight, base.Timed = 1/(finest*finest), true
	l.Leader = cmp.Or(l.Leader, s.baseline.Key())
	if err := s.run(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestTheSearchFindsWhatHelpsAndLittleElse(t *testing.T) {
	const seeds = 40
	found, extra, needless := 0, 0, 0
	for seed := range uint64(seeds) {
		w := newWorld(seed)
		w.effects["-f100"], w.effects["-f151"] = -0.25, -0.06
		s := w.search(t, time.Minute, newLedger())
		parts := partsOf(s.leader().Build)
		if slices.Contains(parts, "-f100") && slices.Contains(parts, "-f151") && slices.Contains(parts, "+pgo") {
			found++
		}
		extra += max(0, len(s.leader().Build.Moves)-2)
		if slices.Contains(parts, "+lto") {
			needless++
		}
		if left := s.clock.left(); left < s.clock.proof()*3/4 || left > s.clock.total/3 {
			t.Errorf("seed %d: %v is left for a proof of %v", seed, left, s.clock.proof())
		}
	}
	if found < seeds*3/4 || extra > seeds/4 || needless > seeds/2 {
		t.Errorf(
			"of %d searches, %d found all, %d kept a needless stage, and %d flags were needless",
			seeds,
			found,
			needless,
			extra,
		)
	}
}

func TestWhatChangesNoHotCodeIsNotTimed(t *testing.T) {
	w := newWorld(1)
	w.effects = map[string]float64{}
	s := w.search(t, time.Minute, newLedger())
	if w.timed > 0 || len(s.ledger.Order) < 50 || s.ledger.Leader != s.baseline.Key() || len(s.challengers()) > 0 {
		t.Errorf("%d of %d builds were timed, and %s leads", w.timed, len(s.ledger.Order), s.ledger.Leader)
	}
}

func TestSlowBuildsGoToStagesFirstAndKeepToTheTime(t *testing.T) {
	for seed := range uint64(20) {
		w := newWorld(seed)
		w.buildTime = 30 * time.Second
		s := w.search(t, 10*w.buildTime, newLedger())
		if !s.leader().Build.Profiled() || s.clock.left() < s.clock.proofRounds(usualProofRounds) {
			t.Errorf("seed %d: %s leads, with %v left", seed, s.ledger.Leader, s.clock.left())
		}
	}
}

func TestAWrongBuildNeverWinsAndIsNarrowedDown(t *testing.T) {
	named := 0
	for seed := range uint64(20) {
		w := newWorld(seed)
		w.effects["-f100"], w.wrong = -0.5, []string{"-f100", "+pgo"}
		s := w.search(t, time.Minute, newLedger())
		if w.isWrong(s.leader().Build) {
			t.Errorf("seed %d: %s won", seed, s.ledger.Leader)
		}
		for _, f := range s.ledger.Faults.List {
			if parts := partsOf(f.Build); f.Smallest && slices.Equal(parts, w.wrong) {
				named++
			} else if f.Smallest {
				t.Errorf("seed %d: %v is blamed", seed, parts)
			}
		}
	}
	if named < 18 {
		t.Errorf("the cause was named in %d of 20 searches", named)
	}
}

func TestAFlagThatBreaksTheCompilerCostsFewBuilds(t *testing.T) {
	for seed := range uint64(20) {
		w := newWorld(seed)
		w.crashing = "-f100"
		s := w.search(t, 3*time.Minute, newLedger())
		failed := slices.DeleteFunc(
			slices.Clone(s.ledger.Order),
			func(key string) bool { return !s.ledger.Candidates[key].Failed },
		)
		faults := s.ledger.Faults.List
		if len(failed) > mostStrikes*len(s.ledger.Climbs) || len(faults) != 1 ||
			!strings.Contains(faults[0].Build.Key(), "-f100") {
			t.Errorf("seed %d: %d builds failed, and gave %d faults", seed, len(failed), len(faults))
		}
	}
}

func TestAResumedSearchKeepsWhatItHadFound(t *testing.T) {
	w := newWorld(3)
	w.effects["-f100"] = -0.25
	first := w.search(t, time.Minute, newLedger())
	text, err := json.Marshal(first.ledger)
	if err != nil {
		t.Fatal(err)
	}
	var resumed ledger
	if err := json.Unmarshal(text, &resumed); err != nil {
		t.Fatal(err)
	}
	// This would be too short to find the move.
	second := w.search(t, 8*time.Second, &resumed)
	if !slices.Contains(partsOf(second.leader().Build), "-f100") || len(resumed.Order) <= len(first.ledger.Order) {
		t.Errorf(
			"%s leads after %d builds, of which %d were earlier",
			resumed.Leader,
			len(resumed.Order),
			len(first.ledger.Order),
		)
	}
}

func TestReduceLeavesNoPartThatCanGo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		parts := random.Perm(1 + random.IntN(20))
		needed := slices.Clone(parts[:1+random.IntN(min(3, len(parts)))])
		slices.Sort(parts)
		slices.Sort(needed)
		kept, _ := reduce(parts, func(subsets [][]int) (int, error) {
			return slices.IndexFunc(subsets, func(subset []int) bool {
				return !slices.ContainsFunc(needed, func(part int) bool { return !slices.Contains(subset, part) })
			}), nil
		})
		if !slices.Equal(kept, needed) {
			t.Fatalf("of %v, %v are needed and %v were kept", parts, needed, kept)
		}
	}
}

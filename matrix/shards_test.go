package matrix

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// A shape is the size of a matrix, and whether it has one baseline for all.
type shape struct {
	workloads, rows, compilers, flagSets int
	global                               bool
}

func (s shape) matrix() *Matrix {
	m := new(Matrix)
	for i := range s.compilers {
		m.Compilers = append(m.Compilers, &Compiler{Name: fmt.Sprint("cc", i)})
	}
	for i := range s.flagSets {
		m.FlagSets = append(m.FlagSets, &FlagSet{Name: fmt.Sprint("f", i)})
	}
	for i := range s.workloads {
		w := &Workload{Name: fmt.Sprint("w", i)}
		for j := range s.rows {
			w.Rows = append(w.Rows, Row{Name: fmt.Sprintf("%s/%d", w.Name, j)})
		}
		m.Workloads = append(m.Workloads, w)
	}
	if m.baseline.FlagSet = m.FlagSets[0]; s.global {
		m.baseline.Compiler = m.Compilers[0]
	}
	return m
}

func lines(cells []Cell) (all []RowVariant) {
	for _, c := range cells {
		for _, row := range c.Rows {
			all = append(all, RowVariant{row.Name, c.Variant.String()})
		}
	}
	return all
}

// simulate draws durations that differ between workloads by about e^spread.
func simulate(cells []Cell, seed uint64, spread, buildShare float64) Durations {
	random, durations := rand.New(rand.NewPCG(seed, 0)), Durations{}
	sizes := map[*Workload]float64{}
	for _, c := range cells {
		if sizes[c.Workload] == 0 {
			sizes[c.Workload] = 10e9 * math.Exp(spread*random.NormFloat64())
		}
		draw := func() float64 { return sizes[c.Workload] * math.Exp(0.5*random.NormFloat64()) }
		build := time.Duration(buildShare * draw())
		for _, line := range lines([]Cell{c}) {
			durations[line] = Duration{build, time.Duration(draw())}
		}
	}
	return durations
}

func (d Durations) of(cells ...Cell) (total time.Duration) {
	for _, c := range cells {
		for i, line := range lines([]Cell{c}) {
			if total += d[line].Measure; i == 0 {
				total += d[line].Build
			}
		}
	}
	return total
}

func TestEveryComparisonIsInExactlyOneShard(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := func(name string, most int) int { return rapid.IntRange(1, most).Draw(t, name) }
		s := shape{
			size("workloads", 4),
			size("rows", 3),
			size("compilers", 3),
			size("flag sets", 5),
			rapid.Bool().Draw(t, "global"),
		}
		n, known := size("shards", 40), rapid.Bool().Draw(t, "known")
		tied := rapid.SliceOfN(rapid.IntRange(0, s.compilers*s.flagSets-1), 4, 4).Draw(t, "ties")
		split := func() (cells []Cell, ties []Tie, shards [][]Cell) {
			m := s.matrix()
			cells, _ = m.Cells(nil)
			var durations Durations
			if known {
				durations = simulate(cells, 1, 1, 1)
			}
			v := m.variants()
			ties = []Tie{{v[tied[0]], v[tied[1]]}, {v[tied[2]], v[tied[3]]}}
			return cells, ties, Split(cells, n, ties, durations)
		}
		cells, ties, shards := split()
		if _, _, again := split(); len(shards) != n || !reflect.DeepEqual(shards, again) {
			t.Fatal("two hosts disagree on the split")
		}
		holding := func(row string, a, b Variant) (count int) {
			for _, shard := range shards {
				if own := lines(
					shard,
				); slices.Contains(own, RowVariant{row, a.String()}) &&
					slices.Contains(own, RowVariant{row, b.String()}) {
					count++
				}
			}
			return count
		}
		for _, c := range cells {
			for _, row := range c.Rows {
				all, paired := holding(row.Name, c.Variant, c.Variant), holding(row.Name, c.Variant, c.Baseline)
				if all == 0 || all != paired || c.Variant != c.Baseline && all != 1 {
					t.Fatalf("%s is in %d shards, and beside its baseline in %d", c, all, paired)
				}
				for _, tie := range ties {
					if holding(row.Name, tie[0], tie[1]) == 0 {
						t.Fatalf("%s and %s never meet on %s", tie[0], tie[1], row.Name)
					}
				}
			}
		}
	})
}

func TestNoBaselineIsRepeatedWhileWholeGroupsBalance(t *testing.T) {
	cells, _ := shape{workloads: 6, rows: 2, compilers: 2, flagSets: 4}.matrix().Cells(nil)
	for _, shard := range Split(cells, 4, nil, nil) {
		if len(shard) != len(cells)/4 {
			t.Errorf("a shard has %d of %d cells", len(shard), len(cells))
		}
	}
}

// leastPossible is a time that no split can beat: the least in which n shards
// could do all the work that shards of that length must.
func leastPossible(cells []Cell, n int, d Durations) time.Duration {
	var groups [][][]Duration
	for _, c := range cells {
		var rows []Duration
		for _, line := range lines([]Cell{c}) {
			rows = append(rows, d[line])
		}
		if c.Variant == c.Baseline {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], rows)
	}
	for limit := d.of(cells...) / time.Duration(n); ; limit += limit / 1000 {
		total, possible := time.Duration(0), true
		for _, g := range groups {
			work, fits := leastWork(g[0], g[1:], limit)
			total, possible = total+work, possible && fits
		}
		if possible && total <= limit*time.Duration(n) {
			return limit - limit/1000
		}
	}
}

// leastWork counts what must be repeated: a baseline's rounds, where a row does
// not fit one shard, a variant's build, where its rows do not, and the
// baseline's build in each shard that the group reaches.
func leastWork(baseline []Duration, variants [][]Duration, limit time.Duration) (work time.Duration, fits bool) {
	room := limit - baseline[0].Build
	shards := func(work, room time.Duration) time.Duration { return (work + room - 1) / room }
	rows, reached := make([]time.Duration, len(baseline)), time.Duration(1)
	for _, v := range variants {
		var measuring time.Duration
		for r, d := range v {
			if d.Build+d.Measure+baseline[r].Measure > room {
				return 0, false
			}
			rows[r], measuring, work = rows[r]+d.Build+d.Measure, measuring+d.Measure+baseline[r].Measure, work+d.Measure
		}
		work += v[0].Build * shards(measuring, room-v[0].Build)
	}
	for r, d := range baseline {
		count := shards(rows[r], room-d.Measure)
		work, reached = work+d.Measure*count, max(reached, count)
	}
	return work + baseline[0].Build*max(reached, shards(work, room)), true
}

func TestTheSlowestOfFiftyShardsIsNearTheBestPossible(t *testing.T) {
	const shards, seeds = 50, 10
	for _, s := range []shape{{250, 1, 4, 10, false}, {40, 1, 3, 8, false}, {30, 1, 4, 25, true}, {3, 1, 10, 100, true}, {60, 4, 2, 8, false}} {
		cells, _ := s.matrix().Cells(nil)
		worst := 0.0
		for seed := range uint64(seeds) {
			d := simulate(cells, seed, 0.5+float64(seed%3)/2, []float64{0.2, 2}[seed%2])
			var slowest time.Duration
			for _, shard := range Split(cells, shards, nil, d) {
				slowest = max(slowest, d.of(shard...))
			}
			worst = max(worst, float64(slowest)/float64(leastPossible(cells, shards, d))-1)
		}
		if t.Logf(
			"%+v, %d cells: at worst %.1f%% over the bound",
			s,
			len(cells),
			100*worst,
		); worst > 0.15 ||
			worst < 0 {
			t.Fail()
		}
	}
}

package matrix

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// A Duration is what a variant took on a row. All rows of a cell share its build.
type Duration struct{ Build, Measure time.Duration }

// A RowVariant names a line of a table.
type RowVariant struct{ Row, Variant string }

// Durations holds what is known from an earlier run. It may be nil.
type Durations map[RowVariant]Duration

// typical returns the mean duration, which is assumed for a cell that the earlier run did not have.
func (d Durations) typical() Duration {
	if len(d) == 0 {
		return Duration{time.Second, time.Second}
	}
	var sum Duration
	for _, known := range d {
		sum = Duration{sum.Build + known.Build, sum.Measure + known.Measure}
	}
	return Duration{sum.Build / time.Duration(len(d)), sum.Measure / time.Duration(len(d))}
}

// A Tie is two variants that are compared, though neither is the other's baseline.
type Tie [2]Variant

// Split deals cells to n shards, so that the slowest ends early. A cell always
// has its baseline beside it, and whatever it is tied to. Where that saves time,
// a baseline is repeated in several shards, each with some of its variants or rows.
//
// The outcome depends on the cells' names and order and on durations, and on
// nothing else, so that hosts agree on it without communicating. Shards may be empty.
func Split(cells []Cell, n int, ties []Tie, durations Durations) [][]Cell {
	p := newPacker(cells, ties, durations)
	best, _ := p.pack(n, unlimited)
	// Repeating a baseline costs work and spreads a table over hosts, so it must save at least a twentieth of the time.
	enough := best.slowest() - best.slowest()/20
	// Atoms that are next to each other tend to share a shard. That spares a baseline's rounds, or a build.
	byRow := func(a *atom) int { return a.row }
	byVariant := func(a *atom) int { return a.variant }
	for _, key := range []func(*atom) int{byRow, byVariant} {
		p.order(key)
		// Bisect for the lowest limit on a shard's time that can be met, to within 1%.
		low, high := p.total/time.Duration(n), best.slowest()
		for high-low > high/100 {
			limit := (low + high) / 2
			packed, ok := p.pack(n, limit)
			if !ok {
				low = limit + 1
				continue
			}
			high = packed.slowest()
			if high < enough {
				best = packed
			}
		}
	}
	shards := make([][]Cell, n)
	for i, atoms := range best.atoms {
		shards[i] = p.cellsOf(atoms)
	}
	return shards
}

const unlimited = time.Duration(math.MaxInt64)

// A task is a build, or the measuring of one row of it.
type task struct {
	// row is the index among the cell's rows, or -1 for its build.
	cell, row int
	cost      time.Duration
}

// An atom is the tasks that one comparison needs, which must stay in one shard.
type atom struct {
	tasks []int
	// row and variant order the atoms of a group.
	row, variant int
	cost         time.Duration
}

// A group is all the atoms that share tasks.
type group struct {
	atoms []*atom
	cost  time.Duration
}

type packer struct {
	cells  []Cell
	tasks  []task
	groups []*group
	total  time.Duration
	// A task that several atoms share is paid for once in each sum of costs. stamp numbers the current sum, and
	// counted holds for each task the last sum that included it.
	counted []int
	stamp   int
}

func newPacker(cells []Cell, ties []Tie, durations Durations) *packer {
	p := &packer{cells: cells}
	typical := durations.typical()
	builds := make([]int, len(cells))
	for i, cell := range cells {
		builds[i] = len(p.tasks)
		p.tasks = append(p.tasks, task{cell: i, row: -1})
		for j, row := range cell.Rows {
			// The earlier run had another base, so a revision's cell is estimated by the working tree's.
			d, known := durations[RowVariant{row.Name, cell.WithoutRevision()}]
			if !known {
				d = typical
			}
			// No task is free. Otherwise all the cells that failed last time would go to one shard.
			p.tasks = append(p.tasks, task{i, j, max(d.Measure, time.Millisecond)})
			p.tasks[builds[i]].cost = max(p.tasks[builds[i]].cost, d.Build)
		}
	}
	p.counted = make([]int, len(p.tasks))
	p.gather(p.atoms(builds, ties))
	return p
}

// atoms returns an atom for each row of each cell. Tied cells share an atom, and a baseline is part of the atoms
// of its variants. builds holds the task of each cell's build.
func (p *packer) atoms(builds []int, ties []Tie) (atoms []*atom) {
	type place struct {
		row string
		Variant
	}
	// measures holds the task that measures each place, and rows numbers the rows from 1.
	measures := map[place]int{}
	rows := map[string]int{}
	for t, task := range p.tasks {
		if cell := p.cells[task.cell]; task.row >= 0 {
			name := cell.Rows[task.row].Name
			measures[place{name, cell.Variant}] = t
			if rows[name] == 0 {
				rows[name] = len(rows) + 1
			}
		}
	}
	tied := newSets(len(p.tasks))
	baselines := make([]int, len(p.tasks))
	isBaseline := make([]bool, len(p.tasks))
	for at, t := range measures {
		baselines[t] = t
		if b, ok := measures[place{at.row, p.cells[p.tasks[t].cell].Baseline}]; ok && b != t {
			baselines[t] = b
			isBaseline[b] = true
		}
	}
	for row := range rows {
		for _, tie := range ties {
			a, hasA := measures[place{row, tie[0]}]
			b, hasB := measures[place{row, tie[1]}]
			if hasA && hasB && baselines[a] != b && baselines[b] != a {
				tied.join(a, b)
				isBaseline[a], isBaseline[b] = false, false
			}
		}
	}
	byRoot := map[int]*atom{}
	for t, task := range p.tasks {
		if task.row < 0 || isBaseline[t] && baselines[t] == t {
			continue
		}
		a := byRoot[tied.root(t)]
		if a == nil {
			a = &atom{row: rows[p.cells[task.cell].Rows[task.row].Name], variant: task.cell}
			byRoot[tied.root(t)] = a
			atoms = append(atoms, a)
		}
		// A baseline may have a baseline of its own.
		for at := t; !slices.Contains(a.tasks, at); at = baselines[at] {
			a.tasks = append(a.tasks, at, builds[p.tasks[at].cell])
		}
	}
	return atoms
}

// gather sorts atoms into groups, the most costly first.
func (p *packer) gather(atoms []*atom) {
	shared := newSets(len(p.tasks))
	for _, a := range atoms {
		p.stamp++
		a.cost = p.pay(a)
		for _, t := range a.tasks {
			shared.join(a.tasks[0], t)
		}
	}
	byRoot := map[int]*group{}
	p.stamp++
	for _, a := range atoms {
		g := byRoot[shared.root(a.tasks[0])]
		if g == nil {
			g = new(group)
			byRoot[shared.root(a.tasks[0])] = g
			p.groups = append(p.groups, g)
		}
		cost := p.pay(a)
		g.atoms = append(g.atoms, a)
		g.cost += cost
		p.total += cost
	}
	slices.SortStableFunc(p.groups, func(a, b *group) int { return cmp.Compare(b.cost, a.cost) })
}

// order sorts each group so that atoms with the same key are together. The most costly come first, because they
// are hardest to place.
func (p *packer) order(key func(*atom) int) {
	for _, g := range p.groups {
		highest := map[int]time.Duration{}
		for _, a := range g.atoms {
			highest[key(a)] = max(highest[key(a)], a.cost)
		}
		slices.SortStableFunc(g.atoms, func(a, b *atom) int {
			return cmp.Or(
				cmp.Compare(highest[key(b)], highest[key(a)]),
				cmp.Compare(key(a), key(b)),
				cmp.Compare(b.cost, a.cost),
			)
		})
	}
}

// owed returns the cost of the atom's tasks that the current sum does not include yet.
func (p *packer) owed(a *atom) (cost time.Duration) {
	for _, t := range a.tasks {
		if p.counted[t] != p.stamp {
			cost += p.tasks[t].cost
		}
	}
	return cost
}

// pay is like owed, but also includes the tasks in the current sum.
func (p *packer) pay(a *atom) time.Duration {
	cost := p.owed(a)
	for _, t := range a.tasks {
		p.counted[t] = p.stamp
	}
	return cost
}

// A packing gives each shard its atoms.
type packing struct {
	atoms [][]*atom
	loads []time.Duration
}

func (k packing) slowest() time.Duration { return slices.Max(k.loads) }

// pack puts each group in the emptiest shard. Atoms that would take that shard past limit go to the next emptiest.
// It fails if an atom fits nowhere.
func (p *packer) pack(n int, limit time.Duration) (k packing, ok bool) {
	k = packing{atoms: make([][]*atom, n), loads: make([]time.Duration, n)}
	for _, g := range p.groups {
		for left := slices.Clone(g.atoms); len(left) > 0; {
			shard := slices.Index(k.loads, slices.Min(k.loads))
			before := len(left)
			p.stamp++
			left = slices.DeleteFunc(left, func(a *atom) bool {
				fits := p.owed(a) <= limit-k.loads[shard]
				if fits {
					k.atoms[shard] = append(k.atoms[shard], a)
					k.loads[shard] += p.pay(a)
				}
				return fits
			})
			if len(left) == before {
				return k, false
			}
		}
	}
	return k, true
}

// cellsOf returns the cells of atoms in declared order, each with its rows among them.
func (p *packer) cellsOf(atoms []*atom) (cells []Cell) {
	var tasks []int
	for _, a := range atoms {
		tasks = append(tasks, a.tasks...)
	}
	slices.Sort(tasks)
	for _, t := range slices.Compact(tasks) {
		// A cell's build comes just before its rows.
		task := p.tasks[t]
		cell := p.cells[task.cell]
		if task.row < 0 {
			cell.Rows = nil
			cells = append(cells, cell)
		} else {
			cells[len(cells)-1].Rows = append(cells[len(cells)-1].Rows, cell.Rows[task.row])
		}
	}
	return cells
}

// sets is a union-find, in which a set's root is its least member.
type sets []int

func newSets(n int) sets {
	s := make(sets, n)
	for i := range s {
		s[i] = i
	}
	return s
}

func (s sets) root(i int) int {
	for ; s[i] != i; i = s[i] {
		s[i] = s[s[i]]
	}
	return i
}

func (s sets) join(a, b int) {
	a, b = s.root(a), s.root(b)
	s[max(a, b)] = min(a, b)
}

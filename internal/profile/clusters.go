package profile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"
)

// A Block is one of the compiler's basic blocks.
type Block struct {
	ID             int
	Offset, Size   uint64
	CanFallThrough bool
}

// A BlockMap maps the address of each function to its blocks, in address order.
type BlockMap map[uint64][]Block

// ParseBlockMap reads what `llvm-readobj --bb-addr-map --elf-output-style=JSON` prints.
func ParseBlockMap(text []byte) (BlockMap, error) {
	var files []struct {
		BBAddrMap []struct {
			Function struct {
				At uint64
				// LLVM 16 has one list, and 19 a list for each section.
				Blocks []Block `json:"BB entries"`
				Ranges []struct {
					Blocks []Block `json:"BB Entries"`
				} `json:"BB Ranges"`
			}
		}
	}
	if err := json.Unmarshal(text, &files); err != nil {
		return nil, fmt.Errorf("reading the map of basic blocks: %w", err)
	}
	m := BlockMap{}
	for _, file := range files {
		for _, entry := range file.BBAddrMap {
			f := entry.Function
			if len(f.Ranges) == 1 {
				f.Blocks = f.Ranges[0].Blocks
			}
			if len(f.Blocks) > 0 {
				m[f.At] = f.Blocks
			}
		}
	}
	return m, nil
}

// A Cluster is the hot part of a function.
type Cluster struct {
	// Names has the function's aliases.
	Names []string
	// Blocks lists the IDs of the hot blocks, with the entry block first. It is empty for a function that was called
	// but has no counts inside, and which must therefore stay as it is.
	Blocks []int
	// Reordered says that the blocks are not in the compiler's order. Split says that other blocks are left over, and
	// will form a cold part.
	Reordered, Split bool
}

// A BlockOrder lists the functions that ran, in the order to link them.
type BlockOrder []Cluster

// NewLayout lays out one binary from counts of its edges.
func NewLayout(edges []Edge, blocks BlockMap, code CodeMap) (layout BlockOrder) {
	symbols := code.byName()
	flows := map[uint64]*flow{}
	flowOf := func(name string) *flow {
		// A shared name would give one function's layout to the other.
		if len(symbols[name]) != 1 || blocks[symbols[name][0].Address] == nil {
			return nil
		}
		at := symbols[name][0].Address
		if flows[at] == nil {
			flows[at] = newFlow(at, blocks[at])
		}
		return flows[at]
	}
	for _, e := range edges {
		from, to := flowOf(e.From.Function), flowOf(e.To.Function)
		if from != nil && from == to && e.To.Offset > 0 {
			from.jump(e)
			continue
		}
		if to != nil && e.To.Offset == 0 {
			// The edge is a call.
			to.counts[0] += e.Count
			if from != nil && from != to {
				to.callers[from] += e.Count
			}
		}
		if from != nil {
			from.ran[from.source(e.From.Offset)] = true
		}
	}
	ran := slices.SortedFunc(maps.Values(flows), func(a, b *flow) int { return cmp.Compare(a.address, b.address) })
	for _, f := range ran {
		f.complete()
	}
	for _, f := range orderByCalls(ran) {
		c := f.cluster()
		c.Names = slices.DeleteFunc(code.namesAt(f.address), func(name string) bool { return len(symbols[name]) > 1 })
		layout = append(layout, c)
	}
	return layout
}

// ClusterFile returns the layout for -fbasic-block-sections=list=. It is in the
// first version of the format, which every LLVM since 16 reads.
func (l BlockOrder) ClusterFile() string {
	var b strings.Builder
	for _, c := range l {
		if len(c.Blocks) > 0 {
			fmt.Fprintf(&b, "!%s\n!!%s\n", strings.Join(c.Names, "/"), strings.Trim(fmt.Sprint(c.Blocks), "[]"))
		}
	}
	return b.String()
}

// Merge appends the functions of another binary's layout. One cluster file
// serves all of a build's binaries and may name a function only once, so the
// first layout of a name wins.
func (l BlockOrder) Merge(other BlockOrder) BlockOrder {
	taken := map[string]bool{}
	for _, name := range l.Order() {
		taken[name] = true
	}
	return slices.Concat(l, slices.DeleteFunc(slices.Clone(other), func(c Cluster) bool {
		return slices.ContainsFunc(c.Names, func(name string) bool { return taken[name] })
	}))
}

// Order lists the hot parts. The linker puts all else after them.
func (l BlockOrder) Order() (order Order) {
	for _, c := range l {
		order = append(order, c.Names...)
	}
	return order
}

// ColdParts lists the symbols that splitting may create. A function with aliases gets only one of those listed for it.
func (l BlockOrder) ColdParts() (names []string) {
	for _, c := range l {
		for _, name := range c.Names {
			if c.Split {
				names = append(names, name+".cold")
			}
		}
	}
	return names
}

// A flow is a function's control-flow graph with counts. Blocks are identified by their index.
type flow struct {
	address uint64
	blocks  []Block
	// counts says how often each block was entered. A block may have run
	// with no count, as a landing pad does.
	counts  []uint64
	ran     []bool
	jumps   map[arc]uint64
	callers map[*flow]uint64
	// measured says that BOLT counted inside the function. It cannot where it
	// does not understand the control flow.
	measured bool
	// heat is the sum of each block's size times its count. size is the sum of the sizes of the blocks that ran.
	heat, size float64
}

type arc struct{ from, to int }

func newFlow(address uint64, blocks []Block) *flow {
	return &flow{
		address: address, blocks: blocks, counts: make([]uint64, len(blocks)), ran: make([]bool, len(blocks)),
		jumps: map[arc]uint64{}, callers: map[*flow]uint64{},
	}
}

// source returns the block that holds an offset. Padding counts as part of the block before it.
func (f *flow) source(offset uint64) int {
	return max(0, sort.Search(len(f.blocks), func(i int) bool { return f.blocks[i].Offset > offset })-1)
}

// target returns the block that a jump to offset enters. BOLT's blocks are not
// the compiler's: they also start in padding, and at the second of two branches.
func (f *flow) target(offset uint64) (index int, atStart bool) {
	i := f.source(offset)
	if b := f.blocks[i]; offset > b.Offset {
		if offset < b.Offset+b.Size || i+1 == len(f.blocks) {
			return i, false
		}
		i++
	}
	// Empty blocks share an offset, and control enters the first of those that fall through.
	for i > 1 && f.blocks[i-1].Offset == f.blocks[i].Offset && f.blocks[i-1].CanFallThrough {
		i--
	}
	return i, true
}

func (f *flow) jump(e Edge) {
	from := f.source(e.From.Offset)
	to, atStart := f.target(e.To.Offset)
	f.measured = true
	f.ran[from] = true
	f.ran[to] = true
	if atStart {
		f.jumps[arc{from, to}] += e.Count
		f.counts[to] += e.Count
	}
}

// complete adds the fall-throughs inside BOLT's blocks, which it does not count.
func (f *flow) complete() {
	hasExit := make([]bool, len(f.blocks))
	for a := range f.jumps {
		hasExit[a.from] = true
	}
	f.ran[0] = true
	for i, b := range f.blocks {
		canFall := b.CanFallThrough && i+1 < len(f.blocks)
		if f.ran[i] && !hasExit[i] && canFall {
			f.jumps[arc{i, i + 1}] = f.counts[i]
			f.counts[i+1] += f.counts[i]
			f.ran[i+1] = true
		}
		if f.ran[i] || !f.measured {
			f.size += float64(b.Size)
			f.heat += float64(b.Size) * float64(f.counts[i])
		}
	}
}

// A chain is a run of blocks or functions that stay together.
type chain[T any] struct {
	members    []T
	heat, size float64
}

// absorb moves the members of another chain to the end of this one.
func (c *chain[T]) absorb(other *chain[T]) {
	c.members = append(c.members, other.members...)
	c.heat += other.heat
	c.size += other.size
	other.members = nil
}

// density returns the heat per byte.
func (c *chain[T]) density() float64 { return c.heat / max(c.size, 1) }

// hottestFirst concatenates chains, in descending order of density.
func hottestFirst[T any](chains []*chain[T]) (members []T) {
	slices.SortStableFunc(chains, func(a, b *chain[T]) int { return cmp.Compare(b.density(), a.density()) })
	for _, c := range chains {
		members = append(members, c.members...)
	}
	return members
}

// cluster makes the most frequent jumps fall through, as Pettis and Hansen do.
func (f *flow) cluster() (c Cluster) {
	if !f.measured {
		return c
	}
	var chains []*chain[int]
	chainOf := make([]*chain[int], len(f.blocks))
	for i, b := range f.blocks {
		if f.ran[i] {
			chainOf[i] = &chain[int]{[]int{i}, float64(b.Size) * float64(f.counts[i]), float64(b.Size)}
			chains = append(chains, chainOf[i])
		}
	}
	// A tie goes to the compiler's own choice.
	distance := func(a arc) int { return max(a.to-a.from-1, a.from+1-a.to) }
	arcs := slices.SortedFunc(maps.Keys(f.jumps), func(a, b arc) int {
		return cmp.Or(cmp.Compare(f.jumps[b], f.jumps[a]), distance(a)-distance(b), a.from-b.from, a.to-b.to)
	})
	for _, a := range arcs {
		head, tail := chainOf[a.from], chainOf[a.to]
		joinsEnds := head.members[len(head.members)-1] == a.from && tail.members[0] == a.to
		// The entry block must stay first.
		if a.to == 0 || head == tail || !joinsEnds {
			continue
		}
		for _, i := range tail.members {
			chainOf[i] = head
		}
		head.absorb(tail)
	}
	order := slices.Concat(chains[0].members, hottestFirst(chains[1:]))
	for _, i := range order {
		c.Blocks = append(c.Blocks, f.blocks[i].ID)
	}
	c.Reordered = !slices.IsSorted(order)
	for i, b := range f.blocks {
		c.Split = c.Split || !f.ran[i] && b.Size > 0
	}
	return c
}

// chainLimit is the size past which a callee gains nothing by following its caller.
const chainLimit = 64 << 10

// orderByCalls puts each function, from the hottest down, after its most
// frequent caller: Ottoni and Maher's call-chain clustering.
func orderByCalls(flows []*flow) []*flow {
	var chains []*chain[*flow]
	chainOf := map[*flow]*chain[*flow]{}
	for _, f := range flows {
		chainOf[f] = &chain[*flow]{[]*flow{f}, f.heat, f.size}
		chains = append(chains, chainOf[f])
	}
	byHeat := slices.Clone(flows)
	slices.SortStableFunc(byHeat, func(a, b *flow) int { return cmp.Compare(b.heat, a.heat) })
	for _, f := range byHeat {
		if len(f.callers) == 0 {
			continue
		}
		caller := slices.MaxFunc(slices.Collect(maps.Keys(f.callers)), func(a, b *flow) int {
			return cmp.Or(cmp.Compare(f.callers[a], f.callers[b]), cmp.Compare(b.address, a.address))
		})
		head, tail := chainOf[caller], chainOf[f]
		if head == tail || head.size+tail.size > chainLimit {
			continue
		}
		for _, member := range tail.members {
			chainOf[member] = head
		}
		head.absorb(tail)
	}
	return hottestFirst(chains)
}

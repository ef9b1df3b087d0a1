package profile

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A Dialect is a compiler's way of telling apart the blocks of one line.
type Dialect int

// The dialects.
const (
	// LinesOnly is the dialect of GCC up to 12, which ignores discriminators.
	LinesOnly Dialect = iota
	// GCCDiscriminators is the dialect of later versions.
	GCCDiscriminators
	// LLVMDiscriminators also say how many times a loop's body was copied.
	LLVMDiscriminators
)

// decode returns the block that a discriminator names, and the number of times
// that the source runs for each time that the instruction does.
func (d Dialect) decode(discriminator uint32) (block uint32, copies uint64) {
	switch d {
	case GCCDiscriminators:
		// From version 16 the higher bits tell copies apart.
		return discriminator & 0xff, 1
	case LLVMDiscriminators:
		block, rest := llvmComponent(discriminator)
		factor, _ := llvmComponent(rest)
		return block, uint64(max(1, factor))
	default:
		return 0, 1
	}
}

// llvmComponent takes the lowest number, of 1, 7 or 14 bits, off a discriminator.
func llvmComponent(bits uint32) (value, rest uint32) {
	switch {
	case bits&1 != 0:
		return 0, bits >> 1
	case bits&0x40 == 0:
		return bits >> 1 & 0x1f, bits >> 7
	default:
		return bits>>1&0x1f | bits>>2&0xfe0, bits >> 14
	}
}

// A position is a line, counted from its function's first, and a block in it.
type position struct {
	offset uint16
	block  uint32
}

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.offset, q.offset), cmp.Compare(p.block, q.block))
}

type callSite struct {
	position
	callee string
}

// A body has the counts of a function, or of one inlined copy.
type body struct {
	entries uint64
	counts  map[position]uint64
	calls   map[position]map[string]uint64
	inlined map[callSite]*body
}

func bodyAt[K comparable](bodies map[K]*body, key K) *body {
	if bodies[key] == nil {
		bodies[key] = &body{
			counts:  map[position]uint64{},
			calls:   map[position]map[string]uint64{},
			inlined: map[callSite]*body{},
		}
	}
	return bodies[key]
}

func (b *body) total() (sum uint64) {
	for _, count := range b.counts {
		sum += count
	}
	for _, callee := range b.inlined {
		sum += callee.total()
	}
	return sum
}

func (b *body) positions() []position {
	return slices.SortedFunc(maps.Keys(b.counts), position.compare)
}

func (b *body) callSites() []callSite {
	return slices.SortedFunc(maps.Keys(b.inlined), func(x, y callSite) int {
		return cmp.Or(x.compare(y.position), strings.Compare(x.callee, y.callee))
	})
}

// A Source profile says how often each line of a program ran.
type Source struct {
	dialect   Dialect
	functions map[string]*body
	// Covered counts the samples that fell in a function with line tables.
	Covered uint64
}

// NewSource returns an empty profile.
func NewSource(d Dialect) *Source { return &Source{dialect: d, functions: map[string]*body{}} }

// Functions counts the functions of the profile, without the ones that were only inlined.
func (p *Source) Functions() int { return len(p.functions) }

const (
	// timerWeight is what one timer sample counts for. It stands for thousands
	// of executions, and GCC takes a count of 1 for code that ran once.
	timerWeight = 100
	// prologueBytes is the length of a function's start that is assumed to run once per call.
	// Loops are aligned, so the first loop seldom starts sooner.
	prologueBytes = 16
)

// Add attributes samples to the source of the binary at path. All must be of
// that very binary, under whatever names it ran.
func (p *Source) Add(path string, files ...*Samples) error {
	s, err := newSymbolizer(path)
	if err != nil {
		return err
	}
	timed := map[uint64]uint64{}
	ranges := map[Jump]uint64{}
	branches := map[Jump]uint64{}
	for _, file := range files {
		for offset, count := range file.Addresses {
			if address := s.address(offset); s.extent(address) != nil {
				p.Covered += count
				timed[address] += count * timerWeight
			}
		}
		for r, count := range file.Ranges {
			ranges[Jump{s.address(r.From), s.address(r.To)}] += count
		}
		for b, count := range file.Branches {
			branches[Jump{s.address(b.From), s.address(b.To)}] += count
		}
	}
	if len(ranges) == 0 {
		p.addCounts(s, timed)
		p.estimateEntries(s, timed)
	} else {
		p.addCounts(s, s.executions(ranges))
		p.addCalls(s, branches)
	}
	return nil
}

// locate returns the body and position of an address, or nil if it has no line.
func (p *Source) locate(s *symbolizer, address uint64) (b *body, at position, copies uint64) {
	frames := s.stack(address)
	if len(frames) == 0 || frames[len(frames)-1].at.line == 0 {
		return nil, position{}, 0
	}
	for i, f := range frames {
		if i == 0 {
			b = bodyAt(p.functions, f.name)
		} else {
			b = bodyAt(b.inlined, callSite{at, f.name})
		}
		at.offset = uint16(f.at.line - f.line)
		at.block, copies = p.dialect.decode(f.at.discriminator)
	}
	return b, at, copies
}

// addCounts sets each position to the count of its busiest instruction. A sum
// would make a long line look like a frequent one.
func (p *Source) addCounts(s *symbolizer, counts map[uint64]uint64) {
	for address, count := range counts {
		if b, at, copies := p.locate(s, address); b != nil {
			b.counts[at] = max(b.counts[at], count*copies)
		}
	}
}

// estimateEntries guesses how often each function was called, which timer samples cannot show. GCC scales a function's
// counts by its entry count, so the entry count of a sampled function must not be zero.
func (p *Source) estimateEntries(s *symbolizer, counts map[uint64]uint64) {
	for address, count := range counts {
		frames := s.stack(address)
		if len(frames) == 0 || p.functions[frames[0].name] == nil {
			continue
		}
		if address-s.extent(address).function.start() >= prologueBytes {
			count = timerWeight
		}
		b := p.functions[frames[0].name]
		b.entries = max(b.entries, count)
	}
}

func (p *Source) addCalls(s *symbolizer, branches map[Jump]uint64) {
	for branch, count := range branches {
		callee := s.stack(branch.To)
		if len(callee) == 0 || s.extent(branch.To).function.start() != branch.To {
			continue
		}
		name := callee[0].name
		bodyAt(p.functions, name).entries += count
		if b, at, _ := p.locate(s, branch.From); b != nil {
			if b.calls[at] == nil {
				b.calls[at] = map[string]uint64{}
			}
			b.calls[at][name] += count
			b.counts[at] = max(b.counts[at], b.calls[at][name])
		}
	}
}

// executions counts the ranges that cover an address, for each address at which a range or a line starts.
// Between those addresses, the count cannot rise.
func (s *symbolizer) executions(ranges map[Jump]uint64) map[uint64]uint64 {
	changes := map[uint64]int64{}
	for r, count := range ranges {
		// A range that leaves its function is caused by an interrupt or a lost record.
		e := s.extent(r.From)
		if e == nil || r.To >= e.end {
			continue
		}
		changes[r.From] += int64(count)
		changes[r.To+1] -= int64(count)
		for _, row := range e.rows[e.rowsAfter(r.From):e.rowsAfter(r.To)] {
			// This creates the key, so that the line gets a count.
			changes[row.address] += 0
		}
	}
	counts := map[uint64]uint64{}
	var running int64
	for _, address := range slices.Sorted(maps.Keys(changes)) {
		running += changes[address]
		if running > 0 {
			counts[address] = uint64(running)
		}
	}
	return counts
}

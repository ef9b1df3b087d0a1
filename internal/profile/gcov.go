package profile

import (
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"
)

const (
	gcovMagic     = 0x67636461
	tagSummary    = 0xa8000000
	tagNames      = 0xaa000000
	tagFunctions  = 0xac000000
	tagModules    = 0xae000000
	tagWorkingSet = 0xaf000000
	// indirectCalls is the kind of histogram that lists a call's targets.
	indirectCalls  = 7
	workingSetSize = 128
	unknownFile    = math.MaxUint32
)

// GCCFormat gives the version of AutoFDO profile that a major version of GCC
// reads, and its dialect.
func GCCFormat(major int) (version uint32, d Dialect) {
	switch {
	case major <= 11:
		return 1, LinesOnly
	case major == 12:
		return 2, LinesOnly
	case major <= 15:
		return 2, GCCDiscriminators
	default:
		return 3, GCCDiscriminators
	}
}

// GCOVVersion gives the version in the header of a file in GCC's format.
func GCOVVersion(data []byte) (version uint32, ok bool) {
	if len(data) < 8 || binary.NativeEndian.Uint32(data) != gcovMagic {
		return 0, false
	}
	return binary.NativeEndian.Uint32(data[4:]), true
}

// GCOVFunctions counts the functions of a profile in GCC's AutoFDO format.
func GCOVFunctions(data []byte) (int, error) {
	version, _ := GCOVVersion(data)
	skip := func(n uint64) { data = data[min(n, uint64(len(data))):] }
	word := func() (w uint64) {
		if len(data) >= 4 {
			w = uint64(binary.NativeEndian.Uint32(data))
		}
		skip(4)
		return w
	}
	// Each string may be followed by some bytes of its own.
	skipStrings := func(after uint64) {
		for n := word(); n > 0 && len(data) > 0; n-- {
			size := word()
			if version == 1 {
				size *= 4
			}
			skip(size + after)
		}
	}
	if skip(3 * 4); version >= 3 {
		skip(4 + 5*8)
		skip(word()*(4+2*8) + 4)
	}
	if skip(2 * 4); version >= 3 {
		skipStrings(0)
		skipStrings(4)
	} else {
		skipStrings(0)
	}
	if word() != tagFunctions {
		return 0, errors.New("it is damaged, or not laid out as its version says")
	}
	skip(4)
	return int(word()), nil
}

type gcovWriter struct {
	version uint32
	data    []byte
	// names are sorted, and the first is empty.
	names []string
}

// GCOV gives the profile in GCC's AutoFDO format, of version 1, 2 or 3.
func (p *Source) GCOV(version uint32) []byte {
	names := map[string]bool{"": true}
	var counts []uint64
	p.walk(func(name string, b *body) {
		names[name] = true
		counts = slices.AppendSeq(counts, maps.Values(b.counts))
	})
	w := gcovWriter{version: version, names: slices.Sorted(maps.Keys(names))}
	w.words(gcovMagic, version, 0)
	if version >= 3 {
		w.summary(p, counts)
	}
	w.section(tagNames, w.nameTable)
	w.section(tagFunctions, func() {
		w.words(uint32(len(p.functions)))
		for _, name := range slices.Sorted(maps.Keys(p.functions)) {
			w.counters(p.functions[name].entries)
			if version >= 3 {
				w.counters(0) // When it first ran.
			}
			w.body(name, p.functions[name])
		}
	})
	w.section(tagModules, func() { w.words(0) })
	// Only GCC 8 and earlier read the working set.
	w.section(tagWorkingSet, func() { w.words(make([]uint32, 3*workingSetSize)...) })
	return w.data
}

// walk visits every function and inlined copy.
func (p *Source) walk(visit func(name string, b *body)) {
	var descend func(string, *body)
	descend = func(name string, b *body) {
		visit(name, b)
		for site, callee := range b.inlined {
			descend(site.callee, callee)
		}
	}
	for name, b := range p.functions {
		descend(name, b)
	}
}

func (w *gcovWriter) words(words ...uint32) {
	for _, word := range words {
		w.data = binary.NativeEndian.AppendUint32(w.data, word)
	}
}

func (w *gcovWriter) counters(counters ...uint64) {
	for _, n := range counters {
		w.words(uint32(n), uint32(n>>32))
	}
}

func (w *gcovWriter) section(tag uint32, content func()) {
	w.words(tag, 0)
	start := len(w.data)
	content()
	binary.NativeEndian.PutUint32(w.data[start-4:], uint32(len(w.data)-start)/4)
}

func (w *gcovWriter) nameTable() {
	if w.version >= 3 {
		w.words(0) // Source files.
	}
	w.words(uint32(len(w.names)))
	for _, name := range w.names {
		// Version 1 measures a string in words, and the others in bytes.
		length, size := len(name)+1, len(name)+1
		if w.version == 1 {
			length = len(name)/4 + 1
			size = 4 * length
		}
		w.words(uint32(length))
		w.data = append(append(w.data, name...), make([]byte, size-len(name))...)
		if w.version >= 3 {
			w.words(unknownFile)
		}
	}
}

func (w *gcovWriter) index(name string) uint32 {
	i, _ := slices.BinarySearch(w.names, name)
	return uint32(i)
}

func (w *gcovWriter) body(name string, b *body) {
	packed := func(at position) uint32 { return uint32(at.offset)<<16 | at.block }
	w.words(w.index(name), uint32(len(b.counts)), uint32(len(b.inlined)))
	for _, at := range b.positions() {
		w.words(packed(at), uint32(len(b.calls[at])))
		w.counters(b.counts[at])
		for _, callee := range slices.Sorted(maps.Keys(b.calls[at])) {
			w.words(indirectCalls)
			w.counters(uint64(w.index(callee)), b.calls[at][callee])
		}
	}
	for _, site := range b.callSites() {
		w.words(packed(site.position))
		w.body(site.callee, b.inlined[site])
	}
}

// cutoffs are shares of the total count, in millionths. GCC takes its threshold
// for hot code from the least count that is needed to reach one of them.
var cutoffs = []uint32{
	10000, 100000, 200000, 300000, 400000, 500000, 600000, 700000,
	800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999,
}

func (w *gcovWriter) summary(p *Source, counts []uint64) {
	var total, most, mostEntries uint64
	for _, count := range counts {
		total, most = total+count, max(most, count)
	}
	for _, b := range p.functions {
		mostEntries = max(mostEntries, b.entries)
	}
	w.words(tagSummary)
	w.counters(total, most, mostEntries, uint64(len(counts)), uint64(len(p.functions)), uint64(len(cutoffs)))
	slices.Sort(counts)
	slices.Reverse(counts)
	var sum, least, taken uint64
	for _, cutoff := range cutoffs {
		for ; taken < uint64(len(counts)) && float64(sum) < float64(total)*float64(cutoff)/1e6; taken++ {
			least = counts[taken]
			sum += least
		}
		w.words(cutoff)
		w.counters(least, taken)
	}
}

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

// GCCFormat returns the version of AutoFDO profile that a major version of GCC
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

// GCOVVersion returns the version in the header of a file in GCC's format.
func GCOVVersion(data []byte) (version uint32, ok bool) {
	if len(data) < 8 || binary.NativeEndian.Uint32(data) != gcovMagic {
		return 0, false
	}
	return binary.NativeEndian.Uint32(data[4:]), true
}

// The sizes, in bytes, of the two kinds of number in the format.
const wordSize, counterSize = 4, 8

// A gcovReader steps through a profile. Past the end, it reads zeros.
type gcovReader struct {
	version uint32
	data    []byte
}

func (r *gcovReader) skip(bytes uint64) { r.data = r.data[min(bytes, uint64(len(r.data))):] }

func (r *gcovReader) word() (w uint64) {
	if len(r.data) >= wordSize {
		w = uint64(binary.NativeEndian.Uint32(r.data))
	}
	r.skip(wordSize)
	return w
}

// skipStrings skips a counted list of strings, each of which is followed by so many further bytes.
func (r *gcovReader) skipStrings(after uint64) {
	for n := r.word(); n > 0 && len(r.data) > 0; n-- {
		size := r.word()
		if r.version == 1 {
			size *= wordSize
		}
		r.skip(size + after)
	}
}

// skipSummary skips what [gcovWriter.summary] writes.
func (r *gcovReader) skipSummary() {
	// The tag and five totals come first, and then the number of cutoffs as a counter.
	r.skip(wordSize + 5*counterSize)
	count := r.word()
	r.skip(wordSize)
	r.skip(count * (wordSize + 2*counterSize))
}

// GCOVFunctions counts the functions of a profile in GCC's AutoFDO format.
func GCOVFunctions(data []byte) (int, error) {
	// The file starts with its magic number, version and stamp. A section starts with its tag and length.
	const fileHeader, sectionHeader = 3 * wordSize, 2 * wordSize
	version, _ := GCOVVersion(data)
	r := gcovReader{version, data}
	r.skip(fileHeader)
	if version >= 3 {
		r.skipSummary()
		r.skip(sectionHeader)
		// The names of files come first, and the name of each function is followed by the index of its file.
		r.skipStrings(0)
		r.skipStrings(wordSize)
	} else {
		r.skip(sectionHeader)
		r.skipStrings(0)
	}
	if r.word() != tagFunctions {
		return 0, errors.New("it is damaged, or not laid out as its version says")
	}
	// The section's length comes before the count.
	r.skip(wordSize)
	return int(r.word()), nil
}

type gcovWriter struct {
	version uint32
	data    []byte
	// names are sorted, and the first is empty.
	names []string
}

// GCOV returns the profile in GCC's AutoFDO format, of version 1, 2 or 3.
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
				w.counters(0) // The time at which the function first ran is unknown.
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
	// The length, in words, is known only now.
	binary.NativeEndian.PutUint32(w.data[start-wordSize:], uint32(len(w.data)-start)/wordSize)
}

func (w *gcovWriter) nameTable() {
	if w.version >= 3 {
		w.words(0) // No source files are named.
	}
	w.words(uint32(len(w.names)))
	for _, name := range w.names {
		// Version 1 measures a string in words, and the others in bytes.
		size := len(name) + 1
		length := size
		if w.version == 1 {
			length = len(name)/wordSize + 1
			size = wordSize * length
		}
		w.words(uint32(length))
		w.data = append(w.data, name...)
		w.data = append(w.data, make([]byte, size-len(name))...)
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
		total += count
		most = max(most, count)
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
		needed := float64(total) * float64(cutoff) / 1e6
		for taken < uint64(len(counts)) && float64(sum) < needed {
			least = counts[taken]
			sum += least
			taken++
		}
		w.words(cutoff)
		w.counters(least, taken)
	}
}

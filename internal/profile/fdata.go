package profile

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A Site is a place in a function. Function is empty outside the binary.
type Site struct {
	Function string
	Offset   uint64
}

// An Edge counts the times that control passed from one site to another, by a
// jump, a call or falling through.
type Edge struct {
	From, To Site
	Count    uint64
}

// ParseFdata reads the edges of a BOLT profile. A function gets the name that it has in the symbol table, without
// the suffix, such as "/1", by which BOLT tells local functions apart.
//
// A line holds two sites of three fields each, the number of mispredictions, and the count.
func ParseFdata(text string) ([]Edge, error) {
	var edges []Edge
	number := 0
	for line := range strings.Lines(text) {
		number++
		words := fdataWords(line)
		switch {
		case len(words) == 0, words[0] == "boltedcollection":
			continue
		case words[0] == "no_lbr":
			return nil, errors.New("the BOLT profile has only sampled addresses, and no edges")
		case words[0] == "3", words[0] == "4", words[0] == "5":
			// These kinds are memory accesses.
			continue
		case len(words) != 8:
			return nil, fmt.Errorf("line %d of the BOLT profile has %d fields, not 8", number, len(words))
		}
		from, errFrom := fdataSite(words[0:3])
		to, errTo := fdataSite(words[3:6])
		count, errCount := strconv.ParseUint(words[7], 10, 64)
		if err := errors.Join(errFrom, errTo, errCount); err != nil {
			return nil, fmt.Errorf("line %d of the BOLT profile: %w", number, err)
		}
		if count > 0 {
			edges = append(edges, Edge{from, to, count})
		}
	}
	return edges, nil
}

// fdataSite reads a kind, a name and an offset. Kind 0 is an address outside the binary.
func fdataSite(words []string) (Site, error) {
	offset, err := strconv.ParseUint(words[2], 16, 64)
	if words[0] == "0" {
		return Site{}, err
	}
	name, _, _ := strings.Cut(words[1], "/")
	return Site{name, offset}, err
}

// fdataWords splits a line at the spaces that no backslash escapes.
func fdataWords(line string) (words []string) {
	if !strings.Contains(line, `\`) {
		return strings.Fields(line)
	}
	var word []byte
	line = strings.TrimSuffix(line, "\n")
	for i := 0; i < len(line); i++ {
		switch {
		case line[i] == ' ':
			words = append(words, string(word))
			word = word[:0]
			continue
		case line[i] == '\\' && i+1 < len(line):
			i++
		}
		word = append(word, line[i])
	}
	return append(words, string(word))
}

// An FdataSum adds up BOLT profiles of edges, such as those of several processes.
type FdataSum map[string]uint64

// Add takes the text of one profile.
func (sum FdataSum) Add(text string) error {
	for line := range strings.Lines(text) {
		last := strings.LastIndexByte(line, ' ')
		count, err := strconv.ParseUint(strings.TrimSpace(line[last+1:]), 10, 64)
		if err != nil || last < 0 || !strings.HasSuffix(line, "\n") {
			return fmt.Errorf("the BOLT profile is damaged or cut short at %q", line)
		}
		sum[line[:last]] += count
	}
	return nil
}

// String returns the sum as one profile.
func (sum FdataSum) String() string {
	var b strings.Builder
	for _, edge := range slices.Sorted(maps.Keys(sum)) {
		fmt.Fprintln(&b, edge, sum[edge])
	}
	return b.String()
}

// A boltImage turns offsets in a file into what BOLT calls those places.
type boltImage struct {
	segments  []elf.ProgHeader
	functions CodeMap
	// relocated holds the addresses that the loader writes into data.
	relocated []uint64
}

func readBoltImage(path string) (image boltImage, err error) {
	f, err := elf.Open(path)
	if err != nil {
		return image, err
	}
	defer f.Close()
	image.segments = loadSegments(f)
	image.relocated, err = relocatedAddresses(f)
	if err != nil {
		return image, fmt.Errorf("reading relocations: %w", err)
	}
	image.functions, err = boltFunctions(f)
	if err != nil {
		return image, fmt.Errorf("reading the symbol table: %w", err)
	}
	return image, nil
}

func relocatedAddresses(f *elf.File) (addresses []uint64, err error) {
	s := f.Section(".rela.dyn")
	if s == nil || f.Class != elf.ELFCLASS64 {
		return nil, nil
	}
	relocations := make([]elf.Rela64, s.Size/uint64(binary.Size(elf.Rela64{})))
	if err := binary.Read(s.Open(), f.ByteOrder, relocations); err != nil {
		return nil, err
	}
	for _, r := range relocations {
		kind := elf.R_TYPE64(r.Info)
		if kind == uint32(elf.R_X86_64_RELATIVE) || kind == uint32(elf.R_AARCH64_RELATIVE) {
			addresses = append(addresses, uint64(r.Addend))
		}
	}
	return addresses, nil
}

// boltFunctions returns a file's functions, named as in a BOLT profile.
func boltFunctions(f *elf.File) (functions CodeMap, err error) {
	symbols, err := f.Symbols()
	if err != nil {
		return nil, err
	}
	// BOLT numbers the local symbols of each name by address.
	slices.SortStableFunc(symbols, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	locals := map[string]int{}
	escape := strings.NewReplacer(" ", `\ `, `\`, `\\`)
	for _, s := range symbols {
		name := escape.Replace(s.Name)
		kind := elf.ST_TYPE(s.Info)
		if elf.ST_BIND(s.Info) == elf.STB_LOCAL && kind != elf.STT_FILE {
			locals[s.Name]++
			name += "/" + strconv.Itoa(locals[s.Name])
		}
		if kind == elf.STT_FUNC && s.Size > 0 {
			functions = append(functions, CodeSymbol{name, s.Value, s.Size})
		}
	}
	return functions, nil
}

func (image boltImage) address(offset uint64) (address uint64, ok bool) {
	address = linkAddress(image.segments, offset)
	return address, address != Outside
}

// ComputedGotos returns BOLT's names for the functions of the binary at path that
// have labels whose addresses the loader fills in.
func ComputedGotos(path string) (names []string, err error) {
	image, err := readBoltImage(path)
	if err != nil {
		return nil, err
	}
	for _, address := range image.relocated {
		if f, ok := image.functions.at(address); ok && address > f.Address {
			names = append(names, f.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// SampledFdata returns a BOLT profile of the addresses sampled in the binary at
// path. It is empty if none is in a function.
func SampledFdata(path string, files ...*Samples) (string, error) {
	image, err := readBoltImage(path)
	if err != nil {
		return "", err
	}
	counts := map[uint64]uint64{}
	for _, s := range files {
		for offset, count := range s.Addresses {
			if address, ok := image.address(offset); ok {
				counts[address] += count
			}
		}
	}
	var b strings.Builder
	for _, address := range slices.Sorted(maps.Keys(counts)) {
		if f, ok := image.functions.at(address); ok {
			fmt.Fprintf(&b, "1 %s %x %d\n", f.Name, address-f.Address, counts[address])
		}
	}
	if b.Len() == 0 {
		return "", nil
	}
	// The event tells BOLT that samples measure time, not executions.
	return "no_lbr cycles:\n" + b.String(), nil
}

// AggregatedBranches returns the branch records of the binary at path as
// `perf2bolt --pa` reads them. It is empty if there are none.
func AggregatedBranches(path string, files ...*Samples) (string, error) {
	image, err := readBoltImage(path)
	if err != nil {
		return "", err
	}
	place := func(offset uint64) string {
		if address, ok := image.address(offset); ok {
			return strconv.FormatUint(address, 16)
		}
		return "X:0"
	}
	var lines []string
	for _, s := range files {
		for jump, count := range s.Branches {
			lines = append(lines, fmt.Sprintf("B %s %s %d 0\n", place(jump.From), place(jump.To), count))
		}
		for run, count := range s.Ranges {
			lines = append(lines, fmt.Sprintf("F %s %s %d\n", place(run.From), place(run.To), count))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, ""), nil
}

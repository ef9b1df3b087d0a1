package profile

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// A CodeSymbol names a function, or a part split from one.
type CodeSymbol struct {
	Name          string
	Address, Size uint64
}

// A CodeMap holds a binary's code symbols, by ascending address.
type CodeMap []CodeSymbol

// ReadCodeMap reads the symbol table of the ELF file at path.
func ReadCodeMap(path string) (CodeMap, error) {
	f, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	symbols, err := f.Symbols()
	if err != nil {
		return nil, fmt.Errorf("reading the symbol table: %w", err)
	}
	var m CodeMap
	for _, s := range symbols {
		// Clang returns the parts of a split function a size and no type.
		isCode := int(s.Section) < len(f.Sections) && f.Sections[s.Section].Flags&elf.SHF_EXECINSTR != 0
		if isCode && s.Size > 0 {
			m = append(m, CodeSymbol{s.Name, s.Value, s.Size})
		}
	}
	slices.SortFunc(m, func(a, b CodeSymbol) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Name, b.Name))
	})
	return m, nil
}

// at returns the symbol that holds an address. Of several aliases, it returns the last.
func (m CodeMap) at(address uint64) (CodeSymbol, bool) {
	i := sort.Search(len(m), func(i int) bool { return m[i].Address > address }) - 1
	if i < 0 || address-m[i].Address >= m[i].Size {
		return CodeSymbol{}, false
	}
	return m[i], true
}

// namesAt returns all names of the function that holds an address.
func (m CodeMap) namesAt(address uint64) (names []string) {
	end := sort.Search(len(m), func(i int) bool { return m[i].Address > address })
	for i := end - 1; i >= 0 && m[i].Address == m[end-1].Address; i-- {
		if address < m[i].Address+m[i].Size {
			names = append(names, m[i].Name)
		}
	}
	slices.Reverse(names)
	return names
}

// byName groups the symbols, since static functions may share a name.
func (m CodeMap) byName() map[string][]CodeSymbol {
	groups := map[string][]CodeSymbol{}
	for _, s := range m {
		groups[s.Name] = append(groups[s.Name], s)
	}
	return groups
}

// Functions counts the symbols, taking aliases as one.
func (m CodeMap) Functions() int {
	return len(slices.CompactFunc(slices.Clone(m), func(a, b CodeSymbol) bool { return a.Address == b.Address }))
}

// Count returns how many of names are in the binary.
func (m CodeMap) Count(names []string) (count int) {
	known := m.byName()
	for _, name := range names {
		if known[name] != nil {
			count++
		}
	}
	return count
}

// Moved counts the functions that have another address in after.
func (m CodeMap) Moved(after CodeMap) int {
	known := after.byName()
	var moved CodeMap
	for _, s := range m {
		stayed := slices.ContainsFunc(known[s.Name], func(now CodeSymbol) bool { return now.Address == s.Address })
		if known[s.Name] != nil && !stayed {
			moved = append(moved, s)
		}
	}
	return moved.Functions()
}

// An Order lists symbols as the linker should place them.
type Order []string

// FirstCalls turns a trace into an order. Each line of the trace has a link-time address in hexadecimal, a space, and
// the name of a module, whose symbols the function code returns. Addresses that are in no function are dropped.
func FirstCalls(trace string, code func(module string) CodeMap) (Order, error) {
	var order Order
	seen := map[string]bool{}
	for line := range strings.Lines(trace) {
		hex, module, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		address, err := strconv.ParseUint(hex, 16, 64)
		if err != nil {
			return nil, fmt.Errorf("the trace is damaged: %w", err)
		}
		for _, name := range code(module).namesAt(address) {
			if !seen[name] {
				seen[name] = true
				order = append(order, name)
			}
		}
	}
	return order, nil
}

// When ThinLTO shares a static function between modules, it appends promoted and a hash of the module to its name.
// Any change of flags alters the hash.
const promoted = ".llvm."

// Respell returns the order with the names that its functions have in another
// build of the same sources.
func (o Order) Respell(other CodeMap) (respelled Order) {
	spellings := map[string][]string{}
	for _, s := range other {
		stem, _, _ := strings.Cut(s.Name, promoted)
		if !slices.Contains(spellings[stem], s.Name) {
			spellings[stem] = append(spellings[stem], s.Name)
		}
	}
	for _, name := range o {
		stem, _, _ := strings.Cut(name, promoted)
		respelled = append(respelled, spellings[stem]...)
		delete(spellings, stem)
	}
	return respelled
}

// SymbolFile returns the order for lld's --symbol-ordering-file.
func (o Order) SymbolFile() string { return strings.Join(o, "\n") + "\n" }

// SectionFile returns the order of code for gold's --section-ordering-file.
func (o Order) SectionFile(code CodeMap) string {
	return strings.Join(slices.Concat(o.sections(code)...), "\n") + "\n"
}

// LinkerScript returns the order of code as an addition to GNU ld's default script.
func (o Order) LinkerScript(code CodeMap) string {
	var b strings.Builder
	b.WriteString("SECTIONS {\n  .text.ordered : {\n    *(" + PadSection + ")\n")
	for _, names := range o.sections(code) {
		fmt.Fprintf(&b, "    *(\"%s\")\n", strings.Join(names, `" "`))
	}
	b.WriteString("  }\n} INSERT BEFORE .text;\n")
	return b.String()
}

// PadSection names padding that goes before the ordered code.
const PadSection = ".text.unlikely.optbench-pad"

// sections lists, for each symbol, where -ffunction-sections may have put it.
func (o Order) sections(code CodeMap) (sections [][]string) {
	known := code.byName()
	for _, name := range o {
		names := []string{".text." + name, ".text.hot." + name, ".text.startup." + name, ".text.exit." + name}
		if whole, isPart := strings.CutSuffix(name, ".cold"); isPart {
			names = []string{".text.unlikely." + whole, ".text.split." + whole}
		} else if known[name+".cold"] == nil {
			// In a function that was split, this section holds only the cold part, and must not move with the rest.
			names = append(names, ".text.unlikely."+name)
		}
		sections = append(sections, names)
	}
	return sections
}

// A Placement says how far a binary follows an order.
type Placement struct {
	// Found counts the order's functions that the binary has.
	// InOrder is the length of the longest subsequence of them whose addresses ascend.
	Found, InOrder int
}

// Check compares the order with a binary's addresses.
func (o Order) Check(code CodeMap) (p Placement) {
	symbols := code.byName()
	seen := map[uint64]bool{}
	// ends[n] is the lowest address that ends an ascending run of n+1.
	var ends []uint64
	for _, name := range o {
		found := false
		// Going by descending address lets only one of several functions with the same name extend a run.
		for _, s := range slices.Backward(symbols[name]) {
			if seen[s.Address] {
				continue
			}
			seen[s.Address] = true
			found = true
			if i, _ := slices.BinarySearch(ends, s.Address); i < len(ends) {
				ends[i] = s.Address
			} else {
				ends = append(ends, s.Address)
			}
		}
		if found {
			p.Found++
		}
	}
	p.InOrder = len(ends)
	return p
}

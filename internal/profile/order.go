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
		// Clang gives the parts of a split function a size and no type.
		if s.Size > 0 && int(s.Section) < len(f.Sections) && f.Sections[s.Section].Flags&elf.SHF_EXECINSTR != 0 {
			m = append(m, CodeSymbol{s.Name, s.Value, s.Size})
		}
	}
	slices.SortFunc(m, func(a, b CodeSymbol) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Name, b.Name))
	})
	return m, nil
}

// namesAt gives the function that holds an address, by all of its aliases.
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

// Count gives how many of names are in the binary.
func (m CodeMap) Count(names []string) (count int) {
	known := m.byName()
	for _, name := range names {
		count += min(1, len(known[name]))
	}
	return count
}

// Moved counts the functions that have another address in after.
func (m CodeMap) Moved(after CodeMap) int {
	known := after.byName()
	return slices.DeleteFunc(slices.Clone(m), func(s CodeSymbol) bool {
		return known[s.Name] == nil ||
			slices.ContainsFunc(known[s.Name], func(now CodeSymbol) bool { return now.Address == s.Address })
	}).Functions()
}

// An Order lists symbols as the linker should place them.
type Order []string

// FirstCalls turns a trace into an order. Each line of the trace has a
// link-time address in hexadecimal, a space, and the name of its module, which
// code resolves. Addresses in no function are dropped.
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
				seen[name], order = true, append(order, name)
			}
		}
	}
	return order, nil
}

// promoted comes between the name of a static function that ThinLTO shares and
// a hash of its module, which any change of flags alters.
const promoted = ".llvm."

// Respell gives the order with the names that its functions have in another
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

// SymbolFile gives the order for lld's --symbol-ordering-file.
func (o Order) SymbolFile() string { return strings.Join(o, "\n") + "\n" }

// SectionFile gives the order of code for gold's --section-ordering-file.
func (o Order) SectionFile(code CodeMap) string {
	return strings.Join(slices.Concat(o.sections(code)...), "\n") + "\n"
}

// LinkerScript gives the order of code as an addition to GNU ld's default script.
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
			// Otherwise that section holds only the function's cold part.
			names = append(names, ".text.unlikely."+name)
		}
		sections = append(sections, names)
	}
	return sections
}

// A Placement says how far a binary follows an order.
type Placement struct {
	// Found counts the order's functions that the binary has, and InOrder the
	// most of them whose addresses ascend.
	Found, InOrder int
}

// Check compares the order with a binary's addresses.
func (o Order) Check(code CodeMap) (p Placement) {
	symbols := code.byName()
	seen := map[uint64]bool{}
	// ends[n] is the lowest address that ends an ascending run of n+1.
	var ends []uint64
	for _, name := range o {
		fresh := false
		// Going down lets only one function of a shared name extend a run.
		for _, s := range slices.Backward(symbols[name]) {
			if seen[s.Address] {
				continue
			}
			seen[s.Address], fresh = true, true
			if i, _ := slices.BinarySearch(ends, s.Address); i < len(ends) {
				ends[i] = s.Address
			} else {
				ends = append(ends, s.Address)
			}
		}
		if fresh {
			p.Found++
		}
	}
	p.InOrder = len(ends)
	return p
}

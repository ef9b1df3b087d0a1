package profile

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// A Binary names the code of an executable or library, and finds its callers.
type Binary struct {
	segments []elf.ProgHeader
	// fixed says that it is loaded at its link-time addresses.
	fixed   bool
	symbols CodeMap
	// SourceName is what [NamingOf] gives for the file.
	SourceName func(symbol string) string
	// stubs are the sections of jumps to other libraries.
	stubs []elf.SectionHeader
	// source is nil without debug information.
	source   *symbolizer
	frames   map[uint64][]Frame
	entities map[dwarf.Offset]Function
	unwinder
}

// A Function is one of the source, whatever copies the compiler made of it.
type Function struct {
	// Name is qualified, and has no parameters or template arguments.
	Name string
	// File and Line are those of its definition, if known.
	File string
	Line int
}

// A Frame is a function at work, and the place that it has reached.
type Frame struct {
	Function Function
	File     string
	// Column counts bytes from 1, and is 0 if unknown.
	Line, Column int
	// Inlined says that the frame before it holds its code.
	Inlined bool
}

// OpenBinary reads an ELF file's symbols and, if asked and it has any, its
// debug information.
func OpenBinary(path string, withSource bool) (*Binary, error) {
	f, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	b := &Binary{
		fixed:    f.Type == elf.ET_EXEC,
		symbols:  functionSymbols(f),
		frames:   map[uint64][]Frame{},
		entities: map[dwarf.Offset]Function{},
		unwinder: newUnwinder(f),

		SourceName: NamingOf(f),
	}
	if id := BuildID(path); f.Section(".symtab") == nil && len(id) > 2 {
		// Distributions put the symbols of their stripped libraries here.
		if debug, err := elf.Open(filepath.Join("/usr/lib/debug/.build-id", id[:2], id[2:]+".debug")); err == nil {
			defer debug.Close()
			b.symbols = append(b.symbols, functionSymbols(debug)...)
		}
	}
	// Of aliases, the public name is mostly the shortest.
	slices.SortFunc(b.symbols, func(x, y CodeSymbol) int {
		return cmp.Or(cmp.Compare(x.Address, y.Address), len(x.Name)-len(y.Name), cmp.Compare(x.Name, y.Name))
	})
	b.symbols = slices.CompactFunc(b.symbols, func(x, y CodeSymbol) bool { return x.Address == y.Address })
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD {
			b.segments = append(b.segments, p.ProgHeader)
		}
	}
	for _, s := range f.Sections {
		if strings.HasPrefix(s.Name, ".plt") || s.Name == ".iplt" {
			b.stubs = append(b.stubs, s.SectionHeader)
		}
	}
	if withSource {
		if b.source, err = newSymbolizer(path); err != nil && !errors.Is(err, ErrNoLines) {
			return nil, err
		}
	}
	return b, nil
}

func functionSymbols(f *elf.File) (symbols CodeMap) {
	// A file may lack either table.
	static, _ := f.Symbols()
	dynamic, _ := f.DynamicSymbols()
	for _, s := range slices.Concat(static, dynamic) {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 && s.Section != elf.SHN_UNDEF {
			symbols = append(symbols, CodeSymbol{s.Name, s.Value, s.Size})
		}
	}
	return symbols
}

// HasSource reports whether frames can have files and lines.
func (b *Binary) HasSource() bool { return b.source != nil }

// Symbols lists the functions by address, without aliases.
func (b *Binary) Symbols() CodeMap { return b.symbols }

// Address gives the link-time address of an offset in the file, or Outside.
func (b *Binary) Address(offset uint64) uint64 { return linkAddress(b.segments, offset) }

// IsAddress reports whether a number in the code is likely an address of the binary.
func (b *Binary) IsAddress(number uint64) bool {
	return b.fixed && slices.ContainsFunc(b.segments, func(p elf.ProgHeader) bool { return number-p.Vaddr <= p.Memsz })
}

// Symbol gives the function whose machine code holds an address.
func (b *Binary) Symbol(address uint64) (CodeSymbol, bool) {
	i := sort.Search(len(b.symbols), func(i int) bool { return b.symbols[i].Address > address }) - 1
	if i < 0 || address-b.symbols[i].Address >= b.symbols[i].Size {
		return CodeSymbol{}, false
	}
	return b.symbols[i], true
}

// IsStub reports whether an address is in a jump to another library.
func (b *Binary) IsStub(address uint64) bool {
	return slices.ContainsFunc(b.stubs, func(s elf.SectionHeader) bool { return address-s.Addr < s.Size })
}

// Frames gives the function that holds an address, then each one inlined
// there. It is empty if the code has no name.
func (b *Binary) Frames(address uint64) []Frame {
	frames, known := b.frames[address]
	if known {
		return frames
	}
	if b.source != nil {
		for i, f := range b.source.stackWithLine(address) {
			frames = append(frames, Frame{b.entity(f.entry, 0), f.at.file, f.at.line, f.at.column, i > 0})
		}
	}
	if symbol, ok := b.Symbol(address); ok && frames == nil {
		frames = []Frame{{Function: Function{Name: b.SourceName(symbol.Name)}}}
	}
	b.frames[address] = frames
	return frames
}

// stackWithLine gives code from no line, of which clang has much, the line of
// the code before it in the same function.
func (s *symbolizer) stackWithLine(address uint64) []frame {
	frames := s.stack(address)
	last := len(frames) - 1
	if last < 0 {
		return nil
	}
	e := s.extent(address)
	for i := e.rowsAfter(address) - 2; frames[last].at.line == 0 && i >= 0 && e.rows[i].address >= e.start; i-- {
		if before := s.stack(e.rows[i].address); len(before) > last && before[last].entry == frames[last].entry {
			frames[last].at = before[last].at
		}
	}
	return frames
}

// maxNesting is against a cycle in a damaged file.
const maxNesting = 32

// entity names a function, type or namespace by those around it. Linkage names
// would not do: GCC gives none to a static function that it has inlined.
func (b *Binary) entity(entry dwarf.Offset, depth int) Function {
	f, known := b.entities[entry]
	if known || depth > maxNesting {
		return f
	}
	last, tag := entry, dwarf.Tag(0)
	var inRust string
	for e := range b.source.origins(entry) {
		name, _ := e.Val(dwarf.AttrName).(string)
		line, _ := e.Val(dwarf.AttrDeclLine).(int64)
		f = Function{
			cmp.Or(f.Name, withoutArguments(name)),
			cmp.Or(f.File, b.source.file(e, dwarf.AttrDeclFile)),
			cmp.Or(f.Line, int(line)),
		}
		last, tag = e.Offset, e.Tag
		linkageName, _ := e.Val(dwarf.AttrLinkageName).(string)
		inRust = cmp.Or(inRust, rustName(linkageName))
	}
	if inRust != "" {
		// Around a Rust method there is only a numbered {impl#0}, so its symbol names it better.
		f.Name = inRust
		b.entities[entry] = f
		return f
	}
	if f.Name == "" && tag != dwarf.TagNamespace {
		f.Name = unnamed
	}
	if parent, ok := b.source.parents[last]; ok {
		outer := b.entity(parent, depth+1)
		if f.Line == 0 {
			f.File, f.Line = outer.File, outer.Line
		}
		if strings.Contains(f.Name, "._omp_fn.") {
			// GCC makes a function of each parallel region.
			f = outer
		} else if around, isLambda := strings.CutSuffix(outer.Name, unnamed); isLambda && f.Name == "operator()" {
			f.Name = around + "{lambda}"
		} else {
			f.Name = strings.Trim(outer.Name+"::"+f.Name, ":")
		}
	}
	b.entities[entry] = f
	return f
}

const unnamed = "{unnamed}"

var operatorName = regexp.MustCompile(`^operator ?(<=>|<<=?|<=?)?`)

// withoutArguments drops the template arguments from an unqualified name.
func withoutArguments(name string) string {
	operator := operatorName.FindString(name)
	if rest := name[len(operator):]; operator == "operator<<" && strings.HasSuffix(rest, ">") &&
		!strings.HasPrefix(strings.TrimSpace(rest), "<") {
		// Clang puts no space between "operator<" and its arguments.
		return "operator<"
	}
	rest, _, _ := strings.Cut(name[len(operator):], "<")
	return strings.TrimSpace(operator + rest)
}

// NamingOf gives the way from a file's symbols to its functions. That is [SourceName], except in a Go
// program, where the dots and slashes of a symbol belong to its name.
func NamingOf(f *elf.File) func(symbol string) string {
	if isGo(f) {
		return func(symbol string) string { return strings.TrimSuffix(symbol, ".abi0") }
	}
	return SourceName
}

func isGo(f *elf.File) bool { return f.Section(".go.buildinfo") != nil }

// SourceName gives the function that a symbol is all or part of, or a copy of.
func SourceName(symbol string) string {
	if name := rustName(symbol); name != "" {
		return name
	}
	if end := strings.IndexAny(symbol, ".@/"); end > 0 {
		symbol = symbol[:end]
	}
	if module, procedure, ok := strings.Cut(symbol, "_MOD_"); ok && strings.HasPrefix(module, "__") {
		// gfortran names a module's procedures so.
		return module[len("__"):] + "::" + procedure
	}
	return strings.ReplaceAll(
		demangle.Filter(symbol, demangle.NoParams, demangle.NoTemplateParams, demangle.NoEnclosingParams),
		"(anonymous namespace)::",
		"",
	)
}

package profile

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// A Binary names the code of an executable or library, and finds its callers.
type Binary struct {
	segments []elf.ProgHeader
	// fixed says that the file is always loaded at its link-time addresses.
	fixed   bool
	symbols CodeMap
	// SourceName is what [NamingOf] returns for the file.
	SourceName func(symbol string) string
	// stubs are the sections of the procedure linkage table, which jump to other libraries.
	stubs []elf.SectionHeader
	// source is nil without debug information.
	source   *symbolizer
	frames   map[uint64][]Frame
	entities map[dwarf.Offset]Function
	unwinder
}

// A Function is a function of the source, however many copies the compiler made of it.
type Function struct {
	// Name is qualified, and has no parameters or template arguments.
	Name string
	// File and Line are those of its definition, if known.
	File string
	Line int
}

// A Frame is a running function, and the place that it has reached.
type Frame struct {
	Function Function
	File     string
	// Column counts bytes from 1, and is 0 if unknown.
	Line, Column int
	// Inlined says that the function was inlined into that of the frame before it.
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
		segments: loadSegments(f),
		unwinder: newUnwinder(f),

		SourceName: NamingOf(f),
	}
	if f.Section(".symtab") == nil {
		b.symbols = append(b.symbols, installedSymbols(BuildID(path))...)
	}
	// Of several names for one address, the shortest is kept, since that is usually the public one.
	slices.SortFunc(b.symbols, func(x, y CodeSymbol) int {
		return cmp.Or(cmp.Compare(x.Address, y.Address), len(x.Name)-len(y.Name), cmp.Compare(x.Name, y.Name))
	})
	b.symbols = slices.CompactFunc(b.symbols, func(x, y CodeSymbol) bool { return x.Address == y.Address })
	for _, s := range f.Sections {
		if strings.HasPrefix(s.Name, ".plt") || s.Name == ".iplt" {
			b.stubs = append(b.stubs, s.SectionHeader)
		}
	}
	if withSource {
		b.source, err = newSymbolizer(path)
		if err != nil && !errors.Is(err, ErrNoLines) {
			return nil, err
		}
	}
	return b, nil
}

// installedSymbols returns the symbols that a distribution's debug package holds for a stripped library, if any.
func installedSymbols(buildID string) CodeMap {
	const folderDigits = 2
	if len(buildID) <= folderDigits {
		return nil
	}
	folder, name := buildID[:folderDigits], buildID[folderDigits:]
	f, err := elf.Open(filepath.Join("/usr/lib/debug/.build-id", folder, name+".debug"))
	if err != nil {
		return nil
	}
	defer f.Close()
	return functionSymbols(f)
}

func loadSegments(f *elf.File) (segments []elf.ProgHeader) {
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD {
			segments = append(segments, p.ProgHeader)
		}
	}
	return segments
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

// Address returns the link-time address of an offset in the file, or Outside.
func (b *Binary) Address(offset uint64) uint64 { return linkAddress(b.segments, offset) }

// IsAddress reports whether a number in the code is likely an address of the binary.
func (b *Binary) IsAddress(number uint64) bool {
	return b.fixed && slices.ContainsFunc(b.segments, func(p elf.ProgHeader) bool { return number-p.Vaddr <= p.Memsz })
}

// Symbol returns the function whose machine code holds an address.
func (b *Binary) Symbol(address uint64) (CodeSymbol, bool) { return b.symbols.at(address) }

// IsStub reports whether an address is in a jump to another library.
func (b *Binary) IsStub(address uint64) bool {
	return slices.ContainsFunc(b.stubs, func(s elf.SectionHeader) bool { return address-s.Addr < s.Size })
}

// Frames returns the function that holds an address, then each one inlined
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
	if frames == nil {
		if symbol, ok := b.Symbol(address); ok {
			frames = []Frame{{Function: Function{Name: b.SourceName(symbol.Name)}}}
		}
	}
	b.frames[address] = frames
	return frames
}

// stackWithLine is like stack, except for code that has no line, of which clang makes much.
// Such code takes the line of the nearest code before it in the same function.
func (s *symbolizer) stackWithLine(address uint64) []frame {
	frames := s.stack(address)
	if frames == nil {
		return nil
	}
	last := len(frames) - 1
	innermost := &frames[last]
	e := s.extent(address)
	ownRow := e.rowsAfter(address) - 1
	for i := ownRow - 1; i >= 0 && e.rows[i].address >= e.start && innermost.at.line == 0; i-- {
		before := s.stack(e.rows[i].address)
		if len(before) > last && before[last].entry == innermost.entry {
			innermost.at = before[last].at
		}
	}
	return frames
}

// maxNesting bounds a chain of references, which could be a cycle in a damaged file.
const maxNesting = 32

// entity returns a function, type or namespace with its qualified name, which is built from the entities around it.
// Linkage names would not do, because GCC gives none to a static function that it has inlined.
func (b *Binary) entity(entry dwarf.Offset, depth int) Function {
	f, known := b.entities[entry]
	if known || depth > maxNesting {
		return f
	}
	// original is the entry of which all others are copies or definitions. Only it has the right parent.
	original := &dwarf.Entry{Offset: entry}
	var rustPath string
	for e := range b.source.origins(entry) {
		name, _ := e.Val(dwarf.AttrName).(string)
		line, _ := e.Val(dwarf.AttrDeclLine).(int64)
		linkageName, _ := e.Val(dwarf.AttrLinkageName).(string)
		f.Name = cmp.Or(f.Name, withoutArguments(name))
		f.File = cmp.Or(f.File, b.source.file(e, dwarf.AttrDeclFile))
		f.Line = cmp.Or(f.Line, int(line))
		rustPath = cmp.Or(rustPath, rustName(linkageName))
		original = e
	}
	if f.Name == "" && original.Tag != dwarf.TagNamespace {
		f.Name = unnamed
	}
	if rustPath != "" {
		// Around a Rust method there is only a numbered {impl#0}, so its symbol names it better.
		f.Name = rustPath
	} else if parent, ok := b.source.parents[original.Offset]; ok {
		f = f.within(b.entity(parent, depth+1))
	}
	b.entities[entry] = f
	return f
}

// within qualifies a function's name with the entity around it.
func (f Function) within(outer Function) Function {
	if strings.Contains(f.Name, "._omp_fn.") {
		// GCC makes a function of each parallel region, which belongs to the function around it.
		return outer
	}
	if f.Line == 0 {
		f.File = outer.File
		f.Line = outer.Line
	}
	around, inUnnamedType := strings.CutSuffix(outer.Name, unnamed)
	if inUnnamedType && f.Name == "operator()" {
		f.Name = around + "{lambda}"
	} else {
		f.Name = strings.Trim(outer.Name+"::"+f.Name, ":")
	}
	return f
}

const unnamed = "{unnamed}"

var operatorName = regexp.MustCompile(`^operator ?(<=>|<<=?|<=?)?`)

// withoutArguments drops the template arguments from an unqualified name.
func withoutArguments(name string) string {
	operator := operatorName.FindString(name)
	rest := name[len(operator):]
	// Clang puts no space between "operator<" and its arguments, so that it looks like "operator<<".
	lacksOpeningBracket := strings.HasSuffix(rest, ">") && !strings.HasPrefix(strings.TrimSpace(rest), "<")
	if operator == "operator<<" && lacksOpeningBracket {
		return "operator<"
	}
	rest, _, _ = strings.Cut(rest, "<")
	return strings.TrimSpace(operator + rest)
}

// NamingOf returns the function that turns a file's symbols into source names. That is [SourceName], except in a Go
// program, where the dots and slashes of a symbol belong to its name.
func NamingOf(f *elf.File) func(symbol string) string {
	if isGo(f) {
		return func(symbol string) string { return strings.TrimSuffix(symbol, ".abi0") }
	}
	return SourceName
}

func isGo(f *elf.File) bool { return f.Section(".go.buildinfo") != nil }

// SourceName returns the name of the source function to which a symbol belongs.
// The symbol may be the function itself, a clone of it, or a part that was split off.
func SourceName(symbol string) string {
	if name := rustName(symbol); name != "" {
		return name
	}
	if end := strings.IndexAny(symbol, ".@/"); end > 0 {
		symbol = symbol[:end]
	}
	if module, procedure, ok := strings.Cut(symbol, "_MOD_"); ok && strings.HasPrefix(module, "__") {
		// gfortran names a module's procedure __module_MOD_procedure.
		return module[len("__"):] + "::" + procedure
	}
	name := demangle.Filter(symbol, demangle.NoParams, demangle.NoTemplateParams, demangle.NoEnclosingParams)
	return strings.ReplaceAll(name, "(anonymous namespace)::", "")
}

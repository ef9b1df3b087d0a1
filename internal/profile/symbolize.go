package profile

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"sort"
	"strings"
)

// BuildID returns an ELF file's build ID in hexadecimal, or "" if it has none.
func BuildID(path string) string {
	f, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	const header = 16 // Three words and "GNU\0".
	s := f.Section(".note.gnu.build-id")
	if s == nil {
		return ""
	}
	note, err := s.Data()
	if err != nil || len(note) <= header {
		return ""
	}
	return hex.EncodeToString(note[header:])
}

// SameBuildID compares two IDs. Some versions of perf pad short ones with zeros.
func SameBuildID(a, b string) bool {
	return a != "" && b != "" && strings.TrimRight(a, "0") == strings.TrimRight(b, "0")
}

// ErrNoLines is the error for a binary without debug information.
var ErrNoLines = errors.New("it has no line tables")

// A scope is a function's code, or one inlined copy of it.
type scope struct {
	entry  dwarf.Offset
	ranges [][2]uint64
	// call is where the enclosing scope called it.
	call    sourceLine
	inlined []*scope
}

type sourceLine struct {
	file          string
	line, column  int
	discriminator uint32
}

// A lineRow holds the source of the code from its address up to the next row's. Line 0 marks code that has no line.
type lineRow struct {
	address uint64
	sourceLine
}

// An extent is a contiguous piece of a function.
type extent struct {
	start, end uint64
	function   *scope
	// rows are those of the function's compilation unit.
	rows []lineRow
}

type declaration struct {
	name    string
	mangled bool
	line    int
}

// A frame is a function and a line in it.
type frame struct {
	declaration
	entry dwarf.Offset
	at    sourceLine
}

// A symbolizer finds the source of a binary's addresses.
type symbolizer struct {
	segments     []elf.ProgHeader
	data         *dwarf.Data
	extents      []extent
	mangled      map[uint64]string
	declarations map[dwarf.Offset]declaration
	units        []unit
	// parents maps a function, type or namespace to the one around it.
	parents map[dwarf.Offset]dwarf.Offset
}

// A unit is a compilation unit, with the files that its entries name by number.
type unit struct {
	start dwarf.Offset
	files []*dwarf.LineFile
}

// attrDiscriminator is DW_AT_GNU_discriminator, the discriminator of an inlined call.
const attrDiscriminator dwarf.Attr = 0x2136

func newSymbolizer(path string) (*symbolizer, error) {
	f, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if f.Section(".debug_info") == nil && f.Section(".zdebug_info") == nil {
		return nil, ErrNoLines
	}
	s := &symbolizer{
		mangled:      map[uint64]string{},
		declarations: map[dwarf.Offset]declaration{},
		parents:      map[dwarf.Offset]dwarf.Offset{},
	}
	s.segments = slices.DeleteFunc(loadSegments(f), func(p elf.ProgHeader) bool { return p.Flags&elf.PF_X == 0 })
	// Without a symbol table, the debug information's names serve.
	symbols, _ := f.Symbols()
	for _, symbol := range symbols {
		if elf.ST_TYPE(symbol.Info) == elf.STT_FUNC && strings.HasPrefix(symbol.Name, "_Z") {
			s.mangled[symbol.Value], _, _ = strings.Cut(symbol.Name, ".")
		}
	}
	s.data, err = f.DWARF()
	if err == nil {
		err = s.readScopes()
	}
	if err != nil {
		return nil, fmt.Errorf("reading its debug information: %w", err)
	}
	if len(s.extents) == 0 {
		return nil, ErrNoLines
	}
	slices.SortStableFunc(s.extents, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	return s, nil
}

// address returns the link-time address of an offset in the file, or Outside.
func (s *symbolizer) address(offset uint64) uint64 { return linkAddress(s.segments, offset) }

func linkAddress(segments []elf.ProgHeader, offset uint64) uint64 {
	for _, p := range segments {
		if offset-p.Off < p.Filesz {
			return offset - p.Off + p.Vaddr
		}
	}
	return Outside
}

// discarded reports whether the linker dropped the code said to start at address.
func (s *symbolizer) discarded(address uint64) bool {
	// Linkers write 0 or 1 as the address of such code.
	if address <= 1 {
		return true
	}
	return !slices.ContainsFunc(s.segments, func(p elf.ProgHeader) bool { return address-p.Vaddr < p.Memsz })
}

var namedTags = []dwarf.Tag{
	dwarf.TagSubprogram,
	dwarf.TagNamespace,
	dwarf.TagModule,
	dwarf.TagStructType,
	dwarf.TagClassType,
	dwarf.TagUnionType,
}

func (s *symbolizer) readScopes() error {
	var rows []lineRow
	// open is a stack of the entries whose children are being read, each with the scope and the name around them.
	type enclosure struct {
		scope *scope
		named dwarf.Offset
	}
	open := []enclosure{{}}
	r := s.data.Reader()
	for {
		e, err := r.Next()
		if e == nil || err != nil {
			return err
		}
		current := open[len(open)-1]
		switch e.Tag {
		case 0:
			// A null entry ends a list of children.
			open = open[:max(1, len(open)-1)]
		case dwarf.TagCompileUnit:
			rows, err = s.readRows(e)
		case dwarf.TagSubprogram, dwarf.TagInlinedSubroutine:
			current.scope, err = s.addScope(e, current.scope, rows)
		default:
			// Other entries describe no code.
		}
		if slices.Contains(namedTags, e.Tag) {
			if current.named != 0 {
				s.parents[e.Offset] = current.named
			}
			current.named = e.Offset
		}
		if err != nil {
			return err
		}
		if e.Children {
			open = append(open, current)
		}
	}
}

func (s *symbolizer) addScope(e *dwarf.Entry, parent *scope, rows []lineRow) (*scope, error) {
	ranges, err := s.data.Ranges(e)
	if len(ranges) == 0 || err != nil {
		return nil, err
	}
	line, _ := e.Val(dwarf.AttrCallLine).(int64)
	column, _ := e.Val(dwarf.AttrCallColumn).(int64)
	discriminator, _ := e.Val(attrDiscriminator).(int64)
	added := &scope{
		entry:  e.Offset,
		ranges: ranges,
		call:   sourceLine{s.file(e, dwarf.AttrCallFile), int(line), int(column), uint32(discriminator)},
	}
	if e.Tag == dwarf.TagSubprogram {
		for _, r := range ranges {
			if r[0] < r[1] && !s.discarded(r[0]) {
				s.extents = append(s.extents, extent{r[0], r[1], added, rows})
			}
		}
	} else if parent != nil {
		parent.inlined = append(parent.inlined, added)
	}
	return added, nil
}

// file returns the name that an attribute of an entry stands for, or "".
func (s *symbolizer) file(e *dwarf.Entry, attribute dwarf.Attr) string {
	i := sort.Search(len(s.units), func(i int) bool { return s.units[i].start > e.Offset }) - 1
	n, ok := e.Val(attribute).(int64)
	if !ok || i < 0 || n < 0 || n >= int64(len(s.units[i].files)) {
		return ""
	}
	return fileName(s.units[i].files[n])
}

func fileName(f *dwarf.LineFile) string {
	if f == nil {
		return ""
	}
	return f.Name
}

func (s *symbolizer) readRows(entry *dwarf.Entry) ([]lineRow, error) {
	r, err := s.data.LineReader(entry)
	if r == nil || err != nil {
		return nil, err
	}
	s.units = append(s.units, unit{entry.Offset, r.Files()})
	var rows, sequence []lineRow
	for {
		var e dwarf.LineEntry
		err := r.Next(&e)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		// Of several rows at one address, only the last has any code.
		if n := len(sequence); n > 0 && sequence[n-1].address == e.Address {
			sequence = sequence[:n-1]
		}
		if !e.EndSequence {
			source := sourceLine{fileName(e.File), e.Line, e.Column, uint32(e.Discriminator)}
			sequence = append(sequence, lineRow{e.Address, source})
			continue
		}
		if len(sequence) > 0 && !s.discarded(sequence[0].address) {
			rows = append(rows, sequence...)
		}
		sequence = sequence[:0]
	}
	slices.SortStableFunc(rows, func(a, b lineRow) int { return cmp.Compare(a.address, b.address) })
	return rows, nil
}

// extent returns the piece of a function that holds address, or nil.
func (s *symbolizer) extent(address uint64) *extent {
	i := sort.Search(len(s.extents), func(i int) bool { return s.extents[i].start > address }) - 1
	if i < 0 || address >= s.extents[i].end {
		return nil
	}
	return &s.extents[i]
}

// rowsAfter returns the index of the first row that starts past address.
func (e *extent) rowsAfter(address uint64) int {
	return sort.Search(len(e.rows), func(i int) bool { return e.rows[i].address > address })
}

// start is a function's entry. Both compilers list that piece first.
func (f *scope) start() uint64 { return f.ranges[0][0] }

func (f *scope) holds(address uint64) bool {
	return slices.ContainsFunc(f.ranges, func(r [2]uint64) bool { return r[0] <= address && address < r[1] })
}

// stack returns the function that holds address, then each one inlined there.
func (s *symbolizer) stack(address uint64) []frame {
	e := s.extent(address)
	if e == nil {
		return nil
	}
	frames := []frame{{declaration: s.declaration(e.function.entry), entry: e.function.entry}}
	// GCC leaves the mangled names of static functions to the symbol table.
	if name, ok := s.mangled[e.function.start()]; ok && !frames[0].mangled {
		frames[0].name = name
	}
	for current := e.function; ; {
		i := slices.IndexFunc(current.inlined, func(f *scope) bool { return f.holds(address) })
		if i < 0 {
			break
		}
		caller := s.declaration(current.entry)
		current = current.inlined[i]
		callee := s.declaration(current.entry)
		// A part that GCC split off and then put back was never called in the source.
		if callee == caller && current.call.line == callee.line {
			continue
		}
		frames[len(frames)-1].at = current.call
		frames = append(frames, frame{declaration: callee, entry: current.entry})
	}
	if i := e.rowsAfter(address); i > 0 {
		frames[len(frames)-1].at = e.rows[i-1].sourceLine
	}
	if slices.ContainsFunc(frames, func(f frame) bool { return f.name == "" }) {
		return nil
	}
	return frames
}

// declaration follows an entry's references until it has a name and a line.
func (s *symbolizer) declaration(entry dwarf.Offset) declaration {
	d, ok := s.declarations[entry]
	if ok {
		return d
	}
	const attrMIPSLinkageName dwarf.Attr = 0x2007
	for e := range s.origins(entry) {
		linkageName, isMangled := cmp.Or(e.Val(dwarf.AttrLinkageName), e.Val(attrMIPSLinkageName)).(string)
		if isMangled && !d.mangled {
			d.name = linkageName
			d.mangled = true
		}
		name, _ := e.Val(dwarf.AttrName).(string)
		line, _ := e.Val(dwarf.AttrDeclLine).(int64)
		d.name = cmp.Or(d.name, name)
		d.line = cmp.Or(d.line, int(line))
	}
	s.declarations[entry] = d
	return d
}

// origins yields an entry, then the entry of which it is a copy or the definition, and so on.
func (s *symbolizer) origins(entry dwarf.Offset) iter.Seq[*dwarf.Entry] {
	return func(yield func(*dwarf.Entry) bool) {
		r := s.data.Reader()
		r.Seek(entry)
		for range maxNesting {
			e, err := r.Next()
			if e == nil || err != nil || !yield(e) {
				return
			}
			origin, ok := cmp.Or(e.Val(dwarf.AttrAbstractOrigin), e.Val(dwarf.AttrSpecification)).(dwarf.Offset)
			if !ok {
				return
			}
			r.Seek(origin)
		}
	}
}

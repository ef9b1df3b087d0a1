package relink

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A format is the class and byte order of an ELF file.
type format struct {
	is64  bool
	order byteOrder
}

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

func formatOf(h elf.FileHeader) format {
	if h.Data == elf.ELFDATA2MSB {
		return format{h.Class == elf.ELFCLASS64, binary.BigEndian}
	}
	return format{h.Class == elf.ELFCLASS64, binary.LittleEndian}
}

// wordSize is the bytes of an address, an offset or a size.
func (f format) wordSize() int {
	if f.is64 {
		return 8
	}
	return 4
}

func (f format) word(b []byte) uint64 {
	if f.is64 {
		return f.order.Uint64(b)
	}
	return uint64(f.order.Uint32(b))
}

func (f format) appendWord(b []byte, value uint64) []byte {
	if f.is64 {
		return f.order.AppendUint64(b, value)
	}
	return f.order.AppendUint32(b, uint32(value))
}

func (f format) putWord(b []byte, value uint64) { copy(b, f.appendWord(nil, value)) }

// Both classes have the same fields in their headers, and differ in the size of a word.
func (f format) fileHeaderSize() int    { return 40 + 3*f.wordSize() }
func (f format) sectionHeaderSize() int { return 16 + 6*f.wordSize() }
func (f format) symbolSize() int        { return 8 + 2*f.wordSize() }

// sectionTableField returns the offset of e_shoff in the file header.
func (f format) sectionTableField() int { return 24 + 2*f.wordSize() }

// sectionHeader returns the bytes of a section's header in the file data.
func (f format) sectionHeader(data []byte, index int) []byte {
	table := f.word(data[f.sectionTableField():])
	return data[int(table)+index*f.sectionHeaderSize():]
}

// setExtent writes a section's sh_offset and sh_size.
func (f format) setExtent(data []byte, index int, offset, size uint64) {
	header := f.sectionHeader(data, index)
	f.putWord(header[8+2*f.wordSize():], offset)
	f.putWord(header[8+3*f.wordSize():], size)
}

// setAlignment writes a section's sh_addralign.
func (f format) setAlignment(data []byte, index int, alignment uint64) {
	f.putWord(f.sectionHeader(data, index)[16+4*f.wordSize():], alignment)
}

// replace returns a section new content at the end of the file.
func (f format) replace(data []byte, index int, content []byte) []byte {
	const alignment = 16
	gap := roundUp(uint64(len(data)), alignment) - uint64(len(data))
	data = append(data, make([]byte, gap)...)
	f.setExtent(data, index, uint64(len(data)), uint64(len(content)))
	return append(data, content...)
}

// appendSymbol adds to a symbol table a hidden symbol at the start of a section.
func (f format) appendSymbol(table []byte, name int, binding elf.SymBind, index elf.SectionIndex) []byte {
	valueAndSize := make([]byte, 2*f.wordSize())
	table = f.order.AppendUint32(table, uint32(name))
	if !f.is64 {
		table = append(table, valueAndSize...)
	}
	table = append(table, elf.ST_INFO(binding, elf.STT_NOTYPE), byte(elf.STV_HIDDEN))
	table = f.order.AppendUint16(table, uint16(index))
	if f.is64 {
		table = append(table, valueAndSize...)
	}
	return table
}

// A section is an input section that can be padded.
type section struct {
	// marker is the symbol by which its address is read from a link.
	marker string
	// name is the section's ELF name. identity names it in a way that is the same in other builds of the source.
	name, identity string
	index          int
	offset, size   uint64
	alignment      uint64
	code, zeros    bool
	// spacer says that optbench added the section, and that it holds only padding.
	spacer bool
	digest [sha256.Size]byte
}

// padding holds the number of bytes to add to the end of each section.
type padding map[*section]uint64

// An object is a copy of an ELF object in which each section that can be padded has a marker.
type object struct {
	path     string
	format   format
	fill     byte
	sections []*section
	// callGraph says that it holds a profile by which lld orders sections.
	callGraph bool
}

var (
	// paddable matches the sections whose neighbours no program may rely on.
	// Its second group is the function or variable that has the section to itself.
	paddable = regexp.MustCompile(`^(\.text(?:\.(?:hot|unlikely|startup|exit|split))?|` +
		`\.rodata|\.data(?:\.rel(?:\.ro)?(?:\.local)?)?|\.bss)(?:\.(.*))?$`)
	// uniqueSuffix matches what compilers add to keep the names of static functions apart.
	uniqueSuffix = regexp.MustCompile(`\.(llvm|lto_priv|__uniq)\.\d+`)
)

const markerPrefix = "optbench.section."

// mark writes a copy of the object data to the file at path. Its markers start with id.
// Name stands in for the source's name if the object does not give that.
func mark(data []byte, name, id, path string) (*object, error) {
	f, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	o := &object{path: path, format: formatOf(f.FileHeader), fill: fillFor(f.Machine)}
	source := sourceName(f, name)
	marked := slices.Clone(data)
	for index, s := range f.Sections {
		o.callGraph = o.callGraph || s.Name == ".llvm.call-graph-profile"
		parts := paddable.FindStringSubmatch(s.Name)
		if parts == nil || s.Flags&elf.SHF_ALLOC == 0 || s.Flags&(elf.SHF_MERGE|elf.SHF_TLS) != 0 {
			continue
		}
		if s.Size == 0 {
			// An empty section's alignment would round up the address of the section after it.
			o.format.setAlignment(marked, index, 1)
			continue
		}
		added := &section{
			marker: fmt.Sprintf("%s%s.%d", markerPrefix, id, index),
			name:   s.Name, identity: source + s.Name,
			index: index, offset: s.Offset, size: s.Size, alignment: max(s.Addralign, 1),
			code: s.Flags&elf.SHF_EXECINSTR != 0, zeros: s.Type == elf.SHT_NOBITS,
		}
		if parts[2] != "" {
			added.identity = uniqueSuffix.ReplaceAllString(parts[2], "")
		}
		if !added.zeros {
			content, err := s.Data()
			if err != nil {
				return nil, err
			}
			added.digest = sha256.Sum256(content)
		}
		o.sections = append(o.sections, added)
	}
	if marked, err = o.addMarkers(f, marked); err != nil {
		return nil, err
	}
	return o, os.WriteFile(path, marked, 0o666)
}

// fillFor returns the byte with which a machine's code is padded.
func fillFor(machine elf.Machine) byte {
	const int3 = 0xcc
	if machine == elf.EM_X86_64 || machine == elf.EM_386 {
		return int3
	}
	return 0
}

func sourceName(f *elf.File, fallback string) string {
	symbols, _ := f.Symbols()
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FILE && s.Name != "" {
			return path.Base(s.Name)
		}
	}
	return path.Base(fallback)
}

// addMarkers appends to the symbol table, so that no symbol's number changes.
// The markers are weak, because the linker may discard a section as a duplicate.
func (o *object) addMarkers(f *elf.File, data []byte) ([]byte, error) {
	ofType := func(t elf.SectionType) int {
		return slices.IndexFunc(f.Sections, func(s *elf.Section) bool { return s.Type == t })
	}
	symtab, shndx := ofType(elf.SHT_SYMTAB), ofType(elf.SHT_SYMTAB_SHNDX)
	if symtab < 0 {
		o.sections = nil
		return data, nil
	}
	strtab := int(f.Sections[symtab].Link)
	if strtab >= len(f.Sections) {
		return nil, errors.New("its symbols have no names")
	}
	symbols, errSymbols := f.Sections[symtab].Data()
	names, errNames := f.Sections[strtab].Data()
	if err := errors.Join(errSymbols, errNames); err != nil {
		return nil, err
	}
	// A section number that does not fit in a symbol goes into a table beside them.
	var longIndexes []byte
	for _, s := range o.sections {
		index := elf.SectionIndex(s.index)
		long := 0
		if index >= elf.SHN_LORESERVE {
			index = elf.SHN_XINDEX
			long = s.index
		}
		symbols = o.format.appendSymbol(symbols, len(names), elf.STB_WEAK, index)
		names = append(names, s.marker+"\x00"...)
		longIndexes = o.format.order.AppendUint32(longIndexes, uint32(long))
	}
	if shndx >= 0 {
		old, err := f.Sections[shndx].Data()
		if err != nil {
			return nil, err
		}
		data = o.format.replace(data, shndx, append(old, longIndexes...))
	}
	data = o.format.replace(data, symtab, symbols)
	return o.format.replace(data, strtab, names), nil
}

// changedBy reports whether any of the object's sections is padded.
func (o *object) changedBy(pads padding) bool {
	return slices.ContainsFunc(o.sections, func(s *section) bool { return pads[s] > 0 })
}

// padded returns the object's bytes with its sections padded.
func (o *object) padded(pads padding) ([]byte, error) {
	data, err := os.ReadFile(o.path)
	if err != nil {
		return nil, err
	}
	for _, s := range o.sections {
		pad := pads[s]
		switch {
		case pad == 0:
			continue
		case s.zeros:
			o.format.setExtent(data, s.index, s.offset, s.size+pad)
		default:
			fill := []byte{0}
			if s.code {
				fill[0] = o.fill
			}
			content := slices.Concat(data[s.offset:s.offset+s.size], bytes.Repeat(fill, int(pad)))
			data = o.format.replace(data, s.index, content)
		}
	}
	return data, nil
}

// temperature returns the part of a section's name by which a profile groups hot or cold code, or "".
func (s *section) temperature() string {
	for _, prefix := range []string{".text.hot.", ".text.unlikely.", ".text.split."} {
		if strings.HasPrefix(s.name+".", prefix) {
			return prefix
		}
	}
	return ""
}

package relink

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/profile"
)

// spacerSections has a section for each place where a linker gathers code or
// data. The first is the one that an order file puts before all other code.
var spacerSections = []string{
	profile.PadSection, ".text.exit", ".text.startup", ".text.hot", ".text",
	".rodata", ".data.rel.ro", ".data", ".bss",
}

// spacerSize is the size of each section of a spacer before it is padded.
const spacerSize = 16

// spacerContent returns bytes that differ for each serial number, since equal
// sections would be folded into one. On x86 they are instructions, because BOLT
// patches the entries of all functions if it cannot read some code.
func spacerContent(machine elf.Machine, serial int) []byte {
	const moveToEAX = 0xb8
	content := bytes.Repeat([]byte{fillFor(machine)}, spacerSize)
	content[0] = moveToEAX
	binary.LittleEndian.PutUint32(content[1:], uint32(serial))
	return content
}

// A newSection is a section of an object that is being written.
type newSection struct {
	name       string
	kind       elf.SectionType
	flags      elf.SectionFlag
	content    []byte
	link, info int
	alignment  int
	entrySize  int
}

// newSpacer writes an object that holds only padding, for the same machine as the object model. It provides a section
// to pad where none of the program's own sections precedes the one that is to move.
func newSpacer(model []byte, number int, path string) (*object, error) {
	f, err := elf.NewFile(bytes.NewReader(model))
	if err != nil {
		return nil, err
	}
	var sections []newSection
	for i, name := range spacerSections {
		content := spacerContent(f.Machine, number*len(spacerSections)+i)
		s := newSection{name: name, kind: elf.SHT_PROGBITS, flags: elf.SHF_ALLOC, content: content, alignment: 1}
		switch {
		case strings.HasPrefix(name, ".text"):
			s.flags |= elf.SHF_EXECINSTR
		case name == ".bss":
			s.kind = elf.SHT_NOBITS
			s.flags |= elf.SHF_WRITE
		case name != ".rodata":
			s.flags |= elf.SHF_WRITE
		}
		sections = append(sections, s)
	}
	sections = append(sections, newSection{name: ".note.GNU-stack", kind: elf.SHT_PROGBITS})
	// One object without this note would turn off branch protection for the whole program.
	if note := f.Section(".note.gnu.property"); note != nil {
		content, err := note.Data()
		if err != nil {
			return nil, err
		}
		sections = append(sections, newSection{
			name: note.Name, kind: note.Type, flags: note.Flags, content: content, alignment: int(note.Addralign),
		})
	}
	o, err := mark(writeObject(formatOf(f.FileHeader), model, sections), "spacer", fmt.Sprint("spacer", number), path)
	if err != nil {
		return nil, err
	}
	for _, s := range o.sections {
		s.spacer = true
	}
	return o, nil
}

// writeObject returns an object with the file header of model, the sections, and an empty symbol table.
func writeObject(f format, model []byte, sections []newSection) []byte {
	// Section 0 is reserved, and the last holds the names of both sections and symbols.
	last := len(sections) + 2
	sections = slices.Concat([]newSection{{}}, sections, []newSection{
		{
			name: ".symtab", kind: elf.SHT_SYMTAB, content: make([]byte, f.symbolSize()),
			link: last, info: 1, alignment: f.wordSize(), entrySize: f.symbolSize(),
		},
		{name: ".strtab", kind: elf.SHT_STRTAB},
	})
	data := slices.Clone(model[:f.fileHeaderSize()])
	f.putWord(data[f.sectionTableField():], uint64(len(data)))
	// The file header ends with e_shnum and e_shstrndx.
	f.order.PutUint16(data[len(data)-4:], uint16(len(sections)))
	f.order.PutUint16(data[len(data)-2:], uint16(last))
	var names []byte
	for _, s := range sections {
		data = f.order.AppendUint32(data, uint32(len(names)))
		data = f.order.AppendUint32(data, uint32(s.kind))
		data = f.appendWord(data, uint64(s.flags))
		// The address is 0, and the offset and size are set below.
		data = append(data, make([]byte, 3*f.wordSize())...)
		data = f.order.AppendUint32(data, uint32(s.link))
		data = f.order.AppendUint32(data, uint32(s.info))
		data = f.appendWord(data, uint64(s.alignment))
		data = f.appendWord(data, uint64(s.entrySize))
		names = append(names, s.name+"\x00"...)
	}
	sections[last].content = names
	for index := 1; index <= last; index++ {
		data = f.replace(data, index, sections[index].content)
	}
	return data
}

package inspect

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/results"
)

// The blocks and records that are read, by the numbers of LLVMBitCodes.h.
const (
	moduleBlock         = 8
	attributeBlock      = 10
	identificationBlock = 13
	metadataBlock       = 15
	thinSummaryBlock    = 20
	stringBlock         = 23

	producerRecord    = 1
	stringsRecord     = 1
	tripleRecord      = 2
	layoutRecord      = 3
	variableRecord    = 7
	functionRecord    = 8
	aliasRecord       = 14
	compileUnitRecord = 20
	metadataStrings   = 35
)

// A module reads LLVM bitcode into a unit.
type module struct {
	u        *unit
	producer string
	// names is the table of strings at the end of the file.
	names   string
	globals []global
}

// A global is a function or variable, whose name is in a table at the end of the file.
type global struct {
	offset, length    uint64
	defined, exported bool
}

func readBitcode(r *io.SectionReader) (*unit, error) {
	// Real bitcode has far fewer operands per byte than this.
	const mostOperandsPerByte = 16
	if r.Size() > largest {
		return nil, tooLarge("its bitcode", uint64(r.Size()))
	}
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, damaged(err)
	}
	u := newUnit(results.Bitcode)
	u.ir = llvmIR
	u.symbolsComplete = true
	u.Exports = []string{}
	u.Stripped = no(results.ByBitcodeSymbols)
	u.DebugInfo = no(results.ByNoBitcodeSource)

	m := &module{u: u}
	b := bitstream{
		data:   data,
		at:     8 * uint64(len(elfinfo.BitcodeMagic)),
		budget: mostOperandsPerByte * len(data),
		enters: m.enters,
		visit:  m.visit,
	}
	if err := b.readFile(); err != nil {
		return nil, damaged(err)
	}
	if u.Architecture == "" || m.names == "" {
		return nil, damaged(errors.New("it lacks a target or its names, as bitcode from before LLVM 5 also does"))
	}
	if err := m.nameGlobals(); err != nil {
		return nil, damaged(err)
	}
	if u.Compilers == nil && m.producer != "" {
		u.Compilers = []string{m.producer}
	}
	return u, nil
}

// nameGlobals adds the globals to the unit's symbols, once the table of names has been read.
func (m *module) nameGlobals() error {
	size := uint64(len(m.names))
	for _, g := range m.globals {
		if g.offset > size || g.length > size-g.offset {
			return errBitstream
		}
		// A leading byte of 1 tells LLVM not to mangle the name.
		name := strings.TrimPrefix(m.names[g.offset:][:g.length], "\x01")
		switch {
		case strings.HasPrefix(name, "llvm."):
			// An intrinsic is no symbol.
		case !g.defined:
			m.u.needed[name] = true
		case g.exported:
			m.u.offer(name)
		default:
			m.u.defined[name] = true
		}
	}
	return nil
}

// enters reports whether a block's records are of use.
func (m *module) enters(block uint64) bool {
	switch block {
	case moduleBlock, attributeBlock, identificationBlock, metadataBlock, stringBlock:
		return true
	case thinSummaryBlock:
		m.u.ir = thinIR
	}
	return false
}

func (m *module) visit(block uint64, r bitRecord) {
	switch {
	case block == moduleBlock:
		m.readModuleRecord(r)
	case block == identificationBlock && r.code == producerRecord:
		m.producer = r.text()
	case block == stringBlock && r.code == stringsRecord:
		m.names = string(r.blob)
	case block == metadataBlock && r.code == compileUnitRecord:
		m.u.DebugInfo = yes(results.ByBitcodeSource)
	case block == metadataBlock && r.code == metadataStrings:
		m.readMetadata(r)
	case block == attributeBlock && pattern(entryAttribute).MatchString(r.text()):
		m.u.instrumentedBy = results.ByEntryAttribute
	}
}

// entryAttribute matches the attributes that ask for a call on entry to a function. No symbol shows such calls,
// because they are added only after the link has inlined.
const entryAttribute = `instrument-function-entry|xray-|fentry-call`

func (m *module) readModuleRecord(r bitRecord) {
	switch r.code {
	case tripleRecord:
		m.u.Architecture = architectureOfTriple(r.text())
	case layoutRecord:
		m.u.Bits = pointerBits(r.text())
	case variableRecord, functionRecord, aliasRecord:
		m.addGlobal(r)
	}
}

func architectureOfTriple(triple string) string {
	machine, _, _ := strings.Cut(triple, "-")
	switch machine {
	case "x86_64":
		return "x86-64"
	case "i486", "i586", "i686":
		return "i386"
	}
	return machine
}

// pointerBits reads the size of a pointer from a data layout, where 64 is the default. It returns 0 for an odd size.
func pointerBits(layout string) int {
	match := pattern(`(?:^|-)p0?:(\d*)`).FindStringSubmatch(layout)
	switch {
	case match == nil || match[1] == "64":
		return 64
	case match[1] == "32":
		return 32
	}
	return 0
}

// exportedLinkages holds LLVM's codes for external and common linkage, and for both kinds of weak and link-once.
var exportedLinkages = []uint64{0, 8, 16, 17, 18, 19}

func (m *module) addGlobal(r bitRecord) {
	// These are indexes of operands. The index of the visibility depends on the kind of record.
	const offset, length, body, linkage = 0, 1, 4, 5
	var visibility int
	if len(r.operands) <= linkage {
		return
	}
	g := global{offset: r.operands[offset], length: r.operands[length]}
	switch r.code {
	case variableRecord:
		visibility = 8
		// The operand refers to the initial value.
		g.defined = r.operands[body] != 0
	case functionRecord:
		visibility = 9
		// The operand says that this is only a prototype.
		g.defined = r.operands[body] == 0
	case aliasRecord:
		visibility = 6
		g.defined = true
	}
	const hidden = 1
	isHidden := visibility < len(r.operands) && r.operands[visibility] == hidden
	g.exported = slices.Contains(exportedLinkages, r.operands[linkage]) && !isHidden
	m.globals = append(m.globals, g)
}

// readMetadata reads a record of strings. Its operands are their count, and the offset of their text in the blob.
// Before that offset, their lengths form a bitstream of their own.
func (m *module) readMetadata(r bitRecord) {
	if len(r.operands) < 2 || r.operands[1] > uint64(len(r.blob)) {
		return
	}
	count, offset := r.operands[0], r.operands[1]
	lengths := bitstream{data: r.blob[:offset]}
	rest := r.blob[offset:]
	var hasFormat, hasSummary bool
	for range count {
		length := lengths.variable(operandWidth)
		if lengths.err != nil || length > uint64(len(rest)) {
			return
		}
		text := string(rest[:length])
		rest = rest[length:]
		switch {
		case text == "ProfileFormat":
			hasFormat = true
		case text == "DetailedSummary":
			hasSummary = true
		case pattern(`^\S*clang\S* (.* )?-`).MatchString(text) && !strings.HasPrefix(text, "clang version"):
			m.u.Flags = append(m.u.Flags, text)
		case pattern(compilerMark).MatchString(text):
			m.u.Compilers = append(m.u.Compilers, text)
		}
	}
	if hasFormat && hasSummary {
		m.u.hasProfileSummary = true
	}
}

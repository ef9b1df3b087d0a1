package inspect

import (
	"cmp"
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

// A module is a unit while its bitcode is read.
type module struct {
	*unit
	producer, names string
	globals         []global
}

// A global is a function or variable, whose name is in a table at the end of the file.
type global struct {
	offset, length    uint64
	defined, exported bool
}

func readBitcode(r *io.SectionReader) (*unit, error) {
	if r.Size() > largest {
		return nil, tooLarge("its bitcode", uint64(r.Size()))
	}
	data, err := io.ReadAll(r)
	m := &module{unit: newUnit(results.Bitcode)}
	m.ir, m.named, m.Exports = llvmIR, true, []string{}
	m.Stripped, m.DebugInfo = no("bitcode keeps its symbols"), no("it describes no source file")
	b := bitstream{
		data:   data,
		at:     8 * uint64(len(elfinfo.BitcodeMagic)),
		budget: 16 * len(data),
		enters: m.enters,
		visit:  m.visit,
	}
	if b.block(0, 2, 0); cmp.Or(err, b.err) != nil {
		return nil, damaged(cmp.Or(err, b.err))
	} else if m.Architecture == "" || m.names == "" {
		return nil, damaged(errors.New("it lacks a target or its names, as bitcode from before LLVM 5 also does"))
	}
	for _, g := range m.globals {
		if g.offset > uint64(len(m.names)) || g.length > uint64(len(m.names))-g.offset {
			return nil, damaged(errBitstream)
		}
		// A leading 1 asks that the name be used as it is.
		switch name := strings.TrimPrefix(m.names[g.offset:][:g.length], "\x01"); {
		case strings.HasPrefix(name, "llvm."):
		case !g.defined:
			m.needed[name] = true
		case g.exported:
			m.offered[name], m.Exports = true, append(m.Exports, name)
		default:
			m.defined[name] = true
		}
	}
	if m.Compilers == nil && m.producer != "" {
		m.Compilers = []string{m.producer}
	}
	return m.unit, nil
}

func (m *module) enters(block uint64) bool {
	if block == thinSummaryBlock {
		m.ir = "ThinLTO bitcode"
	}
	return slices.Contains(
		[]uint64{moduleBlock, attributeBlock, identificationBlock, metadataBlock, stringBlock},
		block,
	)
}

func (m *module) visit(block uint64, r bitRecord) {
	switch [2]uint64{block, r.code} {
	case [2]uint64{identificationBlock, producerRecord}:
		m.producer = r.text()
	case [2]uint64{stringBlock, stringsRecord}:
		m.names = string(r.blob)
	case [2]uint64{moduleBlock, tripleRecord}:
		machine, _, _ := strings.Cut(r.text(), "-")
		m.Architecture = cmp.Or(
			map[string]string{"x86_64": "x86-64", "i486": "i386", "i586": "i386", "i686": "i386"}[machine],
			machine,
		)
	case [2]uint64{moduleBlock, layoutRecord}:
		// Pointers have 64 bits unless it says otherwise.
		if m.Bits = 64; pattern(`(^|-)p0?:`).MatchString(r.text()) {
			m.Bits = map[string]int{"32": 32, "64": 64}[pattern(`(?:^|-)p0?:(\d*)`).FindStringSubmatch(r.text())[1]]
		}
	case [2]uint64{moduleBlock, variableRecord},
		[2]uint64{moduleBlock, functionRecord},
		[2]uint64{moduleBlock, aliasRecord}:
		m.addGlobal(r)
	case [2]uint64{metadataBlock, compileUnitRecord}:
		m.DebugInfo = yes("it describes its source")
	case [2]uint64{metadataBlock, metadataStrings}:
		m.readMetadata(r)
	}
	// These calls are added after the link has inlined.
	if text := r.text(); block == attributeBlock &&
		(strings.Contains(text, "instrument-function-entry") || strings.Contains(text, "xray-") || strings.Contains(text, "fentry-call")) {
		m.probes = "its functions ask for a call on entry"
	}
}

func (m *module) addGlobal(r bitRecord) {
	// These index the operands. The body is an initial value, or says that a function has none.
	const body, linkage, hidden = 4, 5, 1
	visibility := map[uint64]int{variableRecord: 8, functionRecord: 9, aliasRecord: 6}[r.code]
	if len(r.operands) <= linkage {
		return
	}
	g := global{
		offset:  r.operands[0],
		length:  r.operands[1],
		defined: r.code == aliasRecord || (r.operands[body] == 0) == (r.code == functionRecord),
	}
	// External, common, weak and link-once.
	g.exported = slices.Contains([]uint64{0, 8, 16, 17, 18, 19}, r.operands[linkage]) &&
		(len(r.operands) <= visibility || r.operands[visibility] != hidden)
	m.globals = append(m.globals, g)
}

// readMetadata reads strings whose lengths come first, as a bitstream of their own.
func (m *module) readMetadata(r bitRecord) {
	if len(r.operands) < 2 || r.operands[1] > uint64(len(r.blob)) {
		return
	}
	lengths, rest := bitstream{data: r.blob[:r.operands[1]]}, r.blob[r.operands[1]:]
	var format, counts bool
	for range r.operands[0] {
		length := lengths.variable(6)
		if lengths.err != nil || length > uint64(len(rest)) {
			return
		}
		text := string(rest[:length])
		rest, format, counts = rest[length:], format || text == "ProfileFormat", counts || text == "DetailedSummary"
		if pattern(`^\S*clang\S* (.* )?-`).MatchString(text) && !strings.HasPrefix(text, "clang version") {
			m.Flags = append(m.Flags, text)
		} else if pattern(compilerMark).MatchString(text) {
			m.Compilers = append(m.Compilers, text)
		}
	}
	if format && counts {
		m.profile = "its bitcode has the summary of a profile"
	}
}

package inspect

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"slices"
	"sort"
	"strings"

	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/results"
)

// The sections in which compilers say how they were run.
const (
	commandSection = ".GCC.command.line"
	gccOptions     = ".gnu.lto_.opts"
	gccSymbols     = ".gnu.lto_.symtab"
)

// isRecord reports whether a section holds a compiler's flags, or the symbols of GCC's intermediate code.
func isRecord(s *elf.Section) bool {
	return s.Name == commandSection || s.Name == gccOptions || strings.HasPrefix(s.Name, gccSymbols)
}

// readRecords reads what the compilers and the linker recorded about themselves.
// It takes the addresses of the functions whose flags it should find.
func (e elfFile) readRecords(functions []uint64) error {
	u := e.u
	marks, err := elfinfo.CommentsIn(e.f)
	if err != nil {
		return err
	}
	u.Linker = elfinfo.LinkerAmong(marks)
	for _, mark := range marks {
		mark = strings.TrimSpace(mark)
		if pattern(compilerMark).MatchString(mark) {
			u.Compilers = append(u.Compilers, mark)
		}
	}
	for _, s := range e.f.Sections {
		if !isRecord(s) {
			continue
		}
		data, err := s.Data()
		if err != nil {
			return err
		}
		text := string(data)
		switch s.Name {
		case commandSection:
			u.Flags = append(u.Flags, commands(text)...)
		case gccOptions:
			// Each option is quoted. A section that starts otherwise is in a format that is not read.
			if strings.HasPrefix(text, "'") {
				u.Flags = append(u.Flags, commands(strings.ReplaceAll(text, "'", ""))...)
			}
		default:
			e.readGCCSymbols(text)
		}
	}
	e.readDebugInfo(functions)
	e.readGoBuild()
	if e.f.Type == elf.ET_REL {
		// `ld -r` makes one object of many, of which only some may have a record.
		u.flagsComplete = len(u.files) == 1 && u.Flags != nil && !slices.ContainsFunc(u.Compilers, isForeign)
	}
	return nil
}

const compilerMark = `^(GCC: |(\S+ ){0,8}(clang|flang|rustc) version |Intel\(R\))`

// isForeign reports whether a compiler is neither gcc nor clang, so that its flags mean nothing to us.
func isForeign(compiler string) bool {
	return !pattern(`^GNU |^GCC: |clang version`).MatchString(compiler)
}

// commands splits a section of strings into commands. Up to gcc 10, each string was one word of the same command.
func commands(text string) []string {
	lines := distinct(strings.Split(text, "\x00"))
	isCommand := func(line string) bool { return strings.Contains(line, " -") }
	if len(lines) == 0 || slices.ContainsFunc(lines, isCommand) {
		return lines
	}
	return []string{strings.Join(lines, " ")}
}

// readGCCSymbols reads the symbol table that gcc writes for its linker plugin. Each symbol has two strings, of which
// the first is its name, and then a few bytes that start with its kind and its visibility.
func (e elfFile) readGCCSymbols(table string) {
	const (
		fixedBytes               = 14
		undefined, weakUndefined = 2, 3
		// Only the visibilities up to protected are exported.
		protected = 1
	)
	for {
		fields := strings.SplitN(table, "\x00", 3)
		if len(fields) < 3 || len(fields[2]) < fixedBytes {
			return
		}
		name, rest := fields[0], fields[2]
		kind, visibility := rest[0], rest[1]
		switch {
		case kind == undefined:
			e.u.needed[name] = true
		case kind != weakUndefined && visibility <= protected:
			e.u.offer(name)
		}
		table = rest[fixedBytes:]
	}
}

func (e elfFile) readDebugInfo(functions []uint64) {
	u := e.u
	var size uint64
	present := false
	for _, s := range e.f.Sections {
		if strings.Contains(s.Name, "debug_") {
			// The bound keeps a false size from overflowing the sum.
			size += min(s.Size, 2*largest)
			present = present || strings.HasSuffix(s.Name, "debug_info")
		}
	}
	if !present {
		u.DebugInfo = no(results.ByNoDWARF)
		if e.f.Section(".gnu_debuglink") != nil {
			u.DebugInfo = no(results.ByDebugLink)
		}
		return
	}
	u.DebugInfo = yes(results.ByDWARF)
	if e.f.Section(".debug_info") == nil && e.f.Section(".zdebug_info") == nil {
		// The debug information of a slim LTO object only repeats the options that were already read.
		return
	}
	if size > largest {
		u.Notes = append(u.Notes, results.InspectionNote{Kind: results.DWARFTooLarge, Limit: largest})
		return
	}
	covered, err := e.readProducers()
	if err != nil {
		u.Notes = append(u.Notes, results.InspectionNote{Kind: results.DWARFDamaged, Error: err.Error()})
		return
	}
	u.flagsComplete = u.symbolsComplete && functions != nil && coverAll(covered, functions)
}

// coverAll reports whether every address lies in one of some ranges, which it sorts.
func coverAll(ranges [][2]uint64, addresses []uint64) bool {
	slices.SortFunc(ranges, func(a, b [2]uint64) int { return cmp.Compare(a[0], b[0]) })
	for _, address := range addresses {
		i := sort.Search(len(ranges), func(i int) bool { return ranges[i][0] > address }) - 1
		if i < 0 || address >= ranges[i][1] {
			return false
		}
	}
	return true
}

// readProducers reads the compiler and flags of each compilation unit.
// It returns the address ranges of the code whose flags are recorded and understood.
func (e elfFile) readProducers() (covered [][2]uint64, err error) {
	data, err := e.f.DWARF()
	if err != nil {
		return nil, err
	}
	var compilers []string
	for r := data.Reader(); ; r.SkipChildren() {
		entry, err := r.Next()
		if entry == nil || err != nil {
			// The .comment section names the compilers better, if it is still there.
			if e.u.Compilers == nil {
				e.u.Compilers = compilers
			}
			return covered, err
		}
		if entry.Tag == 0 {
			// In a damaged unit, the reader can return null entries without end.
			return nil, errors.New("a unit of it is empty")
		}
		producer, _ := entry.Val(dwarf.AttrProducer).(string)
		compiler, _, hasFlags := strings.Cut(producer, " -")
		compilers = append(compilers, compiler)
		if !hasFlags {
			continue
		}
		e.u.Flags = append(e.u.Flags, producer)
		if isForeign(compiler) {
			continue
		}
		// Code whose ranges cannot be read counts as not covered.
		ranges, _ := data.Ranges(entry)
		// A linker gives the address 0 or 1 to code that it has discarded.
		covered = append(covered, slices.DeleteFunc(ranges, func(r [2]uint64) bool { return r[0] <= 1 })...)
	}
}

// tidy sorts the exports, and removes repetitions from the lists.
func tidy(found *results.Inspection) {
	slices.Sort(found.Exports)
	found.Exports = slices.Compact(found.Exports)
	found.Compilers = distinct(found.Compilers)
	found.Flags = distinct(found.Flags)

	// Clang records its command in DWARF too, after its version. The search for such pairs takes quadratic time.
	const mostCompared = 1000
	if len(found.Flags) >= mostCompared {
		return
	}
	lines := slices.Clone(found.Flags)
	found.Flags = slices.DeleteFunc(found.Flags, func(line string) bool {
		return slices.ContainsFunc(lines, func(longer string) bool { return strings.HasSuffix(longer, " "+line) })
	})
}

package inspect

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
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

// readRecords reads what the tools said of themselves.
func (e elfFile) readRecords(functions []uint64) error {
	marks, err := elfinfo.CommentsIn(e.f)
	if err != nil {
		return err
	}
	e.Linker = elfinfo.LinkerAmong(marks)
	for _, mark := range marks {
		if mark = strings.TrimSpace(mark); pattern(compilerMark).MatchString(mark) {
			e.Compilers = append(e.Compilers, mark)
		}
	}
	for _, s := range e.f.Sections {
		if s.Name != commandSection && s.Name != gccOptions && !strings.HasPrefix(s.Name, gccSymbols) {
			continue
		}
		data, err := s.Data()
		switch text := string(data); {
		case err != nil:
			return err
		case s.Name == commandSection:
			e.Flags = append(e.Flags, commands(text)...)
		case s.Name == gccOptions && strings.HasPrefix(text, "'"):
			e.Flags = append(e.Flags, commands(strings.ReplaceAll(text, "'", ""))...)
		case s.Name != gccOptions:
			e.readGCCSymbols(text)
		}
	}
	e.readDebugInfo(functions)
	e.readGoBuild()
	if e.f.Type == elf.ET_REL {
		// `ld -r` makes one object of many, of which only some may have a record.
		e.accounted = len(e.files) == 1 && e.Flags != nil && !slices.ContainsFunc(e.Compilers, isForeign)
	}
	return nil
}

const compilerMark = `^(GCC: |(\S+ ){0,8}(clang|flang|rustc) version |Intel\(R\))`

// isForeign reports whether a compiler is neither gcc nor clang, so that its flags mean nothing to us.
func isForeign(compiler string) bool {
	return !pattern(`^GNU |^GCC: |clang version`).MatchString(compiler)
}

// commands splits a section of strings. Up to gcc 10 each was one word.
func commands(text string) []string {
	lines := distinct(strings.Split(text, "\x00"))
	if !slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, " -") }) && len(lines) > 0 {
		return []string{strings.Join(lines, " ")}
	}
	return lines
}

// readGCCSymbols reads the table that gcc's linker plugin does: two strings
// and 14 bytes for each symbol, of which the first are its kind and visibility.
func (e elfFile) readGCCSymbols(table string) {
	const undefined, weakUndefined, protected, rest = 2, 3, 1, 14
	for {
		fields := strings.SplitN(table, "\x00", 3)
		if len(fields) < 3 || len(fields[2]) < rest {
			return
		}
		switch name, kind, visibility := fields[0], fields[2][0], fields[2][1]; {
		case kind == undefined:
			e.needed[name] = true
		case kind != weakUndefined && visibility <= protected:
			e.offered[name], e.Exports = true, append(e.Exports, name)
		}
		table = fields[2][rest:]
	}
}

func (e elfFile) readDebugInfo(functions []uint64) {
	var size uint64
	present := false
	for _, s := range e.f.Sections {
		if strings.Contains(s.Name, "debug_") {
			size += min(s.Size, 2*largest)
			present = present || strings.HasSuffix(s.Name, "debug_info")
		}
	}
	switch {
	case !present && e.f.Section(".gnu_debuglink") != nil:
		e.DebugInfo = no("it was split off into another file")
		return
	case !present:
		e.DebugInfo = no("it has no DWARF")
		return
	}
	e.DebugInfo = yes("it has DWARF")
	if e.f.Section(".debug_info") == nil && e.f.Section(".zdebug_info") == nil {
		// That of a slim LTO object repeats its options.
		return
	}
	if size > largest {
		e.Notes = append(
			e.Notes,
			fmt.Sprintf("its debug information is over %d MiB, and was not searched for flags", largest>>20),
		)
		return
	}
	covered, err := e.readProducers()
	if err != nil {
		e.Notes = append(e.Notes, "its debug information cannot be read: "+err.Error())
		return
	}
	slices.SortFunc(covered, func(a, b [2]uint64) int { return cmp.Compare(a[0], b[0]) })
	e.accounted = e.named && functions != nil && !slices.ContainsFunc(functions, func(address uint64) bool {
		i, _ := slices.BinarySearchFunc(
			covered,
			address+1,
			func(r [2]uint64, address uint64) int { return cmp.Compare(r[0], address) },
		)
		return i == 0 || address >= covered[i-1][1]
	})
}

// readProducers gives the addresses of the code whose flags are recorded.
func (e elfFile) readProducers() (covered [][2]uint64, err error) {
	data, err := e.f.DWARF()
	if err != nil {
		return nil, err
	}
	var compilers []string
	for r := data.Reader(); ; r.SkipChildren() {
		entry, err := r.Next()
		if entry == nil || err != nil {
			// .comment says it better, if it is still there.
			if e.Compilers == nil {
				e.Compilers = compilers
			}
			return covered, err
		} else if entry.Tag == 0 {
			// A reader of a damaged unit can give these without end.
			return nil, errors.New("a unit of it is empty")
		}
		producer, _ := entry.Val(dwarf.AttrProducer).(string)
		compiler, _, recorded := strings.Cut(producer, " -")
		if compilers = append(compilers, compiler); !recorded {
			continue
		}
		e.Flags = append(e.Flags, producer)
		if isForeign(compiler) {
			continue
		}
		ranges, _ := data.Ranges(entry)
		// A linker leaves what it discards at address 0.
		covered = append(covered, slices.DeleteFunc(ranges, func(r [2]uint64) bool { return r[0] <= 1 })...)
	}
}

// tidy puts the lists in order.
func tidy(found *results.Inspection) {
	slices.Sort(found.Exports)
	found.Exports, found.Compilers, found.Flags = slices.Compact(
		found.Exports,
	), distinct(
		found.Compilers,
	), distinct(
		found.Flags,
	)
	// clang's line is in DWARF too, after its version.
	if lines := slices.Clone(found.Flags); len(lines) < 1000 {
		found.Flags = slices.DeleteFunc(found.Flags, func(line string) bool {
			return slices.ContainsFunc(lines, func(longer string) bool { return strings.HasSuffix(longer, " "+line) })
		})
	}
}

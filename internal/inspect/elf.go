package inspect

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
)

// An elfFile reads an ELF file into a unit.
type elfFile struct {
	// u is filled in by the methods.
	u *unit
	f *elf.File
	r *io.SectionReader
}

// A limitedReader fails after so many bytes, so that a false count of sections cannot fill memory.
type limitedReader struct {
	io.ReaderAt
	left int64
}

func (r *limitedReader) ReadAt(p []byte, offset int64) (int, error) {
	r.left -= int64(len(p))
	if r.left < 0 {
		return 0, errors.New("its headers are implausibly large")
	}
	return r.ReaderAt.ReadAt(p, offset)
}

func readELF(r *io.SectionReader) (*unit, error) {
	const headerLimit, contentLimit = largest / 4, 8 * largest
	limited := &limitedReader{r, headerLimit}
	f, err := elf.NewFile(limited)
	if err != nil {
		return nil, damaged(err)
	}
	limited.left = contentLimit
	if f.Type != elf.ET_REL && f.Type != elf.ET_EXEC && f.Type != elf.ET_DYN {
		return nil, fmt.Errorf("it is an ELF file of type %v; %s", f.Type, expected)
	}
	u := newUnit(results.Object)
	u.Bits = 32
	if f.Class == elf.ELFCLASS64 {
		u.Bits = 64
	}
	u.Architecture = architectureOf(f)

	e := elfFile{u, f, r}
	if err := e.readSections(); err != nil {
		return nil, err
	}
	if err := e.readContent(); err != nil {
		return nil, damaged(err)
	}
	return u, nil
}

func architectureOf(f *elf.File) (name string) {
	switch f.Machine {
	case elf.EM_X86_64:
		name = "x86-64"
	case elf.EM_386:
		name = "i386"
	default:
		name = strings.ToLower(strings.TrimPrefix(f.Machine.String(), "EM_"))
	}
	if f.Data == elf.ELFDATA2MSB {
		name += " big-endian"
	}
	return name
}

func (e elfFile) readContent() error {
	if err := e.readLinkage(); err != nil {
		return err
	}
	functions, err := e.readSymbols()
	if err != nil {
		return err
	}
	if err := e.readRecords(functions); err != nil {
		return err
	}
	return e.findGcov()
}

// isTable reports whether a section is one that is read into memory whole.
func isTable(s *elf.Section) bool {
	switch s.Type {
	case elf.SHT_SYMTAB, elf.SHT_DYNSYM, elf.SHT_STRTAB, elf.SHT_NOTE,
		elf.SHT_GNU_VERSYM, elf.SHT_GNU_VERDEF, elf.SHT_GNU_VERNEED:
		return true
	default:
		return s.Name == ".comment" || isRecord(s)
	}
}

// pastEnd reports whether a part of the file would end after the file does.
func (e elfFile) pastEnd(offset, size uint64) bool {
	fileSize := uint64(e.r.Size())
	return size > 0 && (offset > fileSize || size > fileSize-offset)
}

func (e elfFile) checkSection(s *elf.Section) error {
	isSymbolTable := s.Type == elf.SHT_SYMTAB || s.Type == elf.SHT_DYNSYM
	linksToNames := int(s.Link) < len(e.f.Sections) && e.f.Sections[s.Link].Type == elf.SHT_STRTAB
	switch {
	case s.Type != elf.SHT_NOBITS && e.pastEnd(s.Offset, s.FileSize):
		return damaged(fmt.Errorf("section %q ends after the file does", s.Name))
	case isSymbolTable && !linksToNames:
		return damaged(fmt.Errorf("section %q has no names", s.Name))
	case isTable(s) && s.Size > largest:
		return tooLarge("section "+s.Name, s.Size)
	}
	return nil
}

// readSections also makes sure that the file holds everything that its headers describe.
func (e elfFile) readSections() error {
	u := e.u
	for _, s := range e.f.Sections {
		if s.Type == elf.SHT_NULL {
			continue
		}
		if err := e.checkSection(s); err != nil {
			return err
		}
		switch {
		case s.Name == ".text" && s.Type == elf.SHT_NOBITS:
			u.Kind = results.DebugFile
		case strings.HasPrefix(s.Name, ".gnu.lto_"):
			u.ir = gccIR
		case s.Name == ".llvm.lto":
			u.ir = llvmIR
		}
		u.Sections = append(u.Sections, results.Section{Name: s.Name, Size: int64(s.FileSize)})
	}
	u.Sections = summed(u.Sections)
	if e.f.Type == elf.ET_REL && u.Sections == nil {
		return damaged(errors.New("it is an object without sections"))
	}
	for i, p := range e.f.Progs {
		if u.Kind != results.DebugFile && e.pastEnd(p.Off, p.Filesz) {
			return damaged(fmt.Errorf("segment %d ends after the file does", i))
		}
	}
	return nil
}

// segment returns the first segment of a kind, or nil.
func (e elfFile) segment(kind elf.ProgType) *elf.Prog {
	for _, p := range e.f.Progs {
		if p.Type == kind {
			return p
		}
	}
	return nil
}

// readLinkage reads the segments, as a loader does, so that it works without a section table.
func (e elfFile) readLinkage() error {
	u := e.u
	if e.f.Type == elf.ET_REL || u.Kind == results.DebugFile {
		return nil
	}
	if e.segment(elf.PT_LOAD) == nil {
		return errors.New("it has nothing to load")
	}
	if p := e.segment(elf.PT_INTERP); p != nil {
		u.Loader = stringAt(p, 0)
	}
	tags, err := e.dynamicTags()
	if err != nil {
		return err
	}
	u.Libraries = []string{}
	for _, offset := range tags[elf.DT_NEEDED] {
		name := e.dynamicString(tags, offset)
		if name == "" {
			return errors.New("a library that it needs has no name")
		}
		u.Libraries = append(u.Libraries, name)
	}
	e.judgeLinkage(tags)

	// A linker marks the stack, and puts the program headers right after the file header.
	const largestFileHeader = 64
	headers := e.segment(elf.PT_PHDR)
	headersMoved := headers != nil && headers.Off > largestFileHeader
	u.rearranged = headersMoved || e.segment(elf.PT_GNU_STACK) == nil
	return nil
}

// dynamicTags holds the values of each tag in the dynamic table.
type dynamicTags map[elf.DynTag][]uint64

// dynamicString returns the string at an offset of the dynamic string table, or "".
func (e elfFile) dynamicString(tags dynamicTags, offset uint64) string {
	if tags[elf.DT_STRTAB] == nil {
		return ""
	}
	table := tags[elf.DT_STRTAB][0]
	for _, p := range slices.Backward(e.f.Progs) {
		if p.Type == elf.PT_LOAD && table-p.Vaddr < p.Filesz {
			return stringAt(p, table-p.Vaddr+offset)
		}
	}
	return ""
}

func (e elfFile) judgeLinkage(tags dynamicTags) {
	u := e.u
	hasPIEFlag := slices.ContainsFunc(tags[elf.DT_FLAGS_1], func(flags uint64) bool {
		return elf.DynFlag1(flags)&elf.DF_1_PIE != 0
	})
	u.Kind = results.Executable
	switch {
	case e.f.Type == elf.ET_EXEC:
		u.PIE = no(results.ByFixedAddress)
	// Older linkers set no flag. Some libraries name a loader too, but none has an entry for a debugger.
	case hasPIEFlag || tags[elf.DT_DEBUG] != nil:
		u.PIE = yes(results.ByAnyAddress)
	default:
		u.Kind = results.SharedLibrary
		u.PIE = no(results.ByNotExecutable)
	}

	// UPX leaves its mark just after the program headers.
	const upxMarkWithin = 1024
	switch {
	case u.Kind == results.SharedLibrary:
		u.Static = no(results.BySharedLibrary)
	case u.Loader != "":
		u.Static = naming(no(results.ByLoader), u.Loader)
	case len(u.Libraries) > 0:
		u.Static = no(results.ByLibraries)
	case u.Sections == nil && strings.Contains(head(e.r, upxMarkWithin), "UPX!"):
		u.Static = unknown(results.ByUPX)
		u.PIE = unknown(results.ByUPX)
		u.Libraries = nil
	default:
		u.Static = yes(results.ByNoDependencies)
	}
}

func (e elfFile) dynamicTags() (dynamicTags, error) {
	const longestTable = 1 << 20
	tags := dynamicTags{}
	p := e.segment(elf.PT_DYNAMIC)
	if p == nil {
		return tags, nil
	}
	data, err := io.ReadAll(io.LimitReader(p.Open(), longestTable))
	word := func(b []byte) uint64 {
		if e.f.Class == elf.ELFCLASS32 {
			return uint64(e.f.ByteOrder.Uint32(b))
		}
		return e.f.ByteOrder.Uint64(b)
	}
	// An entry is two words: a tag and its value.
	size := e.u.Bits / 8
	for ; len(data) >= 2*size; data = data[2*size:] {
		tag := elf.DynTag(word(data))
		if tag == elf.DT_NULL {
			return tags, err
		}
		tags[tag] = append(tags[tag], word(data[size:]))
	}
	return nil, cmp.Or(err, errors.New("its dynamic table has no end"))
}

func stringAt(r io.ReaderAt, offset uint64) string {
	const longestPath = 4096
	start := head(io.NewSectionReader(r, int64(offset), longestPath), longestPath)
	text, _, _ := strings.Cut(start, "\x00")
	return text
}

// readSymbols returns the addresses of the file's functions, except those of the C library's start-up files.
func (e elfFile) readSymbols() (functions []uint64, err error) {
	u := e.u
	dynamic, errDynamic := e.f.DynamicSymbols()
	all, errAll := e.f.Symbols()
	for _, err := range []error{errDynamic, errAll} {
		if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
			return nil, err
		}
	}
	visible := dynamic
	if e.f.Type == elf.ET_REL {
		visible = all
		// An object cannot be stripped of the symbols that it needs.
		u.symbolsComplete = len(all) > 0
	}
	if u.Sections != nil && u.Kind != results.DebugFile {
		u.Exports = []string{}
	}
	for _, s := range visible {
		if isExport(s) {
			u.offer(s.Name)
		}
	}
	for _, s := range slices.Concat(dynamic, all) {
		if u.addSymbol(s) {
			functions = append(functions, s.Value)
		}
	}
	u.Stripped = yes(results.ByNoSymbolTable)
	if len(all) > 0 {
		u.Stripped = no(results.BySymbolTable)
		u.Stripped.Evidence.Symbols = len(all)
	}
	return functions, nil
}

// addSymbol records a symbol, and reports whether it is a function that is not from the start-up files.
func (u *unit) addSymbol(s elf.Symbol) (isOwnFunction bool) {
	name, _, _ := strings.Cut(s.Name, "@")
	kind, binding := elf.ST_TYPE(s.Info), elf.ST_BIND(s.Info)
	if kind == elf.STT_FILE {
		u.files = append(u.files, s.Name)
		return false
	}
	if s.Section == elf.SHN_UNDEF {
		// A weak reference only asks whether something is there.
		if binding != elf.STB_WEAK {
			u.needed[name] = true
		}
		return false
	}
	if u.Kind == results.Executable || !u.offered[name] {
		u.defined[name] = true
	}
	// The symbols of the runtimes are local, so they are there as long as any local function is.
	if kind == elf.STT_FUNC && binding == elf.STB_LOCAL {
		u.symbolsComplete = true
	}
	return kind == elf.STT_FUNC && s.Size > 0 && !pattern(startUp).MatchString(name)
}

// startUp matches the functions that the C library links into any program.
const startUp = `^(_start|_init|_fini|_dl_relocate_static_pie|__libc_csu_\w+|__x86\.get_pc_thunk\.\w+|` +
	`atexit|__stack_chk_fail_local)$`

func isExport(s elf.Symbol) bool {
	visibility := elf.ST_VISIBILITY(s.Other)
	if elf.ST_BIND(s.Info) == elf.STB_LOCAL || visibility != elf.STV_DEFAULT && visibility != elf.STV_PROTECTED {
		return false
	}
	// Absolute symbols are the names of versions. Library is set on a copy of another library's variable.
	isDefinedHere := s.Section != elf.SHN_UNDEF && s.Section != elf.SHN_ABS && s.Library == ""
	return isDefinedHere && s.Name != "" && !strings.HasPrefix(s.Name, "__gnu_lto_")
}

const gcovPath = `/[^\x00\n%*]+\.gcda\x00`

// findGcov finds gcc's counters in a file whose symbols are gone. It looks for the messages of their runtime,
// together with the path of a file to which they are written.
func (e elfFile) findGcov() error {
	if e.u.symbolsComplete || e.f.Type == elf.ET_REL {
		return nil
	}
	hasRuntime := false
	for _, s := range e.f.Sections {
		holdsStrings := s.Name == ".rodata" || s.Name == ".data"
		if !holdsStrings || s.Type != elf.SHT_PROGBITS || s.Size > largest {
			continue
		}
		data, err := s.Data()
		if err != nil {
			return err
		}
		has := func(text string) bool { return bytes.Contains(data, []byte(text)) }
		if has("GCOV_PREFIX_STRIP\x00") && has("libgcov profiling error:") {
			hasRuntime = true
		}
		if hasRuntime && pattern(gcovPath).Match(data) {
			e.u.instrumentedBy = results.ByGcovStrings
		}
	}
	return nil
}

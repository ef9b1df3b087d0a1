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

// An elfFile is a unit while it is read.
type elfFile struct {
	*unit
	f *elf.File
	r *io.SectionReader
}

// A rationed reader keeps a false count of sections from filling memory.
type rationed struct {
	io.ReaderAt
	left int64
}

func (r *rationed) ReadAt(p []byte, offset int64) (int, error) {
	if r.left -= int64(len(p)); r.left < 0 {
		return 0, errors.New("its headers are implausibly large")
	}
	return r.ReaderAt.ReadAt(p, offset)
}

func readELF(r *io.SectionReader) (*unit, error) {
	ration := &rationed{r, largest / 4}
	f, err := elf.NewFile(ration)
	if err != nil {
		return nil, damaged(err)
	}
	ration.left = 8 * largest
	e := elfFile{newUnit(results.Object), f, r}
	if f.Type != elf.ET_REL && f.Type != elf.ET_EXEC && f.Type != elf.ET_DYN {
		return nil, fmt.Errorf("it is an ELF file of type %v; %s", f.Type, expected)
	}
	e.Bits = map[elf.Class]int{elf.ELFCLASS32: 32, elf.ELFCLASS64: 64}[f.Class]
	e.Architecture = cmp.Or(architectures[f.Machine], strings.ToLower(strings.TrimPrefix(f.Machine.String(), "EM_")))
	if f.Data == elf.ELFDATA2MSB {
		e.Architecture += " big-endian"
	}
	if err := e.readSections(); err != nil {
		return nil, err
	}
	var functions []uint64
	if err = e.readLinkage(); err == nil {
		functions, err = e.readSymbols()
	}
	if err == nil {
		err = cmp.Or(e.readRecords(functions), e.findGcov())
	}
	if err != nil {
		return nil, damaged(err)
	}
	return e.unit, nil
}

var architectures = map[elf.Machine]string{elf.EM_X86_64: "x86-64", elf.EM_386: "i386"}

// isTable says which sections are read whole.
func isTable(s *elf.Section) bool {
	return slices.Contains(
		[]elf.SectionType{
			elf.SHT_SYMTAB,
			elf.SHT_DYNSYM,
			elf.SHT_STRTAB,
			elf.SHT_NOTE,
			elf.SHT_GNU_VERSYM,
			elf.SHT_GNU_VERDEF,
			elf.SHT_GNU_VERNEED,
		},
		s.Type,
	) ||
		slices.Contains([]string{".comment", commandSection, gccOptions}, s.Name) ||
		strings.HasPrefix(s.Name, gccSymbols)
}

// readSections also makes sure that all that the headers describe is there.
func (e elfFile) readSections() error {
	beyond := func(offset, size uint64) bool {
		return size > 0 && (offset > uint64(e.r.Size()) || size > uint64(e.r.Size())-offset)
	}
	for _, s := range e.f.Sections {
		switch {
		case s.Type == elf.SHT_NULL:
			continue
		case s.Type != elf.SHT_NOBITS && beyond(s.Offset, s.FileSize):
			return damaged(fmt.Errorf("section %q ends after the file does", s.Name))
		case (s.Type == elf.SHT_SYMTAB || s.Type == elf.SHT_DYNSYM) && (int(s.Link) >= len(e.f.Sections) || e.f.Sections[s.Link].Type != elf.SHT_STRTAB):
			return damaged(fmt.Errorf("section %q has no names", s.Name))
		case isTable(s) && s.Size > largest:
			return tooLarge("section "+s.Name, s.Size)
		case s.Name == ".text" && s.Type == elf.SHT_NOBITS:
			e.Kind = results.DebugFile
		case strings.HasPrefix(s.Name, ".gnu.lto_"):
			e.ir = gccIR
		case s.Name == ".llvm.lto":
			e.ir = llvmIR
		}
		e.Sections = append(e.Sections, results.Section{Name: s.Name, Size: int64(s.FileSize)})
	}
	if e.Sections = summed(e.Sections); e.f.Type == elf.ET_REL && e.Sections == nil {
		return damaged(errors.New("it is an object without sections"))
	}
	for i, p := range e.f.Progs {
		if e.Kind != results.DebugFile && beyond(p.Off, p.Filesz) {
			return damaged(fmt.Errorf("segment %d ends after the file does", i))
		}
	}
	return nil
}

func (e elfFile) segment(kind elf.ProgType) *elf.Prog {
	if i := slices.IndexFunc(e.f.Progs, func(p *elf.Prog) bool { return p.Type == kind }); i >= 0 {
		return e.f.Progs[i]
	}
	return nil
}

// readLinkage goes by the segments, as a loader does, so it needs no sections.
func (e elfFile) readLinkage() error {
	if e.f.Type == elf.ET_REL || e.Kind == results.DebugFile {
		return nil
	} else if e.segment(elf.PT_LOAD) == nil {
		return errors.New("it has nothing to load")
	}
	if p := e.segment(elf.PT_INTERP); p != nil {
		e.Loader = stringAt(p, 0)
	}
	tags, err := e.dynamicTags()
	if err != nil {
		return err
	}
	e.Libraries = []string{}
	for _, offset := range tags[elf.DT_NEEDED] {
		name := ""
		for _, p := range e.f.Progs {
			if table := tags[elf.DT_STRTAB]; table != nil && p.Type == elf.PT_LOAD && table[0]-p.Vaddr < p.Filesz {
				name = stringAt(p, table[0]-p.Vaddr+offset)
			}
		}
		if name == "" {
			return errors.New("a library that it needs has no name")
		}
		e.Libraries = append(e.Libraries, name)
	}
	e.judgeLinkage(tags)
	headers := e.segment(elf.PT_PHDR)
	e.rearranged = e.segment(elf.PT_GNU_STACK) == nil || headers != nil && headers.Off > 64
	return nil
}

func (e elfFile) judgeLinkage(tags map[elf.DynTag][]uint64) {
	flagged := slices.ContainsFunc(
		tags[elf.DT_FLAGS_1],
		func(flags uint64) bool { return elf.DynFlag1(flags)&elf.DF_1_PIE != 0 },
	)
	switch e.Kind = results.Executable; {
	case e.f.Type == elf.ET_EXEC:
		e.PIE = no("it is linked at a fixed address")
	// Older linkers set no flag. Some libraries name a loader too, but none has a debugger's entry.
	case flagged || tags[elf.DT_DEBUG] != nil:
		e.PIE = yes("it can be loaded at any address")
	default:
		e.Kind, e.PIE = results.SharedLibrary, no("it is position-independent, but no executable")
	}
	switch {
	case e.Kind == results.SharedLibrary:
		e.Static = no("it is a shared library")
	case e.Loader != "":
		e.Static = no("it is loaded by " + e.Loader)
	case len(e.Libraries) > 0:
		e.Static = no("it needs libraries")
	case e.Sections == nil && strings.Contains(head(e.r, 1024), "UPX!"):
		const packed = "it is packed by UPX; unpack it with `upx -d`"
		e.Static, e.PIE, e.Libraries = unknown(packed), unknown(packed), nil
	default:
		e.Static = yes("it needs no loader and no library")
	}
}

func (e elfFile) dynamicTags() (map[elf.DynTag][]uint64, error) {
	tags, p := map[elf.DynTag][]uint64{}, e.segment(elf.PT_DYNAMIC)
	if p == nil {
		return tags, nil
	}
	data, err := io.ReadAll(io.LimitReader(p.Open(), 1<<20))
	word := func(b []byte) uint64 {
		if e.Bits == 32 {
			return uint64(e.f.ByteOrder.Uint32(b))
		}
		return e.f.ByteOrder.Uint64(b)
	}
	for size := e.Bits / 8; len(data) >= 2*size; data = data[2*size:] {
		tag := elf.DynTag(word(data))
		if tag == elf.DT_NULL {
			return tags, err
		}
		tags[tag] = append(tags[tag], word(data[size:]))
	}
	return nil, cmp.Or(err, errors.New("its dynamic table has no end"))
}

func stringAt(r io.ReaderAt, offset uint64) string {
	text, _, _ := strings.Cut(head(io.NewSectionReader(r, int64(offset), 4096), 4096), "\x00")
	return text
}

// readSymbols gives the addresses of the functions that are not of the start-up files.
func (e elfFile) readSymbols() (functions []uint64, err error) {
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
	}
	if e.Sections != nil && e.Kind != results.DebugFile {
		e.Exports = []string{}
	}
	for _, s := range visible {
		if e.isExport(s) {
			e.offered[s.Name], e.Exports = true, append(e.Exports, s.Name)
		}
	}
	for _, s := range slices.Concat(dynamic, all) {
		name, _, _ := strings.Cut(s.Name, "@")
		switch kind := elf.ST_TYPE(s.Info); {
		case kind == elf.STT_FILE:
			e.files = append(e.files, s.Name)
		case s.Section == elf.SHN_UNDEF:
			// A weak reference only asks whether something is there.
			e.needed[name] = e.needed[name] || elf.ST_BIND(s.Info) != elf.STB_WEAK
		default:
			if e.Kind == results.Executable || !e.offered[name] {
				e.defined[name] = true
			}
			// The runtimes' symbols are local, and are stripped with the others.
			e.named = e.named || kind == elf.STT_FUNC && elf.ST_BIND(s.Info) == elf.STB_LOCAL
			if kind == elf.STT_FUNC && s.Size > 0 && !pattern(startUp).MatchString(name) {
				functions = append(functions, s.Value)
			}
		}
	}
	// An object cannot do without the symbols that it needs.
	e.named = e.named || e.f.Type == elf.ET_REL && len(all) > 0
	if e.Stripped = yes("it has no symbol table"); len(all) > 0 {
		e.Stripped = no(fmt.Sprintf("it has %d symbols", len(all)))
	}
	return functions, nil
}

// startUp matches the functions that the C library links into any program.
const startUp = `^(_start|_init|_fini|_dl_relocate_static_pie|__libc_csu_\w+|__x86\.get_pc_thunk\.\w+|atexit|__stack_chk_fail_local)$`

func (e elfFile) isExport(s elf.Symbol) bool {
	visible := elf.ST_VISIBILITY(s.Other) == elf.STV_DEFAULT || elf.ST_VISIBILITY(s.Other) == elf.STV_PROTECTED
	// Library is set on a copy of another library's variable. Absolute symbols are the names of versions.
	return visible && elf.ST_BIND(s.Info) != elf.STB_LOCAL && s.Section != elf.SHN_UNDEF && s.Section != elf.SHN_ABS &&
		s.Library == "" && s.Name != "" && !strings.HasPrefix(s.Name, "__gnu_lto_")
}

const gcovPath = `/[^\x00\n%*]+\.gcda\x00`

// findGcov finds gcc's counters where their symbols are gone, by the messages
// of their runtime together with the file that they are written to.
func (e elfFile) findGcov() error {
	if e.named || e.f.Type == elf.ET_REL {
		return nil
	}
	var runtime, path bool
	for _, s := range e.f.Sections {
		if (s.Name != ".rodata" && s.Name != ".data") || s.Type != elf.SHT_PROGBITS || s.Size > largest {
			continue
		}
		data, err := s.Data()
		if err != nil {
			return err
		}
		runtime = runtime ||
			bytes.Contains(data, []byte("GCOV_PREFIX_STRIP\x00")) &&
				bytes.Contains(data, []byte("libgcov profiling error:"))
		path = path || runtime && pattern(gcovPath).Match(data)
	}
	if path {
		e.probes = gccCounters + " (libgcov, and the path of a .gcda file)"
	}
	return nil
}

package elfinfo

import (
	"bytes"
	"debug/elf"
	"errors"
	"strings"
)

// Comments gives the marks that compilers and linkers left in the file at path.
func Comments(path string) (marks []string, err error) {
	f, err := elf.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return CommentsIn(f)
}

// CommentsIn is [Comments] for an open file.
func CommentsIn(f *elf.File) (marks []string, err error) {
	for _, name := range []string{".comment", ".note.gnu.gold-version"} {
		if s := f.Section(name); s != nil {
			data, err := s.Data()
			if err != nil {
				return nil, err
			}
			for mark := range bytes.SplitSeq(data, []byte{0}) {
				marks = append(marks, string(mark))
			}
		}
	}
	return marks, nil
}

// Linker gives the name and version that a linker left in the file at path.
// GNU ld leaves none.
func Linker(path string) (string, error) {
	marks, err := Comments(path)
	return LinkerAmong(marks), err
}

// LinkerAmong is [Linker] for a file's comments.
func LinkerAmong(marks []string) string {
	for _, mark := range marks {
		if strings.HasPrefix(mark, "Linker: ") || strings.HasPrefix(mark, "mold ") || strings.HasPrefix(mark, "gold ") {
			mark, _, _ = strings.Cut(strings.TrimPrefix(mark, "Linker: "), " (")
			return mark
		}
	}
	return ""
}

// Linkage says how a file meets others at run time.
type Linkage struct {
	// Static says that it needs no loader and no library.
	Static bool
	// Library says that it is a shared library, and no program.
	Library bool
	Needed  []string
	// Exports holds the functions and variables that it offers.
	Exports []elf.Symbol
	// Symbols holds all that it defines, unless it is stripped.
	Symbols []elf.Symbol
}

// ReadLinkage describes the ELF file at path.
func ReadLinkage(path string) (l Linkage, err error) {
	f, err := elf.Open(path)
	if err != nil {
		return l, err
	}
	defer f.Close()
	if l.Needed, err = f.ImportedLibraries(); err != nil {
		return l, err
	}
	flags, _ := f.DynValue(elf.DT_FLAGS_1)
	pie := len(flags) > 0 && elf.DynFlag1(flags[0])&elf.DF_1_PIE != 0
	l.Library = f.Type == elf.ET_DYN && !pie && f.Section(".interp") == nil
	l.Static = f.Section(".interp") == nil && len(l.Needed) == 0 && !l.Library
	defined := func(read func() ([]elf.Symbol, error)) (kept []elf.Symbol) {
		symbols, errRead := read()
		if !errors.Is(errRead, elf.ErrNoSymbols) {
			err = errors.Join(err, errRead)
		}
		for _, s := range symbols {
			kind := elf.ST_TYPE(s.Info)
			if s.Section != elf.SHN_UNDEF && s.Section != elf.SHN_ABS &&
				(kind == elf.STT_FUNC || kind == elf.STT_OBJECT) {
				kept = append(kept, s)
			}
		}
		return kept
	}
	l.Exports, l.Symbols = defined(f.DynamicSymbols), defined(f.Symbols)
	return l, err
}

// FirstFunction names the function that starts the .text of the file at path.
func FirstFunction(path string) (string, error) {
	f, err := elf.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	symbols, err := f.Symbols()
	var first *elf.Symbol
	for i, s := range symbols {
		inText := int(s.Section) < len(f.Sections) && f.Sections[s.Section].Name == ".text"
		if inText && elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 && (first == nil || s.Value < first.Value) {
			first = &symbols[i]
		}
	}
	if first == nil {
		return "", errors.Join(err, errors.New("it has no function in .text"))
	}
	return first.Name, nil
}

package elfinfo

import (
	"bytes"
	"debug/elf"
	"errors"
	"strings"
)

// CommentsIn returns the marks that compilers and linkers left in a file.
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

// Linker returns the name and version that a linker left in the file at path. GNU ld leaves none.
func Linker(path string) (string, error) {
	f, err := elf.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	marks, err := CommentsIn(f)
	return LinkerAmong(marks), err
}

// LinkerAmong is [Linker] for a file's comments.
func LinkerAmong(marks []string) string {
	for _, mark := range marks {
		name, isLabelled := strings.CutPrefix(mark, "Linker: ")
		if isLabelled || strings.HasPrefix(name, "mold ") || strings.HasPrefix(name, "gold ") {
			name, _, _ = strings.Cut(name, " (")
			return name
		}
	}
	return ""
}

// Linkage says what a linked file needs from other files at run time, and what it offers to them.
type Linkage struct {
	// Static says that it needs no loader and no library.
	Static bool
	// Library says that it is a shared library, and not a program.
	Library bool
	Needed  []string
	// Exports holds the functions and variables that it offers.
	Exports []elf.Symbol
	// Symbols holds all functions and variables that it defines, unless it is stripped.
	Symbols []elf.Symbol
}

// ReadLinkage describes the ELF file at path.
func ReadLinkage(path string) (l Linkage, err error) {
	f, err := elf.Open(path)
	if err != nil {
		return l, err
	}
	defer f.Close()
	l.Needed, err = f.ImportedLibraries()
	if err != nil {
		return l, err
	}
	// A file without a dynamic section has no flags.
	flags, _ := f.DynValue(elf.DT_FLAGS_1)
	isPIE := len(flags) > 0 && elf.DynFlag1(flags[0])&elf.DF_1_PIE != 0
	hasLoader := f.Section(".interp") != nil
	l.Library = f.Type == elf.ET_DYN && !isPIE && !hasLoader
	l.Static = !hasLoader && len(l.Needed) == 0 && !l.Library

	l.Exports, err = definitions(f.DynamicSymbols())
	if err != nil {
		return l, err
	}
	l.Symbols, err = definitions(f.Symbols())
	return l, err
}

// definitions keeps the functions and variables that a symbol table defines. A missing table is no error.
func definitions(symbols []elf.Symbol, err error) ([]elf.Symbol, error) {
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return nil, err
	}
	var kept []elf.Symbol
	for _, s := range symbols {
		kind := elf.ST_TYPE(s.Info)
		isDefined := s.Section != elf.SHN_UNDEF && s.Section != elf.SHN_ABS
		if isDefined && (kind == elf.STT_FUNC || kind == elf.STT_OBJECT) {
			kept = append(kept, s)
		}
	}
	return kept, nil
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
		isFunction := elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0
		if inText && isFunction && (first == nil || s.Value < first.Value) {
			first = &symbols[i]
		}
	}
	if first == nil {
		return "", errors.Join(err, errors.New("it has no function in .text"))
	}
	return first.Name, nil
}

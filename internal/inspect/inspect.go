// Package inspect says what a binary is and how it was optimised. It only
// reads: neither the file nor a loader is ever run.
package inspect

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/results"
)

// A unit holds what was read from one ELF or bitcode file, from which the findings are then judged.
type unit struct {
	results.Inspection
	// ir names the intermediate code that the file holds, if any.
	ir string
	// files holds the names of source files in the symbol table.
	files []string
	// defined holds the symbols that the file defines for its own use, offered those that it offers to other files,
	// and needed those that it needs from other files.
	defined, offered, needed map[string]bool
	// symbolsComplete says that those sets hold every symbol that the code uses.
	symbolsComplete bool
	// flagsComplete says that Flags covers all of the code, except the C library's start-up files.
	flagsComplete bool
	// rearranged says that the program headers are not as a linker leaves them.
	rearranged bool
	// hasProfileSummary says that bitcode holds the summary of a profile.
	hasProfileSummary bool
	// instrumentedBy is evidence of instrumentation other than sections and symbols, or zero.
	instrumentedBy results.EvidenceKind
	// goBuild is nil unless the go command built the file.
	goBuild goBuild
}

// offer records an exported symbol.
func (u *unit) offer(name string) {
	u.offered[name] = true
	u.Exports = append(u.Exports, name)
}

func newUnit(kind results.BinaryKind) *unit {
	return &unit{
		Inspection: results.Inspection{Kind: kind},
		defined:    map[string]bool{},
		offered:    map[string]bool{},
		needed:     map[string]bool{},
	}
}

// File inspects an executable, shared library, object or archive.
func File(path string) (results.Inspection, error) {
	found, err := withFile(path, func(r *io.SectionReader) (results.Inspection, error) {
		return inspect(r, filepath.Dir(path))
	})
	if err != nil {
		return results.Inspection{}, fmt.Errorf("%s: %w", path, err)
	}
	found.Path = path
	return found, nil
}

// withFile opens a regular file for read. Its errors do not repeat the path.
func withFile[T any](path string, read func(*io.SectionReader) (T, error)) (none T, err error) {
	// The file is checked before it is opened, because opening a pipe would wait for its writer.
	info, err := os.Stat(path)
	if err != nil {
		return none, withoutPath(err)
	}
	if !info.Mode().IsRegular() {
		return none, errors.New("it is not a regular file; " + expected)
	}
	f, err := os.Open(path)
	if err != nil {
		return none, withoutPath(err)
	}
	defer f.Close()
	return read(io.NewSectionReader(f, 0, info.Size()))
}

func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

// inspect reads a file of any format. The members of a thin archive are looked for relative to dir.
func inspect(r *io.SectionReader, dir string) (found results.Inspection, err error) {
	const longestMagic = 256
	start := head(r, longestMagic)
	switch {
	case strings.HasPrefix(start, elfinfo.ArchiveMagic):
		found, err = readArchive(r, results.Archive, dir)
	case strings.HasPrefix(start, elfinfo.ThinArchiveMagic):
		found, err = readArchive(r, results.ThinArchive, dir)
	default:
		u, err := readUnit(r)
		if err != nil {
			return found, err
		}
		if u == nil {
			return found, errors.New(foreign(start) + "; " + expected)
		}
		found = u.judge()
	}
	found.Size = r.Size()
	return found, err
}

// readUnit returns nil for a file of another format.
func readUnit(r *io.SectionReader) (u *unit, err error) {
	// debug/elf and debug/dwarf do not promise to withstand damaged input.
	defer func() {
		if problem := recover(); problem != nil {
			u, err = nil, damaged(fmt.Errorf("%v", problem))
		}
	}()
	switch head(r, len(elf.ELFMAG)) {
	case elf.ELFMAG:
		return readELF(r)
	case elfinfo.BitcodeMagic:
		return readBitcode(r)
	}
	return nil, nil
}

// head returns the first n bytes, or fewer if they cannot be read.
func head(r io.ReaderAt, n int) string {
	start := make([]byte, n)
	n, _ = r.ReadAt(start, 0)
	return string(start[:n])
}

const expected = "give an ELF executable, library or object, LLVM bitcode, or an archive"

// foreign says what a file that starts so is, for the error that refuses it.
func foreign(start string) string {
	starts := func(magics ...string) bool {
		return slices.ContainsFunc(magics, func(magic string) bool { return strings.HasPrefix(start, magic) })
	}
	switch {
	case start == "":
		return "it is empty"
	case starts("#!"):
		return "it is a script"
	case starts("/* GNU ld script", "INPUT", "GROUP"):
		return "it is a linker script, which names the real library"
	case starts("\xcf\xfa\xed\xfe", "\xce\xfa\xed\xfe"):
		return "it is a Mach-O file"
	case starts("MZ"):
		return "it is a Windows program"
	}
	return "it is in no known format"
}

var errEnd = errors.New("it ends too soon")

func damaged(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errEnd
	}
	return fmt.Errorf("it is damaged or truncated: %w; copy or build it again", err)
}

// largest bounds the bytes of any one table that is read into memory.
const largest = 256 << 20

func tooLarge(what string, size uint64) error {
	return fmt.Errorf("%s is of %d MiB, and at most %d MiB is read; it may be damaged", what, size>>20, largest>>20)
}

// distinct removes repeated and zero items in place. It returns nil only for nil.
func distinct[T comparable](items []T) []T {
	var zero T
	seen := map[T]bool{zero: true}
	return slices.DeleteFunc(items, func(item T) bool {
		again := seen[item]
		seen[item] = true
		return again
	})
}

// summed adds up the sections of each name.
func summed(sections []results.Section) (sums []results.Section) {
	index := map[string]int{}
	for _, s := range sections {
		if i, ok := index[s.Name]; ok {
			sums[i].Size += s.Size
		} else {
			index[s.Name] = len(sums)
			sums = append(sums, s)
		}
	}
	return sums
}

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

// A unit is what was read from one ELF or bitcode file, for signs to be sought in.
type unit struct {
	results.Inspection
	// ir names the intermediate code that it holds, if any.
	ir string
	// files are the names that its symbols give for its sources.
	files []string
	// Its symbols are defined for its own use, offered to other files, or needed from them.
	defined, offered, needed map[string]bool
	// named says that a symbol is missing from those only if the code does not use it.
	named bool
	// accounted says that Flags covers all of its code but the start-up files.
	accounted bool
	// rearranged says that its program headers are not as a linker leaves them.
	rearranged bool
	// profile and probes are direct evidence of PGO and instrumentation.
	profile, probes string
	// goBuild is nil unless the go command built it.
	goBuild goBuild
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
	found, err := withFile(
		path,
		func(r *io.SectionReader) (results.Inspection, error) { return inspect(r, filepath.Dir(path)) },
	)
	if err != nil {
		return results.Inspection{}, fmt.Errorf("%s: %w", path, err)
	}
	found.Path = path
	return found, nil
}

func withFile[T any](path string, read func(*io.SectionReader) (T, error)) (none T, err error) {
	var f *os.File
	// Opening a pipe would wait for its writer.
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return none, errors.New("it is not a regular file; " + expected)
	} else if err == nil {
		f, err = os.Open(path)
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return none, e.Err
	}
	defer f.Close()
	return read(io.NewSectionReader(f, 0, info.Size()))
}

// inspect finds a thin archive's members from dir.
func inspect(r *io.SectionReader, dir string) (found results.Inspection, err error) {
	switch start := head(r, 256); {
	case strings.HasPrefix(start, elfinfo.ArchiveMagic):
		found, err = readArchive(r, results.Archive, dir)
	case strings.HasPrefix(start, elfinfo.ThinArchiveMagic):
		found, err = readArchive(r, results.ThinArchive, dir)
	default:
		u, err := readUnit(r)
		if err != nil {
			return found, err
		} else if u == nil {
			return found, errors.New(foreign(start) + "; " + expected)
		}
		found = u.judge()
	}
	found.Size = r.Size()
	return found, err
}

// readUnit gives nil for a file of another format.
func readUnit(r *io.SectionReader) (u *unit, err error) {
	// debug/elf and debug/dwarf do not promise to withstand damaged input.
	defer func() {
		if problem := recover(); problem != nil {
			u, err = nil, damaged(fmt.Errorf("%v", problem))
		}
	}()
	switch head(r, 4) {
	case elf.ELFMAG:
		return readELF(r)
	case elfinfo.BitcodeMagic:
		return readBitcode(r)
	}
	return nil, nil
}

func head(r io.ReaderAt, n int) string {
	start := make([]byte, n)
	n, _ = r.ReadAt(start, 0)
	return string(start[:n])
}

const expected = "give an ELF executable, library or object, LLVM bitcode, or an archive"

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

// distinct keeps the first of each text, and leaves nil as it is.
func distinct(texts []string) []string {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(texts, func(text string) bool {
		again := seen[text]
		seen[text] = true
		return again
	})
}

// summed adds up the sections of each name.
func summed(sections []results.Section) []results.Section {
	sums, index := sections[:0], map[string]int{}
	for _, s := range sections {
		if i, ok := index[s.Name]; ok {
			sums[i].Size += s.Size
		} else {
			index[s.Name], sums = len(sums), append(sums, s)
		}
	}
	return sums
}

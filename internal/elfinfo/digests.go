package elfinfo

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
)

// forTools matches the sections that stripping removes, adds or rewrites.
var forTools = regexp.MustCompile(`^\.(z?debug|comment|stab|gdb_index|gnu_debug|gnu\.|note|llvm|GCC\.)`)

// LoadedDigest covers what a linked file gives its process: the addresses and
// content of the loaded sections, and any data that was attached for it to read
// from its own file. Stripping the file leaves the digest alone.
func LoadedDigest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	f, err := elf.NewFile(file)
	if err != nil {
		return "", err
	}
	h := sha256.New()
	end, err := sectionTableEnd(file, f)
	if err != nil {
		return "", err
	}
	for _, s := range f.Sections {
		if s.Type != elf.SHT_NOBITS {
			end = max(end, s.Offset+s.FileSize)
		}
		loaded := s.Flags&elf.SHF_ALLOC != 0 && !isBuildID(s)
		attached := s.Type == elf.SHT_PROGBITS && !forTools.MatchString(s.Name)
		if s.Size == 0 || !loaded && !attached {
			continue
		}
		fmt.Fprintln(h, s.Name, s.Addr, s.Size)
		// Dynamic symbols hold the numbers of sections, which stripping may change.
		if s.Type == elf.SHT_NOBITS || s.Type == elf.SHT_DYNSYM {
			continue
		}
		if _, err := io.Copy(h, s.Open()); err != nil {
			return "", err
		}
	}
	if _, err := file.Seek(int64(end), io.SeekStart); err != nil {
		return "", err
	}
	_, err = io.Copy(h, file)
	return hex.EncodeToString(h.Sum(nil)), err
}

// sectionTableEnd gives the offset at which the section headers of f end.
func sectionTableEnd(file io.ReaderAt, f *elf.File) (uint64, error) {
	header := make([]byte, 48)
	if _, err := file.ReadAt(header, 0); err != nil {
		return 0, err
	}
	count := uint64(len(f.Sections))
	if f.Class == elf.ELFCLASS64 {
		return f.ByteOrder.Uint64(header[40:]) + 64*count, nil
	}
	return uint64(f.ByteOrder.Uint32(header[32:])) + 40*count, nil
}

// SymbolDigest covers which functions and variables a linked file has, their
// sizes, what it exports and the libraries that it needs, but no address. It is
// empty for a stripped file.
func SymbolDigest(path string) (string, error) {
	linkage, err := ReadLinkage(path)
	if err != nil || len(linkage.Symbols) == 0 {
		return "", err
	}
	lines := []string{"needs " + strings.Join(linkage.Needed, " ")}
	for _, s := range linkage.Symbols {
		lines = append(lines, fmt.Sprint("has ", s.Name, " ", s.Size))
	}
	for _, s := range linkage.Exports {
		lines = append(lines, "exports "+s.Name)
	}
	slices.Sort(lines)
	digest := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return hex.EncodeToString(digest[:]), nil
}

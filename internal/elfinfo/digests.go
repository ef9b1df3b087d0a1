package elfinfo

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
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

// LoadedDigest hashes what a linked file gives to its process: the addresses and content of the loaded sections, and
// any data that was attached for the program to read from its own file. Stripping does not change the digest.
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
	// Data may also have been appended to the file.
	if _, err := file.Seek(int64(end), io.SeekStart); err != nil {
		return "", err
	}
	_, err = io.Copy(h, file)
	return hex.EncodeToString(h.Sum(nil)), err
}

// sectionTableEnd returns the offset at which the section headers of f end. Package elf does not keep it.
func sectionTableEnd(file io.ReaderAt, f *elf.File) (uint64, error) {
	start := io.NewSectionReader(file, 0, int64(headerSize(f)))
	count := uint64(len(f.Sections))
	if f.Class == elf.ELFCLASS64 {
		var header elf.Header64
		err := binary.Read(start, f.ByteOrder, &header)
		return header.Shoff + count*uint64(header.Shentsize), err
	}
	var header elf.Header32
	err := binary.Read(start, f.ByteOrder, &header)
	return uint64(header.Shoff) + count*uint64(header.Shentsize), err
}

// headerSize returns the size of the file header.
func headerSize(f *elf.File) int {
	if f.Class == elf.ELFCLASS64 {
		return binary.Size(elf.Header64{})
	}
	return binary.Size(elf.Header32{})
}

// CodeDigest hashes the code and constants of a file. Neither stripping the file nor editing its library path
// changes the digest. It is empty for a file that is not ELF.
func CodeDigest(path string) string {
	f, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	h := sha256.New()
	for _, s := range f.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 || s.Name == ".rodata" {
			// A section may have no content, as in a file of debug information.
			_, _ = io.Copy(h, s.Open())
		}
	}
	return hex.EncodeToString(h.Sum(nil))
}

// SymbolDigest hashes the names and sizes of a linked file's functions and variables, its exports, and the libraries
// that it needs. It covers no address. It is empty for a stripped file.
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

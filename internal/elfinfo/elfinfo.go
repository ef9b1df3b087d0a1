// Package elfinfo reads facts from executables, shared libraries, objects and archives.
package elfinfo

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"
)

// An Info describes an ELF file.
type Info struct {
	// TextSize counts the bytes of machine code, and FileSize those of the whole file.
	TextSize, FileSize int64
	// Image is a digest of what the file loads into memory. It leaves out symbols, debug information and the build ID.
	Image string
	// Sections maps the name of each section to its size.
	Sections map[string]int64
}

// Read describes the ELF file at path.
func Read(path string) (Info, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Info{}, err
	}
	f, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return Info{}, fmt.Errorf("not an ELF file: %w", err)
	}
	info := Info{FileSize: int64(len(data)), Sections: map[string]int64{}}
	blank := func(offset, size uint64) {
		rest := data[min(offset, uint64(len(data))):]
		clear(rest[:min(size, uint64(len(rest)))])
	}
	for _, s := range f.Sections {
		info.Sections[s.Name] += int64(s.Size)
		if s.Flags&elf.SHF_EXECINSTR != 0 {
			info.TextSize += int64(s.Size)
		}
		if isBuildID(s) {
			blank(s.Offset, s.Size)
		}
	}
	// The file header is loaded too, but it says where the section table is, which stripping changes.
	blank(0, uint64(headerSize(f)))
	h := sha256.New()
	fmt.Fprint(h, f.FileHeader)
	for _, p := range f.Progs {
		fmt.Fprint(h, p.ProgHeader)
		if p.Type == elf.PT_LOAD {
			if _, err := io.Copy(h, p.Open()); err != nil {
				return Info{}, err
			}
		}
	}
	info.Image = hex.EncodeToString(h.Sum(nil))
	return info, nil
}

// isBuildID reports whether a section holds an ID that can differ between builds of the same code.
func isBuildID(s *elf.Section) bool {
	return s.Name == ".note.gnu.build-id" || s.Name == ".note.go.buildid"
}

// HasSection reports whether any section's name starts with prefix.
func (info Info) HasSection(prefix string) bool {
	for name := range info.Sections {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// IsELF reports whether the file at path is an ELF file.
func IsELF(path string) bool { return HasPrefix(path, elf.ELFMAG) }

// IsBitcode reports whether the file at path is LLVM bitcode.
func IsBitcode(path string) bool { return HasPrefix(path, BitcodeMagic) }

// BitcodeMagic is what LLVM bitcode starts with.
const BitcodeMagic = "BC\xc0\xde"

// HasPrefix reports whether the file at path starts with magic.
func HasPrefix(path, magic string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	head := make([]byte, len(magic))
	_, err = io.ReadFull(f, head)
	return err == nil && string(head) == magic
}

package elfinfo

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path"
	"strconv"
	"strings"
)

// A Member is an object, alone or in an archive.
type Member struct {
	Name string
	// Digest is the SHA-256 of its content, in hex.
	Digest string
	// Sources names the files that it says it was compiled from.
	Sources []string
	Bitcode bool
}

// Members gives the objects in the file at path: itself, those of an archive,
// or none if it is something else.
func Members(path string) (members []Member, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	add := func(name string, content []byte) {
		if bitcode := bytes.HasPrefix(content, []byte(bitcodeMagic)); bitcode || bytes.HasPrefix(content, []byte(elf.ELFMAG)) {
			digest := sha256.Sum256(content)
			members = append(members, Member{name, hex.EncodeToString(digest[:]), sourcesIn(bytes.NewReader(content)), bitcode})
		}
	}
	data, isArchive := bytes.CutPrefix(data, []byte("!<arch>\n"))
	if !isArchive {
		add(path, data)
		return members, nil
	}
	const headerSize = 60
	var longNames string
	for len(data) >= headerSize {
		name := strings.TrimSpace(string(data[:16]))
		size, err := strconv.Atoi(strings.TrimSpace(string(data[48:58])))
		if data = data[headerSize:]; err != nil || size < 0 || size > len(data) {
			return nil, errors.New("the archive is damaged")
		}
		if offset, err := strconv.Atoi(strings.TrimPrefix(name, "/")); name == "//" {
			longNames = string(data[:size])
		} else if err == nil && name[0] == '/' && offset >= 0 && offset < len(longNames) {
			name, _, _ = strings.Cut(longNames[offset:], "\n")
		}
		add(strings.TrimSuffix(name, "/"), data[:size])
		data = data[min(len(data), size+size%2):]
	}
	return members, nil
}

// SourcesOf names the files that the ELF file at path says it was compiled from.
func SourcesOf(path string) []string {
	data, _ := os.ReadFile(path)
	return sourcesIn(bytes.NewReader(data))
}

func sourcesIn(r io.ReaderAt) (sources []string) {
	f, err := elf.NewFile(r)
	if err != nil {
		return nil
	}
	symbols, _ := f.Symbols()
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FILE && s.Name != "" {
			sources = append(sources, path.Base(s.Name))
		}
	}
	return sources
}

// CodeDigest covers a linked file's code and constants, which stripping it or
// editing its library path leaves alone. It is empty for any other file.
func CodeDigest(path string) string {
	f, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	h := sha256.New()
	for _, s := range f.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 || s.Name == ".rodata" {
			_, _ = io.Copy(h, s.Open())
		}
	}
	return hex.EncodeToString(h.Sum(nil))
}

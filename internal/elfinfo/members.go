package elfinfo

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path"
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

// Members returns the objects in the file at path. That is the file itself if it is an object, and its members if it
// is an archive. Any other file has none, and neither has a thin archive.
func Members(path string) (members []Member, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	add := func(name string, content []byte) {
		isBitcode := bytes.HasPrefix(content, []byte(BitcodeMagic))
		if !isBitcode && !bytes.HasPrefix(content, []byte(elf.ELFMAG)) {
			return
		}
		digest := sha256.Sum256(content)
		members = append(members, Member{
			Name:    name,
			Digest:  hex.EncodeToString(digest[:]),
			Sources: sourcesIn(bytes.NewReader(content)),
			Bitcode: isBitcode,
		})
	}
	if !bytes.HasPrefix(data, []byte(ArchiveMagic)) {
		add(path, data)
		return members, nil
	}
	entries, err := Entries(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	if err != nil {
		return nil, fmt.Errorf("the archive is damaged: %w", err)
	}
	for _, e := range entries {
		// Reading from memory cannot fail.
		content, _ := io.ReadAll(e.Content)
		add(e.Name, content)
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

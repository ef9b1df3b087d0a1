package relink

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/optbench/optbench/internal/elfinfo"
)

// A member is a file in an archive, or an object that stands alone.
type member struct {
	name string
	data []byte
}

func isArchive(path string) bool {
	return elfinfo.HasPrefix(path, elfinfo.ArchiveMagic) || elfinfo.HasPrefix(path, elfinfo.ThinArchiveMagic)
}

// readArchive returns the members of an archive. The members of a thin archive are read from the mirror.
func readArchive(path string, m mirror) (members []member, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	entries, err := elfinfo.Entries(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		var content []byte
		switch {
		case e.Within != 0:
			err = errors.New("it is a thin archive that holds another archive")
		case e.Content == nil:
			content, err = os.ReadFile(absolute(filepath.Dir(path), m.translate(e.Name)))
		default:
			content, err = io.ReadAll(e.Content)
		}
		if err != nil {
			return nil, err
		}
		members = append(members, member{filepath.Base(e.Name), content})
	}
	return members, nil
}

// definedSymbols lists what an archive's index says of an object.
func definedSymbols(data []byte) (names []string) {
	f, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return nil
	}
	symbols, _ := f.Symbols()
	for _, s := range symbols {
		if elf.ST_BIND(s.Info) != elf.STB_LOCAL && s.Section != elf.SHN_UNDEF {
			names = append(names, s.Name)
		}
	}
	return names
}

const entryHeaderSize = 60

// writeArchive returns an archive in GNU's format. Symbols holds what each member defines.
func writeArchive(members []member, symbols [][]string) ([]byte, error) {
	var memberNames, symbolNames, body []byte
	var offsets []int
	for i, m := range members {
		for _, name := range symbols[i] {
			symbolNames = append(symbolNames, name+"\x00"...)
			offsets = append(offsets, len(body))
		}
		body = appendEntry(body, fmt.Sprint("/", len(memberNames)), m.data)
		memberNames = append(memberNames, m.name+"/\n"...)
	}
	nameTable := appendEntry(nil, "//", memberNames)
	// The index holds a count, then an offset for each symbol, and then the symbols' names.
	const numberSize = 4
	indexSize := numberSize*(1+len(offsets)) + len(symbolNames)
	start := len(elfinfo.ArchiveMagic) + entryHeaderSize + indexSize + indexSize%2 + len(nameTable)
	if uint64(start)+uint64(len(body)) > math.MaxUint32 {
		return nil, errors.New("an archive is larger than 4 GiB")
	}
	index := binary.BigEndian.AppendUint32(nil, uint32(len(offsets)))
	for _, offset := range offsets {
		index = binary.BigEndian.AppendUint32(index, uint32(start+offset))
	}
	data := appendEntry([]byte(elfinfo.ArchiveMagic), "/", append(index, symbolNames...))
	return append(append(data, nameTable...), body...), nil
}

// appendEntry adds a member with its header: name, time, owner, group, mode and size. Members start at even offsets.
func appendEntry(archive []byte, name string, content []byte) []byte {
	archive = fmt.Appendf(archive, "%-16s%-12d%-6d%-6d%-8d%-10d`\n", name, 0, 0, 0, 644, len(content))
	archive = append(archive, content...)
	if len(content)%2 == 1 {
		archive = append(archive, '\n')
	}
	return archive
}

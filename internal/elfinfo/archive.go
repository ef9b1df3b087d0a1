package elfinfo

import (
	"encoding/binary"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// What an archive starts with. A thin one names its members' files in place of holding them.
const (
	ArchiveMagic     = "!<arch>\n"
	ThinArchiveMagic = "!<thin>\n"
)

// An Entry is a member of an archive.
type Entry struct {
	Name string
	// Content is nil in a thin archive, where Name is a path from its folder.
	Content *io.SectionReader
	// Header is where the entry starts.
	Header int64
	// Within, unless zero, says that Name is another archive, and gives the member's Header there.
	Within int64
}

const (
	entryHeaderSize = 60
	// longestTable bounds the bytes of an archive's tables of names and symbols.
	longestTable = 256 << 20
)

// Entries lists an archive of GNU's or BSD's kind.
func Entries(r *io.SectionReader) (entries []Entry, err error) {
	magic := make([]byte, len(ArchiveMagic))
	if _, err := r.ReadAt(magic, 0); err != nil {
		return nil, err
	}
	var longNames string
	for at := int64(len(magic)); at < r.Size(); {
		name, size, err := entryHeader(r, at)
		if err != nil {
			return nil, err
		}
		e, table := Entry{Header: at}, name == "/" || name == "//" || name == "/SYM64/"
		if at += entryHeaderSize; table || string(magic) != ThinArchiveMagic {
			if size > r.Size()-at {
				return nil, fmt.Errorf("the member at byte %d ends after the file does", e.Header)
			}
			e.Content, at = io.NewSectionReader(r, at, size), at+size+size%2
		}
		switch {
		case name == "//":
			longNames, err = readTable(e.Content)
		case name == "/":
			err = checkIndex(e.Content, 4, r.Size())
		case table:
			err = checkIndex(e.Content, 8, r.Size())
		default:
			err = e.setName(name, longNames)
			entries = append(entries, e)
		}
		if err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func entryHeader(r io.ReaderAt, at int64) (name string, size int64, err error) {
	header := make([]byte, entryHeaderSize)
	if _, err = r.ReadAt(header, at); err == nil {
		size, err = strconv.ParseInt(strings.TrimSpace(string(header[48:58])), 10, 64)
	}
	if err != nil || size < 0 || string(header[58:]) != "`\n" {
		return "", 0, fmt.Errorf("no member starts at byte %d", at)
	}
	return strings.TrimSpace(string(header[:16])), size, nil
}

func readTable(r *io.SectionReader) (string, error) {
	if r.Size() > longestTable {
		return "", fmt.Errorf("a table claims to be of %d bytes", r.Size())
	}
	text, err := io.ReadAll(r)
	return string(text), err
}

// checkIndex finds an archive that was cut off between two members: its
// symbols then point past its end.
func checkIndex(index *io.SectionReader, width int, size int64) error {
	text, err := readTable(index)
	number := func(i int) uint64 {
		var padded [8]byte
		copy(padded[8-width:], text[i*width:])
		return binary.BigEndian.Uint64(padded[:])
	}
	for i := 1; (i+1)*width <= len(text) && uint64(i) <= number(0); i++ {
		if number(i) >= uint64(size) {
			return fmt.Errorf("its index names a member at byte %d, after the end of the file", number(i))
		}
	}
	return err
}

func (e *Entry) setName(field, longNames string) error {
	e.Name = strings.TrimSuffix(field, "/")
	if digits, ok := strings.CutPrefix(field, "#1/"); ok && digits != "" && e.Content != nil {
		// BSD puts the name before the content.
		length, err := strconv.ParseInt(digits, 10, 64)
		if err != nil || length < 0 || length > e.Content.Size() {
			return fmt.Errorf("the member at byte %d has no name", e.Header)
		}
		name, err := readTable(io.NewSectionReader(e.Content, 0, length))
		e.Name, e.Content = strings.TrimRight(
			name,
			"\x00",
		), io.NewSectionReader(
			e.Content,
			length,
			e.Content.Size()-length,
		)
		return err
	}
	if digits, ok := strings.CutPrefix(e.Name, "/"); ok {
		digits, within, _ := strings.Cut(strings.TrimSpace(digits), ":")
		offset, err := strconv.Atoi(digits)
		if err != nil || offset < 0 || offset >= len(longNames) {
			return fmt.Errorf("the member at byte %d has no name", e.Header)
		}
		name, _, _ := strings.Cut(longNames[offset:], "\n")
		e.Name = strings.TrimSuffix(name, "/")
		e.Within, _ = strconv.ParseInt(within, 10, 64)
	}
	return nil
}

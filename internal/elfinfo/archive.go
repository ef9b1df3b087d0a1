package elfinfo

import (
	"encoding/binary"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// An archive starts with one of these. A thin archive holds only the paths of its members, and not their content.
const (
	ArchiveMagic     = "!<arch>\n"
	ThinArchiveMagic = "!<thin>\n"
)

// An Entry is a member of an archive.
type Entry struct {
	Name string
	// Content is nil in a thin archive, where Name is a path relative to the archive's folder.
	Content *io.SectionReader
	// Header is the offset at which the entry starts.
	Header int64
	// Within is zero unless Name is another archive. It is then the Header of the member in that archive.
	Within int64
}

const (
	entryHeaderSize = 60
	// longestTable bounds the bytes of an archive's tables of names and symbols.
	longestTable = 256 << 20
)

// The names of the members that hold an archive's own tables.
const (
	symbolIndex   = "/"
	symbolIndex64 = "/SYM64/"
	nameTable     = "//"
)

// Entries lists the members of an archive in GNU's or BSD's format.
func Entries(r *io.SectionReader) (entries []Entry, err error) {
	magic := make([]byte, len(ArchiveMagic))
	if _, err := r.ReadAt(magic, 0); err != nil {
		return nil, err
	}
	isThin := string(magic) == ThinArchiveMagic
	var longNames string
	for at := int64(len(magic)); at < r.Size(); {
		name, size, err := entryHeader(r, at)
		if err != nil {
			return nil, err
		}
		e := Entry{Header: at}
		at += entryHeaderSize
		// Even a thin archive holds its tables.
		if !isThin || name == symbolIndex || name == symbolIndex64 || name == nameTable {
			if size > r.Size()-at {
				return nil, fmt.Errorf("the member at byte %d ends after the file does", e.Header)
			}
			e.Content = io.NewSectionReader(r, at, size)
			// Members are padded to an even size.
			at += size + size%2
		}
		switch name {
		case nameTable:
			longNames, err = readTable(e.Content)
		case symbolIndex:
			err = checkIndex(e.Content, 4, r.Size())
		case symbolIndex64:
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
	// These are offsets in the header, whose fields are text that is padded with spaces.
	const nameEnd, sizeStart, sizeEnd = 16, 48, 58
	header := make([]byte, entryHeaderSize)
	_, err = r.ReadAt(header, at)
	if err == nil {
		size, err = strconv.ParseInt(strings.TrimSpace(string(header[sizeStart:sizeEnd])), 10, 64)
	}
	if err != nil || size < 0 || string(header[sizeEnd:]) != "`\n" {
		return "", 0, fmt.Errorf("no member starts at byte %d", at)
	}
	return strings.TrimSpace(string(header[:nameEnd])), size, nil
}

func readTable(r *io.SectionReader) (string, error) {
	if r.Size() > longestTable {
		return "", fmt.Errorf("a table claims to be of %d bytes", r.Size())
	}
	text, err := io.ReadAll(r)
	return string(text), err
}

// checkIndex detects an archive that was cut off between two members, whose symbol index then points past its end.
// The index starts with a count and that many offsets, each a big-endian number of width bytes.
func checkIndex(index *io.SectionReader, width int, archiveSize int64) error {
	text, err := readTable(index)
	if err != nil {
		return err
	}
	number := func(i int) uint64 {
		var padded [8]byte
		copy(padded[8-width:], text[i*width:])
		return binary.BigEndian.Uint64(padded[:])
	}
	for i := 1; i < len(text)/width && uint64(i) <= number(0); i++ {
		if number(i) >= uint64(archiveSize) {
			return fmt.Errorf("its index names a member at byte %d, after the end of the file", number(i))
		}
	}
	return nil
}

// setName decodes the name field of a header. A long name is stored elsewhere: BSD writes "#1/LENGTH" and puts the
// name before the content, and GNU writes "/OFFSET" into the table of long names.
func (e *Entry) setName(field, longNames string) error {
	length, isBSD := strings.CutPrefix(field, "#1/")
	if isBSD && length != "" && e.Content != nil {
		return e.readBSDName(length)
	}
	e.Name = strings.TrimSuffix(field, "/")
	if reference, isLong := strings.CutPrefix(e.Name, "/"); isLong {
		return e.lookUpGNUName(reference, longNames)
	}
	return nil
}

func (e *Entry) readBSDName(digits string) error {
	length, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || length < 0 || length > e.Content.Size() {
		return e.errNoName()
	}
	name, err := readTable(io.NewSectionReader(e.Content, 0, length))
	e.Name = strings.TrimRight(name, "\x00")
	e.Content = io.NewSectionReader(e.Content, length, e.Content.Size()-length)
	return err
}

// lookUpGNUName takes "OFFSET", or "OFFSET:WITHIN" for a member of a nested archive.
func (e *Entry) lookUpGNUName(reference, longNames string) error {
	digits, within, _ := strings.Cut(strings.TrimSpace(reference), ":")
	offset, err := strconv.Atoi(digits)
	if err != nil || offset < 0 || offset >= len(longNames) {
		return e.errNoName()
	}
	name, _, _ := strings.Cut(longNames[offset:], "\n")
	e.Name = strings.TrimSuffix(name, "/")
	e.Within, _ = strconv.ParseInt(within, 10, 64)
	return nil
}

func (e *Entry) errNoName() error { return fmt.Errorf("the member at byte %d has no name", e.Header) }

package results

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// HeadSize is how much of the start of a file [AsText] returns.
const HeadSize = 64 << 10

// AsText reads a file of results as UTF-8 with line feeds, however an editor saved it.
// It also returns the start of that text, which lasts until the first read.
func AsText(file io.Reader) (text *bufio.Reader, head []byte, err error) {
	text = bufio.NewReaderSize(file, HeadSize)
	// Each byte order mark starts with one of these.
	if first, _ := text.Peek(1); len(first) == 1 && first[0] >= 0xef {
		text = bufio.NewReaderSize(transform.NewReader(text, unicode.BOMOverride(transform.Nop)), HeadSize)
	}
	head, err = text.Peek(HeadSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	if bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') >= 0 {
		text = bufio.NewReaderSize(transform.NewReader(text, runes.Map(crToLF)), HeadSize)
		// The same bytes have just been read.
		head, _ = text.Peek(HeadSize)
	}
	return text, head, nil
}

func crToLF(r rune) rune {
	if r == '\r' {
		return '\n'
	}
	return r
}

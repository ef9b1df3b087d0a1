package results

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// A source reads the lines of a stored run one at a time, so that a large file need not be held whole.
type source struct {
	in *bufio.Reader
	// line is the current one, without the white space at its end. It lasts until the next advance.
	line []byte
	// number counts from 1, and offset is where the line starts, in bytes.
	number, offset int
	// size is the length of the line in the file, with its white space. It is 0 at the end of the file.
	size int
	err  error
}

func newSource(in *bufio.Reader) *source {
	s := &source{in: in}
	s.advance()
	return s
}

func (s *source) atEnd() bool { return s.size == 0 }

func (s *source) startsWith(prefix string) bool { return bytes.HasPrefix(s.line, []byte(prefix)) }

func (s *source) advance() {
	line, err := s.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		start := bytes.Clone(line)
		line, err = s.in.ReadBytes('\n')
		line = append(start, line...)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
		line = nil
	}
	s.number++
	s.offset += s.size
	s.size = len(line)
	end := len(line)
	for end > 0 && isBlank(line[end-1]) {
		end--
	}
	s.line = line[:end]
}

func isBlank(c byte) bool { return c == '\n' || c == ' ' || c == '\t' || c == '\r' }

package results

import (
	"bufio"
	"strings"
	"testing"
)

func TestLinesLongerThanTheBufferKeepTheirTextAndPlaces(t *testing.T) {
	long := strings.Repeat("x", 100)
	s := newSource(bufio.NewReaderSize(strings.NewReader("a \r\n"+long+"\n\nlast"), 16))
	for i, want := range []struct {
		line   string
		offset int
	}{{"a", 0}, {long, 4}, {"", 105}, {"last", 106}} {
		if s.atEnd() || string(s.line) != want.line || s.offset != want.offset || s.number != i+1 {
			t.Fatalf("line %d is %q at offset %d, and line %d should be %+v", s.number, s.line, s.offset, i+1, want)
		}
		s.advance()
	}
	if !s.atEnd() || s.offset != 110 || s.err != nil {
		t.Errorf("after the last line: offset %d, error %v", s.offset, s.err)
	}
}

//go:build linux

package workload

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/optbench/optbench/matrix"
)

// A difference is the first line at which two outputs disagree.
type difference struct {
	line      int
	got, want string
}

// Longer lines are compared in pieces of this size.
const maxLine = 16 << 20

// firstDifference compares two files under the rules, and returns nil if they agree.
func firstDifference(gotPath, wantPath string, rules matrix.Output) (*difference, error) {
	gotLines, err := openLines(gotPath, rules.Ignore)
	if err != nil {
		return nil, err
	}
	defer gotLines.file.Close()
	wantLines, err := openLines(wantPath, rules.Ignore)
	if err != nil {
		return nil, err
	}
	defer wantLines.file.Close()
	for {
		got, errGot := gotLines.next()
		want, errWant := wantLines.next()
		switch {
		case errGot != nil || errWant != nil:
			return nil, errors.Join(errGot, errWant)
		case len(got) == 0 && len(want) == 0:
			return nil, nil //nolint:nilnil // No difference.
		case !linesAgree(got, want, rules.Tolerance):
			at := commonPrefixLength(got, want)
			return &difference{gotLines.line, excerpt(got, at), excerpt(want, at)}, nil
		}
	}
}

func linesAgree(a, b []byte, tolerance float64) bool {
	return bytes.Equal(a, b) || tolerance != 0 && nearlyEqual(string(a), string(b), tolerance)
}

func commonPrefixLength(a, b []byte) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// A lineReader reads the lines of an output without the parts that are ignored.
type lineReader struct {
	file   *os.File
	r      *bufio.Reader
	ignore []*regexp.Regexp
	// line is the number of the last line that was read.
	line int
}

func openLines(path string, ignore []*regexp.Regexp) (*lineReader, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	bufferSize := int(min(info.Size()+1, maxLine))
	return &lineReader{file: f, r: bufio.NewReaderSize(f, bufferSize), ignore: ignore}, nil
}

// next returns the next line, or an empty slice at the end of the file. With patterns to ignore, it removes their
// matches and the line ending, and skips a line that is then blank.
func (l *lineReader) next() ([]byte, error) {
	for {
		line, err := l.r.ReadSlice('\n')
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		l.line++
		if len(l.ignore) == 0 || len(line) == 0 {
			return line, nil
		}
		line = bytes.TrimRight(line, "\r\n")
		for _, pattern := range l.ignore {
			line = pattern.ReplaceAll(line, nil)
		}
		if len(bytes.TrimSpace(line)) > 0 {
			return line, nil
		}
	}
}

var number = regexp.MustCompile(`[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`)

// nearlyEqual lets floating-point numbers differ by a relative tolerance.
// Near zero they may differ by its square, which leaves room for a residue of
// rounding. Integers, such as counts and checksums, must match.
func nearlyEqual(a, b string, tolerance float64) bool {
	// White space is not compared, because a longer number changes the padding of its column.
	words := func(s string) string { return strings.Join(strings.Fields(number.ReplaceAllString(s, " \x00 ")), " ") }
	as, bs := number.FindAllString(a, -1), number.FindAllString(b, -1)
	if len(as) != len(bs) || words(a) != words(b) {
		return false
	}
	for i := range as {
		x, errX := strconv.ParseFloat(as[i], 64)
		y, errY := strconv.ParseFloat(bs[i], 64)
		near := errX == nil && errY == nil && strings.ContainsAny(as[i]+bs[i], ".eE") &&
			math.Abs(x-y) <= tolerance*max(math.Abs(x), math.Abs(y), tolerance)
		if as[i] != bs[i] && !near {
			return false
		}
	}
	return true
}

// excerpt quotes the part of a line around a position.
func excerpt(line []byte, at int) string {
	if len(line) == 0 {
		return "(the end of the output)"
	}
	const before, after = 40, 40
	from, to := max(0, at-before), min(len(line), at+after)
	// Half of a secret would escape being hidden, so cut between words.
	const longestWord = 2000
	for from > 0 && line[from-1] != ' ' && at-from < longestWord {
		from--
	}
	for to < len(line) && line[to] != ' ' && to-at < longestWord {
		to++
	}
	text := strconv.Quote(string(line[from:to]))
	if from > 0 {
		text = "…" + text
	}
	if to < len(line) {
		text += "…"
	}
	return text
}

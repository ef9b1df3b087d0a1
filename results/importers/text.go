package importers

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/optbench/optbench/results"
)

const headSize = results.HeadSize

// open gives a file's text as UTF-8, and its start.
func open(path string) (*bufio.Reader, []byte, io.Closer, error) {
	f, err := results.Open(path)
	if err != nil {
		return nil, nil, nil, err
	}
	r, head, err := results.AsText(f)
	if err != nil {
		return nil, nil, nil, errors.Join(err, f.Close())
	}
	return r, head, f, nil
}

// terminalCode matches what a program prints to colour its text, or to clear a line.
var terminalCode = regexp.MustCompile(`\x1b(\[[\d;?]*[A-Za-z]|\(B)`)

// eachLine calls take with each line of a console's log as a terminal would show it: without colours,
// and without what a carriage return has overwritten. An error gets the number of its line.
func eachLine(r io.Reader, take func(line string) error) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, results.MaxFileSize)
	for n := 1; lines.Scan(); n++ {
		line := lines.Text()
		if strings.Contains(line, "\x1b") {
			line = terminalCode.ReplaceAllString(line, "")
		}
		line = strings.TrimRight(strings.ReplaceAll(line, "\u00a0", " "), " \t\r")
		if err := take(line[strings.LastIndexByte(line, '\r')+1:]); err != nil {
			return &lineError{n, err}
		}
	}
	return lines.Err()
}

// hasLine reports whether a line of text, as [eachLine] gives it, matches a pattern.
func hasLine(text []byte, pattern *regexp.Regexp) (found bool) {
	_ = eachLine(bytes.NewReader(text), func(line string) error {
		found = found || pattern.MatchString(line)
		return nil
	})
	return found
}

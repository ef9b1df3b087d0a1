package fortran

import (
	"iter"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A Dialect says how the lines of a source are read.
type Dialect struct {
	// Fixed is true for fixed form, in which only the first Columns of a line count. With 0 columns, all do.
	Fixed   bool
	Columns int
	// OpenMP says that a line which starts with "!$ " is code.
	OpenMP bool
}

var fixedFormExtensions = []string{".f", ".for", ".ftn", ".fpp"}

// DialectOf gives the dialect in which gfortran reads a file under some flags.
func DialectOf(file string, flags []string) Dialect {
	d := Dialect{Fixed: slices.Contains(fixedFormExtensions, strings.ToLower(filepath.Ext(file))), Columns: 72}
	for _, flag := range flags {
		switch flag {
		case "-ffixed-form":
			d.Fixed = true
		case "-ffree-form":
			d.Fixed = false
		case "-fopenmp", "-fopenmp-simd":
			d.OpenMP = true
		case "-fno-openmp":
			d.OpenMP = false
		}
		if length, ok := strings.CutPrefix(flag, "-ffixed-line-length-"); ok {
			// The word "none" gives 0.
			d.Columns, _ = strconv.Atoi(length)
		}
	}
	return d
}

// A Statement is the text of one, with its continuation lines joined and without its label or comments.
type Statement struct {
	Text string
	// Label is its number, or 0.
	Label int
	// Line and Last are the numbers of its first and last line.
	Line, Last int
}

// Statements splits a source. Directives of the preprocessor are passed over.
func Statements(text string, d Dialect) iter.Seq[Statement] {
	var s splitter
	number := 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		number++
		line = strings.TrimRight(line, "\r\n")
		switch {
		case strings.HasPrefix(line, "#"):
		case d.Fixed:
			s.addFixedLine(line, number, d)
		default:
			s.addFreeLine(line, number, d)
		}
	}
	s.endStatement()
	return slices.Values(s.statements)
}

// A splitter gathers lines into statements.
type splitter struct {
	statements []Statement
	// current is the statement so far, which lies on the lines from first to last.
	current     []byte
	first, last int
	// quote is the one that opened the string in which current ends, or 0.
	quote byte
}

func (s *splitter) endStatement() {
	whole := strings.TrimRight(string(s.current), " \t")
	if text := strings.TrimLeft(whole, " \t0123456789"); text != "" {
		label, _ := strconv.Atoi(blanks.Replace(strings.TrimSuffix(whole, text)))
		s.statements = append(s.statements, Statement{Text: text, Label: label, Line: s.first, Last: s.last})
	}
	s.current, s.quote = s.current[:0], 0
}

// addCode adds part of a line, up to any comment.
func (s *splitter) addCode(code string, number int) {
	for _, b := range []byte(code) {
		switch {
		case s.quote != 0:
			if b == s.quote {
				s.quote = 0
			}
		case b == '\'', b == '"':
			s.quote = b
		case b == '!':
			return
		case b == ';':
			s.endStatement()
			continue
		}
		if len(s.current) == 0 {
			s.first = number
		}
		s.current, s.last = append(s.current, b), number
	}
}

func (s *splitter) addFreeLine(line string, number int, d Dialect) {
	code := strings.TrimLeft(line, " \t\f")
	if rest, ok := strings.CutPrefix(code, "!$"); ok && d.OpenMP && strings.IndexAny(rest, " \t&") == 0 {
		code = strings.TrimLeft(rest, " \t")
	}
	if code == "" || code[0] == '!' {
		return
	}
	// Only an ampersand at the start of a line continues a word.
	code, continuesWord := strings.CutPrefix(code, "&")
	if !continuesWord && len(s.current) > 0 {
		code = " " + code
	}
	s.addCode(code, number)
	end := len(s.current)
	for end > 0 && (s.current[end-1] == ' ' || s.current[end-1] == '\t') {
		end--
	}
	if end > 0 && s.current[end-1] == '&' {
		s.current = s.current[:end-1]
	} else {
		s.endStatement()
	}
}

// margin is the width of a fixed-form line's label and continuation mark.
const margin = 6

func (s *splitter) addFixedLine(line string, number int, d Dialect) {
	if strings.IndexAny(line, "cC*!") == 0 {
		isConditional := d.OpenMP && strings.HasPrefix(line[1:], "$") && strings.IndexAny(line[2:], " \t") == 0
		if !isConditional {
			return
		}
		line = "  " + line[2:]
	}
	line = withoutLeadingTab(line)
	if d.Columns > 0 && len(line) > d.Columns {
		line = line[:d.Columns]
	}
	code := strings.TrimLeft(line, " \t\f")
	isComment := code == "" || code[0] == '!' && len(line)-len(code) != margin-1
	if isComment || len(line) < margin {
		return
	}
	if mark := line[margin-1]; mark == ' ' || mark == '0' {
		s.endStatement()
		s.addCode(strings.Map(onlyDigits, line[:margin-1])+" ", number)
	}
	s.addCode(line[margin:], number)
}

func onlyDigits(r rune) rune {
	if r < '0' || r > '9' {
		return -1
	}
	return r
}

// withoutLeadingTab spells out a tab in the margin. It leads to the code, or to a digit that marks a continuation.
func withoutLeadingTab(line string) string {
	label, code, found := strings.Cut(line, "\t")
	if !found || len(label) >= margin || strings.Contains(label, "!") {
		return line
	}
	if strings.IndexAny(code, "123456789") == 0 {
		return strings.Repeat(" ", margin-1) + code
	}
	return label + strings.Repeat(" ", margin-len(label)) + code
}

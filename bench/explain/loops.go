//go:build linux

package explain

import (
	"regexp"
	"slices"
	"strings"
)

// A span is the first and last line of a loop statement.
type span struct{ first, last int }

type token struct {
	text string
	position
	offset int
}

// lexeme matches what hides brackets and keywords (comments, directives and
// literals), then numbers, words and punctuation.
var lexeme = regexp.MustCompile(
	`(?s)/\*.*?\*/|//(?:\\\r?\n|[^\n])*|#(?:\\\r?\n|/\*.*?\*/|[^\n])*|R"\(.*?\)"|R"\w+\(.*?\)\w+"|` +
		`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\d[\w']*|\w+|::|->|\S`,
)

func isComment(text string) bool { return len(text) > 1 && text[0] == '/' }

func tokens(source string) (list []token) {
	line, lineStart, counted := 1, 0, 0
	for _, at := range lexeme.FindAllStringIndex(source, -1) {
		passed := source[counted:at[0]]
		if i := strings.LastIndexByte(passed, '\n'); i >= 0 {
			line, lineStart = line+strings.Count(passed, "\n"), counted+i+1
		}
		counted = at[0]
		if text := source[at[0]:at[1]]; !isComment(text) && text[0] != '#' {
			list = append(list, token{text, position{line, at[0] - lineStart + 1}, at[0]})
		}
	}
	return list
}

// bareCode drops comments and spacing.
func bareCode(source string) string {
	source = lexeme.ReplaceAllStringFunc(source, func(text string) string {
		if isComment(text) {
			return ""
		}
		return text
	})
	return strings.Join(strings.Fields(source), "")
}

// findLoops gives the loops of C or C++ source, each before those inside it.
// Loops of the source, unlike those of machine code, are the same in any build.
func findLoops(source string) (loops []span) {
	s := newStatements(source)
	for i, t := range s.tokens {
		if t.text == "do" || (t.text == "for" || t.text == "while") && s.is(i+1, "(") && !s.tails[i] {
			loops = append(loops, span{t.line, s.tokens[min(s.end(i), len(s.tokens))-1].line})
		}
	}
	return loops
}

type statements struct {
	tokens []token
	// tails marks each "while" that ends a "do".
	tails map[int]bool
}

func newStatements(source string) statements {
	return statements{tokens: tokens(source), tails: map[int]bool{}}
}

func (s statements) is(i int, text string) bool {
	return 0 <= i && i < len(s.tokens) && s.tokens[i].text == text
}

// end gives the index after the statement that starts at i.
func (s statements) end(i int) int {
	switch {
	case s.is(i, "{"):
		return s.afterGroup(i)
	case s.is(i, "for"), s.is(i, "while"), s.is(i, "switch"):
		return s.end(s.afterGroup(i + 1))
	case s.is(i, "if"):
		if i = s.end(s.afterGroup(i + 1)); s.is(i, "else") {
			return s.end(i + 1)
		}
		return i
	case s.is(i, "do"):
		i = s.end(i + 1)
		s.tails[i] = true
	}
	for i < len(s.tokens) && !s.is(i, ";") && !s.is(i, "}") {
		if s.is(i, "(") || s.is(i, "{") {
			i = s.afterGroup(i)
		} else {
			i++
		}
	}
	return i + 1
}

// afterGroup gives the index after the first pair of brackets from i on.
func (s statements) afterGroup(i int) int {
	for depth := 0; i < len(s.tokens); i++ {
		switch s.tokens[i].text {
		case "(", "{":
			depth++
		case ")", "}":
			if depth--; depth <= 0 {
				return i + 1
			}
		}
	}
	return i
}

// bodyEnd gives the line on which the first block of some source ends, or 0.
func bodyEnd(source string) int {
	s := newStatements(source)
	open := slices.IndexFunc(s.tokens, func(t token) bool { return t.text == "{" })
	if open < 0 {
		return 0
	}
	return s.tokens[s.afterGroup(open)-1].line
}

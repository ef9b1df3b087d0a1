//go:build linux

package source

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

// lexeme matches a token of C or C++. Comments, directives and literals come first, and each is matched whole,
// because the brackets and keywords inside them do not count.
var lexeme = regexp.MustCompile(
	`(?s)/\*.*?\*/|//(?:\\\r?\n|[^\n])*|#(?:\\\r?\n|/\*.*?\*/|[^\n])*|R"\(.*?\)"|R"\w+\(.*?\)\w+"|` +
		`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\d[\w']*|\w+|::|->|\S`,
)

func isComment(text string) bool { return len(text) > 1 && text[0] == '/' }

// tokens splits C or C++ source, and leaves out comments and directives.
func tokens(source string) (list []token) {
	line := 1
	lineStart := 0
	// The newlines before this offset have been counted.
	counted := 0
	for _, match := range lexeme.FindAllStringIndex(source, -1) {
		start, end := match[0], match[1]
		passed := source[counted:start]
		if i := strings.LastIndexByte(passed, '\n'); i >= 0 {
			line += strings.Count(passed, "\n")
			lineStart = counted + i + 1
		}
		counted = start
		text := source[start:end]
		if !isComment(text) && text[0] != '#' {
			list = append(list, token{text, position{line, start - lineStart + 1}, start})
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

// findLoops returns the loops of C or C++ source, outer loops before inner ones.
// Source loops are used because, unlike the loops of machine code, they are the same in every build.
func findLoops(source string) (loops []span) {
	s := newStatements(source)
	for i, t := range s.tokens {
		if s.startsLoop(i) {
			end := min(s.end(i), len(s.tokens))
			loops = append(loops, span{t.line, s.tokens[end-1].line})
		}
	}
	return loops
}

// statements finds where the statements in a list of tokens end.
type statements struct {
	tokens []token
	// doTails holds the index of each "while" that was found to end a "do" loop.
	doTails map[int]bool
}

func newStatements(source string) statements {
	return statements{tokens: tokens(source), doTails: map[int]bool{}}
}

func (s statements) is(i int, text string) bool {
	return 0 <= i && i < len(s.tokens) && s.tokens[i].text == text
}

// isAny reports whether there is a token at i that has one of some texts.
func (s statements) isAny(i int, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return s.is(i, text) })
}

func (s statements) startsLoop(i int) bool {
	if s.is(i, "do") {
		return true
	}
	return s.isAny(i, "for", "while") && s.is(i+1, "(") && !s.doTails[i]
}

// end returns the index after the statement that starts at i.
func (s statements) end(i int) int {
	switch {
	case s.is(i, "{"):
		return s.afterGroup(i)
	case s.isAny(i, "for", "while", "switch"):
		return s.end(s.afterGroup(i + 1))
	case s.is(i, "if"):
		i = s.end(s.afterGroup(i + 1))
		if s.is(i, "else") {
			return s.end(i + 1)
		}
		return i
	case s.is(i, "do"):
		i = s.end(i + 1)
		s.doTails[i] = true
	}
	for i < len(s.tokens) && !s.isAny(i, ";", "}") {
		if s.isAny(i, "(", "{") {
			i = s.afterGroup(i)
		} else {
			i++
		}
	}
	return i + 1
}

// afterGroup returns the index after the first pair of brackets from i on.
func (s statements) afterGroup(i int) int {
	for depth := 0; i < len(s.tokens); i++ {
		switch s.tokens[i].text {
		case "(", "{":
			depth++
		case ")", "}":
			depth--
			if depth <= 0 {
				return i + 1
			}
		}
	}
	return i
}

// bodyEnd returns the line on which the first block of some source ends, or 0.
func bodyEnd(source string) int {
	s := newStatements(source)
	open := slices.IndexFunc(s.tokens, func(t token) bool { return t.text == "{" })
	if open < 0 {
		return 0
	}
	return s.tokens[s.afterGroup(open)-1].line
}

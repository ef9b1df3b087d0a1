package cmdline

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	responseWord  = regexp.MustCompile(`(?s)(?:\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[^\s\\"'])+`)
	responsePiece = regexp.MustCompile(`(?s)\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`)
	escaped       = regexp.MustCompile(`(?s)\\(.)`)
)

// ResponseWords splits text as a compiler reads a response file, with quotes and backslashes and no expansion.
// Compilers print commands in the same syntax.
func ResponseWords(text string) []string {
	words := responseWord.FindAllString(text, -1)
	for i, word := range words {
		words[i] = responsePiece.ReplaceAllStringFunc(word, func(piece string) string {
			if piece[0] != '\\' {
				piece = piece[1 : len(piece)-1]
			}
			return escaped.ReplaceAllString(piece, "$1")
		})
	}
	return words
}

var responseSpecial = regexp.MustCompile(`[\s\\"']`)

// ResponseFile is the inverse of [ResponseWords].
func ResponseFile(words []string) string {
	var text strings.Builder
	for _, word := range words {
		text.WriteString(cmp.Or(responseSpecial.ReplaceAllString(word, `\$0`), `""`) + "\n")
	}
	return text.String()
}

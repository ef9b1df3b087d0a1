package chart

import (
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
)

// asciiWidths holds the widths of the characters from the space on in Arial and Liberation Sans, in hundredths of
// the font's size.
var asciiWidths = [...]int{
	28, 28, 35, 56, 56, 89, 67, 19, 33, 33, 39, 58, 28, 33, 28, 28, // space to /
	56, 56, 56, 56, 56, 56, 56, 56, 56, 56, 28, 28, 58, 58, 58, 56, // 0 to ?
	102, 67, 67, 72, 72, 67, 61, 78, 72, 28, 50, 67, 56, 83, 72, 78, // @ to O
	67, 78, 72, 67, 61, 72, 67, 94, 67, 67, 61, 28, 28, 28, 47, 56, // P to _
	33, 56, 56, 50, 56, 56, 28, 56, 56, 22, 22, 50, 22, 83, 56, 56, // ` to o
	56, 56, 33, 50, 28, 56, 50, 72, 50, 50, 50, 33, 26, 33, 58, // p to ~
}

// textWidth estimates text's pixels. It allows for the wider DejaVu Sans of a system that has neither font.
func textWidth(text string) float64 {
	hundredths := 0
	for _, r := range text {
		switch {
		case ' ' <= r && r <= '~':
			hundredths += asciiWidths[r-' ']
		case r == '…', unicode.IsUpper(r), runewidth.RuneWidth(r) == 2:
			hundredths += 100
		default:
			hundredths += 70
		}
	}
	return 1.14 * fontSize * float64(hundredths) / 100
}

// elide cuts the middle out of text that is too wide, since similar names tend to differ at their ends.
func elide(text string, room float64) string {
	width := textWidth(text)
	if width <= room {
		return text
	}
	runes := []rune(text)
	for keep := int(float64(len(runes)) * room / width); keep > 0; keep-- {
		short := string(runes[:keep/2]) + "…" + string(runes[len(runes)-(keep+1)/2:])
		if textWidth(short) <= room {
			return short
		}
	}
	return "…"
}

func wrap(text string, room float64) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && textWidth(lines[last]+" "+word) <= room {
			lines[last] += " " + word
		} else {
			lines = append(lines, elide(word, room))
		}
	}
	return lines
}

package reporters

import (
	"fmt"
	"strings"
)

// These are the lengths in bytes at which text is cut, so that long names cannot make a report too large for a comment.
const (
	longestName      = 100
	longestPhrase    = 200
	longestNote      = 300
	longestItem      = 400
	longestSentence  = 1000
	longestParagraph = 2000
)

// mostNotes is the number of notes that a gate lists in one place.
const mostNotes = 10

// clip cuts a text that is longer than most bytes.
func clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// few clips the first items of a list, and counts the rest.
func few(items []string, most int) (kept []string) {
	for _, item := range items[:min(most, len(items))] {
		kept = append(kept, clip(item, longestItem))
	}
	if len(items) > most {
		kept = append(kept, fmt.Sprintf("and %d more", len(items)-most))
	}
	return kept
}

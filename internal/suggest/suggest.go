// Package suggest words the error for a name that is not among the valid ones.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	// longest bounds the length of a word that may be a typo, because a distance costs the square of the length.
	longest = 200
	// typoDistance is the most edits that a typo is from the word that was meant.
	typoDistance = 2
	// mostListed is the most valid words that a message lists in full.
	mostListed = 24
)

// Unknown returns the message for a word that is not a valid name of some kind. It suggests the nearest valid
// word. If none is near and there are few, it lists them all.
func Unknown(kind, word string, valid []string) string {
	message := fmt.Sprintf("unknown %s %q", kind, word)
	if len(valid) == 0 || len(word) > longest {
		return message
	}
	nearest, least := "", 0
	for i, candidate := range valid {
		if d := distance(word, candidate); i == 0 || d < least {
			nearest, least = candidate, d
		}
	}
	if least > max(typoDistance, len(word)/2) && len(valid) <= mostListed {
		return fmt.Sprintf("%s (choose from %s)", message, strings.Join(valid, ", "))
	}
	return fmt.Sprintf("%s (did you mean %q?)", message, nearest)
}

// IsTypo reports whether word is at most two edits away from a valid word.
func IsTypo(word string, valid []string) bool {
	return len(word) <= longest &&
		slices.ContainsFunc(valid, func(candidate string) bool { return distance(word, candidate) <= typoDistance })
}

// distance returns the edit distance, ignoring case. One swap of two neighbouring letters counts as one edit.
func distance(word, candidate string) int {
	typed := []rune(strings.ToLower(word))
	candidate = strings.ToLower(candidate)
	if string(typed) == candidate {
		return 0
	}
	for i := 1; i < len(typed) && len(word) == len(candidate); i++ {
		typed[i-1], typed[i] = typed[i], typed[i-1]
		if string(typed) == candidate {
			return 1
		}
		typed[i-1], typed[i] = typed[i], typed[i-1]
	}
	return levenshtein.ComputeDistance(string(typed), candidate)
}

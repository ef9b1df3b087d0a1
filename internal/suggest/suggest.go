// Package suggest words the error for a name that is not among the valid ones.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longest bounds a word that may be a slip, since distances cost its square.
const longest = 200

// Unknown says that word is no valid kind, and names the nearest that is.
// When none is near, it lists a short set in full.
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
	if least > max(2, len(word)/2) && len(valid) <= 24 {
		return fmt.Sprintf("%s (choose from %s)", message, strings.Join(valid, ", "))
	}
	return fmt.Sprintf("%s (did you mean %q?)", message, nearest)
}

// IsTypo reports whether word is a slip or two away from a valid one.
func IsTypo(word string, valid []string) bool {
	return len(word) <= longest &&
		slices.ContainsFunc(valid, func(candidate string) bool { return distance(word, candidate) <= 2 })
}

// distance counts two swapped neighbours as one slip.
func distance(word, candidate string) int {
	typed, candidate := []rune(strings.ToLower(word)), strings.ToLower(candidate)
	for i := 1; i < len(typed) && len(word) == len(candidate); i++ {
		typed[i-1], typed[i] = typed[i], typed[i-1]
		if string(typed) == candidate {
			return 1
		}
		typed[i-1], typed[i] = typed[i], typed[i-1]
	}
	return levenshtein.ComputeDistance(string(typed), candidate)
}

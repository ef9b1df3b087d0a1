// Package linediff aligns two lists of lines.
package linediff

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// A Hunk pairs a range of each list. The two ranges are either equal, or have no line in common.
type Hunk struct{ A, B Range }

// A Range holds the indexes from Start up to, but not including, End.
type Range struct{ Start, End int }

// next returns the empty hunk that begins where h ends.
func (h Hunk) next() Hunk { return Hunk{Range{h.A.End, h.A.End}, Range{h.B.End, h.B.End}} }

// Hunks returns hunks that cover both lists, in order. Some of them may be empty.
func Hunks(a, b []string) []Hunk {
	differ := diffmatchpatch.New()
	// With a time limit, the answer would depend on the host's load.
	differ.DiffTimeout = 0
	// Each distinct line becomes one rune.
	x, y, _ := differ.DiffLinesToRunes(joined(a), joined(b))

	var hunks []Hunk
	var changed Hunk
	for _, edit := range differ.DiffMainRunes(x, y, false) {
		lines := utf8.RuneCountInString(edit.Text)
		switch edit.Type {
		case diffmatchpatch.DiffDelete:
			changed.A.End += lines
		case diffmatchpatch.DiffInsert:
			changed.B.End += lines
		case diffmatchpatch.DiffEqual:
			equal := changed.next()
			equal.A.End += lines
			equal.B.End += lines
			hunks = append(hunks, changed, equal)
			changed = equal.next()
		}
	}
	return append(hunks, changed)
}

// joined ends each line with a newline.
func joined(lines []string) string { return strings.Join(append(slices.Clip(lines), ""), "\n") }

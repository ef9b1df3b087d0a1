package reporters

import (
	"cmp"
	"errors"
	"io"
	"strings"
	"unicode"
)

func isInvisible(r rune) bool { return unicode.IsSpace(r) || unicode.In(r, unicode.Z, unicode.Cf) }

// escapes holds the ways in which a format can escape a colon and an opening bracket.
type escapes struct{ colon, bracket string }

var (
	backslashed = escapes{`\:`, `\[`}
	inJSON      = escapes{`\:`, `\u005b`}
	inMarkup    = escapes{"&#58;", "&#91;"}
	// With these, a parser still reads the same text.
	escapesByFormat = map[string]escapes{
		"json":     inJSON,
		"benchfmt": inJSON,
		"html":     inMarkup,
		"svg":      inMarkup,
		"junit":    inMarkup,
	}
)

// defuse breaks the commands that GitHub's runner obeys: a line of output that starts with
// "::" after any space, or has "##[" anywhere. The runner's comparisons may pass over invisible
// characters, so both are broken with visible ones.
func (s escapes) defuse(text string) string {
	if strings.Contains(text, "::") {
		var defused strings.Builder
		defused.Grow(len(text))
		for line := range strings.Lines(text) {
			if before, after, found := strings.Cut(line, "::"); found && strings.TrimFunc(before, isInvisible) == "" {
				line = before + s.colon + ":" + after
			}
			defused.WriteString(line)
		}
		text = defused.String()
	}
	return strings.ReplaceAll(text, "##[", "##"+s.bracket)
}

// Inert returns lines that neither a terminal nor a CI runner would act on.
func Inert(text string) string { return backslashed.defuse(Printable(text)) }

// Print is Write for a stream that a CI runner may be reading.
func (f Format) Print(w io.Writer, d Document, style Style) error {
	var text strings.Builder
	err := f.Write(&text, d, style)
	_, errWrite := io.WriteString(w, cmp.Or(escapesByFormat[f.Name], backslashed).defuse(text.String()))
	return errors.Join(err, errWrite)
}

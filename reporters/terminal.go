package reporters

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/optbench/optbench/stats"
)

// Width is the most columns that text for a terminal takes.
const Width = 100

const gap = "  "

var cells = &runewidth.Condition{}

var verdictColors = map[stats.Verdict]string{stats.Better: "32", stats.Worse: "31", stats.Unresolved: "33"}

const bold, dim = "1", "2"

type terminal struct {
	strings.Builder
	color bool
}

func writeTerminal(w io.Writer, d Document, style Style) error {
	t := &terminal{color: style.Color}
	d.compose(t)
	_, err := io.WriteString(w, strings.TrimLeft(t.String(), "\n"))
	return err
}

// isPlain reports whether text has only printable characters that take one column each. It knows ASCII and the
// signs in our own figures, so nearly every cell avoids a look-up in the tables of Unicode.
func isPlain(text string) bool {
	for _, r := range text {
		if (r < ' ' || r > '~') && !strings.ContainsRune("…µ±×✓✗", r) {
			return false
		}
	}
	return true
}

// widthOf returns the columns that text takes in a terminal.
func widthOf(text string) int {
	if isPlain(text) {
		return utf8.RuneCountInString(text)
	}
	return cells.StringWidth(text)
}

// Printable replaces the characters that a terminal would act on.
func Printable(text string) string {
	if isPlain(text) {
		return text
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
			return ' '
		case r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func oneLine(text string) string {
	if isPlain(text) {
		return text
	}
	return strings.ReplaceAll(Printable(text), "\n", " ")
}

// Wrap fills text into lines of [Width]. The first starts with lead, and the rest
// with as many spaces, or fewer where a word needs the room.
func Wrap(lead, text string) string {
	indent := widthOf(lead)
	lines := []string{lead}
	used := indent
	space := ""
	for word := range strings.FieldsSeq(Printable(text)) {
		if longer := used + len(space) + widthOf(word); longer <= Width {
			lines[len(lines)-1] += space + word
			used = longer
		} else {
			for _, piece := range pieces(word) {
				lines = append(lines, strings.Repeat(" ", min(indent, Width-widthOf(piece)))+piece)
			}
			used = widthOf(lines[len(lines)-1])
		}
		space = " "
	}
	if len(lines) > 1 && strings.TrimSpace(lines[0]) == "" {
		lines = lines[1:]
	}
	return strings.Join(lines, "\n") + "\n"
}

// pieces divides a word that is longer than a whole line, after a slash if it can. It leaves a shorter word whole.
func pieces(word string) (parts []string) {
	for widthOf(word) > Width {
		head := cells.Truncate(word, Width, "")
		if slash := strings.LastIndex(head, "/"); slash > 0 {
			head = head[:slash+1]
		}
		parts = append(parts, head)
		word = word[len(head):]
	}
	return append(parts, word)
}

func (t *terminal) paint(style, text string) string {
	if !t.color || style == "" {
		return text
	}
	return fmt.Sprintf("\x1b[%sm%s\x1b[0m", style, text)
}

func (t *terminal) heading(title, detail string) {
	if detail != "" {
		title += " (" + detail + ")"
	}
	t.WriteString("\n" + t.paint(bold, strings.TrimSuffix(Wrap("", title), "\n")) + "\n")
}

func (t *terminal) paragraph(text string) { t.WriteString("\n" + Wrap("", text)) }

func (t *terminal) lead(text string) { t.heading(text, "") }

func (t *terminal) conclusion(text string) { t.paragraph(text) }

func (*terminal) charts(func() []figure) {}

// command is never wrapped, so that it can be pasted.
func (t *terminal) command(line string) { t.WriteString(gap + Printable(line) + "\n") }

func (t *terminal) inlineCommand(label, line string) { t.command(label + " " + line) }

func (t *terminal) fold(summary string, content func()) {
	t.heading(summary, "")
	content()
}

func (t *terminal) notes(items []string) {
	for _, item := range items {
		t.WriteString(t.paint(dim, strings.TrimSuffix(Wrap(gap+"- ", item), "\n")) + "\n")
	}
}

func (t *terminal) log(text string) {
	const margin = "  | "
	for line := range strings.SplitSeq(cells.Wrap(Printable(text), Width-len(margin)), "\n") {
		t.WriteString(strings.TrimRight(margin+line, " ") + "\n")
	}
}

// prose writes a grid without its header, since each row reads as a sentence.
func (t *terminal) prose(g grid) {
	widths := make([]int, len(g.header)-1)
	for _, row := range g.rows {
		for i, text := range append([]string{row.name}, row.cells...)[:len(widths)] {
			widths[i] = max(widths[i], widthOf(text))
		}
	}
	for _, row := range g.rows {
		texts := append([]string{row.name}, row.cells...)
		padded := make([]string, len(widths))
		for i, width := range widths {
			padded[i] = cells.FillRight(Printable(texts[i]), width) + gap
		}
		lead := gap + strings.Join(padded, "")
		t.WriteString(strings.TrimRight(Wrap(lead, texts[len(widths)]), " \n") + "\n")
	}
}

// alignment puts words on the left and numbers on the right.
func (g grid) alignment() (alignment tw.Alignment) {
	for i, title := range g.header {
		if i == 0 || title == "verdict" || title == "" || slices.Contains(g.words, title) {
			alignment = append(alignment, tw.AlignLeft)
		} else {
			alignment = append(alignment, tw.AlignRight)
		}
	}
	return alignment
}

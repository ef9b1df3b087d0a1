package reporters

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
)

// hotShare is the part of a build's samples from which an instruction stands out.
const hotShare = 0.05

// A listing is two builds' machine code, side by side. The baseline is on the left, as in a diff.
type listing struct {
	Variants [2]string
	Rows     []listingRow
}

type listingRow struct {
	Sides   [2]listedInstruction
	Differs bool
}

// A listedInstruction is an instruction as a reader sees it. Any of its parts may be empty.
type listedInstruction struct {
	Line, Share, Label string
	// Text lacks the label that it jumps to, which is Jump.
	Text, Jump string
	// Leaves says that the jump leads to code that is not listed.
	Leaves bool
	Hot    bool
}

func composeAssembly(p page, e *results.Explanation) {
	if e.Assembly == nil {
		return
	}
	const legend = "line, share of samples; * marks a hot instruction, and | a difference"
	p.heading("Measured: assembly of "+e.Assembly.Function, legend)
	if h, ok := p.(*htmlPage); ok {
		h.listing(newListing(e))
	} else {
		p.log(newListing(e).sideBySide())
	}
	p.notes([]string{"a timer mostly stops just after the instruction that was slow"})
}

func newListing(e *results.Explanation) listing {
	listed := [2]map[string]bool{{}, {}}
	for _, row := range e.Assembly.Rows {
		listed[0][row.Vs.Label] = true
		listed[1][row.Of.Label] = true
	}
	l := listing{Variants: [2]string{e.Vs.Variant, e.Of.Variant}}
	for _, row := range e.Assembly.Rows {
		if row == (results.AssemblyRow{}) {
			row.Of.Text, row.Vs.Text = "…", "…"
		}
		sides := [2]listedInstruction{listInstruction(row.Vs, listed[0]), listInstruction(row.Of, listed[1])}
		l.Rows = append(l.Rows, listingRow{Sides: sides, Differs: row.Differs})
	}
	return l
}

func listInstruction(in results.Instruction, listedLabels map[string]bool) listedInstruction {
	shown := listedInstruction{
		Label:  in.Label,
		Text:   strings.TrimSuffix(in.Text, in.Jump),
		Jump:   in.Jump,
		Leaves: in.Jump != "" && !listedLabels[in.Jump],
	}
	if in.Line > 0 {
		shown.Line = strconv.Itoa(in.Line)
	}
	if percent := math.Round(100 * in.Share); percent > 0 {
		shown.Share = fmt.Sprintf("%.0f%%", percent)
		shown.Hot = percent >= 100*hotShare
	}
	return shown
}

// sideBySide gives the listing as text that fits a terminal.
func (l listing) sideBySide() string {
	const column = (Width - len("  | ") - len(" | ")) / 2
	join := func(left, mark, right string) string {
		left = cells.FillRight(cells.Truncate(left, column, "…"), column)
		return strings.TrimRight(left+" "+mark+" "+cells.Truncate(right, column, "…"), " ")
	}
	left, right := l.column(0), l.column(1)
	lines := []string{join(l.Variants[0], " ", l.Variants[1])}
	for i, row := range l.Rows {
		mark := " "
		if row.Differs {
			mark = "|"
		}
		lines = append(lines, join(left[i], mark, right[i]))
	}
	return strings.Join(lines, "\n")
}

// column gives one side's lines, with their parts aligned.
func (l listing) column(side int) (lines []string) {
	digits, labelWidth := 1, 0
	for _, row := range l.Rows {
		in := row.Sides[side]
		digits = max(digits, len(in.Line))
		if in.Label != "" {
			labelWidth = max(labelWidth, len(in.Label+": "))
		}
	}
	for _, row := range l.Rows {
		in := row.Sides[side]
		mark, label, text := " ", "", in.Text+in.Jump
		if in.Hot {
			mark = "*"
		}
		if in.Label != "" {
			label = in.Label + ":"
		}
		if in.Leaves {
			text += " (not shown)"
		}
		lines = append(lines, fmt.Sprintf("%*s %3s%s %-*s%s", digits, in.Line, in.Share, mark, labelWidth, label, text))
	}
	return lines
}

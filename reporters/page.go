package reporters

// A page receives the parts of a document for people, in order. All text is
// plain; each format escapes it.
type page interface {
	// lead is the answer, which stands out from what supports it.
	lead(text string)
	// conclusion is an answer that comes last, or first where a reader starts at the top.
	conclusion(text string)
	heading(title, detail string)
	paragraph(text string)
	notes(items []string)
	// log is text whose lines and spaces matter, and command a line to paste.
	log(text string)
	command(line string)
	table(g grid)
	// charts calls draw only if the format can show what it draws.
	charts(draw func() []figure)
	// fold holds what a reader may open, where a format can hide it.
	fold(summary string, content func())
}

// An inlining page can put a command on one line with its label.
type inlining interface{ inlineCommand(label, line string) }

func labelledCommand(p page, label, line string) {
	if short, ok := p.(inlining); ok {
		short.inlineCommand(label, line)
		return
	}
	p.paragraph(label)
	p.command(line)
}

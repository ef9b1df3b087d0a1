package chart

// A Frame is a box of a [Flame] graph. Its weight is at least its callees' together.
type Frame struct {
	Label, Tip string
	Weight     float64
	Tile       Tile
	Callees    []*Frame
}

// Flame draws each frame above those that it calls, as wide as its weight. The whole
// width stands for the weight full, so graphs that are given the same one can be compared.
func Flame(root *Frame, full float64) Drawing {
	const (
		tall     = 20    // pixels of one row
		deepest  = 48    // rows
		thinnest = 0.003 // share of the width below which a frame is left out
		legible  = 0.025 // share of the width below which a frame has no label
	)
	if !known(root.Weight) || root.Weight <= 0 {
		return Drawing{}
	}
	var c canvas
	rows := 0
	var draw func(f *Frame, x float64, depth int)
	draw = func(f *Frame, x float64, depth int) {
		width := f.Weight / full
		if depth == 0 {
			// However little it weighs, there is something to see.
			width = max(width, thinnest)
		}
		if width < thinnest || depth == deepest {
			return
		}
		rows = max(rows, depth+1)
		// An svg element cuts its label off at whatever width the page gives it.
		const element = `<svg x="%s" y="%d" width="%s" height="%d" class="cut"><title>%s</title>`
		c.printf(element, percent(x), depth*tall, percent(width), tall, escape(f.Tip))
		c.rect(0, 1, 0, tall, "frame "+f.Tile.Class())
		label := Tile{Tone: f.Tile.Tone}
		if width >= legible {
			label.Text = f.Label
		}
		c.textBeside(0, 3, 14, "", label.Label())
		c.WriteString("</svg>")
		for _, callee := range f.Callees {
			draw(callee, x, depth+1)
			x += callee.Weight / full
		}
	}
	draw(root, 0, 0)
	return c.drawing(rows * tall)
}

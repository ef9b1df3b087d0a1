package chart

import (
	"math"
	"strconv"
	"strings"
)

// A Tile is a cell of a [Heat] map.
type Tile struct {
	Text string
	Tone Tone
	// Ratio sets the depth of the colour.
	Ratio float64
}

// Label is the tile's text after the sign of its tone.
func (t Tile) Label() string { return strings.TrimSpace(t.Tone.Sign() + " " + t.Text) }

// Class names the tile's colour and its depth, for a style sheet.
func (t Tile) Class() string {
	depth := 0
	if t.Tone == Better || t.Tone == Worse {
		depth = 1
		for _, step := range []float64{1.08, 1.25} {
			if math.Abs(math.Log(t.Ratio)) > math.Log(step) {
				depth++
			}
		}
	}
	return strings.TrimSpace(string(t.Tone) + " tint" + strconv.Itoa(depth))
}

// A Heat is a table of tiles. A tile without text is a gap.
type Heat struct {
	Columns []HeatColumn
	Rows    []HeatRow
}

// A HeatColumn is a column's title. A starred one stands out.
type HeatColumn struct {
	Name    string
	Starred bool
}

// Star is the sign of a starred column.
const Star = "★"

// Label is the column's name after its star.
func (c HeatColumn) Label() string {
	if c.Starred {
		return Star + " " + c.Name
	}
	return c.Name
}

// A HeatRow has a tile for each column.
type HeatRow struct {
	Name  string
	Tiles []Tile
	// Summary marks a row that sums up those above it.
	Summary bool
}

// Draw draws the map.
func (h Heat) Draw() Drawing {
	const tall, widest = 24, 200
	if len(h.Rows) == 0 {
		return Drawing{}
	}
	// These are the widths in pixels of the names and of each column of tiles.
	names := 0.0
	column := 76.0
	for _, row := range h.Rows {
		names = max(names, min(widest, textWidth(row.Name)))
		for _, tile := range row.Tiles {
			column = max(column, textWidth(tile.Label())+4)
		}
	}
	for _, title := range h.Columns {
		column = max(column, min(widest/2, textWidth(title.Label()))+8)
	}
	width := names + 8 + column*float64(len(h.Columns))
	edge := func(i float64) float64 { return (names + 8 + column*i) / width }
	var c canvas
	for i, title := range h.Columns {
		class := "mid faint"
		if title.Starred {
			class = "mid title"
		}
		c.name(edge(float64(i)+0.5), fontSize, class, title.Label(), column-8)
	}
	y := lineHeight + 2
	for n, row := range h.Rows {
		if n > 0 && row.Summary && !h.Rows[n-1].Summary {
			c.line(0, y+3, 1, y+3, "axis")
			y += 6
		}
		c.name(0, y+lineHeight, "", row.Name, names)
		for i, tile := range row.Tiles {
			if tile.Text != "" {
				c.rect(edge(float64(i)), edge(float64(i+1)), y, tall, "frame "+tile.Class())
				c.text(edge(float64(i)+0.5), y+lineHeight, "mid", tile.Label())
			}
		}
		y += tall
	}
	d := c.drawing(y)
	d.MinWidth = int(width)
	return d
}

package reporters

import (
	"io"
	"slices"

	"github.com/optbench/optbench/reporters/chart"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A figure is a chart in a document.
type figure struct {
	// subject names what the figure shows. On a page, the heading above the figure already says that.
	subject string
	chart.Figure
	// heat, if set, is drawn in its place, or made a table where a format can colour one.
	heat *chart.Heat
	// wide asks for the whole width of a page.
	wide bool
}

func newFigure(subject, title, caption string, d chart.Drawing) figure {
	return figure{subject: subject, Figure: chart.Figure{Title: title, Caption: caption, Drawing: d}}
}

// drawn leaves out the figures that have nothing to show.
func drawn(draw func() []figure) []figure {
	return slices.DeleteFunc(draw(), func(f figure) bool { return f.Empty() && f.heat == nil })
}

// alone returns the figure as it stands outside a page.
func (f figure) alone() chart.Figure {
	if f.heat != nil {
		f.Drawing = f.heat.Draw()
	}
	if f.subject != "" {
		f.Title = f.subject + ": " + f.Title
	}
	f.Title = Printable(f.Title)
	return f.Figure
}

func spelling(unit results.Unit) chart.Spelling {
	return func(x float64) string { return quantity(x, unit) }
}

// ratioRow shades the ratios within a margin.
func ratioRow(name string, c stats.Comparison, marks string, margin float64) chart.Ratio {
	return chart.Ratio{
		Name: name, Value: change(c.Ratio) + " " + string(c.Verdict) + marks, Tone: chart.Tone(c.Verdict),
		Center: c.Ratio.Center, Lo: c.Ratio.Lo, Hi: c.Ratio.Hi,
		Band: chart.Band{From: 1 - margin, To: 1 + margin},
	}
}

// An illustrated document has charts.
type illustrated interface{ illustrated() }

// showsCharts reports whether a page displays charts itself.
func showsCharts(p page) bool {
	switch p.(type) {
	case *htmlPage, *gallery:
		return true
	}
	return false
}

// A gallery is a page that keeps only the charts.
type gallery struct{ figures []chart.Figure }

func writeSVG(w io.Writer, d Document, _ Style) error {
	var g gallery
	d.compose(&g)
	return chart.WriteSVG(w, Printable(d.title()), g.figures)
}

func (g *gallery) charts(draw func() []figure) {
	for _, f := range drawn(draw) {
		g.figures = append(g.figures, f.alone())
	}
}

func (*gallery) fold(_ string, content func()) { content() }

func (*gallery) lead(string)            {}
func (*gallery) conclusion(string)      {}
func (*gallery) heading(string, string) {}
func (*gallery) paragraph(string)       {}
func (*gallery) notes([]string)         {}
func (*gallery) log(string)             {}
func (*gallery) command(string)         {}
func (*gallery) table(grid)             {}

package reporters

import (
	"fmt"
	"maps"
	"slices"

	"github.com/optbench/optbench/reporters/chart"
	"github.com/optbench/optbench/results"
)

func (Explanations) illustrated() {}

// A call is a node in the tree of a build's stacks. Its time includes that of its callees.
type call struct {
	time    float64
	callees map[string]*call
}

func (c *call) add(frames []string, time float64) {
	c.time += time
	if len(frames) == 0 {
		return
	}
	name := frames[0]
	if c.callees[name] == nil {
		c.callees[name] = &call{callees: map[string]*call{}}
	}
	// Recursion is one frame, however many functions it goes through.
	for i, frame := range slices.Backward(frames) {
		if frame == name {
			c.callees[name].add(frames[i+1:], time)
			return
		}
	}
}

// frame colours a call by its function's verdict, so that noise gets no colour. Library code takes the verdict of
// the function under which it is counted, if it moved in the same direction.
func (c *call) frame(name string, under results.FunctionTime, functions map[string]results.FunctionTime) *chart.Frame {
	f := &chart.Frame{
		Label:  clip(name, 200),
		Weight: c.time,
		Tip:    fmt.Sprintf("%s: %s here", clip(name, 400), seconds(c.time)),
	}
	var of, vs float64
	if own, ok := functions[name]; ok {
		under = own
		of, vs = own.Of, own.Vs
	} else if i := slices.IndexFunc(under.Within, func(l results.LibraryTime) bool { return l.Name == name }); i >= 0 {
		of, vs = under.Within[i].Of, under.Within[i].Vs
	}
	if under.MovedLike(of, vs) {
		f.Tip += fmt.Sprintf("; its own time went from %s to %s", seconds(vs), seconds(of))
		f.Tile = chart.Tile{Tone: chart.Tone(under.Verdict), Ratio: of / vs}
	}
	for _, callee := range slices.Sorted(maps.Keys(c.callees)) {
		f.Callees = append(f.Callees, c.callees[callee].frame(callee, under, functions))
	}
	return f
}

// flameGraphs draws each build's stacks. One graph of both would take a call
// that tail-call elimination hides in one build for a change in time.
func flameGraphs(e *results.Explanation) []figure {
	functions := map[string]results.FunctionTime{}
	for _, f := range e.Functions {
		functions[f.Name] = f
	}
	of := &call{callees: map[string]*call{}}
	vs := &call{callees: map[string]*call{}}
	for _, s := range e.Stacks {
		of.add(s.Frames, s.Of)
		vs.add(s.Frames, s.Vs)
	}
	graph := func(side results.Side, root *call, caption string) figure {
		frames := root.frame("all, "+seconds(root.time), results.FunctionTime{}, functions)
		title := "Differential flame graph of " + side.Variant
		drawing := chart.Flame(frames, max(of.time, vs.time))
		f := newFigure(e.Workload, title, seconds(root.time)+" in all. "+caption, drawing)
		f.wide = true
		return f
	}
	return []figure{
		graph(e.Of, of, "Both graphs have one scale, and callers above what they call. "+
			"Marked are the functions whose own time is ✓ better or ✗ worse than in "+e.Vs.Variant+"."),
		graph(e.Vs, vs, "The baseline, with the same marks. It shows what "+e.Of.Variant+" no longer does."),
	}
}

func metricCharts(e *results.Explanation) []figure {
	var rows []chart.Ratio
	for _, m := range e.Metrics {
		margin := e.Plan.Margin
		if m.Unit.Exact() {
			margin = 0
		}
		if m.Ratio.Center > 0 && m.Of+m.Vs > 0 {
			rows = append(rows, ratioRow(m.Name, m.Comparison, "", margin))
		}
	}
	return ratioFigures(e.Workload, "Change in each metric", marginCaption(e.Plan.Margin), rows)
}

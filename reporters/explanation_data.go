package reporters

import (
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

type jsonExplanation struct {
	Workload   string           `json:"workload"`
	Of         jsonSide         `json:"of"`
	Vs         jsonSide         `json:"vs"`
	Status     results.Status   `json:"status"`
	Reason     string           `json:"reason"`
	Summary    []string         `json:"summary"`
	Culprit    string           `json:"culprit"`
	Identical  bool             `json:"identical"`
	Metrics    []jsonMetricPair `json:"metrics"`
	Sampling   *jsonSampling    `json:"sampling"`
	Functions  []jsonFunction   `json:"functions"`
	Loops      []jsonLoop       `json:"loops"`
	Decisions  []jsonDecision   `json:"decisions"`
	Edits      []jsonEdit       `json:"edits"`
	Sections   []jsonSize       `json:"sections"`
	Symbols    []jsonSize       `json:"symbols"`
	Assembly   *jsonAssembly    `json:"assembly"`
	Stacks     []jsonStack      `json:"stacks"`
	Inferences []string         `json:"inferences"`
	Notes      []string         `json:"notes"`
}

type jsonSide struct {
	Variant string `json:"variant"`
	Binary  string `json:"binary"`
	Altered bool   `json:"altered"`
}

type jsonPlace struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Removed bool   `json:"removed,omitempty"`
}

type jsonSides struct {
	Of number `json:"of"`
	Vs number `json:"vs"`
}

func sides(of, vs float64) jsonSides { return jsonSides{number(of), number(vs)} }

type jsonMetricPair struct {
	Name string `json:"name"`
	jsonSides
	jsonRatio
	N int    `json:"n"`
	P number `json:"p"`
}

type jsonTime struct {
	jsonSides
	Difference number        `json:"difference"`
	Lo         number        `json:"lo"`
	Hi         number        `json:"hi"`
	Verdict    stats.Verdict `json:"verdict"`
}

func newTime(c results.TimeChange) jsonTime {
	d := c.Difference
	return jsonTime{sides(c.Of, c.Vs), number(d.Center), number(d.Lo), number(d.Hi), c.Verdict}
}

type jsonSampling struct {
	Rounds  int      `json:"rounds"`
	Samples int      `json:"samples"`
	Period  number   `json:"period"`
	Total   jsonTime `json:"total"`
	// PerIteration is false where times are of a whole execution.
	PerIteration bool `json:"per_iteration"`
}

type jsonFunction struct {
	Name string `json:"name"`
	jsonPlace
	jsonTime
	Within []jsonSize `json:"within"`
}

type jsonLoop struct {
	Function string `json:"function"`
	jsonPlace
	Text string `json:"text"`
	jsonTime
}

type jsonDecision struct {
	Kind results.Optimisation `json:"kind"`
	Only string               `json:"only"`
	jsonPlace
	Function string `json:"function"`
	Callee   string `json:"callee,omitempty"`
	Remark   string `json:"remark"`
	Refusal  string `json:"refusal"`
	jsonSides
}

type jsonEdit struct {
	Kind     results.SourceEditKind `json:"kind"`
	Function string                 `json:"function"`
	jsonPlace
}

// A jsonSize is how much of something each build has.
type jsonSize struct {
	Name string `json:"name"`
	jsonSides
}

type jsonAssembly struct {
	Function string            `json:"function"`
	Rows     []jsonAssemblyRow `json:"rows"`
}

type jsonAssemblyRow struct {
	Of      jsonInstruction `json:"of,omitzero"`
	Vs      jsonInstruction `json:"vs,omitzero"`
	Differs bool            `json:"differs,omitempty"`
}

type jsonInstruction struct {
	Text  string  `json:"text"`
	Label string  `json:"label,omitempty"`
	Jump  string  `json:"jump,omitempty"`
	Line  int     `json:"line"`
	Share float64 `json:"share"`
}

type jsonStack struct {
	Frames []string `json:"frames"`
	jsonSides
}

// converted applies a function to each item. The result is never nil, so that it encodes as a list.
func converted[From, To any](list []From, convert func(From) To) []To {
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = convert(item)
	}
	return out
}

func (all Explanations) writeJSON(w io.Writer) error {
	out := struct {
		Schema       int               `json:"schema"`
		Comparisons  []jsonComparison  `json:"comparisons"`
		Explanations []jsonExplanation `json:"explanations"`
	}{jsonSchema, []jsonComparison{}, converted(all, newExplanation)}
	for _, e := range all {
		for _, m := range e.Metrics {
			out.Comparisons = append(out.Comparisons, jsonComparison{
				Workload:  e.Workload,
				jsonRatio: newRatio(e.Of.Variant, e.Vs.Variant, m.Unit, m.Comparison),
				N:         m.N,
				P:         number(m.P),
				Paired:    m.N > 1,
				Total:     number(m.Totals.Ratio),
				Layouts:   m.Layouts,
				Tail:      m.Tail,
				Identical: e.Identical && !m.Unit.OfBuild(),
			})
		}
	}
	return encodeJSON(w, out)
}

func newExplanation(e *results.Explanation) jsonExplanation {
	size := func(c results.SizeChange) jsonSize { return jsonSize{c.Name, sides(float64(c.Of), float64(c.Vs))} }
	library := func(l results.LibraryTime) jsonSize { return jsonSize{l.Name, sides(l.Of, l.Vs)} }
	out := jsonExplanation{
		Workload:   e.Workload,
		Of:         jsonSide(e.Of),
		Vs:         jsonSide(e.Vs),
		Status:     e.Status,
		Reason:     e.Reason,
		Culprit:    culpritName(e),
		Identical:  e.Identical,
		Summary:    orEmpty(explanationSummary(e)),
		Inferences: inferenceTexts(e),
		Notes:      orEmpty(explanationNotes(e)),
		Sections:   converted(e.Sections, size),
		Symbols:    converted(e.Symbols, size),
		Metrics: converted(e.Metrics, func(m results.MetricChange) jsonMetricPair {
			ratio := newRatio(e.Of.Variant, e.Vs.Variant, m.Unit, m.Comparison)
			return jsonMetricPair{m.Name, sides(m.Of, m.Vs), ratio, m.N, number(m.P)}
		}),
		Functions: converted(e.Functions, func(f results.FunctionTime) jsonFunction {
			return jsonFunction{f.Name, jsonPlace(f.Place), newTime(f.TimeChange), converted(f.Within, library)}
		}),
		Loops: converted(e.Loops, func(l results.LoopTime) jsonLoop {
			return jsonLoop{l.Function, jsonPlace(l.Place), l.Text, newTime(l.TimeChange)}
		}),
		Decisions: converted(e.Decisions, func(d results.Decision) jsonDecision {
			at := jsonPlace(d.Place)
			return jsonDecision{d.Kind, d.Only, at, d.Function, d.Callee, d.Remark, d.Refusal, sides(d.Of, d.Vs)}
		}),
		Edits: converted(e.Edits, func(edit results.SourceEdit) jsonEdit {
			return jsonEdit{edit.Kind, edit.Function, jsonPlace(edit.Place)}
		}),
		Stacks: converted(e.Stacks, func(s results.Stack) jsonStack { return jsonStack{s.Frames, sides(s.Of, s.Vs)} }),
	}
	if s := e.Sampling; s != nil {
		out.Sampling = &jsonSampling{s.Rounds, s.Samples, number(s.Period), newTime(s.Total), s.PerIteration}
	}
	if a := e.Assembly; a != nil {
		out.Assembly = &jsonAssembly{a.Function, converted(a.Rows, func(r results.AssemblyRow) jsonAssemblyRow {
			return jsonAssemblyRow{jsonInstruction(r.Of), jsonInstruction(r.Vs), r.Differs}
		})}
	}
	return out
}

// records returns a line for each metric, function, loop, decision, edit and size. The columns lo and hi bound the
// ratio if the line has one, and otherwise the difference.
func (all Explanations) records() [][]string {
	const header = "kind workload variant baseline name file line unit of vs difference ratio lo hi verdict detail"
	records := [][]string{strings.Fields(header)}
	for _, e := range all {
		for _, l := range explanationLines(e) {
			line := ""
			if l.at.Line > 0 {
				line = strconv.Itoa(l.at.Line)
			}
			if l.figures == nil {
				l.figures = amounts(math.NaN(), math.NaN())
			}
			about := texts(l.kind, e.Workload, e.Of.Variant, e.Vs.Variant, l.name, l.at.File, line, string(l.unit))
			records = append(records, slices.Concat(about, numbers(l.figures...), texts(string(l.verdict), l.detail)))
		}
	}
	return records
}

// An explanationLine is one line of the CSV report.
type explanationLine struct {
	kind, name string
	at         results.Place
	unit       results.Unit
	// figures holds the columns from "of" to "hi", or is nil.
	figures []float64
	verdict stats.Verdict
	detail  string
}

// amounts returns the figures of two values that have no interval.
func amounts(of, vs float64) []float64 {
	return []float64{of, vs, of - vs, math.NaN(), math.NaN(), math.NaN()}
}

func timeLine(kind, name string, at results.Place, c results.TimeChange, detail string) explanationLine {
	figures := []float64{c.Of, c.Vs, c.Difference.Center, math.NaN(), c.Difference.Lo, c.Difference.Hi}
	return explanationLine{kind, name, at, results.Time, figures, c.Verdict, detail}
}

func explanationLines(e *results.Explanation) (lines []explanationLine) {
	add := func(l explanationLine) { lines = append(lines, l) }
	summary := e.Reason + strings.Join(explanationSummary(e), " ")
	add(explanationLine{kind: "summary", name: string(e.Status), detail: summary})
	for _, m := range e.Metrics {
		figures := []float64{m.Of, m.Vs, math.NaN(), m.Ratio.Center, m.Ratio.Lo, m.Ratio.Hi}
		add(explanationLine{kind: "metric", name: m.Name, unit: m.Unit, figures: figures, verdict: m.Verdict})
	}
	for _, f := range e.Functions {
		add(timeLine("function", f.Name, f.Place, f.TimeChange, ""))
	}
	for _, l := range e.Loops {
		add(timeLine("loop", l.Function, l.Place, l.TimeChange, l.Text))
	}
	for _, d := range e.Decisions {
		detail := strings.TrimSuffix(string(d.Kind)+" only by "+d.Only+": "+d.Callee, ": ")
		add(explanationLine{"decision", d.Function, d.Place, results.Time, amounts(d.Of, d.Vs), "", detail})
	}
	for _, edit := range e.Edits {
		add(explanationLine{kind: "edit", name: edit.Function, at: edit.Place, detail: string(edit.Kind)})
	}
	addSizes := func(kind string, changes []results.SizeChange) {
		for _, c := range changes {
			add(explanationLine{kind: kind, name: c.Name, unit: "B", figures: amounts(float64(c.Of), float64(c.Vs))})
		}
	}
	addSizes("section", e.Sections)
	addSizes("symbol", e.Symbols)
	for _, text := range inferenceTexts(e) {
		add(explanationLine{kind: "inference", detail: text})
	}
	for _, text := range explanationNotes(e) {
		add(explanationLine{kind: "note", detail: text})
	}
	return lines
}

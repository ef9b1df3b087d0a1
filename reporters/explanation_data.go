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
	Identical  bool             `json:"identical"`
	Metrics    []jsonMetricPair `json:"metrics"`
	Sampling   *jsonSampling    `json:"sampling"`
	Functions  []jsonFunction   `json:"functions"`
	Loops      []jsonLoop       `json:"loops"`
	Decisions  []jsonDecision   `json:"decisions"`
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
	return jsonTime{
		sides(c.Of, c.Vs),
		number(c.Difference.Center),
		number(c.Difference.Lo),
		number(c.Difference.Hi),
		c.Verdict,
	}
}

type jsonSampling struct {
	Rounds  int      `json:"rounds"`
	Samples int      `json:"samples"`
	Period  number   `json:"period"`
	Total   jsonTime `json:"total"`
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

// converted is never nil, so that it encodes as a list.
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
	out := jsonExplanation{
		Workload:   e.Workload,
		Of:         jsonSide(e.Of),
		Vs:         jsonSide(e.Vs),
		Status:     e.Status,
		Reason:     e.Reason,
		Identical:  e.Identical,
		Summary:    orEmpty(e.Summary),
		Inferences: orEmpty(e.Inferences),
		Notes:      orEmpty(e.Notes),
		Sections:   converted(e.Sections, size),
		Symbols:    converted(e.Symbols, size),
		Metrics: converted(e.Metrics, func(m results.MetricChange) jsonMetricPair {
			return jsonMetricPair{
				m.Name,
				sides(m.Of, m.Vs),
				newRatio(e.Of.Variant, e.Vs.Variant, m.Unit, m.Comparison),
				m.N,
				number(m.P),
			}
		}),
		Functions: converted(e.Functions, func(f results.FunctionTime) jsonFunction {
			within := converted(
				f.Within,
				func(l results.LibraryTime) jsonSize { return jsonSize{l.Name, sides(l.Of, l.Vs)} },
			)
			return jsonFunction{f.Name, jsonPlace(f.Place), newTime(f.TimeChange), within}
		}),
		Loops: converted(e.Loops, func(l results.LoopTime) jsonLoop {
			return jsonLoop{l.Function, jsonPlace(l.Place), l.Text, newTime(l.TimeChange)}
		}),
		Decisions: converted(e.Decisions, func(d results.Decision) jsonDecision {
			return jsonDecision{
				d.Kind,
				d.Only,
				jsonPlace(d.Place),
				d.Function,
				d.Callee,
				d.Remark,
				d.Refusal,
				sides(d.Of, d.Vs),
			}
		}),
		Stacks: converted(e.Stacks, func(s results.Stack) jsonStack { return jsonStack{s.Frames, sides(s.Of, s.Vs)} }),
	}
	if s := e.Sampling; s != nil {
		out.Sampling = &jsonSampling{s.Rounds, s.Samples, number(s.Period), newTime(s.Total)}
	}
	if a := e.Assembly; a != nil {
		out.Assembly = &jsonAssembly{a.Function, converted(a.Rows, func(r results.AssemblyRow) jsonAssemblyRow {
			return jsonAssemblyRow{jsonInstruction(r.Of), jsonInstruction(r.Vs), r.Differs}
		})}
	}
	return out
}

// records gives a line for each metric, function, loop, decision and size. The
// interval is that of the ratio if the line has one, and else of the difference.
func (all Explanations) records() [][]string {
	records := [][]string{
		strings.Fields(
			"kind workload variant baseline name file line unit of vs difference ratio lo hi verdict detail",
		),
	}
	none := math.NaN()
	for _, e := range all {
		add := func(kind, name string, at results.Place, unit results.Unit, figures []string, verdict stats.Verdict, detail string) {
			line := ""
			if at.Line > 0 {
				line = strconv.Itoa(at.Line)
			}
			records = append(records, slices.Concat(
				texts(
					kind,
					e.Workload,
					e.Of.Variant,
					e.Vs.Variant,
					name,
					at.File,
					line,
					string(unit),
				),
				figures,
				texts(string(verdict), detail),
			))
		}
		plain := func(of, vs float64) []string { return numbers(of, vs, of-vs, none, none, none) }
		timed := func(kind, name string, at results.Place, c results.TimeChange, detail string) {
			add(
				kind,
				name,
				at,
				results.Time,
				numbers(c.Of, c.Vs, c.Difference.Center, none, c.Difference.Lo, c.Difference.Hi),
				c.Verdict,
				detail,
			)
		}
		add(
			"summary",
			string(e.Status),
			results.Place{},
			"",
			plain(none, none),
			"",
			e.Reason+strings.Join(e.Summary, " "),
		)
		for _, m := range e.Metrics {
			add(
				"metric",
				m.Name,
				results.Place{},
				m.Unit,
				numbers(m.Of, m.Vs, none, m.Ratio.Center, m.Ratio.Lo, m.Ratio.Hi),
				m.Verdict,
				"",
			)
		}
		for _, f := range e.Functions {
			timed("function", f.Name, f.Place, f.TimeChange, "")
		}
		for _, l := range e.Loops {
			timed("loop", l.Function, l.Place, l.TimeChange, l.Text)
		}
		for _, d := range e.Decisions {
			add(
				"decision",
				d.Function,
				d.Place,
				results.Time,
				plain(d.Of, d.Vs),
				"",
				strings.TrimSuffix(string(d.Kind)+" only by "+d.Only+": "+d.Callee, ": "),
			)
		}
		for i, changes := range [][]results.SizeChange{e.Sections, e.Symbols} {
			for _, c := range changes {
				add(
					[]string{"section", "symbol"}[i],
					c.Name,
					results.Place{},
					"B",
					plain(float64(c.Of), float64(c.Vs)),
					"",
					"",
				)
			}
		}
		for i, lines := range [][]string{e.Inferences, e.Notes} {
			for _, text := range lines {
				add([]string{"inference", "note"}[i], "", results.Place{}, "", plain(none, none), "", text)
			}
		}
	}
	return records
}

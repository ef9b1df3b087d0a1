package reporters

import (
	"cmp"
	"io"
	"math"

	"github.com/optbench/optbench/results"
)

type jsonBisection struct {
	Schema   int          `json:"schema"`
	Summary  string       `json:"summary"`
	Culprits []string     `json:"culprits"`
	Suspects []string     `json:"suspects,omitempty"`
	Workload string       `json:"workload"`
	Variant  string       `json:"variant"`
	Unit     results.Unit `json:"unit,omitempty"`
	Step     *jsonProbe   `json:"step,omitempty"`
	Net      *jsonProbe   `json:"net,omitempty"`
	Pass     *jsonPass    `json:"pass,omitempty"`
	Shares   []jsonCause  `json:"shares,omitempty"`
	Line     string       `json:"line,omitempty"`
	Advice   string       `json:"advice,omitempty"`
	Explain  string       `json:"explain,omitempty"`
	Notes    []string     `json:"notes,omitempty"`
	Probes   []jsonProbe  `json:"probes"`
}

type jsonProbe struct {
	Of    string       `json:"of"`
	Vs    string       `json:"vs"`
	N     int          `json:"n"`
	Sign  results.Sign `json:"sign"`
	Note  string       `json:"note,omitempty"`
	Ratio number       `json:"ratio"`
	Lo    number       `json:"lo"`
	Hi    number       `json:"hi"`
}

func newJSONProbe(p results.Probe) jsonProbe {
	nullIfZero := func(x float64) number { return number(cmp.Or(x, math.NaN())) }
	return jsonProbe{p.Of, p.Vs, p.Rounds, p.Sign, p.Note, nullIfZero(p.Ratio), nullIfZero(p.Lo), nullIfZero(p.Hi)}
}

type jsonPass struct {
	Name   string `json:"name"`
	On     string `json:"on"`
	Source string `json:"source"`
	Number int    `json:"number"`
}

type jsonCause struct {
	Cause results.Cause `json:"cause"`
	Share number        `json:"share"`
}

func (b Bisection) writeJSON(w io.Writer) error {
	out := jsonBisection{
		Schema:   jsonSchema,
		Summary:  b.summary(),
		Culprits: orEmpty(b.Culprits),
		Suspects: b.Suspects,
		Workload: b.Workload,
		Variant:  b.Variant,
		Unit:     b.Unit,
		Explain:  b.Explain,
		Notes:    b.noteTexts(),
	}
	for _, p := range b.Probes {
		out.Probes = append(out.Probes, newJSONProbe(p))
	}
	for _, s := range b.Shares {
		out.Shares = append(out.Shares, jsonCause{s.Cause, number(s.Share)})
	}
	if b.Ending.HasCommits() {
		out.Step = new(newJSONProbe(b.Step))
		out.Net = new(newJSONProbe(b.Ends()))
	}
	if b.Pass != nil {
		out.Pass = &jsonPass{b.Pass.Name, b.Pass.On, b.Pass.Source, b.Pass.Number}
	}
	if b.Advice != nil {
		out.Line = b.Advice.Flags
		out.Advice = b.adviceText()
	}
	return encodeJSON(w, out)
}

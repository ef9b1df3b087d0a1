package reporters

import "github.com/optbench/optbench/results"

// The types in this file are the public form of what a run was asked to decide.

type jsonGateRules struct {
	Thresholds []jsonThreshold  `json:"thresholds,omitempty"`
	Geomeans   []jsonThreshold  `json:"geomeans,omitempty"`
	Lenient    bool             `json:"lenient,omitempty"`
	Accepted   []jsonAcceptance `json:"accepted,omitempty"`
	Base       *jsonBaseLimits  `json:"base,omitempty"`
	Edits      []jsonMatrixEdit `json:"edits,omitempty"`
	New        string           `json:"new"`
	Old        string           `json:"old"`
	Vanished   []jsonCellName   `json:"vanished,omitempty"`
	Notes      []string         `json:"notes,omitempty"`
	Command    string           `json:"command,omitempty"`
	Explain    string           `json:"explain,omitempty"`
}

func newJSONGateRules(g results.Gate) jsonGateRules {
	return jsonGateRules{
		Thresholds: convertAll(g.Thresholds, newJSONThreshold),
		Geomeans:   convertAll(g.Geomeans, newJSONThreshold),
		Lenient:    g.Lenient,
		Accepted:   convertAll(g.Accepted, newJSONAcceptance),
		Base:       convertOptional(g.Base, newJSONBaseLimits),
		Edits:      convertAll(g.Edits, newJSONMatrixEdit),
		New:        g.New,
		Old:        g.Old,
		Vanished:   convertAll(g.Vanished, newJSONCellName),
		Notes:      g.Notes,
		Command:    g.Command,
		Explain:    g.Explain,
	}
}

type jsonCellName struct {
	Workload string `json:"workload"`
	Variant  string `json:"variant"`
}

func newJSONCellName(n results.CellName) jsonCellName { return jsonCellName{n.Workload, n.Variant} }

type jsonScope struct {
	Workload string         `json:"workload,omitempty"`
	Variant  string         `json:"variant,omitempty"`
	Metric   results.Metric `json:"metric,omitempty"`
}

func newJSONScope(s results.Scope) jsonScope { return jsonScope{s.Workload, s.Variant, s.Metric} }

type jsonThreshold struct {
	jsonScope
	Limit float64 `json:"limit"`
	Off   bool    `json:"off,omitempty"`
}

func newJSONThreshold(t results.Threshold) jsonThreshold {
	return jsonThreshold{newJSONScope(t.Scope), t.Limit, t.Off}
}

type jsonAcceptance struct {
	jsonScope
	UpTo   float64 `json:"up_to,omitempty"`
	Reason string  `json:"reason"`
	Until  string  `json:"until"`
}

func newJSONAcceptance(a results.Acceptance) jsonAcceptance {
	return jsonAcceptance{newJSONScope(a.Scope), a.UpTo, a.Reason, a.Until}
}

type jsonBaseLimits struct {
	Thresholds []jsonThreshold        `json:"thresholds,omitempty"`
	Geomeans   []jsonThreshold        `json:"geomeans,omitempty"`
	Margins    map[string]jsonMargins `json:"margins,omitempty"`
}

type jsonMargins struct {
	Own  float64 `json:"own"`
	Base float64 `json:"base"`
}

func newJSONBaseLimits(b results.BaseLimits) jsonBaseLimits {
	margins := map[string]jsonMargins{}
	for row, m := range b.Margins {
		margins[row] = jsonMargins{m.Own, m.Base}
	}
	return jsonBaseLimits{convertAll(b.Thresholds, newJSONThreshold), convertAll(b.Geomeans, newJSONThreshold), margins}
}

type jsonMatrixEdit struct {
	Kind       results.EditKind `json:"kind"`
	Key        string           `json:"key,omitempty"`
	Of         []string         `json:"of,omitempty"`
	From       string           `json:"from,omitempty"`
	To         string           `json:"to,omitempty"`
	Acceptance *jsonAcceptance  `json:"acceptance,omitempty"`
}

func newJSONMatrixEdit(e results.Edit) jsonMatrixEdit {
	return jsonMatrixEdit{e.Kind, e.Key, e.Of, e.From, e.To, convertOptional(e.Acceptance, newJSONAcceptance)}
}

type jsonStatedClaim struct {
	Says     string              `json:"says"`
	Scale    results.Scale       `json:"scale"`
	Least    float64             `json:"least"`
	Most     float64             `json:"most,omitempty"`
	Metric   results.Metric      `json:"metric"`
	Contests []jsonStatedContest `json:"contests"`
}

func newJSONStatedClaim(c results.Claim) jsonStatedClaim {
	return jsonStatedClaim{c.Says, c.Scale, c.Least, c.Most, c.Metric, convertAll(c.Contests, newJSONStatedContest)}
}

type jsonStatedContest struct {
	Of        string   `json:"of"`
	Vs        string   `json:"vs"`
	Workloads []string `json:"workloads"`
}

func newJSONStatedContest(c results.Contest) jsonStatedContest {
	return jsonStatedContest{c.Of, c.Vs, c.Workloads}
}

type jsonRevisions struct {
	New      string         `json:"new"`
	Old      string         `json:"old"`
	Vanished []jsonCellName `json:"vanished,omitempty"`
	Notes    []string       `json:"notes,omitempty"`
	Explain  string         `json:"explain,omitempty"`
}

func newJSONRevisions(s results.Sides) jsonRevisions {
	return jsonRevisions{s.New, s.Old, convertAll(s.Vanished, newJSONCellName), s.Notes, s.Explain}
}

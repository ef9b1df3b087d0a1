package reporters

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

type jsonTuning struct {
	Schema int       `json:"schema"`
	Tuned  jsonTuned `json:"tuned"`
	// Export is the first of Exports.
	Export  *jsonExport  `json:"export,omitempty"`
	Exports []jsonExport `json:"exports,omitempty"`
}

// jsonTuned starts with the build to ship, which is the baseline unless another was confirmed.
type jsonTuned struct {
	jsonTunedBuild
	Baseline string `json:"baseline"`
	jsonTunedRatio
	Verdict    stats.Verdict     `json:"verdict"`
	Candidates int               `json:"candidates"`
	Metric     results.Metric    `json:"metric"`
	Ending     results.TuningEnd `json:"ending"`
	Seconds    float64           `json:"seconds"`
	// Unconfirmed is the search's choice, if that is not the build to ship.
	Unconfirmed  *jsonUnconfirmed  `json:"unconfirmed"`
	Shares       []jsonShare       `json:"shares"`
	Workloads    []jsonTunedRow    `json:"workloads"`
	NoOtherInput []string          `json:"no_other_input"`
	Faults       []jsonTuningFault `json:"faults"`
	Trials       []jsonTrial       `json:"trials"`
	Conclusion   string            `json:"conclusion"`
}

type jsonTunedBuild struct {
	Compiler string `json:"compiler"`
	Flags    string `json:"flags"`
}

func jsonBuildOf(b results.TunedBuild) jsonTunedBuild {
	return jsonTunedBuild{b.Compiler, b.Flags}
}

type jsonTunedRatio struct {
	Ratio number `json:"ratio"`
	Lo    number `json:"lo"`
	Hi    number `json:"hi"`
}

func jsonTunedRatioOf(r stats.Interval) jsonTunedRatio {
	return jsonTunedRatio{number(r.Center), number(r.Lo), number(r.Hi)}
}

type jsonUnconfirmed struct {
	jsonTunedBuild
	*jsonTunedRatio
}

type jsonShare struct {
	// Flags is empty for the compiler, level and stages.
	Flags string `json:"flags"`
	jsonTunedRatio
	Share number `json:"share"`
}

type jsonTunedRow struct {
	Workload   string       `json:"workload"`
	Unit       results.Unit `json:"unit"`
	OtherInput bool         `json:"other_input"`
	jsonTunedRatio
	N       int           `json:"n"`
	Verdict stats.Verdict `json:"verdict"`
}

type jsonTuningFault struct {
	jsonTunedBuild
	Workload string         `json:"workload"`
	Status   results.Status `json:"status"`
	Reason   string         `json:"reason"`
	InBuild  bool           `json:"in_build"`
	Smallest bool           `json:"smallest"`
}

type jsonTrial struct {
	jsonTunedBuild
	Seconds float64 `json:"seconds"`
	Cost    number  `json:"cost"`
	Time    number  `json:"time"`
	Code    number  `json:"code"`
	Led     bool    `json:"led"`
}

// Verdict judges the build to ship. It is better if a build was confirmed, same if nothing beats the baseline, and
// unresolved if that is not known.
func (t Tuning) Verdict() stats.Verdict {
	d := t.proof.Searched
	switch {
	case t.proof.Confirmed:
		return stats.Better
	case t.Ending != results.Completed, t.measuredOnlyBaseline(), t.proof.Failure != nil:
		return stats.Unresolved
	case t.Best != nil && (d == nil || d.Verdict == stats.Unresolved):
		return stats.Unresolved
	}
	return stats.Same
}

func (t Tuning) writeJSON(w io.Writer) error {
	tuned := jsonTuned{
		jsonTunedBuild: jsonBuildOf(t.Baseline),
		Baseline:       t.Baseline.Variant,
		jsonTunedRatio: jsonTunedRatioOf(stats.Exactly(1)),
		Verdict:        t.Verdict(),
		Candidates:     t.Candidates,
		Metric:         t.Metric,
		Ending:         t.Ending,
		Seconds:        t.Took.Seconds(),
		Shares:         []jsonShare{},
		Workloads:      orEmpty(t.jsonRows()),
		NoOtherInput:   []string{},
		Faults:         []jsonTuningFault{},
		Trials:         []jsonTrial{},
		Conclusion:     t.lead(),
	}
	switch d := t.proof.Searched; {
	case t.proof.Confirmed:
		tuned.jsonTunedBuild = jsonBuildOf(*t.Best)
		tuned.jsonTunedRatio = jsonTunedRatioOf(d.Ratio)
		for i, portion := range t.portions() {
			s := t.Shares[i]
			part := jsonShare{cmdline.Join(s.Flags), jsonTunedRatioOf(s.Ratio), number(portion)}
			tuned.Shares = append(tuned.Shares, part)
		}
	case t.Best != nil:
		tuned.Unconfirmed = &jsonUnconfirmed{jsonTunedBuild: jsonBuildOf(*t.Best)}
		if d != nil {
			tuned.Unconfirmed.jsonTunedRatio = new(jsonTunedRatioOf(d.Ratio))
		}
	}
	for _, m := range t.NoOtherInput {
		tuned.NoOtherInput = append(tuned.NoOtherInput, m.Workload)
	}
	for _, f := range t.Faults {
		fault := jsonTuningFault{jsonBuildOf(f.TunedBuild), f.Workload, f.Status, f.Reason, f.InBuild, f.Smallest}
		tuned.Faults = append(tuned.Faults, fault)
	}
	for _, trial := range t.Trials {
		tuned.Trials = append(tuned.Trials, jsonTrial{
			jsonBuildOf(trial.TunedBuild), trial.At.Seconds(),
			number(trial.Cost), number(trial.Time), number(trial.Code), trial.Led,
		})
	}
	out := jsonTuning{Schema: jsonSchema, Tuned: tuned}
	for _, e := range t.Exports {
		out.Exports = append(out.Exports, newJSONExport(*e))
	}
	if len(t.Exports) > 0 {
		out.Export = &out.Exports[0]
	}
	return encodeJSON(w, out)
}

// jsonRows returns the confirmation's rows in the searched metric, and its rows in any other metric that got
// worse.
func (t Tuning) jsonRows() (rows []jsonTunedRow) {
	add := func(row compare.DuelRow, unit results.Unit) {
		isOther := slices.Contains(t.OtherInputs, row.Table.Process().Name)
		ratio := jsonTunedRatioOf(row.Ratio)
		rows = append(rows, jsonTunedRow{row.Table.Name, unit, isOther, ratio, row.N, row.Verdict})
	}
	for _, row := range slices.Concat(rowsOf(t.proof.Searched), rowsOf(t.proof.Other)) {
		add(row, t.Metric.In(row.Table))
	}
	for _, l := range t.proof.Losses {
		if l.Unit != t.Metric.In(l.Table) {
			add(l.DuelRow, l.Unit)
		}
	}
	return rows
}

func (t Tuning) records() [][]string {
	records := [][]string{strings.Fields("workload unit compiler flags baseline ratio lo hi n verdict confirmed")}
	for _, row := range t.jsonRows() {
		best := jsonBuildOf(*t.Best)
		records = append(records, slices.Concat(
			texts(row.Workload, string(row.Unit), best.Compiler, best.Flags, t.Baseline.Variant),
			numbers(float64(row.Ratio), float64(row.Lo), float64(row.Hi)),
			[]string{strconv.Itoa(row.N), string(row.Verdict), strconv.FormatBool(t.proof.Confirmed)},
		))
	}
	return records
}

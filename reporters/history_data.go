package reporters

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/history"
	"github.com/optbench/optbench/stats"
	"github.com/optbench/optbench/stats/changepoint"
)

type jsonHistory struct {
	Schema     int              `json:"schema"`
	Plan       jsonPlan         `json:"plan"`
	Runs       []jsonHistoryRun `json:"runs"`
	Series     []jsonSeries     `json:"series"`
	Upgrades   []jsonUpgrade    `json:"upgrades"`
	Damaged    []jsonDamage     `json:"damaged"`
	Ignored    []string         `json:"ignored"`
	Idle       []string         `json:"accepted_not_found,omitempty"`
	Conclusion string           `json:"conclusion"`
}

type jsonHistoryRun struct {
	File     string    `json:"file"`
	Started  time.Time `json:"started,omitzero"`
	Commit   string    `json:"commit,omitempty"`
	Dirty    bool      `json:"dirty,omitempty"`
	Finished bool      `json:"finished"`
}

type jsonSeries struct {
	Workload  string       `json:"workload"`
	Variant   string       `json:"variant"`
	Unit      results.Unit `json:"unit"`
	Host      string       `json:"host"`
	Dirty     bool         `json:"dirty,omitempty"`
	Changes   []jsonChange `json:"changes"`
	Flat      bool         `json:"flat"`
	Departure number       `json:"unconfirmed_ratio,omitempty"`
	// Values[i] is the value in the run with the index Indexes[i].
	Indexes []int     `json:"indexes"`
	Values  []float64 `json:"values"`
}

type jsonChange struct {
	Index      int              `json:"index"`
	Kind       changepoint.Kind `json:"kind"`
	Ratio      number           `json:"ratio"`
	Lo         number           `json:"lo"`
	Hi         number           `json:"hi"`
	Before     number           `json:"before"`
	After      number           `json:"after"`
	Verdict    stats.Verdict    `json:"verdict"`
	New        bool             `json:"new"`
	Accepted   bool             `json:"accepted"`
	Reason     string           `json:"reason,omitempty"`
	From       int              `json:"from_index"`
	To         int              `json:"to_index"`
	FromCommit string           `json:"from_commit,omitempty"`
	ToCommit   string           `json:"to_commit,omitempty"`
	Upgrades   []jsonUpgrade    `json:"upgrades,omitempty"`
}

type jsonUpgrade struct {
	Run  int    `json:"index"`
	What string `json:"what"`
	From string `json:"from"`
	To   string `json:"to"`
}

type jsonDamage struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

func jsonUpgrades(upgrades []history.Upgrade) []jsonUpgrade {
	out := make([]jsonUpgrade, len(upgrades))
	for i, u := range upgrades {
		out[i] = jsonUpgrade{u.Run, u.What, u.From, u.To}
	}
	return out
}

func (h History) writeJSON(w io.Writer) error {
	out := jsonHistory{
		Schema: jsonSchema, Plan: newJSONPlan(h.Plan), Series: []jsonSeries{}, Upgrades: jsonUpgrades(h.Upgrades),
		Damaged: []jsonDamage{}, Ignored: orEmpty(h.Ignored), Idle: h.idleEntries(), Conclusion: h.headline(),
	}
	for _, run := range h.Runs {
		out.Runs = append(out.Runs, jsonHistoryRun{run.File, run.Started.UTC(), run.Commit, run.Dirty, !run.Unfinished})
	}
	for _, d := range h.Damaged {
		out.Damaged = append(out.Damaged, jsonDamage{d.File, d.Err.Error()})
	}
	workloads := h.workloads()
	for _, t := range h.Trends {
		s := jsonSeries{
			Workload: workloads[t], Variant: t.Variant, Unit: t.Unit, Host: t.Host.String(), Dirty: t.Dirty,
			Changes: []jsonChange{}, Flat: t.Flat, Departure: number(t.Departure),
			Indexes: make([]int, len(t.Points)), Values: t.Values(),
		}
		for i, p := range t.Points {
			s.Indexes[i] = p.Run
		}
		for _, c := range t.Changes {
			s.Changes = append(s.Changes, jsonChange{
				Index:      c.Run,
				Kind:       c.Kind,
				Ratio:      number(c.Ratio.Center),
				Lo:         number(c.Ratio.Lo),
				Hi:         number(c.Ratio.Hi),
				Before:     number(c.Before),
				After:      number(c.After),
				Verdict:    c.Verdict,
				New:        c.New,
				Accepted:   c.Accepted(),
				Reason:     reasonOf(c),
				From:       c.From,
				To:         c.To,
				FromCommit: h.Runs[c.From].Commit,
				ToCommit:   h.Runs[c.To].Commit,
				Upgrades:   jsonUpgrades(c.Upgrades),
			})
		}
		out.Series = append(out.Series, s)
	}
	return encodeJSON(w, out)
}

// reasonOf is empty unless the change was accepted.
func reasonOf(c history.LevelChange) string {
	if !c.Accepted() {
		return ""
	}
	return c.Acceptance.Reason
}

var historyHeader = strings.Fields(
	"workload variant unit host dirty index file started commit value " +
		"change ratio lo hi verdict new from_commit to_commit accepted_because",
)

// records returns a line for each point, with the change that starts there, if any.
func (h History) records() [][]string {
	runs := make([][]string, len(h.Runs))
	for i, run := range h.Runs {
		started := ""
		if !run.Started.IsZero() {
			started = run.Started.UTC().Format(time.RFC3339)
		}
		runs[i] = texts(strconv.Itoa(i), run.File, started, run.Commit)
	}
	records := [][]string{historyHeader}
	workloads := h.workloads()
	noChange := make([]string, len(historyHeader)-slices.Index(historyHeader, "change"))
	for _, t := range h.Trends {
		names := texts(workloads[t], t.Variant, string(t.Unit), t.Host.String(), strconv.FormatBool(t.Dirty))
		for _, p := range t.Points {
			change := noChange
			if i := slices.IndexFunc(t.Changes, func(c history.LevelChange) bool { return c.Run == p.Run }); i >= 0 {
				c := t.Changes[i]
				change = slices.Concat([]string{string(c.Kind)}, numbers(c.Ratio.Center, c.Ratio.Lo, c.Ratio.Hi),
					texts(string(c.Verdict), strconv.FormatBool(c.New), h.Runs[c.From].Commit, h.Runs[c.To].Commit),
					texts(reasonOf(c)))
			}
			records = append(records, slices.Concat(names, runs[p.Run], numbers(p.Value), change))
		}
	}
	return records
}

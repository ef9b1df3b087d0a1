package reporters

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/optbench/optbench/results/history"
	"github.com/optbench/optbench/stats"
	"github.com/optbench/optbench/stats/changepoint"
)

// A namedChange is a row of a table of changes.
type namedChange struct {
	history.LevelChange
	name   string
	series *history.Series
}

// isOpen reports whether a change still wants somebody's attention.
func isOpen(c history.LevelChange) bool { return !c.Accepted() }

// changes returns the group's changes that keep accepts. The changes that would fail a job come first, and then
// the latest.
func (g trendGroup) changes(names map[*history.Trend]string, keep func(history.LevelChange) bool) []namedChange {
	var urgent, others []namedChange
	for _, t := range g.trends {
		for _, c := range t.Changes {
			switch {
			case !keep(c):
				continue
			case c.IsRegression():
				urgent = append(urgent, namedChange{c, names[t], t.Series})
			default:
				others = append(others, namedChange{c, names[t], t.Series})
			}
		}
	}
	// Creep goes by its first run, which is the first number that a reader sees.
	latestFirst := func(a, b namedChange) int { return cmp.Or(b.Run-a.Run, b.To-a.To) }
	slices.SortStableFunc(urgent, latestFirst)
	slices.SortStableFunc(others, latestFirst)
	return append(urgent, others...)
}

func composeChanges(p page, h History, title, detail string, changes []namedChange) {
	if len(changes) == 0 {
		return
	}
	g := grid{header: []string{"series", "run", "", "change", "interval", "commits", "verdict"}}
	var about grouping
	for _, c := range changes {
		g.rows = append(g.rows, historyRow(h, c))
		for _, text := range remarksOn(c.LevelChange) {
			about.add(c.name, text)
		}
	}
	p.heading(title, detail)
	p.table(g)
	var notes []string
	for _, text := range about.texts {
		subjects := abridged(about.subjects[text])
		notes = append(notes, strings.Join(subjects, "; ")+": "+text)
	}
	if first := changes[0]; first.IsRegression() && first.Acceptance == nil {
		notes = append(notes, howToAccept(h, first))
	}
	p.notes(notes)
}

func historyRow(h History, c namedChange) gridRow {
	row := gridRow{name: c.name, verdict: c.Verdict}
	run := strconv.Itoa(c.Run)
	verdict := string(c.Verdict)
	if c.Verdict == stats.Unresolved {
		verdict = "moved"
	}
	if c.Kind == changepoint.Creep {
		run = fmt.Sprintf("%d-%d", c.Run, c.To)
		verdict += ", creep"
	}
	if c.Accepted() {
		row.verdict = ""
		verdict += ", accepted"
	} else if c.New {
		verdict += ", new"
	}
	size := change(c.Ratio)
	if size == unknown {
		size = fmt.Sprintf("%.3g to %.3g", c.Before, c.After)
	}
	row.cells = []string{run, h.when(c.Run), size, bounds(c.Ratio), h.commits(c.LevelChange), verdict}
	return row
}

func remarksOn(c history.LevelChange) (remarks []string) {
	if a := c.Acceptance; c.Accepted() {
		remarks = append(remarks, "accepted: "+oneLine(a.Reason))
	} else if a != nil {
		remarks = append(remarks, fmt.Sprintf("only up to %s is accepted (%s)", share(a.UpTo), oneLine(a.Reason)))
	}
	if c.Verdict == stats.Unresolved {
		remarks = append(remarks, "nothing says which way is good; add a line such as `Unit NAME better=higher`")
	}
	if c.Kind == changepoint.Step && (c.From < c.Run-1 || c.To > c.Run) {
		text := fmt.Sprintf("the step at run %d came after run %d and by run %d", c.Run, c.From, c.To)
		remarks = append(remarks, text)
	}
	for _, u := range c.Upgrades {
		remarks = append(remarks, fmt.Sprintf("%s at run %d, which may explain the change", describeUpgrade(u), u.Run))
	}
	return remarks
}

// howToAccept returns the entry of a matrix that would accept a change.
func howToAccept(h History, c namedChange) string {
	run := h.Runs[c.Run]
	name := run.File
	if !run.Started.IsZero() {
		name = run.Started.UTC().Format(time.DateOnly)
	}
	return fmt.Sprintf(
		"if a change is meant, say so in the matrix: `history: {accept: [{workload: %q, run: %q, reason: WHY}]}`",
		c.series.Workload, name,
	)
}

// idleEntries says, for each accepted change that was not found, what the folder lacks.
func (h History) idleEntries() (texts []string) {
	for _, e := range h.Idle {
		var lack string
		switch e.Lacks {
		case history.NoSeries:
			lack = "no series has that workload, variant and metric"
		case history.NoRun:
			lack = "no run has that day, file or commit; name the first run that had the change"
		case history.NoChange:
			lack = "no confirmed change came with that run"
		}
		texts = append(texts, oneLine(fmt.Sprintf("%s in %s: %s", e.Workload, e.Run, lack)))
	}
	return texts
}

package matrix

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/internal/suggest"
	"github.com/optbench/optbench/results"
)

func readGate(n node) (g results.Gate) {
	f := n.fields("thresholds", "workloads", "geomean", "unresolved", "accept")
	g.Thresholds = readThresholds(f["thresholds"], "")
	g.Geomeans = readThresholds(f["geomean"], "")
	for _, p := range f["workloads"].pairs() {
		g.Thresholds = append(g.Thresholds, readThresholds(p.value.within(p.key.Value), p.key.text())...)
	}
	g.Lenient = readUnresolved(f["unresolved"])
	for _, item := range f["accept"].items() {
		g.Accepted = append(g.Accepted, readAcceptance(item))
	}
	return g
}

func readUnresolved(n node) (lenient bool) {
	if text := n.text(); text != "" && text != "warn" && text != "fail" {
		n.errorf("want warn or fail, not %q", text)
	}
	return n.text() == "warn"
}

// readThresholds reads a map from metrics to limits, or a lone limit on time.
func readThresholds(n node, workload string) (thresholds []results.Threshold) {
	if n.absent() {
		return nil
	}
	if !n.isMap() {
		return []results.Threshold{readThreshold(n, results.Scope{Workload: workload, Metric: results.PrimaryMetric})}
	}
	for _, p := range n.pairs() {
		scope := results.Scope{Workload: workload, Metric: results.ParseMetric(p.key.text())}
		thresholds = append(thresholds, readThreshold(p.value.within(p.key.Value), scope))
	}
	return thresholds
}

func readThreshold(n node, scope results.Scope) results.Threshold {
	t := results.Threshold{Scope: scope, Off: slices.Contains([]string{"off", "none", "false"}, n.text())}
	if !t.Off {
		t.Limit = readRegressionLimit(n)
	}
	return t
}

// readRegressionLimit reads a limit such as "5%" or "0.05". Only a percentage may be 100% or more.
func readRegressionLimit(n node) float64 {
	text := strings.TrimPrefix(n.text(), "+")
	limit := 1.0
	if strings.HasSuffix(text, "%") {
		limit = math.Inf(1)
	}
	share, err := parseShare(text, limit)
	n.check(err)
	return share
}

func readAcceptance(n node) results.Acceptance {
	f := n.fields("workload", "variant", "metric", "up-to", "reason", "until")
	a := results.Acceptance{
		Scope: readScope(f), UpTo: readUpTo(f["up-to"]),
		Reason: f["reason"].text(), Until: f["until"].text(),
	}
	if a.Workload == "" || a.Reason == "" || a.Until == "" {
		const example = "{workload: parse, reason: checks bounds now, until: 2030-01-31}"
		n.errorf("say which workload, why and until when, as in %s", example)
	} else if _, err := time.Parse(time.DateOnly, a.Until); err != nil {
		f["until"].errorf("want a date such as 2030-01-31, not %q", a.Until)
	}
	return a
}

func readScope(f map[string]node) results.Scope {
	metric := results.ParseMetric(f["metric"].text())
	return results.Scope{Workload: f["workload"].text(), Variant: f["variant"].text(), Metric: metric}
}

// readUpTo returns 0 for no limit.
func readUpTo(n node) float64 {
	if n.absent() {
		return 0
	}
	share := readRegressionLimit(n)
	if share == 0 {
		n.errorf("it would accept nothing")
	}
	return share
}

// GateFlags are what the command line adds to a matrix's gate.
type GateFlags struct {
	// Thresholds and Geomeans hold "[[WORKLOAD:]METRIC=]LIMIT".
	Thresholds, Geomeans []string
	Unresolved           string
}

// Apply adds the flags to g.
func (f GateFlags) Apply(g *results.Gate) error {
	d := newFlagDecoder()
	for _, text := range f.Thresholds {
		subject, limit := cutLimit(text)
		workload, metric := "", subject
		if i := strings.LastIndex(subject, ":"); i >= 0 {
			workload, metric = subject[:i], subject[i+1:]
		}
		scope := results.Scope{Workload: workload, Metric: results.ParseMetric(metric)}
		g.Thresholds = append(g.Thresholds, readThreshold(d.flag("threshold", limit), scope))
	}
	for _, text := range f.Geomeans {
		metric, limit := cutLimit(text)
		scope := results.Scope{Metric: results.ParseMetric(metric)}
		g.Geomeans = append(g.Geomeans, readThreshold(d.flag("geomean", limit), scope))
	}
	if f.Unresolved != "" {
		g.Lenient = readUnresolved(d.flag("unresolved", f.Unresolved))
	}
	return d.flagError()
}

// cutLimit splits "SUBJECT=LIMIT". A limit alone is about the primary metric.
func cutLimit(text string) (subject, limit string) {
	i := strings.LastIndex(text, "=")
	if i < 0 {
		return string(results.PrimaryMetric), text
	}
	return text[:i], text[i+1:]
}

// CheckGate refuses a threshold for a workload that the matrix lacks, which
// would otherwise guard nothing.
func (m *Matrix) CheckGate() error {
	var errs []error
	names := m.catalogue()
	selfTimed := slices.DeleteFunc(slices.Clone(m.Workloads), func(w *Workload) bool { return w.Metrics.IsZero() })
	for _, t := range m.Gate.Thresholds {
		if t.Workload == "" || names.find(workloadAxis, t.Workload) != nil || len(errs) == maxProblems {
			continue
		}
		// The rows of a program that times itself are known only once it has run.
		own, _, _ := strings.Cut(t.Workload, "/")
		if !slices.ContainsFunc(selfTimed, func(w *Workload) bool { return results.MatchesName(own, w.Name) }) {
			unknown := suggest.Unknown("workload", t.Workload, names.list(workloadAxis))
			errs = append(errs, fmt.Errorf("%s: gate: %s", m.Path, unknown))
		}
	}
	return errors.Join(errs...)
}

// LoadGate reads only the gate and measure of a matrix, for judging files. It
// needs no workloads, and runs no $(command).
func LoadGate(path string) (g results.Gate, measure Measure, err error) {
	root, err := readRoot(path)
	if err != nil {
		return g, measure, err
	}
	f := topLevel(root)
	measure = DefaultMeasure
	measure.read(f["measure"])
	g = readGate(f["gate"])
	return g, measure, root.d.err(path)
}

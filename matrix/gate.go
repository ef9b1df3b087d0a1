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
	g.Thresholds, g.Geomeans = readThresholds(f["thresholds"], ""), readThresholds(f["geomean"], "")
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
		t.Limit = readHarm(n)
	}
	return t
}

func readHarm(n node) float64 {
	text, limit := strings.TrimPrefix(n.text(), "+"), 1.0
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
		n.errorf(
			"say which workload, why and until when, as in {workload: parse, reason: checks bounds now, until: 2030-01-31}",
		)
	} else if _, err := time.Parse(time.DateOnly, a.Until); err != nil {
		f["until"].errorf("want a date such as 2030-01-31, not %q", a.Until)
	}
	return a
}

func readScope(f map[string]node) results.Scope {
	metric := results.ParseMetric(f["metric"].text())
	return results.Scope{Workload: f["workload"].text(), Variant: f["variant"].text(), Metric: metric}
}

// readUpTo gives 0 for no limit.
func readUpTo(n node) float64 {
	if n.absent() {
		return 0
	}
	share := readHarm(n)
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

// Apply adds them to g.
func (f GateFlags) Apply(g *results.Gate) error {
	d := new(decoder)
	read := func(key string, texts []string) (thresholds []results.Threshold) {
		for _, text := range texts {
			workload, metric := "", string(results.PrimaryMetric)
			if i := strings.LastIndex(text, "="); i >= 0 {
				metric, text = text[:i], text[i+1:]
			}
			if i := strings.LastIndex(metric, ":"); i >= 0 && key == "threshold" {
				workload, metric = metric[:i], metric[i+1:]
			}
			scope := results.Scope{Workload: workload, Metric: results.ParseMetric(metric)}
			thresholds = append(thresholds, readThreshold(typed(d, key, text+" "), scope))
		}
		return thresholds
	}
	g.Thresholds, g.Geomeans = append(
		g.Thresholds,
		read("threshold", f.Thresholds)...), append(
		g.Geomeans,
		read("geomean", f.Geomeans)...)
	if f.Unresolved != "" {
		g.Lenient = readUnresolved(typed(d, "unresolved", f.Unresolved))
	}
	return d.typedError()
}

// CheckGate refuses a threshold for a workload that the matrix lacks, which
// would otherwise guard nothing.
func (m *Matrix) CheckGate() error {
	var errs []error
	names, selfTimed := m.catalogue(), slices.DeleteFunc(
		slices.Clone(m.Workloads),
		func(w *Workload) bool { return w.Metrics.IsZero() },
	)
	for _, t := range m.Gate.Thresholds {
		if t.Workload == "" || names.find(workloadAxis, t.Workload) != nil || len(errs) == maxProblems {
			continue
		}
		// The rows of a program that times itself are known only once it has run.
		own, _, _ := strings.Cut(t.Workload, "/")
		if !slices.ContainsFunc(selfTimed, func(w *Workload) bool { return results.MatchesName(own, w.Name) }) {
			errs = append(
				errs,
				fmt.Errorf("%s: gate: %s", m.Path, suggest.Unknown("workload", t.Workload, names.list(workloadAxis))),
			)
		}
	}
	return errors.Join(errs...)
}

// LoadGate reads only the gate and measure of a matrix, for judging files. It
// needs no workloads, and runs no $(command).
func LoadGate(path string) (g results.Gate, measure Measure, err error) {
	document, err := readDocument(path)
	if err != nil {
		return g, measure, err
	}
	root := node{Node: document, d: new(decoder)}
	f, measure := topLevel(root), DefaultMeasure
	measure.read(f["measure"])
	return readGate(f["gate"]), measure, root.d.err(path)
}

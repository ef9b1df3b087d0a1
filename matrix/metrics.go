package matrix

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/optbench/optbench/internal/suggest"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/importers"
)

// Metrics says how a program reports on itself. The zero value is that it does not.
type Metrics struct {
	// Harness, unless empty, is the benchmark harness whose results it prints.
	Harness  importers.Harness
	Patterns []MetricPattern
}

// IsZero reports whether the program is timed from outside.
func (m Metrics) IsZero() bool { return m.Harness == "" && m.Patterns == nil }

// IsGoogleBenchmark reports whether the program can be told to run one benchmark, and counts its iterations.
func (m Metrics) IsGoogleBenchmark() bool { return m.Harness == importers.GoogleBenchmark }

// A MetricPattern finds a number in a program's output.
type MetricPattern struct {
	Name string
	// Pattern has the number in the group Value. If Row is not -1, that group names the row, and
	// one pattern gives many. If Printed is not -1, that group has the unit of each number.
	Pattern             *regexp.Regexp
	Value, Row, Printed int
	// Unit is as the matrix spells it, such as "ms" or "ops/s".
	Unit           string
	HigherIsBetter bool
}

func readMetrics(n node) (m Metrics) {
	for _, item := range n.items() {
		if item.isMap() {
			for _, p := range item.pairs() {
				m.Patterns = append(m.Patterns, readMetricPattern(p.key.name(), p.value.within(p.key.Value)))
			}
			continue
		}
		switch harness, found := importers.HarnessNamed(item.text()); {
		case !found:
			item.errorf("%s; or give a pattern, as in {speed: {pattern: '(\\d+) ops/s', unit: ops/s}}",
				suggest.Unknown("source of metrics", item.text(), importers.Harnesses()))
		case m.Harness != "" && m.Harness != harness:
			item.errorf("a workload has one harness; give %s a workload of its own", harness)
		default:
			m.Harness = harness
		}
	}
	return m
}

// isTime reports whether a unit is the time of one operation.
func isTime(unit string) bool { return results.Seconds(strings.TrimSuffix(unit, "/op")) > 0 }

// Stored returns the unit of the pattern's rows. Any time becomes seconds, and other units are kept.
func (p MetricPattern) Stored() results.Unit {
	if isTime(p.Unit) {
		return results.Time
	}
	return results.Unit(p.Unit)
}

// Factor converts a number in a printed unit to the stored one. It is 0 if they measure different things.
func (p MetricPattern) Factor(printed string) float64 {
	base := func(unit string) (results.Unit, float64) {
		if isTime(unit) {
			return results.Time, results.Seconds(strings.TrimSuffix(unit, "/op"))
		}
		if amount, isRate := strings.CutSuffix(unit, "/sec"); isRate {
			unit = amount + "/s"
		}
		return results.BaseUnit(unit)
	}
	from, scale := base(printed)
	to, storedScale := base(string(p.Stored()))
	if from != to {
		return 0
	}
	return scale / storedScale
}

func readMetricPattern(name string, n node) MetricPattern {
	const want = "want a pattern and a unit of one word, as in {pattern: 'took (\\S+) ms', unit: ms}"
	f := n.fields("pattern", "unit", "better")
	p := MetricPattern{Name: name, Unit: f["unit"].text()}
	if f["pattern"].absent() || strings.ContainsAny(p.Unit, " \t\n") {
		n.errorf("%s", want)
		return p
	}
	var err error
	p.Pattern, err = regexp.Compile("(?m)" + f["pattern"].text())
	if !f["pattern"].check(err) {
		return p
	}
	p.findGroups(f["pattern"])
	if p.Unit == "" && p.Printed < 0 {
		n.errorf("%s", want)
		return p
	}
	p.Unit = cmp.Or(p.Unit, "s")
	switch better := cmp.Or(f["better"].text(), impliedDirection(p.Unit)); better {
	case "higher", "lower":
		p.HigherIsBetter = better == "higher"
	default:
		n.errorf("say which way is good for %s, with \"better: higher\" or \"better: lower\"", p.Unit)
	}
	return p
}

// impliedDirection returns "lower" for a time, "higher" for a rate, and "" for any other unit.
func impliedDirection(unit string) string {
	amount, per, _ := strings.Cut(unit, "/")
	switch {
	case isTime(unit):
		return "lower"
	case results.Seconds(per) > 0 && results.Seconds(amount) == 0:
		return "higher"
	}
	return ""
}

// findGroups finds what each group of the pattern holds. It refuses a group with an unknown name, which would
// otherwise be ignored in silence.
func (p *MetricPattern) findGroups(n node) {
	p.Value, p.Row, p.Printed = -1, -1, -1
	groups := map[string]*int{"value": &p.Value, "name": &p.Row, "unit": &p.Printed}
	var unnamed []int
	for i, name := range p.Pattern.SubexpNames() {
		switch group := groups[name]; {
		case i == 0:
			// Group 0 is the whole match.
		case name == "":
			unnamed = append(unnamed, i)
		case group == nil:
			n.errorf("%s; write (?:…) for a group that means nothing",
				suggest.Unknown("group", name, []string{"value", "name", "unit"}))
		case *group >= 0:
			n.errorf("the group %q is there twice", name)
		default:
			*group = i
		}
	}
	if p.Value < 0 && len(unnamed) == 1 {
		p.Value = unnamed[0]
	} else if p.Value < 0 {
		n.errorf("put the number in the one group, or in a group (?P<value>…)")
	}
}

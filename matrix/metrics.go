package matrix

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/optbench/optbench/internal/suggest"
)

// Metrics says how a program reports on itself. The zero value is that it does not.
type Metrics struct {
	GoogleBenchmark bool
	Patterns        []MetricPattern
}

// IsZero reports whether the program is timed from outside.
func (m Metrics) IsZero() bool { return !m.GoogleBenchmark && m.Patterns == nil }

// A MetricPattern finds a number in a program's output.
type MetricPattern struct {
	Name string
	// Pattern has the number in the group Value. If Row is not -1, that group
	// names the row, and one pattern gives many.
	Pattern    *regexp.Regexp
	Value, Row int
	// Unit is as the program prints it, such as "ms" or "ops/s".
	Unit           string
	HigherIsBetter bool
}

const googleBenchmark = "google-benchmark"

func readMetrics(n node) (m Metrics) {
	for _, item := range n.items() {
		switch {
		case item.isMap():
			for _, p := range item.pairs() {
				m.Patterns = append(m.Patterns, readMetricPattern(p.key.name(), p.value.within(p.key.Value)))
			}
		case item.text() == googleBenchmark:
			m.GoogleBenchmark = true
		default:
			item.errorf("%s; or give a pattern, as in {speed: {pattern: '(\\d+) ops/s', unit: ops/s}}",
				suggest.Unknown("source of metrics", item.text(), []string{googleBenchmark}))
		}
	}
	return m
}

// timeUnits gives the seconds in each unit of time that a program may print.
var timeUnits = map[string]float64{
	"ns":      1e-9,
	"us":      1e-6,
	"µs":      1e-6,
	"μs":      1e-6,
	"ms":      1e-3,
	"s":       1,
	"sec":     1,
	"seconds": 1,
}

// Seconds gives the seconds in the pattern's unit, or 0 if that is no time.
func (p MetricPattern) Seconds() float64 { return timeUnits[strings.TrimSuffix(p.Unit, "/op")] }

func readMetricPattern(name string, n node) MetricPattern {
	f := n.fields("pattern", "unit", "better")
	p := MetricPattern{Name: name, Unit: f["unit"].text()}
	if f["pattern"].absent() || p.Unit == "" || strings.ContainsAny(p.Unit, " \t\n") {
		n.errorf("want a pattern and a unit of one word, as in {pattern: 'took (\\S+) ms', unit: ms}")
		return p
	}
	var err error
	if p.Pattern, err = regexp.Compile("(?m)" + f["pattern"].text()); !f["pattern"].check(err) {
		return p
	}
	p.Row, p.Value = p.Pattern.SubexpIndex("name"), p.Pattern.SubexpIndex("value")
	if groups := p.Pattern.NumSubexp() - min(1, p.Row+1); p.Value < 0 && groups == 1 {
		p.Value = 1
		if p.Row == 1 {
			p.Value = 2
		}
	} else if p.Value < 0 {
		f["pattern"].errorf("put the number in the one group, or in a group (?P<value>…)")
	}
	implied := ""
	if amount, per, _ := strings.Cut(p.Unit, "/"); p.Seconds() > 0 {
		implied = "lower"
	} else if (per == "s" || per == "sec") && timeUnits[amount] == 0 {
		implied = "higher"
	}
	switch better := cmp.Or(f["better"].text(), implied); better {
	case "higher", "lower":
		p.HigherIsBetter = better == "higher"
	default:
		n.errorf("say which way is good for %s, with \"better: higher\" or \"better: lower\"", p.Unit)
	}
	return p
}

//go:build linux

package workload

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// find gives the median of what a pattern matches for each name.
func find(p matrix.MetricPattern, output string) (readings []results.Reading, err error) {
	var names []string
	values := map[string][]float64{}
	for _, indexes := range p.Pattern.FindAllStringSubmatchIndex(output, -1) {
		m := patternMatch{output, indexes}
		name := p.Name
		if p.Row >= 0 {
			name += "/" + m.group(p.Row)
		}
		x, err := m.value(p)
		if err != nil {
			return nil, err
		}
		if values[name] == nil {
			names = append(names, name)
		}
		values[name] = append(values[name], x)
	}
	if names == nil {
		return nil, fmt.Errorf("nothing in the output matches `%s`", strings.TrimPrefix(p.Pattern.String(), "(?m)"))
	}
	for _, name := range names {
		median := results.Value{Unit: p.Stored(), Value: stats.Median(values[name], 0.5).Center}
		readings = append(readings, results.Reading{Name: name, Value: median, HigherIsBetter: p.HigherIsBetter})
	}
	return readings, nil
}

// A patternMatch holds where each group of a pattern starts and ends in the output.
type patternMatch struct {
	output  string
	indexes []int
}

// group is empty for one that took no part in the match, and for -1.
func (m patternMatch) group(i int) string {
	if i < 0 || m.indexes[2*i] < 0 {
		return ""
	}
	return strings.TrimSpace(m.output[m.indexes[2*i]:m.indexes[2*i+1]])
}

var (
	// thousands matches a number whose commas can only be separators.
	thousands = regexp.MustCompile(`^\d{1,3}((,\d{3}){2,}(\.\d+)?|,\d{3}\.\d+)$`)
	// nextWord matches what may be the unit of the number before it. With "=" it is the name of the next number.
	nextWord = regexp.MustCompile(`^ *(\pL+)(/\pL+)?(?:[^\pL\d=_]|$)`)
)

// value gives the number in the pattern's stored unit. Programs often print each number in the unit
// that suits it, so the unit that is printed counts for more than the one in the matrix.
func (m patternMatch) value(p matrix.MetricPattern) (float64, error) {
	text := m.group(p.Value)
	if thousands.MatchString(text) {
		text = strings.ReplaceAll(text, ",", "")
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || x < 0 || math.IsNaN(x) || math.IsInf(x, 0) {
		return 0, fmt.Errorf("%q is not a plain number of 0 or more", text)
	}
	if printed := m.group(p.Printed); printed != "" {
		factor := p.Factor(printed)
		if p.Stored() == results.Time && (printed == "m" || printed == "min") {
			factor = 60
		}
		if factor == 0 {
			return 0, fmt.Errorf("%q cannot be converted to %s", text+" "+printed, p.Unit)
		}
		return x * factor, nil
	}
	factor := p.Factor(p.Unit)
	if word := nextWord.FindStringSubmatch(m.output[m.indexes[2*p.Value+1]:]); word != nil {
		// A time is a time whatever it is of, as in "ms/frame".
		factor = cmp.Or(p.Factor(word[1]+word[2]), p.Factor(word[1]), factor)
	}
	return x * factor, nil
}

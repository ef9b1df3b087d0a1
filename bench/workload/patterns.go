//go:build linux

package workload

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// find returns the median of what a pattern matches for each name.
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

// group returns the text of a group. It returns "" if the group took no part in the match, or if i is -1.
func (m patternMatch) group(i int) string {
	if i < 0 || m.indexes[2*i] < 0 {
		return ""
	}
	return strings.TrimSpace(m.output[m.indexes[2*i]:m.indexes[2*i+1]])
}

var (
	// thousands matches a number whose commas can only be separators.
	thousands = regexp.MustCompile(`^\d{1,3}((,\d{3}){2,}(\.\d+)?|,\d{3}\.\d+)$`)
	// nextWord matches a word that may be the unit of the number before it. A word before "=" is the name of the
	// next number, and does not match.
	nextWord = regexp.MustCompile(`^ *(\pL+)(/\pL+)?(?:[^\pL\d=_]|$)`)
)

// value returns the matched number in the pattern's stored unit. Programs often print each number in the unit that
// suits its size, so a printed unit takes precedence over the unit in the matrix.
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
			factor = time.Minute.Seconds()
		}
		if factor == 0 {
			return 0, fmt.Errorf("%q cannot be converted to %s", text+" "+printed, p.Unit)
		}
		return x * factor, nil
	}
	factor := p.Factor(p.Unit)
	if word := nextWord.FindStringSubmatch(m.output[m.indexes[2*p.Value+1]:]); word != nil {
		// If the whole unit is unknown, its first part may be known, as in "ms/frame".
		factor = cmp.Or(p.Factor(word[1]+word[2]), p.Factor(word[1]), factor)
	}
	return x * factor, nil
}

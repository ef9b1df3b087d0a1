package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/internal/secret"
	"github.com/optbench/optbench/results"
)

// A Claim is one that has yet to meet the cells, so it has no contests.
type Claim struct {
	results.Claim
	Of, Vs Variant
	// only narrows it.
	only selector
	// gain and metric are as they were written.
	gain, metric string
}

// ClaimKeys lists the keys of a claim, which are also command-line flags.
var ClaimKeys = []string{
	"says",
	"of",
	"vs",
	"speedup",
	"less-time",
	"smaller",
	"same",
	"metric",
	"workload",
	"compiler",
}

func (l *loader) readClaim(n node, names *catalogue) Claim {
	f := n.fields(ClaimKeys...)
	if f["of"].absent() {
		n.errorf("a claim needs \"of\": the flag set that it speaks of")
		return Claim{only: selector{}}
	}
	c := readStatement(n, f, names)
	c.Of, c.Vs = l.sides(f["of"], f["vs"])
	c.Says = cmp.Or(c.Says, c.describe(secret.Hide(f["of"].text()), c.Vs.asTyped()))
	return c
}

// readStatement reads all of a claim but its sides.
func readStatement(n node, f map[string]node, names *catalogue) Claim {
	c := Claim{only: selector{}}
	for _, a := range []axis{workloadAxis, compilerAxis} {
		for _, pattern := range f[string(a)].items() {
			if !n.d.full() {
				pattern.check(names.include(c.only, pattern.text(), a))
			}
		}
	}
	scales := 0
	for _, scale := range results.Scales {
		if gain := f[string(scale)]; !gain.absent() {
			c.Scale, scales = scale, scales+1
			c.readGain(gain)
		}
	}
	if scales != 1 {
		n.errorf("a claim needs exactly one of speedup, less-time, smaller and same")
		return c
	}
	if c.Metric = results.PrimaryMetric; c.Scale == results.Smaller {
		c.Metric = results.FileSize.Metric()
	}
	c.Says, c.gain, c.metric = f["says"].text(), f[string(c.Scale)].text(), f["metric"].text()
	c.Metric = cmp.Or(results.ParseMetric(c.metric), c.Metric)
	return c
}

// describe words a claim that has no words of its own.
func (c *Claim) describe(of, vs string) string {
	gain := c.gain + " "
	if c.Least == 0 && c.Most == 0 {
		gain = ""
	}
	var text string
	switch {
	case c.Scale == results.Same && gain == "":
		text = "is the same as"
	case c.Scale == results.Same:
		text = "is within " + gain + "of"
	case c.Scale == results.LessTime:
		text = "takes " + gain + "less time than"
	case c.Scale == results.Smaller:
		text = "is " + gain + "smaller than"
	case strings.ContainsAny(gain, "x×"):
		text = "is " + gain + "as fast as"
	default:
		text = "is " + gain + "faster than"
	}
	text = of + " " + text + " " + vs
	if c.metric != "" {
		text += " (" + c.metric + ")"
	}
	return text
}

func (c *Claim) readGain(n node) {
	limit, text := 1.0, n.text()
	if c.Scale == results.Speedup {
		limit = math.Inf(1)
	}
	if c.Scale == results.Same && slices.Contains([]string{"true", "yes", "margin"}, text) {
		return
	}
	least, most, isRange := strings.Cut(text, "..")
	if least = strings.TrimSpace(least); isRange && !strings.ContainsAny(least, "%x×") {
		// The unit of "5..15%" serves both.
		least += strings.TrimLeft(most, " .0123456789")
	}
	if c.Scale == results.Same && slices.Contains([]string{"false", "no"}, text) {
		n.errorf("a claim of a difference must say which way: use speedup, less-time or smaller, with 0%% for any gain")
		return
	}
	var err error
	if c.Least, err = c.parseGain(least, limit); n.check(err) && isRange {
		c.Most, err = c.parseGain(strings.TrimSpace(most), limit)
		if n.check(err) && (c.Most <= c.Least || c.Scale == results.Same) {
			n.errorf("%q is no range of gains, such as 5%%..15%%", text)
		}
	}
}

// parseGain also reads a speed-up such as "2.3x".
func (c *Claim) parseGain(text string, limit float64) (float64, error) {
	if factor := strings.TrimRight(text, "x×"); factor != text && c.Scale == results.Speedup {
		x, err := strconv.ParseFloat(factor, 64)
		if err != nil || !(x >= 1 && x < limit) {
			return 0, fmt.Errorf("%q is no factor of 1 or more; for a slowdown, swap of and vs", text)
		}
		return x - 1, nil
	}
	if strings.HasPrefix(text, "-") {
		return 0, fmt.Errorf("%s is no gain; for a loss, swap of and vs", text)
	}
	x, err := parseShare(text, limit)
	if err == nil && x >= 1 && !strings.HasSuffix(text, "%") {
		return 0, fmt.Errorf("%s could be %[1]s%% or %[1]sx; write which", text)
	}
	return x, err
}

// Claim reads a claim from the command line, by key.
func (m *Matrix) Claim(values map[string]string) (Claim, error) {
	n := typedMap(values)
	m.loader.declareTyped(typed(n.d, "of", values["of"]), typed(n.d, "vs", values["vs"]))
	return m.loader.readClaim(n, m.catalogue()), n.d.typedError()
}

// ClaimCells gives the cells that claims need, and the claims with their contests.
func (m *Matrix) ClaimCells(claims []Claim, filters []string) (cells []Cell, resolved []results.Claim, err error) {
	only, err := m.choice(filters)
	if err != nil {
		return nil, nil, err
	}
	var all []pairing
	for _, c := range claims {
		pairings, err := m.pairings(c.Of, c.Vs, c.only, only.selector)
		if errors.Is(err, errNoPair) && len(filters) > 0 {
			continue
		} else if err != nil {
			return nil, nil, fmt.Errorf("claim %q: %w", c.Says, err)
		}
		for _, p := range pairings {
			c.Contests = append(
				c.Contests,
				results.Contest{Of: p.of.String(), Vs: p.vs.String(), Workloads: slices.Sorted(maps.Keys(p.rows))},
			)
		}
		all, resolved = append(all, pairings...), append(resolved, c.Claim)
	}
	if all == nil {
		return nil, nil, fmt.Errorf("--only %s leaves nothing of any claim", strings.Join(filters, ","))
	}
	return only.narrow(m.cellsOf(all)), resolved, nil
}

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

// A DeclaredClaim is a claim as it was written. It has no contests until [Matrix.ClaimCells] resolves it.
type DeclaredClaim struct {
	results.Claim
	Of, Vs Variant
	// only narrows the claim to some workloads or compilers.
	only selector
	// gain and metric are as they were written.
	gain, metric string
}

// ClaimKeys lists the keys of a claim, which are also command-line flags.
var ClaimKeys = []string{
	"says", "of", "vs", "speedup", "less-time", "smaller", "same", "metric", "workload", "compiler",
}

func readClaim(n node, m *Matrix, names *catalogue) DeclaredClaim {
	f := n.fields(ClaimKeys...)
	if f["of"].absent() {
		n.errorf("a claim needs \"of\": the flag set that it speaks of")
		return DeclaredClaim{only: selector{}}
	}
	c := readStatement(n, f, names)
	c.Of, c.Vs = m.declared.sides(f["of"], f["vs"], m.baseline)
	c.Says = cmp.Or(c.Says, c.describe(secret.Hide(f["of"].text()), c.Vs.asTyped()))
	return c
}

// readStatement reads all of a claim except its sides.
func readStatement(n node, f map[string]node, names *catalogue) DeclaredClaim {
	c := DeclaredClaim{only: selector{}}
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
			c.Scale = scale
			scales++
			c.readGain(gain)
		}
	}
	if scales != 1 {
		n.errorf("a claim needs exactly one of speedup, less-time, smaller and same")
		return c
	}
	c.Metric = results.PrimaryMetric
	if c.Scale == results.Smaller {
		c.Metric = results.FileSize.Metric()
	}
	c.Says = f["says"].text()
	c.gain = f[string(c.Scale)].text()
	c.metric = f["metric"].text()
	c.Metric = cmp.Or(results.ParseMetric(c.metric), c.Metric)
	return c
}

// describe words a claim that has no words of its own.
func (c *DeclaredClaim) describe(of, vs string) string {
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

// readGain reads the least gain, or a range of gains, on the claim's scale.
func (c *DeclaredClaim) readGain(n node) {
	text := n.text()
	if c.Scale == results.Same {
		switch text {
		case "true", "yes", "margin":
			return
		case "false", "no":
			const remedy = "use speedup, less-time or smaller, with 0% for any gain"
			n.errorf("a claim of a difference must say which way: %s", remedy)
			return
		}
	}
	least, most, isRange := strings.Cut(text, "..")
	least = strings.TrimSpace(least)
	if isRange && !strings.ContainsAny(least, "%x×") {
		// The unit of "5..15%" serves both ends.
		least += strings.TrimLeft(most, " .0123456789")
	}
	var err error
	c.Least, err = c.parseGain(least)
	if !n.check(err) || !isRange {
		return
	}
	c.Most, err = c.parseGain(strings.TrimSpace(most))
	if n.check(err) && (c.Most <= c.Least || c.Scale == results.Same) {
		n.errorf("%q is no range of gains, such as 5%%..15%%", text)
	}
}

// parseGain reads a share such as "30%", or a speed-up such as "2.3x".
func (c *DeclaredClaim) parseGain(text string) (float64, error) {
	limit := 1.0
	if c.Scale == results.Speedup {
		limit = math.Inf(1)
	}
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
func (m *Matrix) Claim(values map[string]string) (DeclaredClaim, error) {
	d := newFlagDecoder()
	m.declared.declareTyped(d.optionalFlag("of", values["of"]))
	m.declared.declareTyped(d.optionalFlag("vs", values["vs"]))
	claim := readClaim(d.flagMap(values), m, m.catalogue())
	return claim, d.flagError()
}

// ClaimCells returns the cells that claims need, and the claims with their contests.
func (m *Matrix) ClaimCells(
	claims []DeclaredClaim,
	filters []string,
) (cells []Cell, resolved []results.Claim, err error) {
	only, err := m.choice(filters)
	if err != nil {
		return nil, nil, err
	}
	var all []pairing
	for _, c := range claims {
		pairings, err := pairingsOf(m, c.Of, c.Vs, c.only, only.selector)
		if errors.Is(err, errNoPair) && len(filters) > 0 {
			continue
		}
		if err != nil {
			return nil, nil, fmt.Errorf("claim %q: %w", c.Says, err)
		}
		for _, p := range pairings {
			rows := slices.Sorted(maps.Keys(p.rows))
			c.Contests = append(c.Contests, results.Contest{Of: p.of.String(), Vs: p.vs.String(), Workloads: rows})
		}
		all = append(all, pairings...)
		resolved = append(resolved, c.Claim)
	}
	if all == nil {
		return nil, nil, fmt.Errorf("--only %s leaves nothing of any claim", strings.Join(filters, ","))
	}
	return only.narrow(cellsOf(m.Workloads, all)), resolved, nil
}

package reporters

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
	"github.com/optbench/optbench/stats"
)

// inFactors reports whether the claim reads better as "2.3×" than as "130%".
func (c ClaimReport) inFactors() bool { return c.Scale == results.Speedup && max(c.Least, c.Most) >= 1 }

// bound spells what is claimed.
func (c ClaimReport) bound(contest check.Contest) string {
	spell := share
	if c.inFactors() {
		spell = func(gain float64) string { return fmt.Sprintf("%.6g×", 1+gain) }
	}
	switch {
	case c.Scale == results.Same:
		return "±" + spell(cmp.Or(c.Least, contest.Margin))
	case c.Most > 0:
		return spell(c.Least) + " to " + spell(c.Most)
	case c.AnyGain():
		return "any gain"
	}
	return spell(c.Least)
}

// measure names what the claim's percentage is of.
func (c ClaimReport) measure() string {
	switch {
	case c.Scale == results.Same:
		return "change in " + c.metricName()
	case c.Scale != results.Speedup:
		return "saving in " + c.metricName()
	case c.Metric == results.PrimaryMetric:
		return "speed-up"
	}
	return "speed-up in " + c.metricName()
}

func (c ClaimReport) metricName() string {
	name := c.Metric.Label()
	if c.Inverted && c.Scale != results.Speedup && name != results.Time.Label() {
		return "1/" + name
	}
	switch c.Metric {
	case results.FileSize.Metric(), results.TextSize.Metric():
		return name + " size"
	case results.LinkTime.Metric(), results.BuildTime.Metric(), results.UserTime.Metric(), results.SysTime.Metric(),
		results.StartUpMetric:
		return name + " time"
	case results.PageFaults.Metric():
		return "page faults"
	case results.MajorFaults.Metric():
		return "major faults"
	case results.BuildPeak.Metric():
		return "build memory"
	default:
		return name
	}
}

// A gainWording holds the parts of "12.0% lower", "than", " in file size" and "exact".
type gainWording struct{ change, link, metric, interval string }

// Measured spells a ruling's gain, as in "17.0% faster (15.2% … 18.9%)".
func (c ClaimReport) Measured(r check.Ruling) string {
	w := c.word(r)
	return w.change + w.metric + " (" + w.interval + ")"
}

// word words a ruling. The interval is expressed in the direction of the adjective, such as "faster" or "lower".
func (c ClaimReport) word(r check.Ruling) gainWording {
	w := gainWording{link: "than", metric: " in " + c.metricName()}
	gain := r.Gain
	spell := func(x float64) string { return digits(100*x, 1, 100*c.Least, 100*c.Most) + "%" }
	adjective := "faster"
	switch {
	case c.Scale != results.Speedup && r.Ratio.Center > 1:
		adjective = "higher"
		gain = check.GainOf(results.Same, r.Ratio)
	case c.Scale != results.Speedup:
		adjective = "lower"
		gain = check.GainOf(results.Smaller, r.Ratio)
	case c.inFactors() || gain.Center < 0 || gain.Center >= 1:
		// "20% slower" could be of speed or of time.
		adjective = "as fast"
		w.link = "as"
		gain = r.Ratio.Inverse()
		spell = func(x float64) string { return digits(x, 2, 1+c.Least, 1+c.Most) + "×" }
	}
	if c.Scale == results.Speedup && c.Metric == results.PrimaryMetric {
		w.metric = ""
	}
	w.change = spell(gain.Center) + " " + adjective
	w.interval = spellInterval(gain, spell)
	if r.Ratio == stats.Exactly(1) {
		w.change = "no different"
		w.link = "from"
	}
	return w
}

func spellInterval(iv stats.Interval, spell func(float64) string) string {
	switch {
	case !iv.Bounded():
		return "too few rounds for an interval"
	case iv.Lo == iv.Hi:
		return "exact"
	}
	return spell(iv.Lo) + " … " + spell(iv.Hi)
}

// digits spells x, with more decimals where rounding would make it look like a
// bound that it is not.
func digits(x float64, decimals int, bounds ...float64) string {
	const mostDecimals = 3
	text := func(x float64) string { return strconv.FormatFloat(x, 'f', decimals, 64) }
	for _, bound := range bounds {
		for bound != 0 && math.Abs(x-bound) > 1e-9 && text(x) == text(bound) && decimals < mostDecimals {
			decimals++
		}
	}
	if text(math.Abs(x)) == text(0) {
		return text(0)
	}
	return text(x)
}

package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// Percent spells a ratio as a change, such as "-23.1%".
func Percent(ratio float64) string {
	change := 100 * (ratio - 1)
	switch {
	case math.Abs(change) < 0.05:
		return "0.0%"
	case math.Abs(change) >= 999.95:
		return fmt.Sprintf("%+.0f%%", change)
	}
	return fmt.Sprintf("%+.1f%%", change)
}

// Speed spells a ratio of times as a factor of speed, such as "1.30×".
func Speed(ratio float64) string {
	if ratio > 10 {
		return fmt.Sprintf("%.2g×", 1/ratio)
	}
	return fmt.Sprintf("%.2f×", 1/ratio)
}

// MissedTail says what so few rounds could have missed.
func MissedTail(rounds int) string {
	text, frequency := Plural(rounds, "undisturbed round")+" could have missed ", stats.MissedTail(rounds)
	if frequency > 0.4 {
		return text + fmt.Sprintf("a slowdown in %.0f%% of executions", 100*frequency)
	}
	return text + fmt.Sprintf("a slow execution that comes once in %.0f", 1/frequency)
}

// Plural gives "1 cell" or "2 cells".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func (r *Report) conclude() string {
	if gap := r.Run.Partial(); gap != "" {
		return "No winner and no geomean: " + gap + ". Give `optbench report` the files of all shards."
	}
	if r.Count(results.OK) == 0 {
		return "Nothing was measured."
	}
	var subjects []Subject
	groups := map[Subject][]Geomean{}
	for _, g := range r.Geomeans {
		if !g.Primary || g.Control || g.Net {
			continue
		}
		s := g.Subject
		if s.Variant = ""; groups[s] == nil {
			subjects = append(subjects, s)
		}
		groups[s] = append(groups[s], g)
	}
	if rows := r.Tables[0].Rows; len(r.Tables) == 1 && len(rows) == 1 && rows[0].Metrics[results.Time].N > 0 {
		return summarise(r.Tables[0], rows[0])
	}
	if len(subjects) == 0 {
		return r.tally()
	}
	var sentences []string
	for _, s := range subjects {
		sentences = append(sentences, r.concludeGroup(groups[s]))
	}
	return strings.Join(sentences, " ")
}

// tally counts the verdicts, where zeros leave no mean to rank by.
func (r *Report) tally() string {
	verdicts := map[stats.Verdict]int{}
	for _, t := range r.Tables {
		for _, row := range t.Rows {
			if c := row.Metrics[t.Primary()].Change; c != nil {
				verdicts[c.Verdict]++
			}
		}
	}
	if len(verdicts) == 0 {
		return "Nothing won: no variant was measured beside its baseline."
	}
	return fmt.Sprintf(
		"Zeros leave no mean; of the comparisons, %d are better, %d worse, %d the same and %d unresolved.",
		verdicts[stats.Better],
		verdicts[stats.Worse],
		verdicts[stats.Same],
		verdicts[stats.Unresolved],
	)
}

// summarise describes the only cell of a run.
func summarise(t Table, row Row) string {
	times := Values(t.Cell(row.Variant), results.Time)
	duration := func(seconds float64) time.Duration {
		return time.Duration(seconds * 1e9).
			Round(time.Duration(math.Pow(10, math.Floor(math.Log10(max(100, seconds*1e9)))-2)))
	}
	return fmt.Sprintf(
		"%s takes %v, the median of %s from %v to %v.",
		row.Variant,
		duration(row.Metrics[results.Time].Median.Center),
		Plural(len(times), "execution"),
		duration(slices.Min(times)),
		duration(slices.Max(times)),
	)
}

// cost is the ratio turned so that lower is better.
func (g Geomean) cost() stats.Interval {
	if g.Better == results.Higher {
		return g.Ratio.Inverse()
	}
	return g.Ratio
}

// standing says how the variant stands, as in "1.30× as fast as gcc/O2 (-23.1% time)".
func (r *Report) standing(g Geomean) string {
	var details []string
	text := fmt.Sprintf("%s in %s against %s", Percent(g.Ratio.Center), g.Unit, g.Baseline)
	if g.Unit == results.Time {
		text, details = fmt.Sprintf(
			"%s as fast as %s",
			Speed(g.Ratio.Center),
			g.Baseline,
		), []string{
			Percent(g.Ratio.Center) + " time",
		}
	}
	if g.WithinLayout {
		details = append(details, "which link order alone could explain")
	}
	for _, net := range r.Geomeans {
		if net.Net && net.Variant == g.Variant && net.Unit == g.Unit && net.Better == g.Better {
			details = append(
				details,
				fmt.Sprintf("%s and %s against its control", Percent(net.Ratio.Center), net.Verdict),
			)
		}
	}
	if details == nil {
		return text
	}
	return fmt.Sprintf("%s (%s)", text, strings.Join(details, ", "))
}

// concludeGroup ranks the variants of one baseline. Means over different
// workloads cannot be ranked, so only those over the fullest set are.
func (r *Report) concludeGroup(group []Geomean) string {
	fullest := slices.MaxFunc(group, func(a, b Geomean) int { return len(a.Workloads) - len(b.Workloads) })
	var partial []string
	group = slices.DeleteFunc(group, func(g Geomean) bool {
		differs := !slices.Equal(g.Workloads, fullest.Workloads)
		if differs {
			partial = append(partial, g.Variant)
		}
		return differs
	})
	slices.SortStableFunc(group, func(a, b Geomean) int { return cmp.Compare(a.cost().Center, b.cost().Center) })
	scope := " on " + fullest.Workloads[0]
	if first := r.Tables[0].Rows[0]; first.Command != "" {
		scope = ""
	} else if n := len(fullest.Workloads); n > 1 {
		scope = fmt.Sprintf(" over %d workloads", n)
	}
	sentence := r.describeBest(group, scope)
	if group[0].Mixed {
		sentence += fmt.Sprintf(
			"; that is an average, and %s is better on some workloads and worse on others",
			group[0].Variant,
		)
	}
	if r.spansModels(group) {
		sentence += "; but the variants were measured on different CPU models, which may decide their order"
	}
	if len(partial) > 0 {
		sentence += fmt.Sprintf("; %s ran on fewer and went unranked", List(partial))
	}
	return sentence + "."
}

// spansModels reports whether, on some workload, shards gave the variants to different kinds of CPU.
func (r *Report) spansModels(group []Geomean) bool {
	return r.Run.Shards != nil && slices.ContainsFunc(group[0].Workloads, func(name string) bool {
		w := r.Run.Workload(name)
		model := func(g Geomean) string { return r.Run.HostOf(w.Cell(g.Variant)).CPU }
		return slices.ContainsFunc(group[1:], func(g Geomean) bool { return model(g) != model(group[0]) })
	})
}

func (r *Report) describeBest(group []Geomean, scope string) string {
	those := func(keep func(Geomean) bool) (names []string) {
		for _, g := range group {
			if keep(g) {
				names = append(names, g.Variant)
			}
		}
		return names
	}
	baseline := group[0].Baseline
	if i := slices.IndexFunc(group, func(g Geomean) bool { return g.Verdict == stats.Better }); i >= 0 {
		best := group[i]
		gain := r.standing(best)
		// Equal ratios of other values differ by rounding.
		rivals := those(
			func(g Geomean) bool { return g.Variant != best.Variant && !(g.cost().Lo > best.cost().Hi*(1+1e-12)) },
		)
		if len(rivals) > 0 {
			return fmt.Sprintf(
				"%s is %s%s, too close to %s to name one winner",
				best.Variant,
				gain,
				scope,
				List(rivals),
			)
		}
		return fmt.Sprintf("%s won%s: %s", best.Variant, scope, gain)
	}
	if moved := those(func(g Geomean) bool { return g.Undirected }); len(moved) > 0 {
		return fmt.Sprintf("%s moved %s%s, and nothing says which way is good", List(moved), group[0].Unit, scope)
	}
	if open := those(func(g Geomean) bool { return g.Verdict == stats.Unresolved }); len(open) > 0 {
		needed := "samples"
		if slices.ContainsFunc(group, func(g Geomean) bool { return g.Verdict == stats.Unresolved && g.LayoutBound }) {
			needed = "layouts"
		}
		return fmt.Sprintf(
			"Nothing was shown to beat %s%s; more %s are needed to judge %s",
			baseline,
			scope,
			needed,
			List(open),
		)
	}
	if same := those(func(g Geomean) bool { return g.Verdict == stats.Same }); len(same) > 0 {
		return fmt.Sprintf("Nothing beat %s%s; %s matched it within the margin", baseline, scope, List(same))
	}
	return fmt.Sprintf(
		"%s, the baseline, won%s: the nearest, %s, is %s",
		baseline,
		scope,
		group[0].Variant,
		r.standing(group[0]),
	)
}

// List gives "a, b and c", and counts what would make it long.
func List(names []string) string {
	const most = 3
	if len(names) > most+1 {
		names = append(names[:most:most], fmt.Sprintf("%d others", len(names)-most))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}

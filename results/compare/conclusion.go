package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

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

// Plural gives "1 cell" or "2 cells".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func (r *Report) conclude() string {
	if r.Count(results.OK) == 0 {
		return "Nothing was measured."
	}
	var baselines []string
	groups := map[string][]Geomean{}
	for _, g := range r.Geomeans {
		if g.Unit != results.Time {
			continue
		}
		if groups[g.Baseline] == nil {
			baselines = append(baselines, g.Baseline)
		}
		groups[g.Baseline] = append(groups[g.Baseline], g)
	}
	if len(baselines) == 0 {
		return "Nothing won: no variant was measured beside its baseline."
	}
	var sentences []string
	for _, baseline := range baselines {
		sentences = append(sentences, concludeGroup(groups[baseline]))
	}
	return strings.Join(sentences, " ")
}

// concludeGroup ranks the variants of one baseline. Means over different
// workloads cannot be ranked, so only those over the fullest set are.
func concludeGroup(group []Geomean) string {
	fullest := slices.MaxFunc(group, func(a, b Geomean) int { return len(a.Workloads) - len(b.Workloads) })
	var partial []string
	group = slices.DeleteFunc(group, func(g Geomean) bool {
		differs := !slices.Equal(g.Workloads, fullest.Workloads)
		if differs {
			partial = append(partial, g.Variant)
		}
		return differs
	})
	slices.SortStableFunc(group, func(a, b Geomean) int { return cmp.Compare(a.Ratio.Center, b.Ratio.Center) })
	scope := " on " + fullest.Workloads[0]
	if n := len(fullest.Workloads); n > 1 {
		scope = fmt.Sprintf(" over %d workloads", n)
	}
	sentence := describeBest(group, scope)
	if len(partial) > 0 {
		sentence += fmt.Sprintf("; %s ran on fewer and went unranked", list(partial))
	}
	return sentence + "."
}

func describeBest(group []Geomean, scope string) string {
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
		caveat := ""
		if best.WithinLayout {
			caveat = ", which link order alone could explain"
		}
		gain := fmt.Sprintf("%s as fast as %s (%s time%s)", Speed(best.Ratio.Center), baseline, Percent(best.Ratio.Center), caveat)
		rivals := those(func(g Geomean) bool { return g.Variant != best.Variant && !(g.Ratio.Lo > best.Ratio.Hi) })
		if len(rivals) > 0 {
			return fmt.Sprintf("%s is %s%s, too close to %s to name one winner", best.Variant, gain, scope, list(rivals))
		}
		return fmt.Sprintf("%s won%s: %s", best.Variant, scope, gain)
	}
	if open := those(func(g Geomean) bool { return g.Verdict == stats.Unresolved }); len(open) > 0 {
		return fmt.Sprintf("Nothing was shown to beat %s%s; more rounds are needed to judge %s", baseline, scope, list(open))
	}
	if same := those(func(g Geomean) bool { return g.Verdict == stats.Same }); len(same) > 0 {
		return fmt.Sprintf("Nothing beat %s%s; %s matched it within the margin", baseline, scope, list(same))
	}
	return fmt.Sprintf("%s, the baseline, won%s: the nearest, %s, is %s as fast (%s time)",
		baseline, scope, group[0].Variant, Speed(group[0].Ratio.Center), Percent(group[0].Ratio.Center))
}

func list(names []string) string {
	const most = 3
	if len(names) > most+1 {
		names = append(names[:most:most], fmt.Sprintf("%d others", len(names)-most))
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}

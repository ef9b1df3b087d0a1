package reporters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// ranked words a ranking that has challengers.
type ranked struct {
	*compare.Ranking
	run *results.Run
}

// comparison is the answer where nothing is to be shipped: for commands, other tools' files and commits.
func (r ranked) comparison() answer {
	shown := r.Challengers[0]
	if fastest := r.Challenger(r.Fastest); fastest != nil {
		shown = fastest
	}
	lead := r.winner(shown)
	if isMixed(shown) {
		lead += "; that is an average, and " + shown.Variant + " is better on some workloads and worse on others"
	}
	a := answer{
		lead:   lead + r.acrossModels() + ".",
		points: slices.Concat(r.breakdown(shown, stats.Worse), r.unranked()),
	}
	if len(r.Ties) == 0 {
		a.winner = r.Recommended
	}
	return a
}

func (r ranked) winner(best *compare.Duel) string {
	rivals := variantsOf(r.Ties, anyDuel)
	switch {
	case best.Verdict == stats.Better && rivals == nil:
		return fmt.Sprintf("%s won%s: %s", best.Variant, r.scope(), r.speed(best))
	case best.Verdict == stats.Better:
		return fmt.Sprintf("%s is %s%s, too close to %s to name one winner",
			best.Variant, r.speed(best), r.scope(), phrase.List(rivals))
	}
	if moved := variantsOf(r.Challengers, func(d *compare.Duel) bool { return d.Undirected }); moved != nil {
		return fmt.Sprintf("%s moved %s%s, and nothing says which way is good",
			phrase.List(moved), r.Tables[0].Primary(), r.scope())
	}
	if i := slices.IndexFunc(r.Challengers, withVerdict(stats.Better)); i >= 0 {
		return r.winner(r.Challengers[i])
	}
	if slices.ContainsFunc(r.Challengers, withVerdict(stats.Unresolved)) {
		return fmt.Sprintf("Nothing was shown to beat %s%s; %s", r.Reference, r.scope(), r.whatWouldDecide())
	}
	if same := variantsOf(r.Challengers, withVerdict(stats.Same)); same != nil {
		return fmt.Sprintf("%s matched %s within the margin%s", phrase.List(same), r.Reference, r.scope())
	}
	return fmt.Sprintf("%s, the baseline, won%s: the nearest, %s, is %s",
		r.Reference, r.scope(), best.Variant, r.speed(best))
}

func (r ranked) whatWouldDecide() string {
	needed := "samples"
	isLayoutBound := func(d *compare.Duel) bool { return d.Verdict == stats.Unresolved && d.LayoutBound }
	if slices.ContainsFunc(r.Challengers, isLayoutBound) {
		needed = "layouts"
	}
	open := variantsOf(r.Challengers, withVerdict(stats.Unresolved))
	return fmt.Sprintf("more %s are needed to judge %s", needed, phrase.List(open))
}

// speed says how a variant stands, as in "1.30× as fast as gcc/O2 (-23.1% time)".
func (r ranked) speed(d *compare.Duel) string {
	if r.metric() != results.Time.Label() {
		return "at " + r.gain(d)
	}
	return fmt.Sprintf("%s as fast as %s (%s time%s)",
		speedFactor(d.Ratio.Center), d.Against, change(d.Ratio), layoutDoubt(d))
}

// gain says how a variant stands, as in "23.1% less time than gcc/O2 (-24.0% … -22.2%)".
func (r ranked) gain(d *compare.Duel) string { return gainIn(r.metric(), d) }

func gainIn(metric string, d *compare.Duel) string {
	switch {
	case d.Identical:
		return "the same code and data as " + d.Against
	case d.Verdict == stats.Same:
		return fmt.Sprintf("the same %s as %s (%s)", metric, d.Against, bounds(d.Ratio))
	}
	size := strings.TrimLeft(change(d.Ratio), "+-")
	direction := "more"
	if d.Ratio.Center < 1 {
		direction = "less"
	}
	detail := bounds(d.Ratio) + layoutDoubt(d)
	if !d.Ratio.Bounded() {
		detail = "no interval yet"
	}
	if d.Verdict == stats.Unresolved {
		size = "about " + size
		detail += ", unresolved"
	}
	return fmt.Sprintf("%s %s %s than %s (%s)", size, direction, metric, d.Against, detail)
}

// standing is [ranked.gain] with a verb before it, as in "takes 23.1% less time than gcc/O2".
func (r ranked) standing(d *compare.Duel) string {
	if r.metric() == results.Time.Label() && !d.Identical {
		return "takes " + r.gain(d)
	}
	return "has " + r.gain(d)
}

func layoutDoubt(d *compare.Duel) string {
	if d.WithinLayout {
		return ", which link order alone could explain"
	}
	return ""
}

// metric names what the tables are judged on. A mean over both rates and times is called their cost.
func (r ranked) metric() string {
	first := r.Tables[0]
	isHigher := func(w *results.Table) bool { return w.Meaning(w.Primary()).Better == results.Higher }
	switch {
	case !slices.ContainsFunc(r.Tables, func(w *results.Table) bool { return w.Primary() != first.Primary() }):
		return first.Primary().Label()
	case slices.ContainsFunc(r.Tables, func(w *results.Table) bool { return !isHigher(w) }):
		return "cost"
	}
	return "score"
}

func (r ranked) scope() string {
	first := r.Tables[0]
	switch {
	case first.Cells[0].Command != "":
		return ""
	case len(r.Tables) == 1:
		return " on " + first.Name
	case slices.ContainsFunc(r.Tables, func(w *results.Table) bool { return w.Parent == "" }):
		return fmt.Sprintf(" over %d workloads", len(r.Tables))
	}
	return fmt.Sprintf(" over %d benchmarks", len(r.Tables))
}

// mostNamed is how many of a variant's losses an answer names.
const mostNamed = 7

// breakdown counts a duel's rows by verdict, and names the rows that have the verdict named.
func (r ranked) breakdown(d *compare.Duel, named stats.Verdict) []string {
	if len(d.Rows) == 1 {
		return nil
	}
	var parts []string
	for _, verdict := range []stats.Verdict{named.Reversed(), stats.Same, stats.Unresolved} {
		label := strings.Replace(string(verdict), "same", "the same", 1)
		if count := d.Count(verdict); count > 0 {
			parts = append(parts, fmt.Sprintf("%s on %d", label, count))
		}
	}
	var names []string
	for _, row := range d.With(named) {
		names = append(names, fmt.Sprintf("%s (%s)", r.shortName(row.Table), change(row.Ratio)))
	}
	last := fmt.Sprintf("%s on none", named)
	if names != nil {
		last = fmt.Sprintf("%s on %d: %s", named, len(names), listMost(names))
	}
	return []string{d.Variant + " is " + phrase.ListAll(append(parts, last)) + "."}
}

// shortName leaves out a program's name where all the tables are its benchmarks.
func (r ranked) shortName(w *results.Table) string {
	if w.Parent == "" || r.Tables[0].Parent != w.Parent || r.Tables[len(r.Tables)-1].Parent != w.Parent {
		return w.Name
	}
	return strings.TrimPrefix(w.Name, w.Parent+"/")
}

func isMixed(d *compare.Duel) bool {
	return d.Count(stats.Better) > 0 && d.Count(stats.Worse) > 0
}

// unranked says what the ranking does not cover.
func (r ranked) unranked() (points []string) {
	var reasons []string
	if r.Failed != nil {
		reasons = append(reasons, phrase.List(r.Failed)+" failed")
	}
	if r.Partial != nil {
		reasons = append(reasons, phrase.List(r.Partial)+" ran on fewer workloads")
	}
	if r.LeftOut != nil {
		reasons = append(reasons, "too little was measured of "+phrase.List(r.LeftOut))
	}
	if reasons == nil {
		return nil
	}
	return []string{"Not ranked: " + strings.Join(reasons, "; ") + "."}
}

// acrossModels returns a caveat if shards measured the challengers of some workload on different CPU models.
func (r ranked) acrossModels() string {
	for _, w := range r.Tables {
		model := func(d *compare.Duel) string { return r.run.HostOf(w.Cell(d.Variant)).CPU }
		isElsewhere := func(d *compare.Duel) bool { return model(d) != model(r.Challengers[0]) }
		if slices.ContainsFunc(r.Challengers, isElsewhere) {
			return "; but the variants were measured on different CPU models, which may decide their order"
		}
	}
	return ""
}

func variantsOf(duels []*compare.Duel, keep func(*compare.Duel) bool) (variants []string) {
	for _, d := range duels {
		if keep(d) {
			variants = append(variants, d.Variant)
		}
	}
	return variants
}

func anyDuel(*compare.Duel) bool { return true }

func withVerdict(verdict stats.Verdict) func(*compare.Duel) bool {
	return func(d *compare.Duel) bool { return d.Verdict == verdict }
}

// listMost joins names, and counts those beyond the first [mostNamed].
func listMost(names []string) string { return phrase.ListFirst(names, mostNamed) }

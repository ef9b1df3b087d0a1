package reporters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// An adviser words which variant of a ranking to ship.
type adviser struct {
	*compare.Ranking
	words ranked
}

// advice is the answer of a run of builds: what to ship, what it gains, loses and costs.
func (r adviser) advice() (a answer) {
	if r.Recommended == "" {
		const format = "No winner yet%s: %s looks fastest, but there were too few rounds to tell."
		a.lead = fmt.Sprintf(format, r.words.scope(), r.Fastest)
		a.points = r.words.unranked()
		return a
	}
	lead, isSettled := r.choice()
	a.lead = lead + r.words.acrossModels() + "."
	if isSettled {
		a.commandLabel, a.command = r.shipping()
		a.winner = r.Recommended
	}
	switch gain := r.Challenger(r.Recommended); {
	case gain == nil:
		// The reference is recommended, so its losses are the rows where its nearest rival is better.
		a.points = r.words.breakdown(r.Challengers[0], stats.Better)
	case !gain.Identical:
		a.points = slices.Concat(r.words.breakdown(gain, stats.Worse), r.price())
	}
	a.points = slices.Concat(a.points, r.equals(isSettled), r.words.unranked())
	return a
}

// choice words the recommendation. It is settled once the recommended variant has shown a gain, or the other
// variants have shown that they have none.
func (r adviser) choice() (lead string, isSettled bool) {
	chosen := r.withFlags(r.Recommended)
	gain := r.Challenger(r.Recommended)
	switch {
	case gain != nil && gain.Verdict == stats.Better:
		scope := r.words.scope()
		if len(r.Tables) > 1 {
			scope = " on average" + scope
		}
		return fmt.Sprintf("Ship %s: %s%s", chosen, r.words.gain(gain), scope), true
	case slices.ContainsFunc(r.Ties, r.IsOpen):
		const format = "No clear winner yet%s: so far %s is the simplest variant that nothing was shown to beat"
		return fmt.Sprintf(format, r.words.scope(), chosen), false
	case gain != nil && gain.Identical:
		const format = "Keep %s: it builds the same program as %s, and nothing is faster%s"
		return fmt.Sprintf(format, chosen, gain.Against, r.words.scope()), true
	case gain != nil:
		const format = "Ship %s: nothing is faster, and it needs the fewest stages and flags. It %s%s"
		return fmt.Sprintf(format, chosen, r.words.standing(gain), r.words.scope()), true
	}
	return fmt.Sprintf("Keep %s: %s", chosen, r.nearest()), true
}

// shipping returns the command that writes the recommended variant's build script. A script builds only one
// program.
func (r adviser) shipping() (label, command string) {
	label = "To ship it:"
	words := []string{"optbench", "export"}
	if r.words.run.Matrix != "" && r.words.run.Matrix != results.DefaultMatrix {
		words = append(words, r.words.run.Matrix)
	}
	words = append(words, "--of", r.Recommended, "--to", "release")
	first := r.Tables[0].Process()
	isOtherProgram := func(w *results.Table) bool {
		cell := w.Process().Cell(r.Recommended)
		return cell != nil && cell.Binary != first.Cell(r.Recommended).Binary
	}
	if slices.ContainsFunc(r.words.run.Tables, isOtherProgram) {
		label = "To ship it, write a build script for each workload:"
		words = append(words, "--only", first.Name)
	}
	return label, cmdline.Join(words)
}

func (r adviser) withFlags(variant string) string {
	words := r.Recipe(variant).Words
	switch {
	case len(words) == 0:
		return variant
	case words[0] != compare.OwnFlags:
		return fmt.Sprintf("%s (%s)", variant, cmdline.Join(words))
	case len(words) == 1:
		return variant + " (the project's own flags)"
	}
	return fmt.Sprintf("%s (the project's own flags, and %s)", variant, cmdline.Join(words[1:]))
}

// nearest says how the best of the other variants stands against the reference.
func (r adviser) nearest() string {
	rival := r.Challengers[0]
	text := rival.Variant
	if len(r.Challengers) > 1 {
		text = "the best of the rest, " + text + ","
	}
	text += " " + r.words.standing(rival) + r.words.scope()
	if isMixed(rival) {
		return "on average, " + text
	}
	return text
}

// notableCost is the smallest ratio of memory or size that an answer mentions without being asked.
const notableCost = 1.1

// price says what the recommended variant costs beside the reference.
func (r adviser) price() []string {
	var parts []string
	for _, item := range []struct {
		unit  results.Unit
		label string
	}{
		{results.TextSize, "code"},
		{results.FileSize, "file"},
		{results.BuildTime, "build time"},
		{results.PeakRSS, "peak memory"},
	} {
		d := r.Price(r.Recommended, r.Reference, item.unit)
		if d == nil {
			continue
		}
		isNotable := d.Verdict == stats.Worse && d.Ratio.Center >= notableCost
		if item.unit == results.PeakRSS && !isNotable {
			continue
		}
		amount := change(d.Ratio)
		if !item.unit.Exact() {
			// One build is a rough measure.
			amount = fmt.Sprintf("%.1f×", d.Ratio.Center)
		}
		if len(d.Rows) == 1 {
			median := stats.Median(compare.Values(d.Rows[0].Table.Cell(d.Variant), item.unit), r.Plan.Confidence)
			amount = fmt.Sprintf("%s (%s)", quantity(median.Center, item.unit), amount)
		}
		parts = append(parts, item.label+" "+amount)
	}
	if parts == nil {
		return nil
	}
	return []string{fmt.Sprintf("Its cost beside %s: %s.", r.Reference, strings.Join(parts, ", "))}
}

// equals says what else is as fast as the recommended variant, or may be faster.
func (r adviser) equals(isSettled bool) []string {
	var sentences []string
	// If the lead keeps the reference, it has already described the nearest rival.
	told := ""
	if isSettled && r.Recommended == r.Reference {
		told = r.Challengers[0].Variant
	}
	switch tie := r.Tie(r.Recommended); {
	case tie != nil && r.IsOpen(tie):
		standing := r.words.standing(tie.Reversed())
		sentences = append(sentences, r.Fastest+" may be faster: it "+standing+".")
	case tie != nil && r.Fastest != told:
		standing := r.words.standing(tie.Reversed())
		sentences = append(sentences, r.Fastest+" measured fastest, but it "+standing+", and is no simpler.")
	}
	isOther := func(d *compare.Duel) bool { return d.Variant != r.Recommended && d.Variant != told }
	if tied := variantsOf(r.Ties, func(d *compare.Duel) bool { return isOther(d) && !r.IsOpen(d) }); tied != nil {
		sentences = append(sentences, "As fast, and no simpler: "+phrase.List(tied)+".")
	}
	if open := variantsOf(r.Ties, func(d *compare.Duel) bool { return isOther(d) && r.IsOpen(d) }); open != nil {
		sentences = append(sentences, "Not yet shown to be slower: "+phrase.List(open)+".")
	}
	sentences = append(sentences, r.smallerEqual()...)
	if sentences == nil {
		return nil
	}
	return []string{strings.Join(sentences, " ")}
}

// smallerEqual names the tie with the smallest file, if that is much smaller than the recommended one's.
func (r adviser) smallerEqual() []string {
	var smallest *compare.Duel
	for _, variant := range r.Equals() {
		d := r.Price(variant, r.Recommended, results.FileSize)
		if d != nil && (smallest == nil || d.Ratio.Center < smallest.Ratio.Center) {
			smallest = d
		}
	}
	if smallest == nil || smallest.Ratio.Center*notableCost > 1 {
		return nil
	}
	size := strings.TrimPrefix(change(smallest.Ratio), "-")
	return []string{fmt.Sprintf("If size matters, the file of %s is %s smaller.", smallest.Variant, size)}
}

package reporters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
)

// counterCauses says what a counter suggests when it moves with the time.
var counterCauses = map[results.InferenceKind]string{
	results.FromBranches:    "how well branches are predicted, as when one becomes a conditional move",
	results.FromMemory:      "waiting for memory",
	results.FromDataLayout:  "the order or layout of data",
	results.FromCodeCache:   "how well the hot code fits the cache",
	results.FromCodePages:   "how many pages the hot code is spread over",
	results.FromDataPages:   "how many pages the hot data is spread over",
	results.FromFreshMemory: "how much fresh memory is touched",
	results.FromSystemTime:  "system calls or page faults",
}

// inferenceTexts is never nil.
func inferenceTexts(e *results.Explanation) []string {
	return converted(e.Inferences, func(i results.Inference) string { return inferenceText(e, i) })
}

func inferenceText(e *results.Explanation, i results.Inference) string {
	switch i.Kind {
	case results.FromVariables:
		return fmt.Sprintf("The two builds are alike, so the cause is what the program runs with: %s.",
			phrase.List(i.Variables))
	case results.FromEdit:
		return fmt.Sprintf("The edit to %s is the likely cause.", culpritName(e))
	case results.FromConstantOrUse:
		return fmt.Sprintf("Unless the edit to %s changed a constant, it is likely called a different number "+
			"of times, or gets other data.", culpritName(e))
	case results.FromUseOrAddress:
		return fmt.Sprintf("With the same instructions, %s is likely called a different number of times, "+
			"gets other data, or lies at a better address in one build.", culpritName(e))
	case results.FromOptimisation:
		return fmt.Sprintf("%s is likely why %s is faster there.", optimisingAt(i.Decision), i.Decision.Only)
	case results.FromHarmfulOptimisation:
		return fmt.Sprintf("%s likely costs %s more than it saves, as when a wide load must wait for a store "+
			"that it overlaps, or a loop is short.", optimisingAt(i.Decision), i.Decision.Only)
	case results.FromLayout:
		return "The difference is small enough for link order alone to explain; `--layouts 8` would tell."
	case results.FromWaiting:
		return "CPU time moved much less than the time did, which suggests a change in how much runs in parallel, " +
			"or in waiting: for I/O, locks, sleeps, or a CPU that others are using."
	case results.FromWork:
		ratio := i.Counter.Ratio.Center
		return fmt.Sprintf("%s moved with the time (%s), which suggests that %s does %s work.",
			i.Counter.Name, phrase.Percent(ratio), e.Of.Variant, moreOrLess(ratio-1))
	case results.FromStalls:
		return fmt.Sprintf("%s moved much less than the time, or against it (%s), which suggests stalls, "+
			"or costlier instructions, in the slower build.", i.Counter.Name, phrase.Percent(i.Counter.Ratio.Center))
	case results.TryBisect:
		return "`optbench bisect` with the same --of and --vs would find the flags, by measuring them."
	default:
		return fmt.Sprintf("%s moved with the time, by enough to matter, which suggests a change in %s.",
			i.Counter.Name, counterCauses[i.Kind])
	}
}

func optimisingAt(d *results.Decision) string {
	if d.Kind == results.InlinedCall {
		return "Inlining at " + d.String()
	}
	return "Vectorising at " + d.String()
}

// explanationNotes words the notes of the unsampled executions, and then the explanation's own.
func explanationNotes(e *results.Explanation) (texts []string) {
	if e.Measured != nil {
		texts = storedTexts(e.Measured.Notes, len(e.Measured.CPUs))
	}
	for _, n := range e.Notes {
		// Both builds may give rise to the same note.
		if text := explanationNoteText(n); !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

func explanationNoteText(n results.ExplanationNote) string {
	switch n.Kind {
	case results.VerbatimNote:
		return n.Text
	case results.HostWasBusy:
		return fmt.Sprintf("other work on the host took up to %.0f%% of the measured time", 100*n.Share)
	case results.NotExplained:
		return fmt.Sprintf("%s, and so not explained: %s", n.Verdict, phrase.List(n.Names))
	case results.NotCounted:
		return fmt.Sprintf("not counted: %s: %s", strings.Join(n.Names, ", "), n.Text)
	case results.CanSimulate:
		return "`--counters simulated` gives instructions and misses without a PMU"
	case results.OnlyMetrics:
		return "nothing but the metrics can be compared: " + n.Text
	case results.NoSizes:
		return "sizes are unavailable: " + n.Text
	case results.NoSamples:
		return "there are no samples, so no functions, loops or assembly: " + n.Text
	case results.NoAssembly:
		return "the assembly is unavailable: " + n.Text
	case results.NoDebugBuild:
		return fmt.Sprintf("%s does not build with debug information, so it is sampled as it is: %s", n.Variant, n.Text)
	case results.DebugBuildDiffers:
		return fmt.Sprintf("with debug information and remarks, %s has other code or constants (%d bytes of code "+
			"for %d), so the build that was sampled is not quite the one that was timed",
			n.Variant, n.SampledSize, n.TimedSize)
	case results.DebugInfoUnreadable:
		return fmt.Sprintf("%s has only symbols, so inlined code counts as its caller's: %s", n.Variant, n.Text)
	case results.NoDebugInfo:
		return "a build lacks debug information, so there are no lines, and inlined code counts as its caller's"
	case results.NoOwnSamples:
		return fmt.Sprintf("no sample of %s is in a function of its own; if it came stripped, give one with symbols",
			n.Variant)
	case results.CallersMissing:
		return fmt.Sprintf("%.0f%% of the time of %s is in code whose callers cannot be found, "+
			"and is listed under its file", 100*n.Share, n.Variant)
	case results.SamplesLost:
		return fmt.Sprintf("%d of the samples of %s were lost, and the others stand in for them", n.Count, n.Variant)
	case results.KernelHidden:
		return "to see which functions the kernel works for, run `sysctl kernel.perf_event_paranoid=1`"
	case results.ShortCalls:
		return "a timer cannot part a short call from its caller, so these, which moved in opposite ways, " +
			"are ranked by what is left: " + listPairs(n.Names)
	case results.ReplacedCalls:
		return "one build calls the one in place of the other, as when a function is renamed, or merged with one " +
			"of equal code, so these are ranked by what is left: " + listPairs(n.Names)
	case results.OneLayoutSampled:
		return fmt.Sprintf("the time is over %d link layouts, and the samples are of the program as built", n.Count)
	}
	return ""
}

// listPairs spells a, b, c, d as "a and b; c and d".
func listPairs(names []string) string {
	var pairs []string
	for pair := range slices.Chunk(names, 2) {
		pairs = append(pairs, strings.Join(pair, " and "))
	}
	return strings.Join(pairs, "; ")
}

package reporters

import (
	"fmt"
	"math"
	"strings"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// explanationSummary returns three sentences: how much the builds differ, where, and what changed there.
// They hold only what was measured. An explanation that failed has none.
func explanationSummary(e *results.Explanation) []string {
	const (
		noDifference = "There is no difference to explain."
		noCause      = "No cause is named, since no difference is established; " +
			"more rounds or a quieter host may find one."
	)
	if e.Status != results.OK {
		return nil
	}
	both := e.Of.Variant + " and " + e.Vs.Variant
	judged := e.Metrics[0]
	margin := fmt.Sprintf("the margin of %.6g%%", 100*e.Plan.Margin)
	switch {
	case e.Identical:
		first := fmt.Sprintf("%s do not differ in time on %s.", both, e.Workload)
		return []string{first, "Both load the same code and data.", besidesTime(e, noDifference)}
	case judged.Verdict == stats.Same && e.Subject == results.UnchangedSuite:
		first := fmt.Sprintf("%s do not differ by more than %s in any of the %d benchmarks of %s.",
			both, margin, e.Benchmarks, e.Workload)
		return []string{first, movedAnyway(e), besidesTime(e, noDifference)}
	case judged.Verdict == stats.Same:
		first := fmt.Sprintf("%s do not differ in %s on %s by more than %s (%s).",
			both, explainedMetric(e), e.Workload, margin, intervalInWords(judged.Ratio))
		return []string{first, movedAnyway(e), besidesTime(e, noDifference)}
	case !judged.Verdict.Moved():
		first := fmt.Sprintf("Whether %s differ in %s on %s is unresolved (%s).",
			both, explainedMetric(e), e.Workload, intervalInWords(judged.Ratio))
		return []string{first, movedAnyway(e), besidesTime(e, noCause)}
	}
	return []string{howMuchItDiffers(e), whereItDiffers(e), whatChangedIn(e.Culprit)}
}

// besidesTime names the sizes and memory that changed, since a gate fails for them too.
func besidesTime(e *results.Explanation, otherwise string) string {
	// A smaller change is not worth a sentence.
	const leastChange = 0.005
	var changes []string
	for _, unit := range []results.Unit{results.TextSize, results.FileSize, results.PeakRSS} {
		m := results.MetricOf(e.Metrics, unit)
		if m.Verdict.Moved() && math.Abs(m.Ratio.Center-1) >= leastChange {
			changes = append(changes, m.Name+" ("+phrase.Percent(m.Ratio.Center)+")")
		}
	}
	if changes == nil {
		return otherwise
	}
	return "They do differ in " + strings.Join(changes, " and ") + "."
}

func intervalInWords(ratio stats.Interval) string {
	if !ratio.Bounded() {
		return "too few rounds for an interval"
	}
	return phrase.Percent(ratio.Lo) + " to " + phrase.Percent(ratio.Hi)
}

// explainedMetric names the first metric. A benchmark's own name is already part of the workload's.
func explainedMetric(e *results.Explanation) string {
	if e.Subject == results.OneBenchmark {
		return "time per iteration"
	}
	return e.Metrics[0].Name
}

func moreOrLess(difference float64) string {
	if difference > 0 {
		return "more"
	}
	return "less"
}

func howMuchItDiffers(e *results.Explanation) string {
	m := e.Metrics[0]
	interval := intervalInWords(m.Ratio)
	if e.Subject == results.PrintedNumbers {
		return fmt.Sprintf("%s is %s than %s on %s: %s changes by %s (%s).",
			e.Of.Variant, m.Verdict, e.Vs.Variant, e.Workload, m.Name, phrase.Percent(m.Ratio.Center), interval)
	}
	change := m.Ratio.Center - 1
	return fmt.Sprintf("%s takes %.1f%% %s %s than %s on %s (%s).",
		e.Of.Variant, 100*math.Abs(change), moreOrLess(change), explainedMetric(e), e.Vs.Variant, e.Workload, interval)
}

// movedAnyway says whether a function's time changed, although the whole did not clearly change.
func movedAnyway(e *results.Explanation) string {
	switch {
	case e.Obstacle != nil:
		return obstacleSentence(e.Obstacle)
	case e.Sampling == nil:
		return "There are no samples to compare functions by."
	}
	f := e.Functions[0]
	if !f.Verdict.Moved() || f.Name == results.OtherFunctions {
		return "No function's time clearly changed."
	}
	return fmt.Sprintf("Of the functions, %s clearly takes %s time in %s.",
		f.Name, moreOrLess(f.Difference.Center), e.Of.Variant)
}

func whereItDiffers(e *results.Explanation) string {
	c := e.Culprit
	switch {
	case e.Obstacle != nil:
		return obstacleSentence(e.Obstacle)
	case e.Sampling == nil:
		return "There are no samples to say where."
	case c == nil && e.OffCPU:
		return "Most of the difference is not CPU time, so it is in no function's samples."
	case c == nil:
		return "The samples place no large part of the difference in any one function."
	}
	text := extentPhrase(c) + " is in " + c.Name
	if c.Loop != nil {
		text += ", mostly in the loop at " + c.Loop.String()
	} else if c.File != "" && !c.NameHasPlace {
		text += " (" + c.String() + ")"
	}
	if c.Callee != "" {
		text += ", under " + c.Callee
	}
	return text + "."
}

// extentPhrase returns the subject of a sentence that goes on with "is in" and the culprit's name.
func extentPhrase(c *results.Culprit) string {
	whole := "the difference"
	if c.ShareOfCPU {
		whole += " in CPU time"
	}
	switch c.Extent {
	case results.LargestOverNumbers:
		return "Other numbers that it reports changed too, and over them all the largest change"
	case results.LargestOfCPUTime:
		return "CPU time has less than half of the difference, and the largest part of that"
	case results.LargestOfOpposed:
		return fmt.Sprintf("Functions moved both ways, and the largest change for the %s", c.Verdict)
	case results.NearlyAll:
		return "Nearly all of " + whole
	case results.LargestPart:
		return "The largest part of " + whole
	default:
		const step = 5
		return fmt.Sprintf("The largest part of %s, about %.0f%%,", whole, step*math.Round(100*c.Share/step))
	}
}

func whatChangedIn(c *results.Culprit) string {
	if c == nil {
		return "So no cause is named."
	}
	switch c.Code {
	case results.ForeignCode:
		return "That is no function of the workload's own, so no code is compared."
	case results.EditedToSameCode:
		return "Its source differs between the two revisions, and its instructions only in registers and addresses."
	case results.SourceEdited:
		return "Its source differs between the two revisions."
	case results.SourceAdded:
		return "Only the newer revision has it."
	case results.OptimisedDifferently:
		return decisionSentence(c.Decision)
	case results.SameCode:
		return "Its instructions are the same in both builds, except for registers and addresses."
	case results.CallerDiffers:
		return "Its own instructions are the same, and those of the code that it is inlined into differ."
	case results.CodeDiffers:
		return "Its instructions differ, and no vectorised loop or inlined short call was found to account for it."
	case results.SampledInOne:
		return "Only one of the builds has samples in it."
	default:
		return "Its code could not be compared."
	}
}

func decisionSentence(d *results.Decision) string {
	switch d.Kind {
	case results.VectorisedLoop:
		return fmt.Sprintf("Only %s vectorises the loop at %s.", d.Only, d.Place)
	case results.VectorisedBlock:
		return fmt.Sprintf("Only %s vectorises the statements at %s.", d.Only, d.Place)
	default:
		return fmt.Sprintf("Only %s inlines %s into %s, at %s.", d.Only, d.Callee, d.Function, d.Place)
	}
}

func obstacleSentence(o *results.Obstacle) string {
	return "No function is compared, since " + obstacleClause(o) + "."
}

func obstacleClause(o *results.Obstacle) string {
	switch o.Kind {
	case results.NoBenchmarkChanged:
		return "no benchmark clearly changed; name one with --only to sample it"
	case results.WorkUnknown:
		return "the program times itself, and only a change in what it reports " +
			"could show that both builds do the same work"
	case results.WorkUnequal:
		return fmt.Sprintf("the whole execution's time (%s) does not follow %s (%s), "+
			"so the builds may not do the same work; have the program do a fixed amount, and little else",
			phrase.Percent(o.ExecutionRatio), o.Name, phrase.Percent(o.Ratio))
	case results.UndeclaredSuite:
		return "the program is a Google Benchmark suite, which runs for a fixed time; " +
			"give its workload `metrics: google-benchmark`"
	case results.ManualTime:
		return "the benchmark sets its own time, and its samples cannot tell of which code"
	case results.RunsWithOther:
		return fmt.Sprintf("the benchmark cannot be run without %s; "+
			"give each benchmark a name of its own, and leave the filter to optbench", o.Name)
	case results.TimingLoopMissed:
		return "too few samples were found in the benchmark's timing loop, as when it " +
			"is very short, waits for other threads, is written in a macro, or has no debug information"
	case results.UntimedThreads:
		return "the benchmark has threads of its own, whose samples cannot tell whether its timer ran"
	case results.TimerInDoubt:
		return "much of the benchmark's time is in stacks that cannot be followed, " +
			"or in a kernel that may not be sampled, and could as well belong to its setup or pauses"
	case results.UntrackedPause:
		return fmt.Sprintf("the benchmark may stop its timer at %s, which samples cannot tell; "+
			"call PauseTiming and ResumeTiming in one block of the timing loop", o.Place)
	case results.NotReproduced:
		return "the benchmark lacks most of the change when it runs by itself, as built; " +
			"the cause may be in what ran before it"
	}
	return ""
}

// culpritName returns "" if an explanation names no function.
func culpritName(e *results.Explanation) string {
	if e.Culprit == nil {
		return ""
	}
	return e.Culprit.Name
}

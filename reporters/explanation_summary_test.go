package reporters

import (
	"strings"
	"testing"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// sampledExplanation returns an explanation in which the time and the function f have a ratio and a verdict.
func sampledExplanation(ratio float64, verdict stats.Verdict) *results.Explanation {
	timing := stats.Comparison{Ratio: stats.Exactly(ratio), Verdict: verdict}
	f := results.FunctionTime{Name: "f", Place: results.Place{File: "a.c", Line: 3}}
	f.Verdict = verdict
	return &results.Explanation{
		Workload:  "app",
		Status:    results.OK,
		Of:        results.Side{Variant: "new"},
		Vs:        results.Side{Variant: "old"},
		Metrics:   []results.MetricChange{{Name: "time", Unit: results.Time, Comparison: timing}},
		Sampling:  new(results.Sampling),
		Functions: []results.FunctionTime{f},
	}
}

func TestASummarySaysHowMuchWhereAndWhatChanged(t *testing.T) {
	e := sampledExplanation(1.1, stats.Worse)
	e.Culprit = &results.Culprit{
		FunctionTime: e.Functions[0], Share: 0.63, ShareOfCPU: true, Callee: "memcpy", Code: results.SourceEdited,
	}
	const want = "new takes 10.0% more time than old on app (+10.0% to +10.0%). " +
		"The largest part of the difference in CPU time, about 65%, is in f (a.c:3), under memcpy. " +
		"Its source differs between the two revisions."
	if got := strings.Join(explanationSummary(e), " "); got != want {
		t.Error(got)
	}
}

func TestASummaryNamesNoCauseWithoutADifference(t *testing.T) {
	for verdict, want := range map[stats.Verdict]string{
		stats.Same:       "There is no difference to explain.",
		stats.Unresolved: "No cause is named",
	} {
		if got := explanationSummary(sampledExplanation(1, verdict)); !strings.HasPrefix(got[2], want) {
			t.Errorf("%s: %q", verdict, got)
		}
	}
}

func TestEveryCounterThatSuggestsACauseNamesIt(t *testing.T) {
	for kind := results.FromBranches; kind <= results.FromSystemTime; kind++ {
		if counterCauses[kind] == "" {
			t.Errorf("kind %d is not worded", kind)
		}
	}
}

func TestNotesAreGivenOnceAndWithoutSecrets(t *testing.T) {
	e := &results.Explanation{Notes: []results.ExplanationNote{
		{Kind: results.NoDebugInfo, Variant: "new"},
		{Kind: results.NoDebugInfo, Variant: "old"},
		{Kind: results.NoDebugBuild, Variant: "-Isecret", Text: "secret is missing"},
		{Kind: results.ShortCalls, Names: []string{"a", "b", "c", "secret"}},
	}}
	e.Hide(func(text string) string { return strings.ReplaceAll(text, "secret", "***") })
	got := explanationNotes(e)
	if len(got) != 3 || strings.Contains(got[1], "secret") || !strings.HasSuffix(got[2], ": a and b; c and ***") {
		t.Errorf("%q", got)
	}
}

func TestAChangeOfSizeIsNotCalledNoDifference(t *testing.T) {
	e := sampledExplanation(1, stats.Same)
	grown := stats.Comparison{Ratio: stats.Exactly(1.5), Verdict: stats.Worse}
	e.Metrics = append(e.Metrics, results.MetricChange{Name: "code", Unit: results.TextSize, Comparison: grown})
	if got := explanationSummary(e); got[2] != "They do differ in code (+50.0%)." {
		t.Error(got)
	}
}

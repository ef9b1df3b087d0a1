package check

import (
	"testing"

	"github.com/optbench/optbench/results"
)

func TestAClaimIsJudgedOnItsScale(t *testing.T) {
	for _, test := range []struct {
		scale              results.Scale
		least, most, ratio float64
		want, otherReading ClaimVerdict
	}{
		// A ratio of 0.75 is 33% faster, and 25% less time.
		{results.Speedup, 0.3, 0, 0.75, Confirmed, Refuted},
		{results.LessTime, 0.3, 0, 0.75, Refuted, Confirmed},
		{results.Speedup, 0.1, 0, 0.75, Confirmed, ""},
		{results.Speedup, 0.05, 0.15, 0.75, Refuted, ""},
		{results.Speedup, 0, 0, 0.97, Confirmed, ""},
		{results.Speedup, 0, 0, 1, Refuted, ""},
		{results.Same, 0, 0, 1, Confirmed, ""},
		{results.Same, 0, 0, 1.03, Refuted, ""},
		{results.Same, 0.05, 0, 1.03, Confirmed, ""},
		{results.LessTime, 0.01, 0, 0.99, Unresolved, ""},
	} {
		r := newRecording(results.Header{Claims: []results.Claim{{
			Scale: test.scale, Least: test.least, Most: test.most, Metric: results.PrimaryMetric,
			Contests: []results.Contest{{Of: "new", Vs: "old", Workloads: []string{"app"}}},
		}}})
		r.addRounds(r.addTable("app"), 29, test.ratio)
		r.Finish()
		claims, verdict := JudgeClaims(r.Run)
		if verdict != test.want || claims[0].OtherReading != test.otherReading {
			t.Errorf("%+v: the claim is %s, and %q if read the other way", test, verdict, claims[0].OtherReading)
		}
	}
}

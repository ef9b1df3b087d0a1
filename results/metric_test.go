package results

import (
	"encoding/json"
	"testing"
)

func TestAMetricIsFoundHoweverItIsSpelled(t *testing.T) {
	process := &Table{Name: "w", Counters: []Counter{{Unit: CounterUnit("cycles:u")}}}
	suite := &Table{Name: "w", SelfTimed: true}
	rate := &Table{Name: "w/rate", Parent: "w", Unit: "ops/s"}
	step := &Table{Name: "w/step", Parent: "w", Unit: Time}
	for _, test := range []struct {
		name  string
		table *Table
		want  Unit
	}{
		{"time", process, Time}, {"ms/op", process, Time}, {"start-up", process, Time},
		{"peak-rss-B", process, PeakRSS}, {"cycles:u", process, "cycles-u/op"}, {"cycles", process, ""},
		{"time", suite, ""}, {"sec/op", suite, ""}, {"memory", suite, PeakRSS},
		{"time", rate, "ops/s"}, {"rate", rate, "ops/s"}, {"ops/s", rate, "ops/s"}, {"sec/op", rate, ""},
		{"ns/op", step, Time}, {"memory", step, ""},
	} {
		if got := ParseMetric(test.name).In(test.table); got != test.want {
			t.Errorf("%s in %s is %q, want %q", test.name, test.table.Name, got, test.want)
		}
	}
}

func TestAStoredMetricEqualsItsOtherSpelling(t *testing.T) {
	var scope Scope
	if err := json.Unmarshal(
		[]byte(`{"metric": "text-B"}`),
		&scope,
	); err != nil ||
		scope.Metric != ParseMetric("code") {
		t.Errorf("got %q, %v", scope.Metric, err)
	}
}

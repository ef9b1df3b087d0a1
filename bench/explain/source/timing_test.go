//go:build linux

package source

import (
	"regexp"
	"strings"
	"testing"
)

func TestTheTimerRunsOnlyInTheTimingLoop(t *testing.T) {
	// Each call is named after its phase.
	const source = `#include <benchmark/benchmark.h>
void a(benchmark::State& s) { untimed(); for (auto _ : s) timed(); untimed(); }
void b(std::string s) { for (char c : s) elsewhere(); }
void c(game::State& s) { for (auto piece : s) elsewhere(); }
BENCHMARK_F(Fixture, D)(::benchmark::State& state) {
	for (auto x : inputs) untimed();
	while (state.KeepRunningBatch(8)) {
		timed();
		if (empty) {
			state.PauseTiming(); paused();
			for (int i = 0; i < 9; i++) { paused(); }
			state.ResumeTiming(); timed();
		}
	}
	untimed(state);
}
void e(benchmark::State& state, int n) { elsewhere(); run(state); }`
	phases := map[string]Phase{"elsewhere": Elsewhere, "untimed": Untimed, "timed": Timed, "paused": Paused}
	found := findTiming(source)
	for i, line := range strings.Split(source, "\n") {
		for _, at := range regexp.MustCompile(`elsewhere|untimed|timed|paused`).FindAllStringIndex(line, -1) {
			got, shared := found.at(position{i + 1, at[0] + 1})
			if got != phases[line[at[0]:at[1]]] || shared != strings.Contains(line, "run(state)") {
				t.Errorf("%d:%d has phase %d, and shares the timer: %v", i+1, at[0]+1, got, shared)
			}
		}
	}
	if got, _ := found.at(position{line: 2}); got != Unknown {
		t.Errorf("without a column, a line with a loop and its setup has phase %d", got)
	}
	if found.hiddenPause != 0 {
		t.Errorf("the pause on line %d is not understood", found.hiddenPause)
	}
	for end := range source {
		findTiming(source[:end])
	}
}

func TestAPauseThatCannotBeFollowedIsKnown(t *testing.T) {
	for _, body := range []string{
		"for (auto _ : s) { s.ResumeTiming(); work(); s.PauseTiming(); }",
		"for (auto _ : s) { if (a) s.PauseTiming(); work(); s.ResumeTiming(); }",
		"for (auto _ : s) { if (a) { s.PauseTiming(); } work(); s.ResumeTiming(); }",
		"auto stop = [&] { s.PauseTiming(); }; for (auto _ : s) { stop(); work(); s.ResumeTiming(); }",
		"for (auto _ : s) { Guard g(s); work(); } } Guard::Guard(S& s) : p(&s) { p->PauseTiming();",
	} {
		source := "void f(benchmark::State& s) { " + body + " }"
		found := findTiming(source)
		if _, shared := found.at(position{1, strings.Index(source, "work") + 1}); !shared || found.hiddenPause != 1 {
			t.Errorf("the pause is missed in %s", body)
		}
	}
	if found := findTiming("\n#define STOP \\\n state.PauseTiming()"); found.macroPause != 2 {
		t.Errorf("the macro is on line %d", found.macroPause)
	}
}

//go:build linux

package explain

import (
	"strings"
	"testing"
	"time"
)

func TestOnlyTheReportedRunsOfTheTimingLoopCount(t *testing.T) {
	// A letter is a tick of 1 ms: s for setup, l for a line beside the loop, p for a pause,
	// ? for a cut stack, w for another thread, and any other for a function in the timing loop.
	phases := map[rune]phase{'s': untimed, 'l': untimed, 'w': untimed, 'p': paused, '?': unknown}
	long := strings.Repeat("a", 100)
	for name, c := range map[string]struct {
		ticks string
		// iterations take 1 ms each.
		iterations  float64
		repetitions int
		want        string
	}{
		"setup and calibration":     {"ssiissaassabababss", 5.5, 1, "ababab"},
		"repetitions":               {"ssiissabassabass", 5.5, 2, "abaaba"},
		"pauses":                    {"ppappbppappb", 3.5, 1, "abab"},
		"only aggregates":           {"sisabsab", 0, 1, "bab"},
		"cut stacks within a run":   {"s?sa??b?s", 3.5, 1, "a??b"},
		"a line outside the loop":   {"sss" + long + "la", 101.5, 1, long + "la"},
		"a short setup":             {"sss" + long + "sa", 101.5, 1, long + "a"},
		"cut stacks between runs":   {"ab???ab", 6.5, 2, "could as well belong"},
		"a loop that is not found":  {"ssssssa", 6, 1, "too few samples"},
		"work on a pool of threads": {"awwawwa", 2.5, 1, "threads of its own"},
		"a run that has no samples": {"", 0.1, 1, "too few samples"},
	} {
		var ticks []tick
		letters := map[*trace]rune{}
		for _, letter := range c.ticks {
			added := tick{trace: &trace{phase: timed, frames: []*frame{{}}}, process: 1, thread: 1}
			if phase, ok := phases[letter]; ok {
				added.phase = phase
			}
			if letter == 'l' {
				added.frames[0].phase = untimed
			}
			if letter == 'w' {
				added.thread = 2
			}
			ticks, letters[added.trace] = append(ticks, added), letter
		}
		r := report{cpu: 0.001, iterations: c.iterations, repetitions: c.repetitions, threads: 1}
		counted, err := reportedTicks(ticks, time.Millisecond, r)
		if err == nil {
			err = (&side{samples: len(counted), doubtful: doubtful(counted, ticks, r)}).checkDoubt()
		}
		var got strings.Builder
		for _, each := range counted {
			got.WriteRune(letters[each.trace])
		}
		if err == nil && got.String() != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: counted %q with error %v, want %q", name, got.String(), err, c.want)
		}
	}
}

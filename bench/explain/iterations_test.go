//go:build linux

package explain

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/optbench/optbench/bench/explain/source"
	"github.com/optbench/optbench/results"
)

// countedLetters returns the ticks that count, of an execution in which each tick and each iteration takes 1 ms.
// A letter is a tick: s for setup, l for a line beside the loop, p for a pause, ? for a cut stack, w for another
// thread, and any other for a function in the timing loop.
func countedLetters(execution string, iterations float64, repetitions int) (string, error) {
	var ticks []tick
	letters := map[*trace]rune{}
	for _, letter := range execution {
		added := tick{trace: &trace{phase: source.Timed, frames: []*frame{{}}}, process: 1, thread: 1}
		switch letter {
		case 's':
			added.phase = source.Untimed
		case 'l':
			added.phase = source.Untimed
			added.frames[0].phase = source.Untimed
		case 'w':
			added.phase = source.Untimed
			added.thread = 2
		case 'p':
			added.phase = source.Paused
		case '?':
			added.phase = source.Unknown
		}
		ticks = append(ticks, added)
		letters[added.trace] = letter
	}
	r := report{cpu: 0.001, iterations: iterations, repetitions: repetitions, threads: 1}
	counted, err := reportedTicks(ticks, time.Millisecond, r)
	if err != nil {
		return "", err
	}
	var got strings.Builder
	for _, each := range counted {
		got.WriteRune(letters[each.trace])
	}
	return got.String(), checkDoubt(&side{samples: len(counted), doubtful: doubtful(counted, ticks, r)})
}

func TestOnlyTheReportedRunsOfTheTimingLoopCount(t *testing.T) {
	long := strings.Repeat("a", 100)
	for name, c := range map[string]struct {
		ticks       string
		iterations  float64
		repetitions int
		want        string
	}{
		"setup and calibration":   {"ssiissaassabababss", 5.5, 1, "ababab"},
		"repetitions":             {"ssiissabassabass", 5.5, 2, "abaaba"},
		"pauses":                  {"ppappbppappb", 3.5, 1, "abab"},
		"only aggregates":         {"sisabsab", 0, 1, "bab"},
		"cut stacks within a run": {"s?sa??b?s", 3.5, 1, "a??b"},
		"a line outside the loop": {"sss" + long + "la", 101.5, 1, long + "la"},
		"a short setup":           {"sss" + long + "sa", 101.5, 1, long + "a"},
	} {
		if got, err := countedLetters(c.ticks, c.iterations, c.repetitions); err != nil || got != c.want {
			t.Errorf("%s: counted %q with error %#v, want %q", name, got, err, c.want)
		}
	}
}

func TestSamplesThatCannotFollowTheTimerAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		ticks       string
		iterations  float64
		repetitions int
		want        results.ObstacleKind
	}{
		"cut stacks between runs":   {"ab???ab", 6.5, 2, results.TimerInDoubt},
		"a loop that is not found":  {"ssssssa", 6, 1, results.TimingLoopMissed},
		"work on a pool of threads": {"awwawwa", 2.5, 1, results.UntimedThreads},
		"a run that has no samples": {"", 0.1, 1, results.TimingLoopMissed},
	} {
		if _, err := countedLetters(c.ticks, c.iterations, c.repetitions); !errors.Is(err, incomparable{Kind: c.want}) {
			t.Errorf("%s: got %#v, want kind %d", name, err, c.want)
		}
	}
}

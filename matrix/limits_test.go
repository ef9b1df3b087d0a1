package matrix

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// repeated joins n copies of format, each given its number.
func repeated(format string, n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i, i+1)
	}
	return strings.Join(items, ",")
}

// allocated gives the bytes that do asks for, which unlike its time are the same on any host.
func allocated(do func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

// racing reports whether the race detector is on, under which pools keep nothing.
func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

const oneWorkload = "\nworkloads: corpus:bubble-sort\n"

func TestAMatrixPastALimitIsRefusedCheaply(t *testing.T) {
	app := func(settings string) string { return "workloads: {a: {corpus: bubble-sort, " + settings + "}}\n" }
	for _, c := range []struct{ want, text string }{
		{"at most 4 MiB", strings.Repeat("#", 5<<20)},
		{"at most 1000000 values", "x-a: [" + strings.Repeat("a,", 2_000_000) + "]"},
		{"at most 1000000 values", "x-a:\n" + strings.Repeat("  a:\n", 800_000)},
		{"nested more than 100 deep", "flags: " + strings.Repeat("[", 200) + strings.Repeat("]", 200)},
		{"nested more than 100 deep", "x-a: [&a0 -O2," + repeated("&a%[2]d [*a%[1]d]", 200) + "]"},
		{"more than 16 MiB of text", "x-a: &a " + strings.Repeat("a", 1<<20) + "\nflags: [" + strings.Repeat("*a,", 1000) + "]"},
		{"has 10000000 cells", "axes: {" + repeated("a%[1]d: ["+repeated("-D%[1]d", 10)+"]", 7) + "}" + oneWorkload},
		{"has 2000000 cells", "flags: [" + repeated("-D%[1]d", 20) + "]\n" +
			app("params: {n: ["+repeated("%[1]d", 5000)+"]}, run: {"+repeated("r%[1]d: $BIN $n", 20)+"}")},
		{"at most 20 axes", "axes: {" + repeated("a%[1]d: -D%[1]d", 21) + "}" + oneWorkload},
		{"more than 64 MiB of flags", "flags: {a: " + strings.Repeat("-a ", 100_000) + "}\naxes: {x: [" + repeated("-D%[1]d", 1000) + "]}" + oneWorkload},
		{"params expand to more than 1000000 values", app("params: {n: [" + repeated("%[1]d", 5000) + "]}, cflags: [" + repeated("-D%[1]d$n", 500) + "]")},
		{"params expand to more than 16 MiB", app("run: $BIN $p0, params: {" + repeated("p%[1]d: "+strings.Repeat("$p%[2]d "+strings.Repeat("x", 100), 50), 12) + "}")},
		{"claims: a matrix may have at most 1000", "claims: [" + repeated("{of: a%[1]d}", 1001) + "]" + oneWorkload},
		{"there may be more mistakes", "{" + repeated("key%[1]d: 1", 5000) + "}"},
	} {
		var err error
		if bytes := allocated(func() { _, err = load(t, c.text, nil) }); bytes > 200<<20 && !racing() {
			t.Errorf("%s: took %.0f MiB to say", c.want, bytes/(1<<20))
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %.200v, want %q", err, c.want)
		}
	}
}

func TestTenTimesTheMatrixCostsTenTimesTheMemory(t *testing.T) {
	for name, text := range map[string]func(n int) string{
		"params": func(n int) string {
			return "workloads: {a: {corpus: bubble-sort, run: $BIN $n, params: {n: [" + repeated("%[1]d", n) + "]}}}"
		},
		"axes": func(n int) string {
			return "flags: [" + repeated("-D%[1]d", n) + "]\naxes: {x: [-O1, -O2]}" + oneWorkload
		},
		"excludes": func(n int) string {
			return "flags: [-O1, -O2]\nworkloads: {" + repeated("w%[1]d: corpus:bubble-sort", n) + "}\nexclude: [" + repeated("{workload: w%[1]d, flags: O2}", n) + "]"
		},
	} {
		cost := func(n int) float64 { return allocated(func() { describe(t, mustLoad(t, text(n))) }) }
		if growth := cost(2000) / cost(200); growth > 15 {
			t.Errorf("%s: %.0f times the memory", name, growth)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(
		"compilers: [gcc, {m: {cc: gcc, flags: -m32}}]\nflags: {a: -O2, b: -O2 +lto}\naxes: {x: [-g, -g0]}\nbaseline: gcc/a" + oneWorkload +
			"exclude: {compiler: m, flags: b*}\nmeasure: {margin: 2 %, pin: 0-1, budget: 1 min}\nclaims: {of: b, speedup: 5%..1.3x}\n" +
			"gate: {thresholds: {code: 1%}, workloads: {bubble-sort: off}, accept: {workload: a, reason: b, until: 2030-01-01}}",
	)
	f.Add(
		"x-a: &a {corpus: bubble-sort, env: [A=$B], ignore: 'a+'}\nworkloads: {a: {<<: *a, params: {n: [1, {two: 2}]}, run: {r: $BIN ${n} < in}}," +
			" b: {build: [make], binary: b, serve: {start: $BIN, ready: x}, run: y, metrics: {t: {pattern: '[0-9]+', unit: ms}}}}",
	)
	f.Fuzz(func(t *testing.T, text string) {
		// Escapes, tags and UTF-16 could spell the others.
		if strings.ContainsAny(text, "(`\\!\x00") || strings.Contains(text, "**") {
			t.Skip("it might run a $(command), or search the whole disk")
		}
		m, err := load(t, text, nil)
		if err != nil {
			return
		}
		cells, _ := m.Cells(nil)
		for _, c := range cells {
			if c.Baseline.Compiler == nil || c.Baseline.FlagSet == nil || len(c.Rows) == 0 {
				t.Errorf("%v lacks a baseline or rows", c)
			}
		}
		_, _, _ = m.ClaimCells(m.Claims, nil)
		_ = m.CheckGate()
	})
}

package matrix

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/optbench/optbench/corpus"
	"github.com/optbench/optbench/internal/testenv"
)

func load(t *testing.T, text string, measure map[string]string) (*Matrix, error) {
	dir := t.TempDir()
	testenv.Write(
		t,
		dir,
		map[string]string{
			"m.yaml":         text,
			"a.c":            "",
			"src/b.c":        "",
			"src/deep/c.cpp": "",
			"src/b.h":        "",
			"my file.c":      "",
		},
	)
	t.Chdir(dir)
	return Load("m.yaml", Options{Stages: []string{"lto", "pgo", "bolt"}, Measure: measure})
}

func mustLoad(t *testing.T, text string) *Matrix {
	t.Helper()
	m, err := load(t, text, nil)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// describe gives "row variant>baseline" for each row of each cell.
func describe(t *testing.T, m *Matrix, filters ...string) string {
	t.Helper()
	cells, err := m.Cells(filters)
	if err != nil {
		return err.Error()
	}
	var lines []string
	for _, c := range cells {
		for _, row := range c.Rows {
			lines = append(lines, fmt.Sprintf("%s %s>%s", row.Name, c.Variant, c.Baseline))
		}
	}
	return strings.Join(lines, ", ")
}

func TestAllMistakesAreReportedWithLineAndNearestWord(t *testing.T) {
	_, err := load(t, `compilers: [gcc]
flags:
  O2: -O2
  peak: -O2 +blot
  typo: O3
baseline: 02
worklods: {}
workloads:
  sort: corpus:buble-sort
  app:
    sources: [a.c, nope/*.c]
    cflag: -I.
    rounds: 3
    run: $BIN 'open
  sort: corpus:regex
measure: {margin: 2, budget: 10, ronds: 3}
exclude: [{compiler: gc}]
claims: [{of: peek, speedup: 30%}]
`, nil)
	want := []string{
		`m.yaml:4: flags "peak": unknown stage "+blot" (did you mean "+bolt"?)`,
		`m.yaml:5: flags "typo": "O3" is no flag (did you mean "-O3"?)`,
		`m.yaml:6: baseline: unknown flag set "02" (did you mean "O2"?)`,
		`m.yaml:7: unknown key "worklods" (did you mean "workloads"?)`,
		`m.yaml:9: workload "sort": unknown corpus workload "buble-sort" (did you mean "bubble-sort"?)`,
		`m.yaml:11: workload "app": sources: "nope/*.c" matches no`,
		`m.yaml:12: workload "app": unknown key "cflag" (did you mean "cflags"?)`,
		`m.yaml:13: workload "app": "rounds" belongs under measure`,
		`m.yaml:14: workload "app": run: cannot read`,
		`m.yaml:15: workloads: "sort" is already given on line 9`,
		`m.yaml:16: measure: unknown key "ronds" (did you mean "rounds"?)`,
		`m.yaml:16: measure: margin: 2 is out of range (did you mean 2%?)`,
		`m.yaml:16: measure: budget: want a time with its unit`,
		`m.yaml:17: exclude: compiler: unknown compiler "gc" (did you mean "gcc"?)`,
		`m.yaml:18: claims: of: unknown flag set "peek" (did you mean "peak"?)`,
	}
	lines := strings.Split(fmt.Sprint(err), "\n")
	for _, prefix := range want {
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, prefix) }) {
			t.Errorf("missing: %s", prefix)
		}
	}
	if t.Failed() || len(lines) != len(want) {
		t.Errorf("got:\n%v", err)
	}
}

func TestFilesThatAreNoMatrixAreExplained(t *testing.T) {
	bomb := "x-0: &a0 [-O2, -O2]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("x-%d: &a%d [*a%d, *a%[3]d]\n", i, i, i-1)
	}
	for text, want := range map[string]string{
		"":                                       "m.yaml: the file is empty",
		"flags: -O2\u00a0+lto":                   "m.yaml:1: flags \"O2+lto\": a no-break space",
		"a: b\nc:\u00a0d\ne: f":                  "m.yaml:2: a no-break space",
		"flags: {lto: }":                         "no flags are given",
		"- a\n- b":                               "m.yaml:1: want a map",
		"flags: [-O2]":                           "no workloads",
		"workloads:\n\ta: b":                     "m.yaml:2: found character that cannot start any token; indent with spaces",
		"workloads:\n  a: {sources: [*.c]}":      "quote a value that starts with *",
		"workloads: corpus:all\n---\nflags: -O2": "m.yaml:2: a second YAML document",
		"workloads: &w {<<: *w}":                 "contain themselves",
		"workloads: &w [*w]":                     "contain themselves",
		bomb + "flags: {a: *a39}":                "expand to more than",
		"workloads: {a/b: corpus:regex}":         "no slash",
		"workloads: {a: {dir: no, sources: x}}":  "is not a folder",
		strings.Repeat("#\n", maxFileSize):       "at most 4 MiB",
	} {
		if _, err := load(t, text, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v; want %s", text, err, want)
		}
	}
}

func TestAnchorsMergesAndOverrides(t *testing.T) {
	m, err := load(t, `
common: &common {sources: [a.c, src/**/*], cflags: -DA='x y', measure: {cpus: 2}}
x-quick: &quick {timeout: 3s, cflags: -DB}
measure: {margin: 1%, rounds: 9}
workloads:
  one: *common
  two: {libs: -lm, <<: [*quick, *common], sources: my file.c}
`, map[string]string{"rounds": "20"})
	if err != nil {
		t.Fatal(err)
	}
	one, two := m.Workloads[0], m.Workloads[1]
	if !slices.Equal(one.Sources, []string{"a.c", "src/b.c", "src/deep/c.cpp"}) ||
		!slices.Equal(one.CFlags, []string{"-DA=x y"}) {
		t.Errorf("one: %+v", one)
	}
	if !slices.Equal(two.Sources, []string{"my file.c"}) || !slices.Equal(two.CFlags, []string{"-DB"}) {
		t.Errorf("two: %+v", two)
	}
	want := DefaultMeasure
	want.Margin, want.Rounds, want.CPUs, want.Timeout = 0.01, 20, 2, 3*time.Second
	if !reflect.DeepEqual(two.Measure, want) {
		t.Errorf("measure: %+v, want %+v", two.Measure, want)
	}
}

func TestTheWayAFileIsSavedDoesNotMatter(t *testing.T) {
	clean := "compilers: [gcc]\nflags: [-O2]\nworkloads: {a: {sources: [a.c], train: [$BIN]}}\nmeasure: {margin: 3%, budget: 90s, counters: [cycles, 'cpu/a=1,b=2/']}\n"
	typed := "\ufeff---\r\ncompilers: gcc  \r\nflags: -O2\r\nworkloads:\r\n- a:\r\n    sources: ./a.c\r\n    train: $BIN\r\n" +
		"measure:\r\n  margin: 3 %\r\n  budget: 1.5 min\r\n  counters: cycles, cpu/a=1,b=2/\r\n  cpus:\r\n---\r\n"
	want, got := mustLoad(t, clean), mustLoad(t, typed)
	got.Dir, got.Workloads[0].Dir = want.Dir, want.Workloads[0].Dir
	got.declared.paths.dir = want.Dir
	// These hold the text itself.
	got.top, got.Workloads[0].entry = want.top, want.Workloads[0].entry
	if !reflect.DeepEqual(got, want) || len(want.Measure.Counters) != 2 {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestBaselines(t *testing.T) {
	const rest = "compilers: [gcc, /opt/bin/clang]\nworkloads: {w: corpus:regex}\n"
	for text, want := range map[string]string{
		"flags: [-O0, -O2 -flto +pgo]":        "w gcc/O0>gcc/O0, w gcc/O2-flto+pgo>gcc/O0, w clang/O0>clang/O0, w clang/O2-flto+pgo>clang/O0",
		"flags: [-O0, -O2]\nbaseline: -O2":    "w gcc/O0>gcc/O2, w gcc/O2>gcc/O2, w clang/O0>clang/O2, w clang/O2>clang/O2",
		"flags: [-O0, -O2]\nbaseline: gcc/O2": "w gcc/O0>gcc/O2, w gcc/O2>gcc/O2, w clang/O0>gcc/O2, w clang/O2>gcc/O2",
		"":                                    "w gcc/project>gcc/project, w clang/project>gcc/project",
		"flags: -O2\nbaseline: clang":         "w gcc/O2>clang/O2, w clang/O2>clang/O2",
	} {
		if got := describe(t, mustLoad(t, rest+text)); got != want {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestFiltersKeepBaselinesAndMustMatch(t *testing.T) {
	const text = `
compilers: {gcc: gcc, arm: {cc: tools/cc, exec: qemu -L /x}}
flags: {O2: -O2, O3: -O3, lto: +lto}
workloads:
  sort: corpus:bubble-sort
  codec: {sources: a.c, run: {pack: $BIN -c, unpack: $BIN -d}}
exclude: [{compiler: arm, workload: codec}]
`
	m := mustLoad(t, text)
	if arm := m.Compilers[1]; arm.CC != filepath.Join(m.Dir, "tools/cc") || len(arm.Exec) != 3 {
		t.Errorf("arm: %+v", arm)
	}
	for filter, want := range map[string]string{
		"gcc/lto,sort":           "sort gcc/O2>gcc/O2, sort gcc/lto>gcc/O2",
		"codec/un*, flags=O?":    "codec/unpack gcc/O2>gcc/O2, codec/unpack gcc/O3>gcc/O2",
		"O2,arm,compiler=gcc,s*": "sort gcc/O2>gcc/O2, sort arm/O2>arm/O2",
		"codec,O2":               "codec/pack gcc/O2>gcc/O2, codec/unpack gcc/O2>gcc/O2",
		"sort,ltoo":              `--only sort,ltoo matches nothing: unknown name "ltoo" (did you mean "lto"?)`,
		"workload=codec,arm":     "--only workload=codec,arm matches nothing: no cell has all of these",
	} {
		if got := describe(t, m, filter); got != want {
			t.Errorf("%s:\n got %s\nwant %s", filter, got, want)
		}
	}
	if _, err := load(
		t,
		strings.Replace(text, "compiler: arm", "flags: O2", 1),
		nil,
	); err == nil ||
		!strings.Contains(err.Error(), "m.yaml:7: exclude: gcc/O2 is the baseline") {
		t.Errorf("excluding a baseline: %v", err)
	}
}

func TestCorpusAllTakesSettings(t *testing.T) {
	m := mustLoad(t, "workloads: {all: {corpus: all, measure: {rounds: 3}}}")
	byName := []string{"blas", "large", "start-up"}
	if len(m.Workloads) != len(corpus.All())-len(byName) || len(m.Workloads) < 10 {
		t.Fatalf("%d workloads", len(m.Workloads))
	}
	for _, w := range m.Workloads {
		if slices.Contains(byName, w.Name) {
			t.Errorf("corpus:all includes %s", w.Name)
		}
		if w.Measure.Rounds != 3 || w.Train[0] == w.Rows[0].Command {
			t.Errorf("%+v", w)
		}
	}
}

func TestClaimsAreRead(t *testing.T) {
	m := mustLoad(
		t,
		"flags: {O2: -O2, lto: +lto}\nworkloads: {w: corpus:regex}\nclaims: [{says: big, of: lto, less-time: 5%..15%, workload: w}]",
	)
	if c := m.Claims[0]; c.Of.FlagSet.Name != "lto" || c.Vs.FlagSet.Name != "O2" || c.Scale != "less-time" ||
		c.Least != 0.05 ||
		c.Most != 0.15 ||
		!c.only[workloadAxis]["w"] {
		t.Errorf("%+v", c)
	}
}

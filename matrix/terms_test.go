package matrix

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/optbench/optbench/results"
)

// A commit is two versions of a repository's matrix.
type commit struct {
	before, after string
	// oldPath and newPath are matrix.yaml unless they are set.
	oldPath, newPath string
	untracked        bool
	typed            GateFlags
	measure          map[string]string
}

func (c commit) base(t *testing.T) *Base {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := &Revision{Name: "base", Root: filepath.Join(top, "now"), Copy: filepath.Join(top, "base")}
	write := func(root, name, text string) string {
		if name == "" {
			name = "matrix.yaml"
		}
		files := map[string]string{"a.c": "", "b.c": "", "lib/a.c": "", name: text}
		if text == "" {
			delete(files, name)
		}
		for name, text := range files {
			path := filepath.Join(root, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		return filepath.Join(r.Root, name)
	}
	changed := []string{write(r.Copy, c.oldPath, c.before), write(r.Root, c.newPath, c.after)}
	m, err := Load(changed[1], Options{Measure: c.measure})
	if err != nil {
		t.Fatal(err)
	}
	if err := c.typed.Apply(&m.Gate); err != nil {
		t.Fatal(err)
	}
	base, err := m.BaseAt(r, changed, func(string) bool { return c.untracked })
	if err != nil {
		t.Fatal(err)
	}
	return base
}

func (c commit) terms(t *testing.T) Terms {
	t.Helper()
	base := c.base(t)
	cells, err := base.today.Alone(nil)
	if err != nil {
		t.Fatal(err)
	}
	terms, err := base.Terms(cells, c.typed)
	if err != nil {
		t.Fatal(err)
	}
	return terms
}

// named spells all that the terms hold against a change.
func (t Terms) named() string {
	var names []string
	for _, e := range t.Gate.Edits {
		names = append(names, strings.Join(strings.Fields(fmt.Sprint(e.Kind, " ", e.Key, " ", e.From, " ", e.To)), " "))
	}
	for _, place := range t.Gate.Vanished {
		names = append(names, "vanished "+place.Workload)
	}
	return strings.Join(names, "; ")
}

func withApp(keys string) string { return "workloads: {app: {sources: a.c, " + keys + "}}\n" }

func TestAChangeIsNamedForEachEditThatCouldHideARegression(t *testing.T) {
	plain := withApp("")
	metric := func(name, rest string) string { return withApp("metrics: {" + name + ": {" + rest + "}}") }
	took := metric("t", `pattern: 'took (\d+)', unit: ms`)
	accept := func(keys string) string { return plain + "gate: {accept: [{reason: r, " + keys + "}]}" }
	accepted := accept("workload: 'a*', up-to: 9%, until: 2030-01-02")
	for _, c := range []struct{ before, after, want string }{
		{plain, "# a comment\nworkloads:\n  app:\n    sources: ['a.c']\n    run: $BIN\n", ""},
		{plain, "workloads: {app: {sources: [a.c, b.c]}, more: {sources: b.c, measure: {rounds: 1}}}", ""},
		{withApp("run: {a: $BIN}"), withApp("run: {a: $BIN, b: $BIN 2}"), ""},
		{plain, plain + "measure: {margin: 1%, confidence: 99%, budget: 1h, timeout: 1h, builds: 9}", ""},
		{plain + "measure: {rounds: 9, layouts: 8}\ngate: {unresolved: warn}", plain, ""},
		{withApp("cflags: -DAT=$(date +%N)"), withApp("cflags: -DAT=$(date +%N)") + "# a comment", ""},

		{plain, plain + "gate: {unresolved: warn}", "setting unresolved fail warn"},
		{plain, withApp("measure: {margin: 40%}"), "setting margin 2% 40%"},
		{plain, plain + "measure: {confidence: 51%, budget: 1s}", "setting confidence 95% 51%; setting budget 10m0s 1s"},
		{plain, plain + "measure: {rounds: 99, layouts: 1}", "setting rounds auto 99; setting layouts auto 1"},
		{plain + "measure: {rounds: 99}", plain, "setting rounds 99 auto"},
		{plain, plain + "measure: {builds: 1}", "setting builds auto 1"},

		{plain, accepted, "acceptance"},
		{accepted, accept("workload: app, up-to: 5%, until: 2030-01-01"), ""},
		{accepted, accept("workload: '*', up-to: 9%, until: 2030-01-02"), "acceptance"},
		{accepted, accept("workload: 'a*', until: 2030-01-02"), "acceptance"},
		{accepted, accept("workload: 'a*', up-to: 9%, until: 2030-01-03"), "acceptance"},
		{accepted, accept("workload: 'a*', up-to: 9%, until: 2030-01-02, metric: code"), "acceptance"},

		{took, plain, "vanished app/t"},
		{took, metric("u", `pattern: 'took (\d+)', unit: ms`), "vanished app/t"},
		{took, metric("t", `pattern: 'took (\d+)', unit: ops/s`), "direction t lower higher"},
		{took, metric("t", `pattern: 'took +(\d+)', unit: ms, better: higher`), "vanished app/t"},
		{took, metric("t", `pattern: 'version (\d+)', unit: ms`), "task metrics"},
		{plain, took, "task metrics"},
		{withApp("metrics: google-benchmark"), plain, "vanished app/google-benchmark"},

		{plain, withApp("run: $BIN --quick, env: {QUICK: 1}"), "task env; task run"},
		{plain, withApp("setup: rm big, prepare: sleep 9, check: 'true'"), "task check; task prepare; task setup"},
		{withApp("run: $BIN $n, params: {n: {big: 99}}"), withApp("run: $BIN $n, params: {n: {big: 1}}"), "task run"},
		{plain, plain + "measure: {cpus: 1, pin: 0, start: cold}", "task cpus; task pin; task start"},
		{plain, "workloads: {app: {sources: b.c, cflags: -DSKIP}}", "build cflags; build sources"},
		{plain, withApp("dir: lib"), "build dir"},
		{"workloads: {app: 'corpus:regex'}", "workloads: {app: 'corpus:start-up'}", "build corpus; task run"},
		{plain + "flags: {a: -O2, b: -O2}", plain + "flags: {a: -O2, b: -O2 -DSKIP}", "build flags"},
		{plain, plain + "compilers: {gcc: clang}", "build compilers"},

		{"", plain, "new"},
		{"workloads: [", plain, "unreadable"},
		{withApp("typo: 1"), plain + "measure: {margin: 9%}", "unreadable; setting margin 2% 9%"},
	} {
		if got := (commit{before: c.before, after: c.after}).terms(t).named(); got != c.want {
			t.Errorf("from\n%s\nto\n%s\ngot %q, want %q", c.before, c.after, got, c.want)
		}
	}
}

func TestTheStricterSettingAppliesUnlessOneIsTyped(t *testing.T) {
	c := commit{
		before: withApp("measure: {margin: 1%, budget: 1m}"),
		after:  withApp("") + "measure: {margin: 30%, rounds: 1, confidence: 99%}\ngate: {unresolved: warn}",
	}
	terms := c.terms(t)
	got := terms.Cells[0].Workload.Measure
	if got.Margin != 0.01 || got.Rounds != 0 || got.Confidence != 0.99 || got.Budget != 10*time.Minute ||
		terms.Gate.Lenient {
		t.Errorf("measured with %+v, under %+v", got, terms.Gate)
	}
	if got, want := terms.Gate.Base.Margins["app"], (results.Margins{Own: 0.3, Base: 0.01}); got != want {
		t.Errorf("the margins are %v", got)
	}
	c.typed, c.measure = GateFlags{Unresolved: "warn"}, map[string]string{"margin": "20%", "rounds": "3"}
	terms = c.terms(t)
	got = terms.Cells[0].Workload.Measure
	if got.Margin != 0.2 || got.Rounds != 3 || !terms.Gate.Lenient || terms.named() != "" {
		t.Errorf("measured with %+v, under %+v", got, terms.Gate)
	}
}

func TestAMovedMatrixIsStillTheBase(t *testing.T) {
	for _, untracked := range []bool{false, true} {
		c := commit{
			before: withApp(""), after: withApp("dir: ..") + "measure: {margin: 9%}",
			newPath: "ci/perf.yml", untracked: untracked,
		}
		if got := c.terms(t).named(); got != "moved matrix.yaml ci/perf.yml; setting margin 2% 9%" {
			t.Error(got)
		}
	}
	if got := (commit{after: withApp(""), untracked: true}).terms(t).named(); got != "" {
		t.Errorf("a matrix that is in no commit: %s", got)
	}
}

func TestAFilterWithANewNameStillChoosesTheOldRows(t *testing.T) {
	base := commit{
		before: "workloads: {app: {sources: a.c, run: {small: $BIN, large: $BIN 9}}, other: {sources: a.c}}",
		after:  "workloads: {app: {sources: a.c, run: {small: $BIN}}, fresh: {sources: a.c}}",
	}.base(t)
	var rows []string
	for _, cell := range base.Chosen([]string{"app,fresh"}) {
		for _, row := range cell.Rows {
			rows = append(rows, row.Name)
		}
	}
	if !slices.Equal(rows, []string{"app/small", "app/large"}) {
		t.Error(rows)
	}
}

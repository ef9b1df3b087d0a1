package results

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/perf/benchfmt"

	"github.com/optbench/optbench/stats"
)

// record stores a run whose names the benchmark format would mangle.
func record(t *testing.T, log string) (*Run, []byte) {
	plan := stats.Plan{Margin: 0.02, Confidence: 0.95}
	r, err := Create(t.TempDir(), Header{ID: NewID(time.Now()), Plan: plan})
	if err != nil {
		t.Fatal(err)
	}
	w := &Table{Name: "my app/größe", Plan: plan}
	r.Table(w)
	var samples []Sample
	for i, variant := range []string{"gcc/v-13", "gcc/v-14", "gcc/a=b c"} {
		c := &Cell{Workload: w.Name, Variant: variant, Status: OK, Log: log}
		r.Cell(c)
		r.Build(Sample{c, []Value{{TextSize, 100}}})
		samples = append(samples, Sample{c, []Value{{Time, 0.1 / float64(i+3)}, {SysTime, 0}}})
	}
	r.Round(w, Round{Samples: samples, Order: []int{2, 0, 1}})
	r.Round(w, Round{Samples: samples[:2], Order: []int{1, 0}, Repeats: 1})
	r.Finish()
	if err := r.Close(); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(r.Path)
	if err != nil {
		t.Fatal(err)
	}
	return r.Run, text
}

func loadText(t *testing.T, dir string, text []byte) (*Run, []byte, error) {
	path := filepath.Join(dir, "f")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestARunLoadsAsItWasRecordedHoweverItWasSaved(t *testing.T) {
	want, text := record(t, strings.Repeat("long é line \n", 20_000))
	for name, saved := range map[string][]byte{
		"as written":   text,
		"Windows":      append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...),
		"in a log":     []byte("$ cat file\n" + string(text) + "$ exit\n"),
		"no last line": bytes.TrimSpace(text),
	} {
		if got, _, err := loadText(t, t.TempDir(), saved); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: the run differs, or %v", name, err)
		}
	}
}

func TestTheBenchmarkReaderKeepsCellsApart(t *testing.T) {
	_, text := record(t, strings.Repeat("x", 200_000))
	names := map[string]bool{}
	reader := benchfmt.NewReader(bytes.NewReader(text), "f")
	for reader.Scan() {
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			t.Error(record)
		case *benchfmt.Result:
			_, parts := record.Name.Parts()
			names[string(parts[len(parts)-1])] = true
		}
	}
	if reader.Err() != nil || len(names) != 3 || !names["/flags=v%2D13"] {
		t.Errorf("names %v, error %v", names, reader.Err())
	}
}

func TestAFileCutAnywhereKeepsItsWholeRounds(t *testing.T) {
	_, text := record(t, "")
	dir := t.TempDir()
	for cut := bytes.Index(text, []byte("# workload")); cut < len(text); cut++ {
		want := 0
		for line := range bytes.Lines(text[:cut]) {
			if bytes.HasPrefix(line, []byte("# round")) && bytes.Contains(line, []byte("}")) {
				want++
			}
		}
		run, kept, err := loadText(t, dir, text[:cut])
		if err != nil {
			t.Fatalf("cut at %d: %v", cut, err)
		}
		got := 0
		if len(run.Tables) > 0 && len(run.Tables[0].Cells) > 0 {
			got = len(run.Tables[0].Cells[0].Samples[Time])
		}
		if got != want || !bytes.HasSuffix(bytes.TrimSpace(kept), []byte("}")) {
			t.Fatalf("cut at %d: %d rounds, want %d; kept %q", cut, got, want, kept)
		}
	}
}

func TestDamageIsReportedWithItsLine(t *testing.T) {
	_, data := record(t, "")
	text := string(data)
	for _, test := range []struct{ old, new, want string }{
		{"0.025 sec/op", "0,025 sec/op", "parsing measurement"},
		{"0.025 sec/op", "-1 sec/op", "-1 sec/op is no measurement"},
		{`"n":2`, `"n":3`, "round 3 of"},
		{`"order":[2,0,1]`, `"order":[2,0,1,3]`, `round 1 of "my app/größe" has 3 benchmark lines, not 4`},
		{`"status":"ok"`, `"status":ok"`, "damaged cell record"},
		{`"status":"ok"`, `"status":"ok","suspected":{"sec/op":-8}`, "sec/op of gcc/v-13 is suspected since round -8"},
		{"results 2", "results 3", "written in format 3"},
		{"# end {}", `# run {"id":"other"}`, "a second run starts here"},
	} {
		before, _, _ := strings.Cut(text, test.old)
		want := fmt.Sprintf("f:%d: %s", 1+strings.Count(before, "\n"), test.want)
		if _, _, err := loadText(
			t,
			t.TempDir(),
			[]byte(strings.Replace(text, test.old, test.new, 1)),
		); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%v; want %s", err, want)
		}
	}
}

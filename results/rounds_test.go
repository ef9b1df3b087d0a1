package results

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// storedRounds parses a file of one cell, with a round for each ending of a round record.
func storedRounds(t *testing.T, format int, workload string, endings ...string) (*Table, error) {
	t.Helper()
	const plan = `"plan":{"margin":0.02,"confidence":0.95}`
	var text strings.Builder
	fmt.Fprintf(&text, "%s%d\n# run {\"id\":\"x\",%s}\n", magic, format, plan)
	fmt.Fprintf(&text, "# workload {\"name\":\"w\",%s%s}\n", plan, workload)
	text.WriteString(`# cell {"workload":"w","variant":"cc/a"}` + "\n")
	for i, ending := range endings {
		text.WriteString("Benchmarkw/compiler=cc/flags=a 1 1 sec/op\n")
		fmt.Fprintf(&text, "# round {\"workload\":\"w\",\"n\":%d,\"order\":[0]%s}\n", i+1, ending)
	}
	run, _, err := Parse([]byte(text.String()), "f")
	if err != nil {
		return nil, err
	}
	return run.Tables[0], nil
}

func layoutsOf(w *Table, count int) (layouts []int) {
	for i := range w.Rounds {
		layouts = append(layouts, w.LayoutOf(i, count))
	}
	return layouts
}

func TestARepeatHasTheLayoutOfItsOriginal(t *testing.T) {
	w, err := storedRounds(t, 2, "", "", "", `,"repeats":2`, "", `,"repeats":1`, "", "", "")
	if err != nil {
		t.Fatal(err)
	}
	if got := layoutsOf(w, 4); w.Planned() != 6 || !slices.Equal(got, []int{0, 1, 1, 2, 0, 3, 0, 1}) {
		t.Errorf("%d planned rounds, under layouts %v", w.Planned(), got)
	}
	if _, err := storedRounds(t, 2, "", "", `,"repeats":2`); err == nil || !strings.HasPrefix(err.Error(), "f:8: ") {
		t.Errorf("a repeat of a round to come: %v", err)
	}
}

func TestFormat1KeepsTheLayoutsThatItsRoundsHad(t *testing.T) {
	w, err := storedRounds(t, 1, `,"layouts":6,"fewer_layouts":[{"before":4,"layouts":2}]`, make([]string, 8)...)
	if err != nil {
		t.Fatal(err)
	}
	if got := layoutsOf(w, 5); !slices.Equal(got, []int{0, 1, 0, 1, 4, 5, 0, 1}) {
		t.Errorf("layouts %v", got)
	}
}

//go:build linux

package step

import (
	"errors"
	"os"
	"testing"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/matrix"
)

func TestAPlanListsItsStepsAndTouchesNothing(t *testing.T) {
	dir := t.TempDir()
	f := NewFolder(NewPool(1), new(matrix.Workload), &workload.Tree{Root: "$COPY", Dir: dir}, "out", Planning)
	s := Step{Env: []string{"A=1"}, Argv: []string{"touch", "a b"}, Outputs: []string{"a b"}}
	if err := f.Do(s, func() error { return errors.New("it was performed") }); err != nil {
		t.Error(err)
	}
	if steps := f.Ledger.Summary().Steps; len(steps) != 1 || steps[0].String() != "A=1 touch 'a b'" {
		t.Errorf("the steps are %q", steps)
	}
	_, _, errRun := f.Run(t.Context(), s.Argv...)
	for _, err := range []error{errRun, f.Write("file", "text"), f.Place(os.DevNull, "file")} {
		if !errors.Is(err, errPlanning) {
			t.Errorf("work outside a step gave %v", err)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("the plan made %v", entries)
	}
}

func TestATrialLeavesItsNotesButNoStepsOrCost(t *testing.T) {
	var l Ledger
	l.Account(Cost{Time: 2, Peak: 5}, false)
	_ = l.Trial(func() error {
		l.addSteps([]Step{{Script: "try"}})
		l.Account(Cost{Time: 3, Peak: 9}, true)
		l.Note("tried")
		l.Note("tried")
		return nil
	})
	got := l.Summary()
	if len(got.Steps) != 0 || got.Cost != (Cost{Time: 2, Peak: 5}) || len(got.Notes) != 1 || !got.Worked {
		t.Errorf("the ledger holds %+v", got)
	}
}

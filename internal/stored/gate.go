package stored

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/importers"
	"github.com/optbench/optbench/stats"
)

// LoadForGate loads two files that were measured apart as one run, which has the gate that will judge it.
// ignore is as in [importers.Arrangement].
func LoadForGate(oldPath, newPath string, gate results.Gate, ignore string, plan stats.Plan) (*results.Run, error) {
	run, err := importers.Load([]string{oldPath, newPath}, importers.Arrangement{Ignore: ignore}, plan)
	if err != nil {
		return nil, err
	}
	for _, t := range gate.Thresholds {
		isCovered := func(w *results.Table) bool { return t.Covers(results.CellName{Workload: w.Name}) }
		if !slices.ContainsFunc(run.Tables, isCovered) {
			gate.Notes = append(gate.Notes, fmt.Sprintf("no benchmark matches %q, which has a threshold", t.Workload))
		}
	}
	// Both files have just been read.
	oldInfo, _ := os.Stat(oldPath)
	newInfo, _ := os.Stat(newPath)
	if os.SameFile(oldInfo, newInfo) {
		gate.Notes = append(gate.Notes, "OLD and NEW are one file, so nothing could have regressed")
	}
	gate.Old, gate.New = oldPath, newPath
	run.Gate = &gate
	run.Started = time.Now().UTC().Truncate(time.Second)
	return run, nil
}

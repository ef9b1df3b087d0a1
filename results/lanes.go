package results

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
)

// Company records which of a table's rounds ran while other lanes were running, which is called running in
// company, and the solo rounds that checked them.
type Company struct {
	// Rounds lists the rounds during which other lanes were at work, in order.
	Rounds []SharedRound
	Solos  []Solo
}

// A SharedRound is a round that ran in company.
type SharedRound struct {
	// Index counts from 0, and Neighbours is as in [Round].
	Index      int
	Neighbours float64
}

func (c *Company) noteRound(index int, neighbours float64) {
	if neighbours > 0 {
		c.Rounds = append(c.Rounds, SharedRound{index, neighbours})
	}
}

// A Solo is a round that ran again while every other lane was paused. It only
// checks the round that it repeats, and no verdict rests on its values.
type Solo struct {
	Workload string `json:"workload"`
	// Index is the index of the repeated round, and After counts the planned rounds before the solo round.
	Index int        `json:"index"`
	After int        `json:"after"`
	Pairs []SoloPair `json:"pairs"`
}

// A SoloPair is one value of one cell under one layout, in company and alone. Both are positive.
type SoloPair struct {
	// Table is the solo's workload, or one of the metrics that it reports.
	Table   string  `json:"table"`
	Variant string  `json:"variant"`
	Unit    Unit    `json:"unit"`
	Company float64 `json:"company"`
	Alone   float64 `json:"alone"`
	// Disturbed says that other work took the CPU from either execution.
	Disturbed bool `json:"disturbed,omitempty"`
}

// Solo records a solo round.
func (r *Recorder) Solo(s Solo) {
	r.err = errors.Join(r.err, r.Run.addSolo(&s))
	commit(r, soloRecord, s)
}

func (r *Run) addSolo(s *Solo) error {
	w := r.workloads[s.Workload]
	if w == nil || s.Index < 0 || s.Index >= w.Rounds {
		return fmt.Errorf("solo round of %q repeats a round that it does not have", s.Workload)
	}
	for _, pair := range s.Pairs {
		table := r.workloads[pair.Table]
		if table == nil || table.Process() != w || table.Cell(pair.Variant) == nil {
			return fmt.Errorf("solo round of %q has the undeclared cell %s of %q", w.Name, pair.Variant, pair.Table)
		}
		if pair.Company <= 0 || pair.Alone <= 0 {
			return fmt.Errorf("solo round of %q has a value that is not positive", w.Name)
		}
	}
	w.Company.Solos = append(w.Company.Solos, *s)
	return nil
}

// MustBeAlone reports whether the table has been found to need measuring with the other lanes paused.
func (w *Table) MustBeAlone() bool {
	reasons := []NoteKind{MovedByCompany, ChangedByCompany, FailedInCompany, TooShortToCheck}
	return slices.ContainsFunc(reasons, w.Notes.Has)
}

// A withdrawal voids all rounds of a table so far. Its next round is its first.
type withdrawal struct {
	Workload string `json:"workload"`
	Reason   Note   `json:"reason"`
}

// Withdraw voids the rounds of w, which is to be measured alone for a reason.
func (r *Recorder) Withdraw(w *Table, reason Note) {
	record := withdrawal{w.Name, reason}
	hadRounds := w.Rounds > 0
	r.err = errors.Join(r.err, r.Run.withdraw(&record))
	commit(r, withdrawalRecord, record)
	if r.file != nil && r.err == nil && hadRounds {
		r.err = markWithdrawn(r.Path, w.Name)
	}
}

func (r *Run) withdraw(record *withdrawal) error {
	process := r.workloads[record.Workload]
	if process == nil {
		return fmt.Errorf("withdrawal of undeclared workload %q", record.Workload)
	}
	process.Notes.Add(record.Reason)
	for _, w := range r.Tables {
		if w.Process() != process {
			continue
		}
		w.forgetRounds()
		w.Done = false
		w.Layouts = 0
		w.Throttled = ""
		w.CPUs, w.LoadCPUs = nil, nil
		for _, c := range w.Cells {
			c.Layouts = 0
			c.Suspected = nil
			maps.DeleteFunc(c.Samples, func(u Unit, _ []float64) bool { return !u.OfBuild() && !u.Simulated() })
		}
	}
	return nil
}

// A line of measurements starts with one of these two words, which are of one length.
const resultPrefix, withdrawnPrefix = "Benchmark", "Withdrawn"

// cutResultPrefix accepts either prefix, since it is the withdrawal record that voids a round, and not the prefix.
func cutResultPrefix(line []byte) (rest []byte, isResult bool) {
	if rest, found := bytes.CutPrefix(line, []byte(resultPrefix)); found {
		return rest, true
	}
	return bytes.CutPrefix(line, []byte(withdrawnPrefix))
}

// markWithdrawn hides a workload's rounds so far from benchstat, which knows nothing of
// withdrawals. It overwrites the first word of their lines, and is the only edit that a file gets.
func markWithdrawn(path, workload string) (err error) {
	text, errRead := os.ReadFile(path)
	name, errName := json.Marshal(workload)
	if err := errors.Join(errRead, errName); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	ownRound := fmt.Appendf(nil, `# %s {"workload":%s,`, roundRecord, name)
	// starts holds the offsets of the lines that the next record closes.
	var starts []int64
	var offset int64
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, ownRound) {
			for _, start := range starts {
				if _, err := file.WriteAt([]byte(withdrawnPrefix), start); err != nil {
					return err
				}
			}
		}
		if bytes.HasPrefix(line, []byte(resultPrefix)) {
			starts = append(starts, offset)
		} else {
			starts = nil
		}
		offset += int64(len(line))
	}
	return nil
}

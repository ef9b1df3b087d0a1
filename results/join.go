package results

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// MaxShards bounds the shards of one run.
const MaxShards = 10_000

// Join makes of shards the run that one host would have stored. Of several
// attempts at a shard it takes the last that finished. It refuses shards that
// do not belong together; of those that are absent, [Header.Partial] tells.
// The shards must not be used afterwards.
func Join(shards []*Run) (*Run, error) {
	chosen, states, err := chooseAttempts(shards)
	if err != nil {
		return nil, err
	}
	joined := &Run{Header: chosen[0].Header}
	joined.Shard, joined.Shards, joined.Compilers = nil, states, nil
	joined.RunID = chosen[0].Shard.RunID
	joined.Finished = joined.Partial() == ""
	rows, variants := map[string]int{}, map[string]int{}
	var models []string
	for _, s := range chosen {
		if err := joined.admit(s); err != nil {
			return nil, err
		}
		maps.Copy(rows, s.Shard.Rows)
		maps.Copy(variants, s.Shard.Variants)
		if len(s.Workloads) > 0 && !slices.Contains(models, s.Host.CPU) {
			models = append(models, s.Host.CPU)
		}
	}
	if len(models) > 0 {
		joined.Host.CPU = strings.Join(slices.Sorted(slices.Values(models)), " and ")
	}
	var names []string
	parts := map[string][]part{}
	for _, s := range chosen {
		for _, w := range s.Workloads {
			if parts[w.Name] == nil {
				names = append(names, w.Name)
			}
			// A host that lacks a stage's tool has not counted its controls.
			if own := s.Plan.Comparisons; own > 0 && own < joined.Plan.Comparisons {
				w.Plan.Comparisons = w.Plan.Comparisons * joined.Plan.Comparisons / own
			}
			for _, c := range w.Cells {
				c.host = &s.Host
			}
			parts[w.Name] = append(parts[w.Name], part{w, s})
		}
	}
	// Reported metrics are in no matrix, and come after the programs that report them.
	place := func(name string) int {
		if w := parts[name][0]; w.Parent != "" {
			return math.MaxInt/2 + rows[w.Parent]
		}
		return rows[name]
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(place(a), place(b)) })
	for _, name := range names {
		w := joinParts(parts[name], variants)
		if len(models) > 1 && w.parts == nil && w.Parent == "" {
			w.Notes.Add(Note{Kind: MeasuredBy, Text: parts[name][0].String()})
		}
		joined.setWorkload(w)
	}
	return joined, nil
}

// chooseAttempts gives one run for each shard that there is, in order.
func chooseAttempts(shards []*Run) (chosen []*Run, states []JoinedShard, err error) {
	if len(shards) == 0 {
		return nil, nil, errors.New("there is no shard to join")
	}
	for _, s := range shards {
		if err := belongs(s, shards[0]); err != nil {
			return nil, nil, err
		}
	}
	attempts := make([][]*Run, shards[0].Shard.Count)
	for _, s := range shards {
		attempts[s.Shard.Index-1] = append(attempts[s.Shard.Index-1], s)
	}
	for i, runs := range attempts {
		if runs == nil {
			states = append(states, JoinedShard{Index: i + 1, State: ShardMissing})
			continue
		}
		best, ids := runs[0], map[string]bool{}
		for _, r := range runs {
			if ids[r.ID] = true; r.supersedes(best) {
				best = r
			}
		}
		state := JoinedShard{
			Index:      i + 1,
			State:      ShardUnfinished,
			ID:         best.ID,
			Host:       best.Host,
			Superseded: len(ids) - 1,
		}
		if best.Finished {
			state.State = ShardFinished
		}
		chosen, states = append(chosen, best), append(states, state)
	}
	return chosen, states, nil
}

// belongs says why s is no shard of first's run.
func belongs(s, first *Run) error {
	if s.Shard == nil {
		return fmt.Errorf("run %s is no shard, so it cannot be joined with shards", s.ID)
	}
	if n := s.Shard.Count; s.Shard.Index < 1 || s.Shard.Index > n || n > MaxShards {
		return fmt.Errorf("run %s calls itself shard %s, which cannot be", s.ID, s.Shard)
	}
	var what string
	switch inputs := (&Header{Inputs: first.Inputs}).Differs(&s.Header); {
	case s.Shard.RunID != first.Shard.RunID:
		what = fmt.Sprintf("another --run-id (%q, not %q)", s.Shard.RunID, first.Shard.RunID)
	case s.Shard.Count != first.Shard.Count:
		what = "another count of shards"
	case inputs != "":
		what = inputs
	case s.Commit != first.Commit && s.Commit != "" && first.Commit != "":
		what = fmt.Sprintf("other sources (commit %.10s, not %.10s)", s.Commit, first.Commit)
	case s.Shard.Split != first.Shard.Split:
		what = "another split of the cells, as other --durations give"
	default:
		return nil
	}
	return fmt.Errorf(
		"shard %s (%s) cannot be joined with shard %s (%s): it was made with %s; run them again alike",
		s.Shard,
		s.ID,
		first.Shard,
		first.ID,
		what,
	)
}

// admit adds to r's header what a shard's says.
func (r *Run) admit(s *Run) error {
	if what := r.Differs(&s.Header); what != "" {
		return fmt.Errorf(
			"shard %s (%s) cannot be joined with those before it: it was made with %s; run them again alike",
			s.Shard,
			s.ID,
			what,
		)
	}
	for _, c := range s.Compilers {
		if !slices.ContainsFunc(r.Compilers, func(known Compiler) bool { return known.Name == c.Name }) {
			r.Compilers = append(r.Compilers, c)
		}
	}
	if s.Started.Before(r.Started) {
		r.ID, r.Started = s.ID, s.Started
	}
	r.Lanes = max(r.Lanes, s.Lanes)
	r.Dirty, r.Plan.Comparisons = r.Dirty || s.Dirty, max(r.Plan.Comparisons, s.Plan.Comparisons)
	return nil
}

// A part is what one shard measured of a table.
type part struct {
	*Workload
	shard *Run
}

func (p part) String() string {
	return fmt.Sprintf("shard %s on %s (%s)", p.shard.Shard, p.shard.Host.Name, p.shard.Host.CPU)
}

// joinParts makes one table of its parts. Each part's samples get a stretch of
// rounds to themselves, so that no two of different shards can be taken for a pair.
func joinParts(parts []part, order map[string]int) *Workload {
	if len(parts) == 1 {
		return parts[0].Workload
	}
	w := *parts[0].Workload
	w.Cells, w.Notes, w.Rounds, w.repeats = nil, nil, 0, nil
	w.Company = Company{}
	shown, offset := map[string]*Cell{}, 0
	for _, p := range parts {
		w.parts, w.Rounds, w.Throttled = append(
			w.parts,
			p.Workload,
		), w.Rounds+p.Rounds, cmp.Or(
			w.Throttled,
			p.Throttled,
		)
		for _, note := range p.Notes {
			w.Notes.Add(note)
		}
		w.Company.Rounds = append(w.Company.Rounds, p.Company.Rounds...)
		w.Company.Solos = append(w.Company.Solos, p.Company.Solos...)
		length := 0
		for _, c := range p.Cells {
			for _, samples := range c.Samples {
				length = max(length, len(samples))
			}
			// A repeated baseline shows once, and shows a failure on any host.
			if old := shown[c.Variant]; old == nil || old.Status == OK && c.Status != OK {
				shown[c.Variant] = shifted(c, offset, p)
			}
		}
		offset += length
	}
	w.Cells = slices.SortedFunc(maps.Values(shown), func(a, b *Cell) int {
		return cmp.Or(cmp.Compare(order[a.Variant], order[b.Variant]), cmp.Compare(a.Variant, b.Variant))
	})
	w.Notes.Add(Note{Kind: SplitTable, Count: len(parts)})
	return &w
}

// shifted copies a cell, with its samples later by so many rounds.
func shifted(c *Cell, rounds int, from part) *Cell {
	moved := *c
	moved.Notes.Add(Note{Kind: MeasuredBy, Text: from.String()})
	moved.Samples = map[Unit][]float64{}
	for unit, samples := range c.Samples {
		moved.Samples[unit] = append(slices.Repeat([]float64{math.NaN()}, rounds), samples...)
	}
	return &moved
}

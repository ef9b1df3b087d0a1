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

// Join combines shards into the run that one host would have stored. Of several attempts at a shard, it takes the
// last one that finished. It refuses shards that do not belong together, and [Header.Partial] reports the shards
// that are absent. The joined run takes over the shards' records, so the shards must not be used afterwards.
func Join(shards []*Run) (*Run, error) {
	chosen, states, err := chooseAttempts(shards)
	if err != nil {
		return nil, err
	}
	joined := &Run{Header: chosen[0].Header}
	joined.Shard = nil
	joined.Shards = states
	joined.Compilers = nil
	joined.RunID = chosen[0].Shard.RunID
	joined.Finished = joined.Partial() == ""
	// These give the positions of the rows and the variants in the whole matrix.
	rows := map[string]int{}
	variants := map[string]int{}
	var models []string
	for _, s := range chosen {
		if err := joined.admit(s); err != nil {
			return nil, err
		}
		maps.Copy(rows, s.Shard.Rows)
		maps.Copy(variants, s.Shard.Variants)
		if len(s.Tables) > 0 && !slices.Contains(models, s.Host.CPU) {
			models = append(models, s.Host.CPU)
		}
	}
	if len(models) > 0 {
		joined.Host.CPU = strings.Join(slices.Sorted(slices.Values(models)), " and ")
	}
	var names []string
	parts := map[string][]part{}
	for _, s := range chosen {
		for _, w := range s.Tables {
			if parts[w.Name] == nil {
				names = append(names, w.Name)
			}
			// A host that lacks the tool of a stage has not counted the comparisons with its controls.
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
		if len(models) > 1 && w.partsOf == nil && w.Parent == "" {
			w.Notes.Add(Note{Kind: MeasuredBy, Text: parts[name][0].String()})
		}
		joined.setWorkload(w)
	}
	return joined, nil
}

// chooseAttempts returns one attempt for each shard that is present, in order, and the state of every shard.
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
		best := runs[0]
		ids := map[string]bool{}
		for _, r := range runs {
			ids[r.ID] = true
			if r.supersedes(best) {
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
		chosen = append(chosen, best)
		states = append(states, state)
	}
	return chosen, states, nil
}

// belongs returns an error unless s is a shard of the same run as first.
func belongs(s, first *Run) error {
	if s.Shard == nil {
		return fmt.Errorf("run %s is no shard, so it cannot be joined with shards", s.ID)
	}
	if n := s.Shard.Count; s.Shard.Index < 1 || s.Shard.Index > n || n > MaxShards {
		return fmt.Errorf("run %s calls itself shard %s, which cannot be", s.ID, s.Shard)
	}
	var what string
	// The compilers are left out here, since [Run.admit] compares them with those of all earlier shards.
	inputs := (&Header{Inputs: first.Inputs}).Differs(&s.Header)
	switch {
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
	const format = "shard %s (%s) cannot be joined with shard %s (%s): it was made with %s; run them again alike"
	return fmt.Errorf(format, s.Shard, s.ID, first.Shard, first.ID, what)
}

// admit merges the header of shard s into the header of the joined run r.
func (r *Run) admit(s *Run) error {
	if what := r.Differs(&s.Header); what != "" {
		const format = "shard %s (%s) cannot be joined with those before it: it was made with %s; run them again alike"
		return fmt.Errorf(format, s.Shard, s.ID, what)
	}
	for _, c := range s.Compilers {
		if !slices.ContainsFunc(r.Compilers, func(known Compiler) bool { return known.Name == c.Name }) {
			r.Compilers = append(r.Compilers, c)
		}
	}
	if s.Started.Before(r.Started) {
		r.ID = s.ID
		r.Started = s.Started
	}
	r.Lanes = max(r.Lanes, s.Lanes)
	r.Dirty = r.Dirty || s.Dirty
	r.Plan.Comparisons = max(r.Plan.Comparisons, s.Plan.Comparisons)
	return nil
}

// A part is what one shard measured of a table.
type part struct {
	*Table
	shard *Run
}

func (p part) String() string {
	return fmt.Sprintf("shard %s on %s (%s)", p.shard.Shard, p.shard.Host.Name, p.shard.Host.CPU)
}

// joinParts makes one table of the parts that shards measured.
//
// Each cell keeps the rounds of its own shard, so samples at the same index of two cells are no
// pair. Code that pairs samples must first ask [Table.Together] for the part that has both cells.
func joinParts(parts []part, order map[string]int) *Table {
	if len(parts) == 1 {
		return parts[0].Table
	}
	w := *parts[0].Table
	w.Notes = nil
	w.forgetRounds()
	w.partsOf = map[string][]*Table{}
	shown := map[string]*Cell{}
	for _, p := range parts {
		w.Rounds += p.Rounds
		w.Throttled = cmp.Or(w.Throttled, p.Throttled)
		for _, note := range p.Notes {
			w.Notes.Add(note)
		}
		w.Company.Rounds = append(w.Company.Rounds, p.Company.Rounds...)
		w.Company.Solos = append(w.Company.Solos, p.Company.Solos...)
		for _, c := range p.Cells {
			w.partsOf[c.Variant] = append(w.partsOf[c.Variant], p.Table)
			// Several shards measure the baseline. The table shows the first, unless a later one failed.
			old := shown[c.Variant]
			if old == nil || old.Status == OK && c.Status != OK {
				noted := *c
				noted.Notes.Add(Note{Kind: MeasuredBy, Text: p.String()})
				shown[c.Variant] = &noted
			}
		}
	}
	w.Cells = slices.SortedFunc(maps.Values(shown), func(a, b *Cell) int {
		return cmp.Or(cmp.Compare(order[a.Variant], order[b.Variant]), cmp.Compare(a.Variant, b.Variant))
	})
	w.places = make(map[string]int, len(w.Cells))
	for i, c := range w.Cells {
		w.places[c.Variant] = i
	}
	w.Notes.Add(Note{Kind: SplitTable, Count: len(parts)})
	return &w
}

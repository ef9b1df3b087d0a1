package results

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/cpulist"
)

// Inputs holds digests of what a run was made from. They do not depend on where the files were.
type Inputs struct {
	// Matrix covers the chosen cells, their commands, and how they are judged.
	Matrix string `json:"matrix"`
	// Sources covers the files of all of them, in whichever shard they are.
	Sources string `json:"sources"`
}

// A Shard is a part of a matrix that one host measures by itself.
type Shard struct {
	// Index counts from 1.
	Index int `json:"index"`
	Count int `json:"count"`
	// RunID is the name that the user gave to all shards, if any.
	RunID string `json:"run_id,omitempty"`
	// Split digests which cell went to which shard.
	Split string `json:"split"`
	// AllRows counts the rows of the whole matrix.
	AllRows int `json:"all_rows,omitempty"`
	// Rows and Variants give the positions of this shard's rows and variants in the whole matrix.
	Rows     map[string]int `json:"rows,omitempty"`
	Variants map[string]int `json:"variants,omitempty"`
}

func (s *Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// A ShardState says how far a shard of a joined run came.
type ShardState string

// These are the states of a shard.
const (
	ShardFinished   ShardState = "finished"
	ShardUnfinished ShardState = "unfinished"
	ShardMissing    ShardState = "missing"
)

// A JoinedShard is what a joined run keeps of a shard's header.
type JoinedShard struct {
	Index int        `json:"index"`
	State ShardState `json:"state"`
	ID    string     `json:"id,omitempty"`
	Host  Host       `json:"host,omitzero"`
	// Superseded counts the other attempts at this shard, which are left out.
	Superseded int `json:"superseded,omitempty"`
}

// ShardKey is equal among the shards of one run, and empty for any other run.
func (h *Header) ShardKey() string {
	switch s := h.Shard; {
	case s == nil:
		return ""
	case s.RunID != "":
		return s.RunID
	default:
		return strings.Join([]string{h.Inputs.Matrix, h.Inputs.Sources, h.Commit, s.Split}, "-")
	}
}

// Partial says why the run speaks for only a part of its matrix, or returns "".
// Nothing that spans workloads may be concluded from such a run.
func (h *Header) Partial() string {
	if h.Shard != nil && h.Shard.Count > 1 {
		return "this is only shard " + h.Shard.String()
	}
	var gaps []string
	for _, state := range []ShardState{ShardMissing, ShardUnfinished} {
		var indexes []int
		for _, s := range h.Shards {
			if s.State == state {
				indexes = append(indexes, s.Index)
			}
		}
		if len(indexes) == 1 {
			gaps = append(gaps, fmt.Sprintf("shard %d/%d is %s", indexes[0], len(h.Shards), state))
		} else if len(indexes) > 1 {
			gaps = append(gaps, fmt.Sprintf("shards %s of %d are %s", cpulist.Format(indexes), len(h.Shards), state))
		}
	}
	return strings.Join(gaps, ", and ")
}

// Differs names the first input that other has and h does not, or returns "". A compiler that only one of the runs
// used is no difference.
func (h *Header) Differs(other *Header) string {
	switch {
	case h.Inputs.Matrix != other.Inputs.Matrix:
		return "another matrix, or other options"
	case h.Inputs.Sources != other.Inputs.Sources:
		return "other sources"
	}
	for _, c := range other.Compilers {
		i := slices.IndexFunc(h.Compilers, func(ours Compiler) bool { return ours.Name == c.Name })
		switch {
		case i < 0:
			continue
		case h.Compilers[i].Version != c.Version:
			return fmt.Sprintf("another compiler as %s (%s, not %s)", c.Name, c.Version, h.Compilers[i].Version)
		case h.Compilers[i].Digest != c.Digest:
			return fmt.Sprintf("another build of the compiler %s (%s)", c.Name, c.Version)
		}
	}
	return ""
}

// Together returns the table in which both variants ran interleaved, or nil if there is none.
// That is w itself, unless several shards each measured a part of w.
func (w *Table) Together(a, b string) *Table {
	if w.partsOf == nil {
		return w
	}
	// A baseline is in many parts, so search those of the variant that is in fewer.
	if len(w.partsOf[a]) > len(w.partsOf[b]) {
		a, b = b, a
	}
	for _, part := range w.partsOf[a] {
		if part.Cell(b) != nil {
			return part
		}
	}
	return nil
}

// HostOf returns the host that measured a cell. The Host in the header of a joined run stands for several hosts.
func (r *Run) HostOf(c *Cell) Host { return *cmp.Or(c.host, &r.Host) }

// supersedes reports whether r is the attempt at a shard to prefer to other.
func (r *Run) supersedes(other *Run) bool {
	if r.Finished != other.Finished {
		return r.Finished
	}
	// IDs sort by time.
	return cmp.Or(r.Started.Compare(other.Started), cmp.Compare(r.ID, other.ID)) > 0
}

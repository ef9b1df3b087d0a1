package reporters

import (
	"slices"

	"github.com/optbench/optbench/results"
)

type measuring interface{ measuredNothing() bool }

// MeasuredNothing reports whether all that a document has to tell is failure.
func MeasuredNothing(d Document) bool {
	m, ok := d.(measuring)
	return ok && m.measuredNothing()
}

// measuredNothing is false for a shard that was given nothing to do.
func (v View) measuredNothing() bool {
	return v.Count(results.OK) == 0 && (v.Run.Shard == nil || len(v.Run.Tables) > 0)
}

func (all Explanations) measuredNothing() bool {
	return !slices.ContainsFunc(all, func(e *results.Explanation) bool { return e.Status == results.OK })
}

func (h History) measuredNothing() bool { return len(h.Series) == 0 }

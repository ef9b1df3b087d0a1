package matrix

import (
	"maps"
	"path/filepath"
	"slices"
)

// GapAt gives the revision's gap that is a path of the working tree or a folder above it, or "".
func (r *Revision) GapAt(path string) string {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, isGap := r.Gaps[path]; isGap {
			return path
		}
	}
	return ""
}

// FirstGap gives the reason for one of the revision's gaps, or "" if it has none. The revision may be nil.
func (r *Revision) FirstGap() string {
	if r == nil || len(r.Gaps) == 0 {
		return ""
	}
	return r.Gaps[slices.Min(slices.Collect(maps.Keys(r.Gaps)))]
}

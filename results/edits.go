package results

import (
	"fmt"
	"math"
	"slices"
)

// BaseLimits are the limits that the matrix of a gate's base sets, where they differ from the gate's own. For each
// row and metric, the stricter of the two applies.
type BaseLimits struct {
	Thresholds []Threshold `json:"thresholds,omitempty"`
	Geomeans   []Threshold `json:"geomeans,omitempty"`
	// Margins holds the rows whose margins differ. The plan of each such row has the smaller margin.
	Margins map[string]Margins `json:"margins,omitempty"`
}

// Margins are a row's margins on both sides. A margin is the limit on time if no threshold covers the row.
type Margins struct {
	Own  float64 `json:"own"`
	Base float64 `json:"base"`
}

// An EditKind is a way in which a change alters the matrix that it is judged by.
type EditKind string

// The kinds of edit.
const (
	// NewAcceptance is an acceptance that the base lacks, or has in a narrower form. The new acceptance applies.
	NewAcceptance EditKind = "acceptance"
	// LooserSetting is a key of gate or measure. The base's value applies.
	LooserSetting EditKind = "setting"
	// LooserThreshold and LooserGeomean are limits on a metric. The base's apply.
	LooserThreshold EditKind = "threshold"
	LooserGeomean   EditKind = "geomean"
	// FlippedMetric is a reported metric whose better direction was reversed. The base's direction applies.
	FlippedMetric EditKind = "direction"
	// OtherTask is a key that says how a program is run. Both sides get the new value.
	OtherTask EditKind = "task"
	// OtherBuild is a key that says how a program is built. Each side keeps its own value.
	OtherBuild EditKind = "build"
	// MovedMatrix, NewMatrix and UnreadableMatrix say what became of the base's file.
	MovedMatrix      EditKind = "moved"
	NewMatrix        EditKind = "new"
	UnreadableMatrix EditKind = "unreadable"
)

// An Edit is one thing that a change did to its matrix, and that a verdict must name.
type Edit struct {
	Kind EditKind `json:"kind"`
	// Key is the key of the matrix that was edited, or the name of a metric.
	Key string `json:"key,omitempty"`
	// Of names the workloads, rows, compilers or flag sets that it is for, unless it is for all.
	Of []string `json:"of,omitempty"`
	// From and To are spelled as in a matrix. Commands and flags, which may hold secrets, are left out.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Acceptance is set for a NewAcceptance.
	Acceptance *Acceptance `json:"acceptance,omitempty"`
}

// Edits is a list in which an edit that was made to several things appears once.
type Edits []Edit

// Add records that an edit was made to the workload, row, compiler or flag set with this name.
func (edits *Edits) Add(e Edit, name string) {
	i := slices.IndexFunc(*edits, func(known Edit) bool {
		return known.Kind == e.Kind && known.Key == e.Key && known.From == e.From && known.To == e.To
	})
	if i < 0 {
		i = len(*edits)
		*edits = append(*edits, e)
	}
	if known := &(*edits)[i]; !slices.Contains(known.Of, name) {
		known.Of = append(known.Of, name)
	}
}

// SpellShare writes a limit or a margin as a matrix does. An infinite one is off.
func SpellShare(share float64) string {
	if math.IsInf(share, 1) {
		return "off"
	}
	return fmt.Sprintf("%.6g%%", 100*share)
}

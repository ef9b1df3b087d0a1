package results

import (
	"path"
	"slices"
	"strings"
)

// A Gate says how far a run's variants may regress against their baselines.
type Gate struct {
	// If several thresholds apply to one row and metric, the last one counts.
	Thresholds []Threshold `json:"thresholds,omitempty"`
	// Geomeans holds thresholds on the mean over workloads.
	Geomeans []Threshold `json:"geomeans,omitempty"`
	// Lenient lets rows pass that are still undecided.
	Lenient  bool         `json:"lenient,omitempty"`
	Accepted []Acceptance `json:"accepted,omitempty"`
	// Base is nil unless the old side's matrix sets other limits.
	Base *BaseLimits `json:"base,omitempty"`
	// Edits holds what else the new side changed in its matrix.
	Edits Edits `json:"edits,omitempty"`

	// New and Old name the two sides for people.
	New string `json:"new"`
	Old string `json:"old"`
	// Vanished holds what only the old side has.
	Vanished []CellName `json:"vanished,omitempty"`
	Notes    []string   `json:"notes,omitempty"`
	// Command repeats the gate, and Explain, with --only, says why a row moved.
	Command string `json:"command,omitempty"`
	Explain string `json:"explain,omitempty"`
}

// A CellName identifies a cell by its row and its variant.
type CellName struct {
	Workload string `json:"workload"`
	Variant  string `json:"variant"`
}

// A Scope picks rows and a metric. An empty pattern matches all.
type Scope struct {
	Workload string `json:"workload,omitempty"`
	Variant  string `json:"variant,omitempty"`
	Metric   Metric `json:"metric,omitempty"`
}

// Covers reports whether a cell is in the scope.
func (s Scope) Covers(p CellName) bool {
	return (s.Workload == "" || MatchesName(s.Workload, p.Workload)) &&
		(s.Variant == "" || MatchesName(s.Variant, p.Variant))
}

// MatchesName tests a pattern against a name such as "app/pack/size=9": the
// whole, any of its beginnings, or any one part.
func MatchesName(pattern, name string) bool {
	if !IsPattern(pattern) && !strings.Contains(name, pattern) {
		return false
	}
	return slices.ContainsFunc(NamesOf(name), func(name string) bool {
		ok, _ := path.Match(pattern, name)
		return ok || pattern == name
	})
}

// IsPattern reports whether text may match a name other than itself.
func IsPattern(text string) bool { return strings.ContainsAny(text, `*?[\`) }

// NamesOf lists what [MatchesName] tests a pattern against.
func NamesOf(name string) []string {
	names := []string{name}
	for end := range name {
		if name[end] == '/' {
			part, _, _ := strings.Cut(name[end+1:], "/")
			names = append(names, name[:end], part)
		}
	}
	return names
}

// A Threshold is the largest regression that is allowed in a scope.
type Threshold struct {
	Scope
	// Limit is a share, such as 0.02. With Off there is none.
	Limit float64 `json:"limit"`
	Off   bool    `json:"off,omitempty"`
}

// An Acceptance lets a known regression, or a vanished benchmark, pass for a while.
type Acceptance struct {
	Scope
	// UpTo is the largest regression that it covers, or 0 for any.
	UpTo   float64 `json:"up_to,omitempty"`
	Reason string  `json:"reason"`
	// Until is its last day, as in 2027-03-01.
	Until string `json:"until"`
}

// A KnownChange is a change in a history that somebody has accepted.
type KnownChange struct {
	// With no Metric it covers them all.
	Scope
	// Run is the day, the file or the commit of the run that it came with.
	Run string
	// UpTo is the largest regression that it covers, or 0 for any.
	UpTo   float64
	Reason string
}

// A Scale is the sense in which a claim's percentage is meant.
type Scale string

// For a claim of 30%, Speedup means a time ratio of 1/1.30, LessTime a time ratio of 0.70, Smaller a ratio of 0.70
// in any metric, and Same a ratio from 0.70 to 1.30.
const (
	Speedup  Scale = "speedup"
	LessTime Scale = "less-time"
	Smaller  Scale = "smaller"
	Same     Scale = "same"
)

// Scales lists all scales.
var Scales = []Scale{Speedup, LessTime, Smaller, Same}

// A Claim says that variants beat others by so much.
type Claim struct {
	Says  string `json:"says"`
	Scale Scale  `json:"scale"`
	// Least and Most bound the gain. Most is 0 unless it is a range.
	Least  float64 `json:"least"`
	Most   float64 `json:"most,omitempty"`
	Metric Metric  `json:"metric"`
	// The claim holds only if it holds in all of its Contests.
	Contests []Contest `json:"contests"`
}

// A Contest sets one variant against another, over some rows.
type Contest struct {
	Of        string   `json:"of"`
	Vs        string   `json:"vs"`
	Workloads []string `json:"workloads"`
}

package check

import (
	"slices"

	"github.com/optbench/optbench/results"
)

// A NoteKind identifies a remark that qualifies a finding.
type NoteKind string

// The notes on how a finding's limit came about.
const (
	// Widened says that the limit was raised to the noise between runs.
	// Count is the number of earlier runs that show that noise, or 0 if there were too few.
	Widened NoteKind = "widened"
	// RateLimit says that a rate has a limit of 100% or more, which applies to the time for one operation.
	RateLimit NoteKind = "rate-limit"
	// AcceptedUntil and Expired set Acceptance.
	AcceptedUntil NoteKind = "accepted"
	Expired       NoteKind = "expired"
)

// The notes on an old side that is an outlier in its history. Except on a geomean, Ratio is its ratio to the usual level.
const (
	// AgainstUsual says that the usual level was used instead of the old side.
	AgainstUsual NoteKind = "against-usual"
	// Unplaced says that the old side is not in the history, so it may differ because its code does.
	Unplaced NoteKind = "unplaced"
	// LuckyOrLost says that the new side lies between the old side and the usual level.
	LuckyOrLost NoteKind = "lucky-or-lost"
)

// The notes on a pass.
const (
	// SameCode says that the sides cannot differ at run time.
	SameCode NoteKind = "same-code"
	// OneSided says that the printed interval reaches beyond the limit, and a one-sided bound does not.
	OneSided NoteKind = "one-sided"
	// TotalsWithin says that the total time is within the limit, and the typical execution is not.
	TotalsWithin NoteKind = "totals-within"
	// MissedTail says that there were only Count rounds, which is too few for the tail rule.
	MissedTail NoteKind = "missed-tail"
)

// The notes on a regression.
const (
	// Reproduced says that Count fresh rounds confirmed the regression.
	Reproduced NoteKind = "confirmed"
	// InTheTail says that the total time regressed, and the typical execution did not.
	InTheTail NoteKind = "in-the-tail"
)

// The notes that say why a finding is undecided.
const (
	Unconfirmed NoteKind = "unconfirmed"
	Undirected  NoteKind = "undirected"
	FewBuilds   NoteKind = "few-builds"
	FewRounds   NoteKind = "few-rounds"
	FewSamples  NoteKind = "few-samples"
	TailMoved   NoteKind = "tail-moved"
	LayoutBound NoteKind = "layout-bound"
	// WideSamples and WideRounds say that more samples, or more rounds, would narrow the interval.
	WideSamples NoteKind = "wide-samples"
	WideRounds  NoteKind = "wide-rounds"
)

// A Note qualifies a finding. Its kind tells which fields are set.
type Note struct {
	Kind       NoteKind
	Count      int
	Ratio      float64
	Acceptance results.Acceptance
}

// note adds a note that has only a kind. It does nothing if the kind is empty.
func (f *Finding) note(kind NoteKind) {
	if kind != "" {
		f.Notes = append(f.Notes, Note{Kind: kind})
	}
}

func (f Finding) has(kind NoteKind) bool {
	return slices.ContainsFunc(f.Notes, func(n Note) bool { return n.Kind == kind })
}

// A WarningKind identifies a remark that must be shown whatever the gate's verdict is.
type WarningKind string

// The kinds of warning.
const (
	// OtherOutput says that a cell's output differs from its baseline's. Detail says how it differs.
	OtherOutput WarningKind = "other-output"
	// Unlimited says that a metric with no limit clearly got worse.
	Unlimited WarningKind = "unlimited"
	// Unmatched says that a threshold names a benchmark that does not exist. Detail is the threshold's pattern.
	Unmatched WarningKind = "unmatched"
)

// A Warning is a remark on a gate. About names the cell and metric, and has no outcome.
type Warning struct {
	Kind   WarningKind
	About  Finding
	Detail string
}

// A ClaimNoteKind identifies a remark that qualifies one row of a claim.
type ClaimNoteKind string

// The notes on a claim.
const (
	// SameBuild says that the sides have the same code and data.
	SameBuild ClaimNoteKind = "same-code"
	// OneLayout says that the row was measured under one link layout.
	OneLayout ClaimNoteKind = "one-layout"
	// ShortOfTail says that the row's Rounds were too few for the tail rule.
	ShortOfTail ClaimNoteKind = "missed-tail"
	// AgainstControl sets Ratio, which is against the other side, and Net, which is against the control.
	AgainstControl ClaimNoteKind = "control"
)

// A ClaimNote qualifies a row of a contest. Its kind tells which fields are set.
type ClaimNote struct {
	Kind ClaimNoteKind
	results.CellName
	Vs         string
	Rounds     int
	Ratio, Net float64
}

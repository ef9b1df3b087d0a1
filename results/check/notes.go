package check

import (
	"slices"

	"github.com/optbench/optbench/results"
)

// A NoteKind is a thing that qualifies a finding.
type NoteKind string

// The notes on how a finding's limit came about.
const (
	// Widened is that of a limit that was raised to the noise between nights. Count
	// is that of the nights that show it, or 0 if there were too few.
	Widened NoteKind = "widened"
	// RateLimit is that of a limit of 100% or more on a rate, which cannot fall so far.
	RateLimit NoteKind = "rate-limit"
	// AcceptedUntil and Expired have the Acceptance.
	AcceptedUntil NoteKind = "accepted"
	Expired       NoteKind = "expired"
)

// The notes on a baseline that was an odd night. That of a row has the Ratio of the night to the usual level.
const (
	// AgainstUsual says that the usual level stood in for it.
	AgainstUsual NoteKind = "against-usual"
	// Unplaced says that it is not in the history, and so may as well be of other code.
	Unplaced NoteKind = "unplaced"
	// LuckyOrLost says that the new side lies between it and the usual level.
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
	// MissedTail has the Count of rounds, which was too low for the tail rule.
	MissedTail NoteKind = "missed-tail"
)

// The notes on a regression.
const (
	// Reproduced has the Count of fresh rounds that confirmed it.
	Reproduced NoteKind = "confirmed"
	// InTheTail says that it is of the total time, and not of the typical execution.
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
	// WideSamples and WideRounds are those of an interval that more of either would narrow.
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

// note adds one that has only a kind, unless that is empty.
func (f *Finding) note(kind NoteKind) {
	if kind != "" {
		f.Notes = append(f.Notes, Note{Kind: kind})
	}
}

func (f Finding) has(kind NoteKind) bool {
	return slices.ContainsFunc(f.Notes, func(n Note) bool { return n.Kind == kind })
}

// A WarningKind is a thing that must be seen whatever a gate's verdict is.
type WarningKind string

// The kinds of warning.
const (
	// OtherOutput is that of a cell whose output is not its baseline's. Detail says how it differs.
	OtherOutput WarningKind = "other-output"
	// Unlimited is that of a metric that has no limit, and clearly got worse.
	Unlimited WarningKind = "unlimited"
	// Unmatched is that of a threshold for a benchmark that there is not. Detail is its pattern.
	Unmatched WarningKind = "unmatched"
)

// A Warning is about a row, which is given as a finding with no outcome.
type Warning struct {
	Kind   WarningKind
	About  Finding
	Detail string
}

// A ClaimNoteKind is a thing that qualifies one row of a claim.
type ClaimNoteKind string

// The notes on a claim.
const (
	// SameBuild says that the sides have the same code and data.
	SameBuild ClaimNoteKind = "same-code"
	// OneLayout says that the row was measured under one link layout.
	OneLayout ClaimNoteKind = "one-layout"
	// ShortOfTail has the Rounds, which were too few for the tail rule.
	ShortOfTail ClaimNoteKind = "missed-tail"
	// AgainstControl has the Ratio against the other side, and the Net one against the control.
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

package results

import (
	"encoding/json"
	"slices"
	"time"
)

// A Note is a fact about how a table or a cell was measured. The reporters word it.
type Note struct {
	Kind NoteKind `json:"kind"`
	// The comment on each kind says which of the other fields it sets.
	Text   string        `json:"text,omitempty"`
	Count  int           `json:"count,omitempty"`
	Budget time.Duration `json:"budget_ns,omitempty"`
	Enough time.Duration `json:"enough_ns,omitempty"`
	Ratio  float64       `json:"ratio,omitempty"`
}

// A NoteKind says what a note is about.
type NoteKind string

// Notes whose Text is a whole sentence. Format 1 has only plain ones.
const (
	PlainNote NoteKind = "plain"
	BuildNote NoteKind = "build"
)

// Notes on why the rounds ended. Count is the number of rounds.
const (
	// TooFewRounds has the Count that a verdict needs.
	TooFewRounds NoteKind = "too-few-rounds"
	RoundLimit   NoteKind = "round-limit"
	// OutOfBudget and NoVerdictFits set Budget. NoVerdictFits also sets Enough, a budget that would suffice.
	OutOfBudget   NoteKind = "out-of-budget"
	NoVerdictFits NoteKind = "no-verdict-fits"
)

// Notes on how a program was run.
const (
	ThroughShell NoteKind = "through-shell"
	ColdStart    NoteKind = "cold-start"
	SetupsDiffer NoteKind = "setups-differ"
	WarmUpCounts NoteKind = "warm-up-counts"
	// TakesTurns marks a row that shares no time in the lanes with the other rows of its build.
	TakesTurns NoteKind = "takes-turns"
	// SharedCPUs has the Count of busy threads.
	SharedCPUs    NoteKind = "shared-cpus"
	LoadSharesCPU NoteKind = "load-shares-cpu"
	ServerKilled  NoteKind = "server-killed"
	Orphans       NoteKind = "orphans"
	// Emulated has the emulator as its Text, and NotSimulated and CleanupFailed the error.
	Emulated      NoteKind = "emulated"
	NotSimulated  NoteKind = "not-simulated"
	CleanupFailed NoteKind = "cleanup-failed"
)

// Notes on a variant's variables, and on a compiler that is not known.
const (
	// UnreadVariables has their names as its Text.
	UnreadVariables NoteKind = "unread-variables"
	Unproven        NoteKind = "unproven"
)

// Notes on link layouts.
const (
	AsLinked    NoteKind = "as-linked"
	NotRelinked NoteKind = "not-relinked"
	// LayoutsRebuilt has the reason as its Text.
	LayoutsRebuilt NoteKind = "layouts-rebuilt"
)

// Notes on why a table of a run with lanes was measured alone.
const (
	// MovedByCompany has the Ratio of a value in company to that alone. Its Text is the variant, or empty for all.
	MovedByCompany NoteKind = "moved-by-company"
	// ChangedByCompany has a variant as its Text. Its Ratio is the factor by which other lanes moved that
	// variant's ratio.
	ChangedByCompany NoteKind = "changed-by-company"
	// FailedInCompany has the failure as its Text.
	FailedInCompany NoteKind = "failed-in-company"
	// TooShortToCheck has the Count of rounds that pay for one solo round.
	TooShortToCheck NoteKind = "too-short-to-check"
)

// Notes on a program's files and output.
const (
	PrintsNothing   NoteKind = "prints-nothing"
	BaselinesDiffer NoteKind = "baselines-differ"
	// AltersFile has the file as its Text.
	AltersFile NoteKind = "alters-file"
	// ReportsMore has as its Text the variant that reports more metrics than its baseline.
	ReportsMore NoteKind = "reports-more"
	// IgnoredFiles has as its Text the files that a build wanted and that git ignores.
	IgnoredFiles NoteKind = "ignored-files"
)

// Notes on where samples came from.
const (
	// MeasuredBy has the shard and its host as its Text.
	MeasuredBy NoteKind = "measured-by"
	// SplitTable has the Count of the shards that measured it.
	SplitTable NoteKind = "split-table"
	// OtherCPUs has the models as its Text.
	OtherCPUs NoteKind = "other-cpus"
	// FailedRuns has the Count of the runs that were left out, and the reason as its Text.
	FailedRuns NoteKind = "failed-runs"
	// OtherPackage marks a benchmark that the other files have only under another package.
	OtherPackage NoteKind = "other-package"
	// OneExecution has as its Text the harness, which gives one sample for each execution.
	OneExecution NoteKind = "one-execution"
	// PartlyCounted has as its Text an event that was left out of some runs.
	PartlyCounted NoteKind = "partly-counted"
)

// UnmarshalJSON also reads the plain text that older files have.
func (n *Note) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '"' {
		*n = Note{Kind: PlainNote}
		return json.Unmarshal(data, &n.Text)
	}
	type fields Note
	return json.Unmarshal(data, (*fields)(n))
}

// Notes holds each note once.
type Notes []Note

// Add adds a note, unless it is there.
func (notes *Notes) Add(n Note) {
	if !slices.Contains(*notes, n) {
		*notes = append(slices.Clip(*notes), n)
	}
}

// Has reports whether any note is of a kind.
func (notes Notes) Has(kind NoteKind) bool {
	return slices.ContainsFunc(notes, func(n Note) bool { return n.Kind == kind })
}

package results

// A Bisection is the record of a search for the commit, or the flags, behind a change.
type Bisection struct {
	// Ending says how the search ended, and therefore which of the other fields are set.
	Ending BisectionEnding
	// CellName and Unit say which comparison the search followed.
	CellName
	Unit Unit
	// Probes holds every comparison that was made. The first is that of the two ends.
	Probes []Probe

	// Culprits holds a commit's hash, or flags. It is empty unless they were confirmed.
	Culprits []string
	// Suspects holds the commits or flags that were left when a search ended without a culprit.
	Suspects []string
	// Step is the change that the culprits, or the suspects together, make by themselves.
	Step Probe
	// Commit is the culprit, or the merge whose branch could not be judged.
	Commit CommitName

	// Total is the change between two flag sets, measured in the same rounds as Step.
	Total Probe
	// Shares divides the change between two flag sets among its causes.
	Shares []Share
	// LevelFlags is the number of flags into which a difference of -O level was split.
	LevelFlags int
	// Advice is nil unless the flags that follow from the culprits were measured.
	Advice *FlagAdvice
	// Pass is nil unless the search found the pass of clang that makes the difference.
	Pass *CulpritPass

	Notes []BisectionNote
	// Explain is a command that says more about the culprits.
	Explain string
}

// Ends returns the comparison of the search's two ends.
func (b *Bisection) Ends() Probe { return b.Probes[0] }

// A BisectionEnding says how a search ended.
type BisectionEnding int

// The endings.
const (
	// EndsSame and EndsUnresolved mean that nothing was searched, because the two ends were not shown to differ.
	EndsSame BisectionEnding = iota
	EndsUnresolved

	// CommitFound means that one commit was confirmed.
	CommitFound
	// RangeBroken, RangeUnresolved and RangeSpread mean that only a range of commits was confirmed. The commits within
	// it do not build or run, were undecided within the budget, or each make too little of the change.
	RangeBroken
	RangeUnresolved
	RangeSpread
	// BranchUnjudged means that the change came with a merge, whose branch could not be judged by itself.
	BranchUnjudged

	// FlagsFound means that a small set of flags was confirmed.
	FlagsFound
	// FlagsSpread means that no small set of flags accounts for the change.
	FlagsSpread
	// FlagsReordered means that the two sides have the same flags in another order.
	FlagsReordered
	// LevelFound means that the culprit is gcc's -O level itself. Step is the change that all its flags make.
	LevelFound
	// LevelUnresolved means that the budget ran out before the flags of gcc's level were shown to matter.
	LevelUnresolved
)

// HasCommits reports whether the search ended on a commit, or on a range of them.
func (e BisectionEnding) HasCommits() bool { return CommitFound <= e && e <= BranchUnjudged }

// A CommitName is a commit's short hash and its subject.
type CommitName struct{ Hash, Subject string }

// FlagAdvice is a flag set that has the speed of the better side, with what it measured against each side.
type FlagAdvice struct {
	Flags                string
	AgainstOf, AgainstVs Probe
}

// A CulpritPass is one run of an LLVM pass.
type CulpritPass struct {
	Name string
	// On names the function or module on which the pass ran.
	On     string
	Source string
	// Number is the pass's position in the pipeline of Variant, as -opt-bisect-limit counts.
	Number  int
	Variant string
}

// A Share is one cause's part of the logarithm of a change. The shares of a change add up to one.
type Share struct {
	Cause Cause
	Share float64
}

// A Cause is something that may account for a part of the change between two flag sets.
type Cause string

// The causes, as JSON spells them.
const (
	TheCulprits Cause = "the culprits"
	OtherFlags  Cause = "the other flags"
	AllFlags    Cause = "all flags"
	NoFlag      Cause = "no flag"
)

// A BisectionNote qualifies the answer of a search. Its kind says which fields are set.
type BisectionNote struct {
	Kind BisectionNoteKind
	// Names holds cells or flags.
	Names []string
	// Commit is a merge.
	Commit CommitName
	// From and To are short hashes, or the numbers of passes.
	From, To string
	// Share is a part of the change whose ratio is Whole.
	Share, Whole float64
	Source       string
}

// A BisectionNoteKind identifies a remark on a search.
type BisectionNoteKind int

// The kinds of note.
const (
	// OthersMoved says that the cells in Names changed too, but were not followed.
	OthersMoved BisectionNoteKind = iota
	// PartOfChange says that the step between From and To makes only a Share of the Whole change.
	PartOfChange
	// CameWithMerge says that the culprit is on a branch that Commit merged.
	CameWithMerge
	// OnlyTogether says that the culprit is a merge, neither side of which has the change by itself.
	OnlyTogether
	// AlsoSufficient says that the flags in Names cause the change even without the other culprits.
	AlsoSufficient
	// AdviceBroken says that the flags which follow from the culprits do not build or run.
	AdviceBroken
	// PassNeedsSources says that passes are searched only for sources that are built without stages.
	PassNeedsSources
	// NoFileStandsOut says that no one source file makes much of the change.
	NoFileStandsOut
	// DiffersWithoutPasses says that the levels may differ in Source even when no pass is run.
	DiffersWithoutPasses
	// PassesUndivided says that the change in Source first shows somewhere between the passes From and To.
	PassesUndivided
	// PassUnconfirmed says that a second measurement did not confirm the pass.
	PassUnconfirmed
)

// A Sign is what a probe showed.
type Sign string

// The signs.
const (
	// Shows and Lacks say whether the build has the change that is searched for.
	Shows Sign = "shows it"
	Lacks Sign = "lacks it"
	// Unclear means that the budget ran out. Broken means that the build failed, or did not run.
	Unclear Sign = "unresolved"
	Broken  Sign = "skipped"
)

// NoDifferences is the name of the build that has none of the differences between two flag sets.
const NoDifferences = "none"

// A Probe is one paired comparison of a search.
type Probe struct {
	Of, Vs string
	// Ratio, Lo and Hi are 0 if they are unknown.
	Ratio, Lo, Hi float64
	Rounds        int
	Sign          Sign
	// Note gives a commit's subject, or says why there is no measurement.
	Note string
}

// Hide rewrites all text that can hold flags, commands or errors, before a report is written.
func (b *Bisection) Hide(hide func(string) string) {
	texts := []*string{&b.Explain, &b.Commit.Subject}
	lists := [][]string{b.Culprits, b.Suspects}
	if b.Advice != nil {
		texts = append(texts, &b.Advice.Flags)
	}
	for i := range b.Probes {
		texts = append(texts, &b.Probes[i].Of, &b.Probes[i].Vs, &b.Probes[i].Note)
	}
	for i := range b.Notes {
		texts = append(texts, &b.Notes[i].Commit.Subject)
		lists = append(lists, b.Notes[i].Names)
	}
	for _, list := range lists {
		for i := range list {
			texts = append(texts, &list[i])
		}
	}
	for _, text := range texts {
		*text = hide(*text)
	}
}

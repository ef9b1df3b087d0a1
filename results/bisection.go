package results

// A Bisection is a search for the commit, or the flags, behind a change.
type Bisection struct {
	// Summary is the answer in a sentence or two.
	Summary string `json:"summary"`
	// Culprits holds a commit's hash, or flags. It is empty unless they were confirmed.
	Culprits []string `json:"culprits"`
	// Suspects holds what is left of an undecided search.
	Suspects []string `json:"suspects,omitempty"`

	// CellName and Unit are what the search followed.
	CellName
	Unit Unit `json:"unit,omitempty"`

	// Step is the culprit commit against its parent, or the suspects together against
	// theirs. Net is the bad end against the good. Both are nil for flags.
	Step *Probe `json:"step,omitempty"`
	Net  *Probe `json:"net,omitempty"`

	// Pass is where clang's pipeline makes the difference, if that was found.
	Pass *CulpritPass `json:"pass,omitempty"`
	// Shares divides the change among its causes.
	Shares []Share `json:"shares,omitempty"`
	// Line holds flags to use, and Advice what they measured.
	Line   string `json:"line,omitempty"`
	Advice string `json:"advice,omitempty"`
	// Explain is a command that says more.
	Explain string `json:"explain,omitempty"`

	Notes  []string `json:"notes,omitempty"`
	Probes []Probe  `json:"probes"`
}

// Hide rewrites all text that can hold flags, commands or errors, before a report is written.
func (b *Bisection) Hide(hide func(string) string) {
	for _, text := range []*string{&b.Summary, &b.Line, &b.Advice, &b.Explain} {
		*text = hide(*text)
	}
	for _, texts := range [][]string{b.Culprits, b.Suspects, b.Notes} {
		for i := range texts {
			texts[i] = hide(texts[i])
		}
	}
	for i := range b.Probes {
		p := &b.Probes[i]
		p.Of, p.Note = hide(p.Of), hide(p.Note)
	}
}

// A CulpritPass is one run of an LLVM pass.
type CulpritPass struct {
	Name   string `json:"name"`
	On     string `json:"on"`
	Source string `json:"source"`
	// Number is its place as -opt-bisect-limit counts.
	Number int `json:"number"`
}

// A Share is a cause's part of a change, in logarithms. Shares add up to one.
type Share struct {
	Cause string  `json:"cause"`
	Share float64 `json:"share"`
}

// A Sign is what a probe showed.
type Sign string

// The signs.
const (
	// Shows and Lacks say whether it has the change that is searched for.
	Shows Sign = "shows it"
	Lacks Sign = "lacks it"
	// Unclear ran out of budget, and Broken did not build or run.
	Unclear Sign = "unresolved"
	Broken  Sign = "skipped"
)

// A Probe is one paired comparison of a search.
type Probe struct {
	Of string `json:"of"`
	Vs string `json:"vs"`
	// Ratio, Lo and Hi are 0 if unknown.
	Ratio  float64 `json:"ratio,omitempty"`
	Lo     float64 `json:"lo,omitempty"`
	Hi     float64 `json:"hi,omitempty"`
	Rounds int     `json:"n"`
	Sign   Sign    `json:"sign"`
	// Note gives a commit's subject, or why there is no measurement.
	Note string `json:"note,omitempty"`
}

package reporters

import (
	"fmt"
	"strings"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
)

// storedWords has the words of the notes that need no number. %s stands for a note's text.
var storedWords = map[results.NoteKind]struct {
	weight weight
	format string
}{
	results.PlainNote: {noteworthy, "%s"},
	results.BuildNote: {noteworthy, "%s"},

	results.ThroughShell: {noteworthy, "the command runs through a shell, whose start-up is part of the time"},
	results.ColdStart:    {noteworthy, "each execution starts with the program's own files out of the page cache"},
	results.SetupsDiffer: {noteworthy, "the setups differ, so each ran again before every execution of its command"},
	results.WarmUpCounts: {
		noteworthy, "the commands are long, so their first executions, which were not pinned, count as a round",
	},
	results.TakesTurns: {
		routine, "the build names its own folder, as in a run path, so lanes measure its commands one at a time",
	},
	results.LoadSharesCPU: {misleading, "no CPU is left for the load, so it shares the server's"},
	results.ServerKilled: {
		noteworthy, "the server does not stop when asked, and is killed; say how to stop it under serve",
	},
	results.Orphans: {
		misleading, "the command leaves processes running; they are killed, and their work is not timed",
	},
	results.Emulated:      {misleading, "runs under %s, so its times and counts are the emulator's"},
	results.NotSimulated:  {noteworthy, "simulated counters are unavailable: %s"},
	results.CleanupFailed: {noteworthy, "%s"},

	results.UnreadVariables: {
		misleading,
		"setting %s seems to have no effect: the build came out as the baseline's, and nothing that runs has " +
			"such a name; a build option must be passed on, as in `cmake -DOPTION=$NAME` or `make OPTION=$NAME`",
	},
	results.Unproven: {
		misleading,
		"nothing was proven of this build, not even which compiler made it, since optbench did not wrap that; " +
			"the program is measured as the build command left it",
	},

	results.AsLinked: {
		undecided,
		"with `layouts: 1` the binaries are compared as linked, so a change may be due to where their code lies",
	},
	results.NotRelinked:    {undecided, "it cannot be linked again, so it has one layout"},
	results.LayoutsRebuilt: {routine, "each layout is a whole build, since %s; `layouts: 1` spares that"},

	results.PrintsNothing: {
		misleading,
		"the program prints nothing, so only its exit status is checked; name files that it writes under outputs",
	},
	results.BaselinesDiffer: {
		misleading, "the baselines print different output, so their times cannot be compared with each other",
	},
	results.AltersFile: {
		misleading, "the program alters %s, so executions may not start alike; restore it with prepare",
	},
	results.ReportsMore: {misleading, "%s reports more than the baseline does; the rest is left out"},
	results.IgnoredFiles: {
		misleading, "both sides were built without %s, which git ignores; list it under shared to use it",
	},

	results.MeasuredBy: {routine, "measured by %s"},
	results.OtherCPUs:  {misleading, "measured on different CPUs, %s, which may explain any change"},
}

// storedNote words a note of a table or of one of its cells. cpus is the number of CPUs that the table ran on.
func storedNote(stored results.Note, cpus int) note {
	if words, ok := storedWords[stored.Kind]; ok {
		return note{weight: words.weight, text: strings.Replace(words.format, "%s", stored.Text, 1)}
	}
	switch stored.Kind {
	case results.TooFewRounds, results.RoundLimit, results.OutOfBudget, results.NoVerdictFits:
		return stopNote(stored)
	case results.MovedByCompany, results.ChangedByCompany, results.FailedInCompany, results.TooShortToCheck:
		return aloneNote(stored)
	case results.SharedCPUs:
		const format = "the program keeps %d threads busy, and they share %s"
		return note{weight: misleading, text: fmt.Sprintf(format, stored.Count, phrase.Plural(cpus, "CPU"))}
	case results.SplitTable:
		const format = "%d shards each measured a part of this table, with a baseline of their own: " +
			"the changes hold, but values from different shards cannot be compared"
		return note{weight: noteworthy, text: fmt.Sprintf(format, stored.Count)}
	case results.FailedRuns:
		text := fmt.Sprintf("failed runs left out: %d (%s)", stored.Count, stored.Text)
		return note{weight: misleading, text: text, gist: "failed runs were left out"}
	case results.OtherPackage:
		const text = "the other side has this name in another package; if that was renamed, add --ignore pkg"
		return note{weight: misleading, text: text, gist: "the packages differ; to compare them, add --ignore pkg"}
	case results.OneExecution:
		text := "the measurements within one execution of " + stored.Text + " are not independent, so they make one " +
			"sample; append the output of 8 or more executions to each file, or give a folder of them"
		return note{weight: noteworthy, text: text}
	case results.PartlyCounted:
		text := stored.Text + " is left out of the runs in which perf counted it for less than 99% of the time; " +
			"count fewer events, and on one kind of core"
		return note{weight: misleading, text: text, gist: "estimated counts were left out"}
	default:
		// A later version wrote it.
		return note{weight: noteworthy, text: strings.TrimSuffix(string(stored.Kind)+": "+stored.Text, ": ")}
	}
}

// stopNote says why a table's rounds ended before all was decided.
func stopNote(stored results.Note) note {
	n := note{weight: undecided}
	rounds := phrase.Plural(stored.Count, "round")
	switch stored.Kind {
	case results.TooFewRounds:
		n.text = "a verdict needs at least " + rounds
	case results.RoundLimit:
		n.text = "stopped at the limit of " + rounds + "; a quieter host or a wider margin would decide more"
	case results.NoVerdictFits:
		n.gist = fmt.Sprintf("no verdict fits the budget of %v", stored.Budget)
		n.atMost = fmt.Sprintf("%s; use --budget %v, or a smaller input", n.gist, stored.Enough)
		n.text = "the budget ran out after " + rounds + ": " + n.atMost
		n.size = stored.Enough.Seconds()
	default:
		n.gist = fmt.Sprintf("the budget of %v ran out; raise it with --budget", stored.Budget)
		n.text = fmt.Sprintf("the budget of %v ran out after %s; raise it with --budget", stored.Budget, rounds)
	}
	return n
}

// storedTexts returns the words of some notes.
func storedTexts(notes results.Notes, cpus int) (texts []string) {
	for _, stored := range notes {
		texts = append(texts, storedNote(stored, cpus).text)
	}
	return texts
}

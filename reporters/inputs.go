package reporters

import (
	"slices"

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/check"
)

// inputsSentence names the inputs that differ between a run's two revisions, or is empty.
func inputsSentence(run *results.Run) string {
	inputs := check.InputsOf(run)
	if inputs.Files == nil {
		return ""
	}
	reads := "reads"
	if inputs.Unobserved {
		reads = "may read"
	}
	text := "The change alters " + clip(phrase.List(inputs.Files), longestNote) + ", which the program " + reads
	if inputs.Equalled {
		return text + ", so the code is also measured on equal inputs."
	}
	return text + "."
}

const ownFlagsSentence = "The change alters flags that the flag set overrides, " +
	"so the project's own build is judged too."

// sideSentences say what a change did to the inputs and flags that the gate would otherwise have taken as given.
func (g gateHeadline) sideSentences() (sentences []string) {
	if g.OnlyInputsRegressed() {
		sentences = append(sentences, "Only the input made it worse.")
	}
	if text := inputsSentence(g.Run); text != "" {
		sentences = append(sentences, text)
	}
	if slices.ContainsFunc(g.Findings, func(f check.Finding) bool { return f.Role() == results.OwnFlagsRole }) {
		sentences = append(sentences, ownFlagsSentence)
	}
	return sentences
}

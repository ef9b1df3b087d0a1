package reporters

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
)

// An Export is the document of an exported build.
type Export struct{ *results.Export }

func (Export) title() string { return "optbench export" }

func (e Export) compose(p page) {
	p.lead(e.Verdict())
	if e.Failure != nil && e.Failure.Log != "" {
		p.log(e.Failure.Log)
	}
	folder := "the project's folder"
	if e.Sources != "" {
		folder = e.Sources
	}
	p.paragraph(fmt.Sprintf(
		"%s is %s, %s. Run the script in a clean copy of %s; it leaves the program at ./%s.",
		e.Variant, e.Compiler, e.Flags, folder, e.Program,
	))
	p.notes(e.notes())
	if s := e.Settings; s != nil && s.Reproduced {
		way := "gives it the compiler and flags"
		if s.Wrapped {
			way = "gives it the script's compiler wrapper, since plain flags would not do"
		}
		p.paragraph(fmt.Sprintf("To build with %s yourself, %s %s. This was reproduced too:", s.System, s.File, way))
		p.command(strings.Join(s.Commands, " && "))
	} else if s != nil {
		p.paragraph(fmt.Sprintf("Do not rely on %s: with it, %s %s.", s.File, s.System, exportOutcome(s.Failure)))
	}
}

// Verdict says in a sentence whether the script makes the code that it should.
func (e Export) Verdict() string {
	if !e.Reproduced {
		return fmt.Sprintf("Not reproduced: in a clean copy, %s %s.", e.Script, exportOutcome(e.Failure))
	}
	same := "the same code and data"
	if e.ByFunctions {
		same = "the same functions, by name, size and order,"
	}
	original := fmt.Sprintf("optbench's build of %s on %s, which no stored run has measured", e.Variant, e.Workload)
	if e.MeasuredIn != "" {
		original = fmt.Sprintf("were measured for %s on %s", e.Variant, e.Workload)
	}
	return fmt.Sprintf("Reproduced: %s makes %s as %s.", e.Script, same, original)
}

func exportOutcome(f *results.ExportFailure) string {
	if f.Differing != nil {
		return "made other code or data than optbench did, in " + strings.Join(f.Differing, ", ")
	}
	return "failed: " + strings.TrimSuffix(f.Reason, ".")
}

func (e Export) notes() (notes []string) {
	if e.OtherCodeIn != "" {
		notes = append(notes, "run "+e.OtherCodeIn+" measured other code for this variant, since a source, tool or "+
			"profile has changed; run the matrix again before you rely on its figures")
	}
	if e.Variables != nil {
		notes = append(notes, "the variant also runs with "+strings.Join(e.Variables, " ")+
			"; whatever the program or its loader reads at run time must be set where you run it")
	}
	if e.MeasuredIn != "" {
		notes = append(notes, "measured in run "+e.MeasuredIn)
	}
	notes = append(notes, "optbench's own binary is "+e.Binary)
	if e.NamesFolder {
		notes = append(notes, "the program holds the path at which it is built, as a library path or otherwise; "+
			"that path was left out of the comparison, and it makes optbench's own binary unfit to ship")
	}
	const stops = "the script stops if its profiles no longer fit the sources; "
	if e.Trains {
		notes = append(notes, stops+"--train then collects new ones")
	}
	if e.Untrainable != "" {
		notes = append(notes, stops+"it cannot train this build's +"+e.Untrainable+", so export again then")
	}
	if e.Outside != nil {
		notes = append(notes, "these flags name your folder, which must then be there: "+strings.Join(e.Outside, " "))
	}
	return notes
}

func (e Export) records() [][]string {
	return [][]string{
		{"workload", "variant", "flags", "script", "reproduced", "measured_in"},
		texts(e.Workload, e.Variant, e.Flags, e.Script, strconv.FormatBool(e.Reproduced), e.MeasuredIn),
	}
}

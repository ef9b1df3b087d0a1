package matrix

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/results"
)

// No value of a command, a variable or a flag is stricter than another, but each
// can steer a measurement round the code that got slower. So a verdict names
// the values that a change has edited. Entries are compared as they are written, since
// a pattern or a $(command) may give another result with no edit at all.

// buildKeys are the keys of a workload that each side takes from its own matrix.
// Any other key belongs to the task, which both sides take from today's.
var buildKeys = []string{"corpus", "dir", "sources", "build", "binary", "cflags", "cxxflags", "fflags", "libs", "train"}

// noteOtherWork lists the edits to how the cells are built and run.
func (t *Terms) noteOtherWork(cells []Cell, b *Base) {
	if b.file == "" || b.Unreadable {
		return
	}
	ours, theirs := b.today, b.Matrix
	rewritten := func(key string) bool { return spell(ours.top[key]) != spell(theirs.top[key]) }
	otherCompilers := rewritten("compilers")
	otherFlags := rewritten("flags") || rewritten("axes")
	seen := map[*Workload]bool{}
	for _, cell := range cells {
		now, was := cell.Workload, theirs.workloads[cell.Workload.Name]
		if now.Revision != nil || was == nil || was.missing {
			continue
		}
		if !seen[now] {
			seen[now] = true
			t.noteWorkload(now, was)
		}
		if otherCompilers && editedCompiler(ours, theirs, cell.Compiler.Name) {
			t.Gate.Edits.Add(results.Edit{Kind: results.OtherBuild, Key: "compilers"}, cell.Compiler.Name)
		}
		if set := editedFlagSet(ours, theirs, cell.FlagSet.Name); otherFlags && set != nil {
			t.Gate.Edits.Add(results.Edit{Kind: results.OtherBuild, Key: "flags"}, set.Name)
		}
	}
}

// editedCompiler reports whether two matrices both declare a compiler, and declare it differently.
func editedCompiler(today, base *Matrix, name string) bool {
	now, was := today.declared.compilers.byName[name], base.declared.compilers.byName[name]
	return now != nil && was != nil && !sameWords(now.words(), was.words(), base.revision)
}

// editedFlagSet returns today's flag set of some name if the base declares it differently, and otherwise nil.
func editedFlagSet(today, base *Matrix, name string) *FlagSet {
	now, was := today.declared.flagSets.byName[name], base.declared.flagSets.byName[name]
	if now == nil || was == nil || sameWords(now.Words(), was.Words(), base.revision) {
		return nil
	}
	return now
}

func (t *Terms) noteWorkload(now, was *Workload) {
	for _, key := range editedKeys(now, was) {
		edit := results.Edit{Kind: results.OtherTask, Key: key}
		if slices.Contains(buildKeys, key) {
			edit.Kind = results.OtherBuild
		}
		t.Gate.Edits.Add(edit, now.Name)
	}
}

// editedKeys lists the keys of a workload whose new values may hide a regression.
// To add a source, a named command or a metric hides none.
func editedKeys(now, was *Workload) (keys []string) {
	ours, theirs := now.spelled(), was.spelled()
	edited := map[string]bool{}
	for _, key := range workloadKeys {
		edited[key] = ours[key] != theirs[key]
	}
	// [Measure.atLeast] handles the settings that have a stricter value.
	delete(edited, "measure")
	delete(edited, "timeout")
	edited["cpus"] = now.Measure.CPUs != was.Measure.CPUs
	edited["pin"] = !slices.Equal(now.Measure.Pin, was.Measure.Pin)
	edited["start"] = now.Measure.Cold != was.Measure.Cold
	edited["counters"] = lacksAny(now.Measure.Counters, was.Measure.Counters)
	edited["corpus"] = now.corpus != was.corpus
	edited["dir"] = now.Dir != was.Dir
	edited["sources"] = edited["sources"] && lacksAny(now.Sources, was.Sources)
	edited["run"] = slices.ContainsFunc(now.Rows, func(row Row) bool {
		return slices.ContainsFunc(was.Rows, func(old Row) bool {
			return old.Name == row.Name && old.Command != row.Command
		})
	})
	edited["metrics"] = readsOtherwise(now.Metrics, was.Metrics)
	maps.DeleteFunc(edited, func(_ string, differs bool) bool { return !differs })
	return slices.Sorted(maps.Keys(edited))
}

func lacksAny(list, wanted []string) bool {
	return slices.ContainsFunc(wanted, func(item string) bool { return !slices.Contains(list, item) })
}

// readsOtherwise reports whether reported metrics have replaced the process's time, or a metric is read in another
// way. [Terms.noteLostMetrics] handles a metric that was removed or reversed.
func readsOtherwise(now, was Metrics) bool {
	if was.IsZero() {
		return !now.IsZero()
	}
	return slices.ContainsFunc(was.Patterns, func(old MetricPattern) bool {
		p, found := now.named(old.Name)
		kept := found && p.HigherIsBetter == old.HigherIsBetter
		return kept && (p.Pattern.String() != old.Pattern.String() || p.Unit != old.Unit)
	})
}

// spelled returns the value of each key of the workload's entry.
func (w *Workload) spelled() map[string]string {
	values := map[string]string{}
	for key, value := range w.entry {
		values[key] = spell(value)
	}
	return values
}

// spell writes a value so that comments, quotes, anchors and the style of lists make no difference.
func spell(n node) string {
	var parts []string
	for _, item := range n.items() {
		if !item.isMap() {
			parts = append(parts, strconv.Quote(item.text()))
			continue
		}
		var entries []string
		for _, p := range item.pairs() {
			entries = append(entries, strconv.Quote(p.key.Value)+": ["+spell(p.value)+"]")
		}
		parts = append(parts, strings.Join(entries, ", "))
	}
	return strings.Join(parts, ", ")
}

func (c *Compiler) words() []string {
	return slices.Concat([]string{c.CC, c.CXX, c.FC}, c.Flags, []string{"exec"}, c.Exec)
}

// sameWords compares today's words with the base's, whose paths lead into its copy.
func sameWords(ours, theirs []string, r *Revision) bool {
	return slices.EqualFunc(ours, theirs, func(our, their string) bool {
		return our == strings.ReplaceAll(their, r.Copy, r.Root)
	})
}

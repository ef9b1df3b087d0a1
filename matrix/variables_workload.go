package matrix

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/cmdline"
)

// Under returns the workload as a flag set builds and runs it: with the set's
// variables, and with their values in its binary. It is w itself if the set has none.
func (w *Workload) Under(set *FlagSet) *Workload {
	if len(set.Variables) == 0 {
		return w
	}
	under := *w
	under.Variables = set.Variables
	if w.Binary != "" {
		under.Binary = filepath.Clean(set.Variables.expand(w.Binary))
	}
	return &under
}

// expand replaces $NAME and ${NAME} for each of the variables. Any other $ stays.
func (v Variables) expand(text string) string {
	return paramReference.ReplaceAllStringFunc(text, func(reference string) string {
		if value, isSet := v.Lookup(strings.Trim(reference, "${}")); isSet {
			return value
		}
		return reference
	})
}

// RunVariables returns the variables of the workload's commands. The two sides of a comparison
// spell a path of the repository alike, and each side's sandbox leads it to that side's file.
func (w *Workload) RunVariables() (variables Variables) {
	r := w.Revision
	if r == nil || w.Comparison == nil || w.Dir == "" {
		return w.Variables
	}
	for _, setting := range w.Variables {
		variables = append(variables, strings.ReplaceAll(setting, r.Copy, r.Root))
	}
	return variables
}

// SetupVariables returns the variables of [Workload.RunVariables] that the workload's setup names. It may name one
// in a command, in a script that a command names, or through a setting of env.
func (w *Workload) SetupVariables() (named Variables) {
	if len(w.Variables) == 0 {
		return nil
	}
	words := w.wordsOf(w.Setup)
	// A setting can use only the settings before it.
	for _, setting := range slices.Backward(w.Env) {
		if name, value, _ := strings.Cut(setting, "="); slices.Contains(words, name) {
			words = append(words, references(value)...)
		}
	}
	for _, setting := range w.RunVariables().ForTools() {
		if name, _, _ := strings.Cut(setting, "="); slices.Contains(words, name) {
			named = append(named, setting)
		}
	}
	return named
}

// RunWords lists the words by which the workload's env, hooks and commands could name a variable.
func (w *Workload) RunWords() []string {
	commands := slices.Concat(w.Setup, w.Prepare)
	for _, row := range w.Rows {
		commands = append(commands, row.Command)
	}
	if w.Serve != nil {
		commands = append(commands, w.Serve.Start)
	}
	return append(w.wordsOf(commands), references(strings.Join(w.Env, " "))...)
}

// wordsOf lists the identifiers in some commands, and in the workload's scripts that the commands name.
func (w *Workload) wordsOf(commands []cmdline.Command) (words []string) {
	for _, command := range commands {
		words = append(words, identifier.FindAllString(command.String(), -1)...)
		for _, name := range pathWord.FindAllString(command.String(), -1) {
			words = append(words, identifier.FindAllString(w.script(name), -1)...)
		}
	}
	return words
}

var (
	identifier = regexp.MustCompile(`\w+`)
	pathWord   = regexp.MustCompile(`[\w./+-]+`)
)

// script returns the text of the workload's file of some name, or "" if that is no script.
func (w *Workload) script(name string) string {
	const largest = 1 << 20
	path := w.Revision.Locate(filepath.Join(w.Dir, name))
	if w.Dir == "" {
		return ""
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return ""
	}
	content, _ := os.ReadFile(path)
	if text := string(content); !strings.ContainsRune(text, 0) {
		return text
	}
	return ""
}

// hasBinary reports whether dir holds the workload's binary under any flag set.
func hasBinary(w *Workload, dir string, sets []*FlagSet) bool {
	return slices.ContainsFunc(sets, func(set *FlagSet) bool {
		_, err := os.Stat(filepath.Join(dir, w.Under(set).Binary))
		return err == nil
	})
}

// checkBinaries makes sure that a binary which names variables is a file of the workload under every flag set.
func checkBinaries(m *Matrix) {
	for _, w := range m.Workloads {
		if w.missing || !strings.Contains(w.Binary, "$") {
			continue
		}
		for _, set := range m.FlagSets {
			if isMeasured(m, w, set) {
				w.entry["binary"].check(checkBinary(m, w, set))
			}
		}
	}
}

// isMeasured reports whether any row of a workload is measured under a flag set.
func isMeasured(m *Matrix, w *Workload, set *FlagSet) bool {
	return slices.ContainsFunc(m.Compilers, func(c *Compiler) bool {
		return slices.ContainsFunc(w.Rows, func(row Row) bool { return !m.excludes.cover(Variant{c, set}, row.Name) })
	})
}

func checkBinary(m *Matrix, w *Workload, set *FlagSet) error {
	for _, name := range references(w.Binary) {
		sets := func(s *FlagSet) bool { return slices.Contains(s.Variables.Names(), name) }
		if !sets(set) && slices.ContainsFunc(m.FlagSets, sets) {
			return fmt.Errorf("the flag set %s does not set $%s; give it a value, or exclude it", set.Name, name)
		}
	}
	binary := w.Under(set).Binary
	if !filepath.IsLocal(binary) {
		return fmt.Errorf("under the flag set %s, %q is not within the workload's folder", set.Name, binary)
	}
	// A revision may be from before the file was there.
	if _, err := os.Stat(filepath.Join(w.Dir, binary)); err != nil && w.Build.IsZero() && m.revision == nil {
		return fmt.Errorf("under the flag set %s, %s does not exist, and no build command makes it", set.Name, binary)
	}
	return nil
}

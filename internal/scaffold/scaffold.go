// Package scaffold writes a first matrix for a folder of sources, or a project.
package scaffold

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/internal/cmdline"
)

const head = `# Run with: optbench run
compilers: [%s]

flags:
  project: project # the program's own flags, as it ships
  O2: -O2
  O3: -O3
  lto: -O2 +lto
  pgo: -O2 +pgo

baseline: O2

workloads:
`

const sample = `  # This folder has no C or C++ program, so these are built in; optbench corpus lists more.
  sort: corpus:bubble-sort
  interpreter: corpus:interpreter
  # app:
  #   sources: [src/*.c]
  #   run: $BIN input.txt
`

const commands = `    # Add the arguments for a typical job, of 20 ms or more.
    run: $BIN
    # PGO should learn from other inputs than the measured one.
    # train: [$BIN small-input]
`

// Write gives the text of a matrix for dir, and a few words on what it covers.
// Installed names the compilers on PATH.
func Write(dir string, installed []string) (text, summary string, err error) {
	var compilers []string
	for _, family := range []string{"gcc", "clang"} {
		if slices.ContainsFunc(installed, func(name string) bool { return strings.HasPrefix(name, family) }) {
			compilers = append(compilers, family)
		}
	}
	if compilers == nil {
		compilers = []string{"gcc"}
	}
	var out strings.Builder
	fmt.Fprintf(&out, head, strings.Join(compilers, ", "))
	if p, ok := recognise(dir); ok {
		return out.String() + p.describe(
			filepath.Base(dir),
		), "for this " + p.system + " project; check its binary, and put the arguments after $BIN", nil
	}
	programs, err := discover(dir)
	if err != nil {
		return "", "", err
	}
	if len(programs) == 0 {
		return out.String() + sample, "with two built-in workloads, since no source here has a main function", nil
	}
	var names []string
	for _, p := range programs {
		names = append(names, p.name)
		sources := slices.Clone(p.sources)
		for i, source := range sources {
			sources[i] = scalar(source)
		}
		fmt.Fprintf(&out, "  %s:\n    sources: [%s]\n", scalar(p.name), strings.Join(sources, ", "))
		for _, setting := range []struct {
			key   string
			flags []string
		}{{"cflags", p.cflags}, {"libs", p.libs}} {
			if len(setting.flags) > 0 {
				fmt.Fprintf(&out, "    %s: %s\n", setting.key, scalar(cmdline.Join(setting.flags)))
			}
		}
		out.WriteString(commands)
	}
	return out.String(), "for " + strings.Join(names, ", ") + "; put the program's arguments after $BIN", nil
}

func (p project) describe(name string) string {
	binary, others := name, ""
	if len(p.binaries) > 0 {
		binary = p.binaries[0]
	}
	if len(p.binaries) > 1 {
		others = " # or " + strings.Join(p.binaries[1:min(len(p.binaries), 5)], ", ")
	}
	return fmt.Sprintf(
		"  %s:\n    build: %s\n    binary: %s%s\n%s",
		scalar(name),
		p.command,
		scalar(binary),
		others,
		commands,
	)
}

var plain = regexp.MustCompile(`^-?[\w.][\w./*+= -]*$`)

// scalar spells text for YAML, within a list or not.
func scalar(text string) string {
	if plain.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

// Package scaffold writes a first matrix for a folder of sources, or a project.
package scaffold

import (
	"cmp"
	"fmt"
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
%s
workloads:
`

const flagSetsOfC = `  O2: -O2
  O3: -O3
  lto: -O2 +lto
  pgo: -O2 +pgo
  lto+pgo: -O2 +lto +pgo

baseline: O2
`

const sample = `  # This folder has no C, C++ or Fortran program, so these are built in; optbench corpus lists more.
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

const suiteCommands = `    # Many short executions tell more than a few long ones.
    run: $BIN --benchmark_min_time=0.02
    metrics: google-benchmark
`

// A Draft is a first matrix.
type Draft struct {
	// Workloads is empty if the folder has no program.
	Workloads []DraftWorkload

	compilers []string
	// flagSets is as in a [Starter].
	flagSets string
	// project is nil unless the folder builds itself.
	project *project
}

// A DraftWorkload is a program of a draft.
type DraftWorkload struct {
	Name string
	// binary is a project's chosen program. others holds the rest of its programs.
	binary string
	others []string

	sources, cflags, libs []string
	isSuite               bool
}

// Guess reads dir, and runs nothing. Installed names the compilers on PATH.
func Guess(dir string, installed []string, starters ...*Starter) (*Draft, error) {
	for _, s := range starters {
		if d := s.draft(dir); d != nil {
			return d, nil
		}
	}
	// A project with too many files to read still has its build files.
	files, err := readFiles(dir)
	d := &Draft{flagSets: flagSetsOfC, compilers: compilersFor(files, installed)}
	var suites []string
	for _, f := range files {
		if f.isSuite {
			suites = append(suites, f.path)
		}
	}
	if d.project = recognise(dir, suites); d.project != nil {
		d.Workloads = d.project.workloads()
		return d, nil
	}
	d.Workloads = discover(dir, files)
	return d, err
}

// strictICX is Intel's compiler, told to round as the others do. By default it reorders floating-point arithmetic.
const strictICX = "{icx: {flags: -fp-model=precise}}"

// compilersFor returns the compilers that can build some files, as a matrix spells them.
func compilersFor(files []*file, installed []string) (compilers []string) {
	if needsFortran(files) {
		return []string{"gfortran"}
	}
	for _, family := range []string{"gcc", "clang"} {
		if slices.ContainsFunc(installed, func(name string) bool { return strings.HasPrefix(name, family) }) {
			compilers = append(compilers, family)
		}
	}
	if slices.Contains(installed, "icx") {
		compilers = append(compilers, strictICX)
	}
	if compilers == nil {
		return []string{"gcc"}
	}
	return compilers
}

// IsProject reports whether the folder has its own build system, which should make the workloads' binaries.
func (d *Draft) IsProject() bool { return d.project != nil }

// Text returns the matrix.
func (d *Draft) Text() string {
	var out strings.Builder
	fmt.Fprintf(&out, head, strings.Join(d.compilers, ", "), d.flagSets)
	if len(d.Workloads) == 0 {
		out.WriteString(sample)
	}
	for _, w := range d.Workloads {
		fmt.Fprintf(&out, "  %s:\n", scalar(w.Name))
		if d.project != nil {
			fmt.Fprintf(&out, "    build: %s\n", d.project.command)
			fmt.Fprintf(&out, "    binary: %s%s\n", scalar(w.binary), w.alternatives())
		} else {
			out.WriteString(w.sourceKeys())
		}
		if w.isSuite {
			out.WriteString(suiteCommands)
		} else {
			out.WriteString(commands)
		}
	}
	return out.String()
}

func (w DraftWorkload) alternatives() string {
	const most = 4
	if len(w.others) == 0 {
		return ""
	}
	list := strings.Join(w.others[:min(len(w.others), most)], ", ")
	// A line break in a name would end the comment.
	return " # or " + strings.Join(strings.Fields(list), " ")
}

func (w DraftWorkload) sourceKeys() string {
	var sources []string
	for _, source := range w.sources {
		sources = append(sources, scalar(source))
	}
	text := "    sources: [" + strings.Join(sources, ", ") + "]\n"
	if len(w.cflags) > 0 {
		text += "    cflags: " + scalar(cmdline.Join(w.cflags)) + "\n"
	}
	if len(w.libs) > 0 {
		text += "    libs: " + scalar(cmdline.Join(w.libs)) + "\n"
	}
	return text
}

// Summary says in a few words what the matrix covers, and what is left to do.
func (d *Draft) Summary() string {
	if len(d.Workloads) == 0 {
		return "with two built-in workloads, since no source here has a main function"
	}
	var names []string
	for _, w := range d.Workloads {
		name := cmp.Or(w.binary, w.Name)
		if w.isSuite {
			name += " (Google Benchmark)"
		}
		names = append(names, name)
	}
	text := "for " + strings.Join(names, ", ")
	if d.project != nil {
		text += " of this " + d.project.system + " project"
	}
	if slices.ContainsFunc(d.Workloads, func(w DraftWorkload) bool { return !w.isSuite }) {
		text += "; put the program's arguments after $BIN"
	}
	return text
}

var plain = regexp.MustCompile(`^-?[\w.][\w./*+= -]*$`)

// scalar spells text for YAML, within a list or not.
func scalar(text string) string {
	if plain.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

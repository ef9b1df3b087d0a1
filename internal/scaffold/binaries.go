package scaffold

import (
	"bytes"
	"os"
	"path"
	"slices"

	"github.com/optbench/optbench/results"
)

// maxSuites is how many of a project's benchmark suites a draft takes.
const maxSuites = 3

// workloads returns the project's likeliest program, and its benchmark suites. If there are suites, a program that is
// only a tool, an example or a test is left out.
func (p *project) workloads() (workloads []DraftWorkload) {
	var programs, suites []string
	for _, t := range p.targets {
		if t.isSuite {
			suites = append(suites, t.binary)
		} else {
			programs = append(programs, t.binary)
		}
	}
	names := results.Names{}
	switch {
	case len(programs) > 0 && (suites == nil || p.rank(programs[0]) < auxiliary):
		workloads = []DraftWorkload{{Name: names.Unique(p.name), binary: programs[0], others: programs[1:]}}
	case suites == nil:
		workloads = []DraftWorkload{{Name: names.Unique(p.name), binary: p.name}}
	}
	for _, binary := range suites[:min(len(suites), maxSuites)] {
		workloads = append(
			workloads,
			DraftWorkload{Name: names.Unique(path.Base(binary)), binary: binary, isSuite: true},
		)
	}
	return workloads
}

// Correct replaces the guessed programs with the programs that the project's build made. If made is empty, it leaves
// the draft as it is and reports false.
func (d *Draft) Correct(made []string) bool {
	if len(made) == 0 {
		return false
	}
	p := d.project
	var targets []target
	for _, binary := range made {
		// The build files may have had the name right, and only the folder wrong.
		isSuite := slices.ContainsFunc(p.targets, func(t target) bool {
			return t.isSuite && path.Base(t.binary) == path.Base(binary)
		})
		targets = append(targets, target{binary, isSuite})
	}
	slices.SortStableFunc(targets, func(a, b target) int { return p.compare(a.binary, b.binary) })
	p.targets = targets
	d.Workloads = p.workloads()
	return true
}

// Inspect reads a workload's built program to learn whether it is a Google Benchmark suite.
func (d *Draft) Inspect(workload int, program string) error {
	content, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	// A static library leaves its options in the program, and a shared one its name.
	d.Workloads[workload].isSuite = bytes.Contains(content, []byte("--benchmark_min_time")) ||
		bytes.Contains(content, []byte("libbenchmark.so"))
	return nil
}

package matrix

import (
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/optbench/optbench/internal/suggest"
)

// Options is what a matrix needs from its caller.
type Options struct {
	// Stages names the valid +words, without their plus.
	Stages []string
	// CheckFlags, unless nil, refuses a flag set that no compiler could build.
	CheckFlags func(*FlagSet) error
	// Measure overrides keys of measure, for every workload.
	Measure map[string]string
}

// Load reads and validates a matrix file. Its mistakes come as an [*Error].
func Load(path string, options Options) (*Matrix, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	return loadIn(path, dir, options, nil)
}

// loadIn reads the file at path, with its paths relative to dir and its workloads' files taken from a revision.
func loadIn(path, dir string, options Options, revision *Revision) (*Matrix, error) {
	root, err := readRoot(path)
	if err != nil {
		return nil, err
	}
	m := &Matrix{Path: path, Dir: dir, Measure: DefaultMeasure, options: options, revision: revision}
	m.read(root)
	if err := root.d.err(path); err != nil {
		return nil, err
	}
	if err := overrideMeasure(m, options.Measure); err != nil {
		return nil, err
	}
	return m, nil
}

// overrideMeasure applies the command line's keys of measure to the matrix and to each workload.
func overrideMeasure(m *Matrix, values map[string]string) error {
	for _, w := range m.Workloads {
		own := w.Measure.Lanes
		if err := w.Measure.Override(values); err != nil {
			return err
		}
		// A workload that limits its own lanes has a reason, such as a fixed port.
		if own != m.Measure.Lanes {
			w.Measure.Lanes = min(own, w.Measure.Lanes)
		}
	}
	return m.Measure.Override(values)
}

var topKeys = []string{
	"compilers", "flags", "axes", "baseline", "workloads", "exclude", "measure", "claims", "gate", "history",
}

// topLevel returns the file's keys. It passes over other keys that are there only to hold anchors.
func topLevel(root node) map[string]node {
	return root.pick(slices.DeleteFunc(root.pairs(), isForAnchors), topKeys)
}

// read fills in the matrix. Mistakes are collected in the root's decoder.
func (m *Matrix) read(root node) {
	f := topLevel(root)
	m.top = f
	if !withinLimits(root, f) {
		return
	}
	m.Measure.read(f["measure"])

	paths := resolver{dir: m.Dir, revision: m.revision}
	m.declared = newDeclarations(&m.Compilers, &m.FlagSets, paths, m.options)
	m.declared.readCompilers(f["compilers"])
	m.declared.readFlagSets(f["flags"])
	m.declared.readAxes(f["axes"])

	reader := workloadReader{paths: paths, measure: m.Measure, flagSets: m.FlagSets, found: newIndex(&m.Workloads)}
	reader.readAll(f["workloads"])
	m.workloads = reader.found.byName
	if len(m.Workloads) == 0 && len(root.d.problems) == 0 {
		root.errorf("no workloads; for a first one, add \"workloads: {sort: corpus:bubble-sort}\"")
	}

	m.baseline = m.declared.readBaseline(f["baseline"])
	names := m.catalogue()
	m.excludes = readExcludes(f["exclude"], names)
	if len(m.excludes) > 0 && len(root.d.problems) == 0 {
		// The excludes must leave some cells, and the baselines of those cells.
		_, err := m.Cells(nil)
		f["exclude"].check(err)
	}
	checkBinaries(m)

	m.Gate = readGate(f["gate"])
	// Only `optbench history` uses this key, but its mistakes are reported by every command.
	readHistory(f["history"])
	for _, item := range f["claims"].items() {
		m.Claims = append(m.Claims, readClaim(item, m, names))
	}
}

// isForAnchors reports whether a top-level key is there to define anchors, and is no misspelling of a known key.
func isForAnchors(p pair) bool {
	key := p.key.Value
	if slices.Contains(topKeys, key) {
		return false
	}
	if strings.HasPrefix(key, "x-") || strings.HasPrefix(key, ".") {
		return true
	}
	hasAnchor := func(y *yaml.Node) bool { return y.Anchor != "" }
	if !hasAnchor(p.value.Node) && !slices.ContainsFunc(p.value.Content, hasAnchor) {
		return false
	}
	// "base" is the usual name for such a key, and would count as a misspelling of "gate".
	others := slices.DeleteFunc(slices.Clone(topKeys), func(key string) bool { return key == "gate" })
	return !suggest.IsTypo(key, others)
}

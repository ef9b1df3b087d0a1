package matrix

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/optbench/optbench/internal/suggest"
)

// Options is what a matrix needs from its caller.
type Options struct {
	// Stages names the valid +words, without their plus.
	Stages []string
	// CheckFlags refuses a flag set that no compiler could build.
	CheckFlags func(*FlagSet) error
	// Measure overrides keys of measure, for every workload.
	Measure map[string]string
}

// A loader fills in a Matrix.
type loader struct {
	Matrix
	Options
	compilers map[string]*Compiler
	flagSets  map[string]*FlagSet
	workloads map[string]*Workload
	revision  *Revision
	// top holds the file's keys as they are written.
	top map[string]node
	// substituted counts the bytes that params have put in.
	substituted int
}

// Load reads and validates a matrix file. Its mistakes come as an [*Error].
func Load(path string, options Options) (*Matrix, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	return loadIn(path, dir, options, nil)
}

func loadIn(path, dir string, options Options, revision *Revision) (*Matrix, error) {
	document, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	l := &loader{
		Matrix: Matrix{Path: path, Dir: dir, Measure: DefaultMeasure}, Options: options, revision: revision,
		compilers: map[string]*Compiler{}, flagSets: map[string]*FlagSet{}, workloads: map[string]*Workload{},
	}
	l.loader = l
	root := node{Node: document, d: new(decoder)}
	l.read(root)
	if err := root.d.err(path); err != nil {
		return nil, err
	}
	if err := l.Matrix.override(options.Measure); err != nil {
		return nil, err
	}
	return &l.Matrix, nil
}

// override applies the command line's keys of measure to the matrix and to each workload.
func (m *Matrix) override(values map[string]string) error {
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

// Text pasted from a web page often has these, and they look like any space.
const (
	noBreakSpace        = "\u00a0"
	noBreakSpaceProblem = "a no-break space (U+00A0) stands here; type a plain one"
)

var yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func readDocument(path string) (*yaml.Node, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s does not exist; `optbench init` writes a first matrix", path)
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	fail := func(line int, message string) error { return &Error{path, []Problem{{line, message}}} }
	if len(data) > maxFileSize {
		return nil, fail(0, fmt.Sprintf("a matrix may hold at most %d MiB", maxFileSize>>20))
	}
	if leastValues(data) > maxValues {
		return nil, fail(0, fmt.Sprintf("a matrix may hold at most %d values", maxValues))
	}
	var root *yaml.Node
	for dec := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := dec.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, fail(0, "the file is empty; `optbench init` writes a first matrix")
		case errors.Is(err, io.EOF):
			if excess := bulkOf(root).excess(); excess != "" {
				return nil, fail(0, excess)
			}
			return root, nil
		case err != nil && bytes.HasPrefix(data, []byte("```")):
			return nil, fail(1, "remove the ``` lines around the matrix")
		case err != nil && bytes.Contains(data, []byte(noBreakSpace)):
			before, _, _ := bytes.Cut(data, []byte(noBreakSpace))
			return nil, fail(1+bytes.Count(before, []byte("\n")), noBreakSpaceProblem)
		case err != nil:
			return nil, fail(explainSyntax(err))
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fail(document.Line, "a second YAML document starts here; a matrix is one")
		default:
			root = document.Content[0]
		}
	}
}

func explainSyntax(err error) (line int, message string) {
	message = err.Error()
	if match := yamlError.FindStringSubmatch(message); match != nil {
		line, _ = strconv.Atoi(match[1])
		message = message[len(match[0]):]
	}
	for symptom, remedy := range map[string]string{
		"cannot start any token": "indent with spaces, not tabs, and quote a value that starts with @ or %",
		"tab character":          "indent with spaces",
		"alphabetic or numeric":  `quote a value that starts with * or &, as in "*.c"`,
		"mapping values are not": `check the indentation, and quote a value that holds ": "`,
		"UTF-8":                  "save the file as UTF-8",
	} {
		if strings.Contains(message, symptom) {
			return line, message + "; " + remedy
		}
	}
	return line, message
}

var topKeys = []string{
	"compilers", "flags", "axes", "baseline", "workloads", "exclude", "measure", "claims", "gate", "history",
}

func topLevel(root node) map[string]node {
	// Other keys may only hold anchors.
	pairs := slices.DeleteFunc(root.pairs(), func(p pair) bool {
		key := p.key.Value
		return !slices.Contains(topKeys, key) &&
			(strings.HasPrefix(key, "x-") || strings.HasPrefix(key, ".") || holdsAnchors(p, topKeys))
	})
	return root.pick(pairs, topKeys)
}

func (l *loader) read(root node) {
	f := topLevel(root)
	l.top = f
	if !withinLimits(root, f) {
		return
	}
	l.Matrix.Measure.read(f["measure"])
	l.readCompilers(f["compilers"])
	l.readFlagSets(f["flags"])
	l.readAxes(f["axes"])
	l.readWorkloads(f["workloads"])
	if len(l.Workloads) == 0 && len(root.d.problems) == 0 {
		root.errorf("no workloads; for a first one, add \"workloads: {sort: corpus:bubble-sort}\"")
	}
	l.readBaseline(f["baseline"])
	names := l.catalogue()
	l.readExcludes(f["exclude"], names)
	l.checkBinaries()
	l.Gate = readGate(f["gate"])
	// Only `optbench history` has a use for it, but a mistake should not wait for that.
	readHistory(f["history"])
	for _, item := range f["claims"].items() {
		l.Claims = append(l.Claims, l.readClaim(item, names))
	}
}

// holdsAnchors reports whether an unknown key is there to define anchors,
// rather than a misspelling of one of keys.
func holdsAnchors(p pair, keys []string) bool {
	anchored := p.value.Anchor != "" ||
		slices.ContainsFunc(p.value.Content, func(y *yaml.Node) bool { return y.Anchor != "" })
	// "base" is the usual name for such a key, and is too like "gate".
	return anchored &&
		!suggest.IsTypo(
			p.key.Value,
			slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == "gate" }),
		)
}

package matrix

import (
	"errors"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// Values that are typed on the command line are made into nodes, so that the same code reads them as reads the file.

func newFlagDecoder() *decoder { return &decoder{commandLine: true} }

func scalar(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

// flag returns a node with the value of a command-line flag.
func (d *decoder) flag(name, text string) node { return node{Node: scalar(text), d: d}.within(name) }

// optionalFlag is like flag, but its node is absent if the text is empty.
func (d *decoder) optionalFlag(name, text string) node {
	n := d.flag(name, text)
	if text == "" {
		n.Tag = "!!null"
	}
	return n
}

// flagMap returns a node that maps the names of flags to their values. It leaves out empty values.
func (d *decoder) flagMap(values map[string]string) node {
	n := node{Node: &yaml.Node{Kind: yaml.MappingNode}, d: d}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key] != "" {
			n.Content = append(n.Content, scalar(key), scalar(values[key]))
		}
	}
	return n
}

// flagError returns the mistakes in flags, which have no file or line.
func (d *decoder) flagError() error {
	var errs []error
	for _, p := range d.problems {
		errs = append(errs, errors.New(p.Message))
	}
	return errors.Join(errs...)
}

var compilerLike = regexp.MustCompile(`^([\w.-]+-)?(gcc|clang)(-[\d.]+)?$`)

// declareTyped adds the compiler, flag set or control that a flag such as --of spells out, if the matrix lacks it.
func (d *declarations) declareTyped(n node) {
	if n.absent() {
		return
	}
	text := n.text()
	d.declareControl(text)
	compiler, flags, qualified := strings.Cut(text, "/")
	if !qualified || !d.compilers.has(compiler) {
		flags = text
	}
	if d.compilers.has(text) || d.flagSets.has(flags) || d.flagSets.has(deriveName(flags)) {
		return
	}
	path, err := exec.LookPath(text)
	switch {
	case err == nil:
		path, _ = filepath.Abs(path)
		d.declareCompiler(text, path)
	case strings.HasPrefix(flags, "-"), strings.HasPrefix(flags, "+"), IsVariable(flags):
		d.readFlagSet(deriveName(flags), n.child(scalar(flags)))
	case compilerLike.MatchString(text):
		// Its cells are skipped, as they are for a compiler of the matrix that is not installed.
		d.declareCompiler(text, text)
	}
}

// declareCompiler adds a compiler that is named after the text that was typed for it.
func (d *declarations) declareCompiler(text, cc string) {
	name := strings.Trim(strings.ReplaceAll(text, "/", "_"), "._")
	// Results are stored by name, so ./gcc must not be named as the gcc of the matrix is.
	for slices.ContainsFunc(*d.compilers.list, func(c *Compiler) bool { return c.Name == name }) {
		name += "'"
	}
	d.compilers.add(text, &Compiler{Name: name, CC: cc})
}

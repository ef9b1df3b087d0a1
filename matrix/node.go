package matrix

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/suggest"
)

// A Problem is one mistake in a matrix.
type Problem struct {
	// Line is 0 for a mistake of the whole file.
	Line    int
	Message string
}

// An Error lists every mistake found in a matrix.
type Error struct {
	Path     string
	Problems []Problem
}

func (e *Error) Error() string {
	lines := make([]string, len(e.Problems))
	for i, p := range e.Problems {
		if p.Line == 0 {
			lines[i] = e.Path + ": " + p.Message
		} else {
			lines[i] = fmt.Sprintf("%s:%d: %s", e.Path, p.Line, p.Message)
		}
	}
	return strings.Join(lines, "\n")
}

// A decoder collects mistakes rather than stopping at the first.
type decoder struct {
	problems []Problem
	// Anchors and params make the same mistake be read many times.
	seen map[Problem]bool
	// commandLine says that the values come from flags, so that a mistake names "--key" and not "key".
	commandLine bool
}

// maxProblems is the most mistakes that are listed.
const maxProblems = 100

func (d *decoder) full() bool { return len(d.problems) >= maxProblems }

func (d *decoder) add(p Problem) {
	if d.seen == nil {
		d.seen = map[Problem]bool{}
	}
	if !d.full() && !d.seen[p] {
		d.problems = append(d.problems, p)
		d.seen[p] = true
	}
}

func (d *decoder) err(path string) error {
	if len(d.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(d.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	if d.full() {
		return &Error{path, append(d.problems, Problem{0, "there may be more mistakes"})}
	}
	return &Error{path, d.problems}
}

// A node is a YAML value that knows how to name itself in an error. Reading a
// node of the wrong shape reports that, and yields nothing.
type node struct {
	*yaml.Node
	d     *decoder
	where string
}

func (n node) errorf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if n.where != "" {
		message = n.where + ": " + message
	}
	n.d.add(Problem{n.Line, message})
}

// check reports err, if any, and returns whether there was none.
func (n node) check(err error) bool {
	if err != nil {
		n.errorf("%v", err)
	}
	return err == nil
}

func (n node) child(y *yaml.Node) node {
	if y.Kind == yaml.AliasNode {
		y = y.Alias
	}
	return node{y, n.d, n.where}
}

// within extends the node's name.
func (n node) within(name string) node {
	switch {
	case n.where != "":
		n.where += ": " + name
	case n.d.commandLine:
		n.where = "--" + name
	default:
		n.where = name
	}
	return n
}

// named names the node after an entry of a list, such as `workload "app"`.
func (n node) named(kind, name string) node {
	n.where = fmt.Sprintf("%s %q", kind, name)
	return n
}

func (n node) absent() bool { return n.Node == nil || n.Tag == "!!null" }
func (n node) isMap() bool  { return n.Node != nil && n.Kind == yaml.MappingNode }
func (n node) isList() bool { return n.Node != nil && n.Kind == yaml.SequenceNode }

// text returns a single value as it was written, whatever type YAML saw in it.
func (n node) text() string {
	switch {
	case n.absent():
		return ""
	case n.isMap():
		n.errorf("want one value, not a map; if the value holds \": \", put it in quotes")
	case n.isList():
		n.errorf("want one value, not a list")
	}
	return strings.TrimSpace(n.Value)
}

// name returns a value that will name a compiler, flag set, workload or command.
func (n node) name() string {
	name := n.text()
	isForbidden := func(r rune) bool { return r == '/' || unicode.IsControl(r) }
	if name == "" || len(name) > maxNameLength || strings.ContainsFunc(name, isForbidden) {
		n.errorf("%q cannot be a name: use 1 to %d characters on one line, with no slash", name, maxNameLength)
	}
	return name
}

// items returns a list's values, with lists within it flattened. A lone value
// is a list of one.
func (n node) items() (items []node) {
	switch {
	case n.absent():
		return nil
	case !n.isList():
		return []node{n}
	}
	for _, y := range n.Content {
		items = append(items, n.child(y).items()...)
	}
	return items
}

// shellText returns a value that will be split at its spaces.
func (n node) shellText() string {
	text := n.text()
	if strings.Contains(text, noBreakSpace) && !strings.ContainsAny(text, `'"`) {
		n.errorf("%s", noBreakSpaceProblem)
	}
	return text
}

// words splits each of the node's values as a shell would, in dir.
func (n node) words(dir string) (words []string) {
	for _, item := range n.items() {
		split, err := cmdline.Split(item.shellText(), dir)
		item.check(err)
		words = append(words, split...)
	}
	return words
}

func (n node) command() cmdline.Command {
	text := n.shellText()
	if n.isMap() || n.isList() {
		return cmdline.Command{}
	}
	command, err := cmdline.Parse(text)
	n.check(err)
	return command
}

func (n node) commands() (commands []cmdline.Command) {
	for _, item := range n.items() {
		commands = append(commands, item.command())
	}
	return commands
}

type pair struct{ key, value node }

// pairs returns a map's entries in order, with merge keys resolved.
func (n node) pairs() (pairs []pair) {
	switch {
	case n.absent():
		return nil
	case !n.isMap():
		n.errorf("want a map of \"key: value\"")
		return nil
	}
	lines := map[string]int{}
	for i := 0; i < len(n.Content); i += 2 {
		key := n.child(n.Content[i])
		if first, repeated := lines[key.Value]; repeated && key.Tag != "!!merge" {
			key.errorf("%q is already given on line %d", key.Value, first)
		}
		lines[key.Value] = key.Line
	}
	for i := 0; i < len(n.Content); i += 2 {
		p := pair{n.child(n.Content[i]), n.child(n.Content[i+1])}
		if p.key.Tag != "!!merge" {
			pairs = append(pairs, p)
			continue
		}
		for _, source := range p.value.items() {
			for _, merged := range source.pairs() {
				if _, overridden := lines[merged.key.Value]; !overridden {
					lines[merged.key.Value] = merged.key.Line
					pairs = append(pairs, merged)
				}
			}
		}
	}
	return pairs
}

// fields returns the values of a map that may have only the named keys. A key
// that is not there has an absent value.
func (n node) fields(keys ...string) map[string]node { return n.pick(n.pairs(), keys) }

func (n node) pick(pairs []pair, keys []string) map[string]node {
	fields := map[string]node{}
	for _, p := range pairs {
		key := p.key.text()
		switch {
		case slices.Contains(keys, key):
			fields[key] = p.value.within(key)
		case n.d.full():
			// No more mistakes will be listed, so the search for a suggestion is spared.
		case slices.Contains(keys, "measure") && slices.Contains(MeasureKeys(), key):
			p.key.errorf("%q belongs under measure, as in \"measure: {%s: %s}\"", key, key, p.value.Value)
		default:
			p.key.errorf("%s", suggest.Unknown("key", key, keys))
		}
	}
	return fields
}

// An index keeps a list of entries in declared order, and finds them by name.
type index[T any] struct {
	list   *[]*T
	byName map[string]*T
}

// newIndex returns an index that appends its entries to list.
func newIndex[T any](list *[]*T) index[T] { return index[T]{list, map[string]*T{}} }

func (x index[T]) has(name string) bool { return x.byName[name] != nil }

func (x index[T]) first() *T { return (*x.list)[0] }

func (x index[T]) add(name string, entry *T) {
	x.byName[name] = entry
	*x.list = append(*x.list, entry)
}

// lookUp finds an entry. If there is none, it reports that at n, with the nearest name, and returns nil.
func (x index[T]) lookUp(n node, kind, name string) *T {
	if !x.has(name) && !n.d.full() {
		n.errorf("%s", suggest.Unknown(kind, name, slices.Sorted(maps.Keys(x.byName))))
	}
	return x.byName[name]
}

// declare adds an entry, or reports at n that its name is taken.
func (x index[T]) declare(n node, name string, entry *T) {
	if x.has(name) {
		n.errorf("the name %q is taken by an earlier entry", name)
		return
	}
	x.add(name, entry)
}

package matrix

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"
)

// axisJoin separates a flag set's name from those of its values on the axes.
const axisJoin = "+"

// readAxes crosses the flag sets with each axis. An axis's values are written as flag sets are.
func (d *declarations) readAxes(n node) {
	for _, p := range n.pairs() {
		var values []*FlagSet
		// A value may need the stages of the flag set, so only the crossed sets are checked.
		newDeclarations(nil, &values, d.paths, Options{Stages: d.stages}).readFlagSets(p.value)
		d.crossWith(p, values)
	}
}

// crossWith replaces each flag set by one set for each value of an axis.
// The name of the replaced set then stands for the set with the first value.
func (d *declarations) crossWith(axis pair, values []*FlagSet) {
	sets := *d.flagSets.list
	*d.flagSets.list = nil
	firsts := map[*FlagSet]*FlagSet{}
	for _, set := range sets {
		for i, value := range values {
			crossed := set.crossed(value)
			if d.checkFlags != nil {
				axis.value.named("flags", crossed.Name).check(d.checkFlags(crossed))
			}
			d.flagSets.declare(axis.key, crossed.Name, crossed)
			if i == 0 {
				firsts[set] = crossed
			}
		}
	}
	for name, set := range d.flagSets.byName {
		d.flagSets.byName[name] = cmp.Or(firsts[set], set)
	}
}

// crossed returns the flag set with the value of an axis added.
func (f *FlagSet) crossed(value *FlagSet) *FlagSet {
	return &FlagSet{
		Name:      f.Name + axisJoin + value.Name,
		Parts:     append(slices.Clone(f.parts()), value.Name),
		Flags:     slices.Concat(f.Flags, value.Flags),
		Variables: f.Variables.With(value.Variables...),
		Stages:    slices.Concat(f.Stages, value.Stages),
		Project:   f.Project,
	}
}

func (f *FlagSet) parts() []string {
	if f.Parts == nil {
		return []string{f.Name}
	}
	return f.Parts
}

// An instance is a workload's entry with one value for each parameter.
type instance struct {
	// suffix is such as "/size=10".
	suffix string
	node
}

// splitParams returns the params of a workload's entry, and the rest of it.
func splitParams(n node) (params []pair, rest node) {
	if !n.isMap() {
		return nil, n
	}
	rest = n.child(&yaml.Node{Kind: yaml.MappingNode, Line: n.Line})
	for _, p := range n.pairs() {
		if p.key.Value == "params" {
			params = p.value.within("params").pairs()
		} else {
			rest.Content = append(rest.Content, p.key.Node, p.value.Node)
		}
	}
	return params, rest
}

// paramReference matches $name and ${name}.
var paramReference = regexp.MustCompile(`\$\w+|\$\{\w+\}`)

// A paramExpander writes out the params of workloads.
type paramExpander struct {
	// substituted counts the bytes that params have put in, over all workloads.
	substituted int
}

// instances writes out a workload's entry for each combination of its params.
func (e *paramExpander) instances(n node) []instance {
	params, rest := splitParams(n)
	all := []instance{{"", rest}}
	for _, param := range params {
		name := param.key.text()
		values := paramValues(param.value)
		if !variableName.MatchString(name) || len(values) == 0 || len(all)*len(values) > maxCombinations {
			param.key.errorf("%q needs a name fit for a variable, and 1 to %d values in all", name, maxCombinations)
			continue
		}
		var used bool
		all, used = e.expand(all, name, values)
		if e.substituted > maxText {
			param.key.errorf("the params expand to more than %d MiB of text", maxText>>20)
			return nil
		}
		if !used {
			param.key.errorf("nothing in the workload uses $%s", name)
		}
	}
	return all
}

// expand copies each instance for each value of one param. It also reports whether any instance uses the param.
func (e *paramExpander) expand(instances []instance, name string, values []paramValue) (all []instance, used bool) {
	for _, in := range instances {
		for _, value := range values {
			copied := in.node
			copied.Node = substitute(in.Node, func(reference string) string {
				if strings.Trim(reference, "${}") != name {
					return reference
				}
				used = true
				e.substituted += len(value.text)
				// A value may itself name later params, and so grow without bound.
				if e.substituted > maxText {
					return ""
				}
				return value.text
			})
			all = append(all, instance{in.suffix + "/" + name + "=" + value.label, copied})
		}
	}
	return all, used
}

type paramValue struct{ label, text string }

// paramValues reads a list of values, or a map from their labels.
func paramValues(n node) (values []paramValue) {
	for _, item := range n.items() {
		if !item.isMap() {
			// The label becomes part of a name, which has one line and no slash.
			words := strings.Fields(strings.ReplaceAll(item.text(), "/", "_"))
			values = append(values, paramValue{label: strings.Join(words, " "), text: item.text()})
			continue
		}
		for _, p := range item.pairs() {
			values = append(values, paramValue{p.key.name(), p.value.text()})
		}
	}
	return values
}

// substitute copies y, with its aliases written out and its references to variables replaced.
func substitute(y *yaml.Node, replace func(string) string) *yaml.Node {
	if y.Kind == yaml.AliasNode {
		y = y.Alias
	}
	copied := *y
	copied.Content = nil
	if strings.Contains(y.Value, "$") {
		copied.Value = paramReference.ReplaceAllStringFunc(y.Value, replace)
	}
	for _, child := range y.Content {
		copied.Content = append(copied.Content, substitute(child, replace))
	}
	return &copied
}

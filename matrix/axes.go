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

// readAxes crosses the flag sets with each axis, whose values are written as
// flag sets are. The plain name then stands for the first value of every axis.
func (l *loader) readAxes(n node) {
	for _, p := range n.pairs() {
		axis := loader{
			Matrix:   Matrix{Dir: l.Dir},
			Options:  l.Options,
			revision: l.revision,
			flagSets: map[string]*FlagSet{},
		}
		// A value may need the flag set's stages, so only the sum is checked.
		axis.CheckFlags = nil
		axis.readFlagSets(p.value)
		sets, firsts := l.FlagSets, map[*FlagSet]*FlagSet{}
		l.FlagSets = nil
		for _, set := range sets {
			for i, value := range axis.FlagSets {
				crossed := &FlagSet{
					Name:      set.Name + axisJoin + value.Name,
					Parts:     append(slices.Clone(set.parts()), value.Name),
					Flags:     slices.Concat(set.Flags, value.Flags),
					Variables: set.Variables.With(value.Variables...),
					Stages:    slices.Concat(set.Stages, value.Stages),
					Project:   set.Project,
				}
				if l.CheckFlags != nil {
					p.value.named("flags", crossed.Name).check(l.CheckFlags(crossed))
				}
				declare(p.key, crossed.Name, crossed, &l.FlagSets, l.flagSets)
				if i == 0 {
					firsts[set] = crossed
				}
			}
		}
		for name, known := range l.flagSets {
			l.flagSets[name] = cmp.Or(firsts[known], known)
		}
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

// splitParams gives the params of a workload's entry, and the rest of it.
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

// instances writes out a workload's entry for each combination of its params.
func (l *loader) instances(n node) []instance {
	params, rest := splitParams(n)
	all := []instance{{"", rest}}
	for _, param := range params {
		name, values := param.key.text(), paramValues(param.value)
		if !variableName.MatchString(name) || len(values) == 0 || len(all)*len(values) > maxCombinations {
			param.key.errorf("%q needs a name fit for a variable, and 1 to %d values in all", name, maxCombinations)
			continue
		}
		var next []instance
		used := false
		for _, in := range all {
			for _, value := range values {
				copied := in.node
				copied.Node = substitute(in.Node, func(reference string) string {
					if strings.Trim(reference, "${}") != name {
						return reference
					}
					// A value may itself name later params, and so grow without bound.
					if used, l.substituted = true, l.substituted+len(value.text); l.substituted > maxText {
						return ""
					}
					return value.text
				})
				next = append(next, instance{in.suffix + "/" + name + "=" + value.label, copied})
			}
		}
		if all = next; l.substituted > maxText {
			param.key.errorf("the params expand to more than %d MiB of text", maxText>>20)
			return nil
		} else if !used {
			param.key.errorf("nothing in the workload uses $%s", name)
		}
	}
	return all
}

type paramValue struct{ label, text string }

// paramValues reads a list of values, or a map from their labels.
func paramValues(n node) (values []paramValue) {
	for _, item := range n.items() {
		if !item.isMap() {
			values = append(
				values,
				paramValue{strings.Join(strings.Fields(strings.ReplaceAll(item.text(), "/", "_")), " "), item.text()},
			)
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
	if copied.Content = nil; strings.Contains(y.Value, "$") {
		copied.Value = paramReference.ReplaceAllStringFunc(y.Value, replace)
	}
	for _, child := range y.Content {
		copied.Content = append(copied.Content, substitute(child, replace))
	}
	return &copied
}

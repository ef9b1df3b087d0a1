package matrix

import (
	"slices"
	"strings"
)

const controlSuffix = "-control"

// ControlOf returns the flag set of a set's control. It is among the matrix's sets only if the user named it.
func (m *Matrix) ControlOf(set *FlagSet) *FlagSet { return controlOf(set, m.FlagSets) }

// controlOf returns the control that is among the declared sets, or else a new one with a name that they do not use.
func controlOf(set *FlagSet, declared []*FlagSet) *FlagSet {
	control := *set
	control.Name += controlSuffix
	control.nameInMatrix = ""
	control.Parts = nil
	control.Control = true
	for {
		i := slices.IndexFunc(declared, func(other *FlagSet) bool { return other.Name == control.Name })
		if i < 0 {
			return &control
		}
		if declared[i].Control {
			return declared[i]
		}
		control.Name += "'"
	}
}

// declareControl adds the control that a name such as "gcc/bolt-control" stands for. It ignores any other name.
func (d *declarations) declareControl(name string) {
	name = name[strings.LastIndex(name, "/")+1:]
	original, isControl := strings.CutSuffix(strings.TrimRight(name, "'"), controlSuffix)
	if !isControl || d.flagSets.has(name) || !d.flagSets.has(original) {
		return
	}
	control := controlOf(d.flagSets.byName[original], *d.flagSets.list)
	if control.Name == name {
		control.Asked = true
		d.flagSets.add(name, control)
	}
}

// Words spells the flag set as a matrix would. A control has the words of its original.
func (f *FlagSet) Words() (words []string) {
	if f.Project {
		words = append(words, ProjectFlags)
	}
	words = slices.Concat(words, f.Variables, f.Flags)
	for _, stage := range f.Stages {
		word := "+" + stage.Name
		if stage.Argument != "" {
			word += "=" + stage.Argument
		}
		words = append(words, word)
	}
	return words
}

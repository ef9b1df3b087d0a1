package matrix

import (
	"slices"
	"strings"
)

const controlSuffix = "-control"

// ControlOf gives the flag set of the control of another. It is one of the matrix's only if it was asked for by name.
func (m *Matrix) ControlOf(set *FlagSet) *FlagSet {
	control := *set
	control.Name += controlSuffix
	control.Parts = nil
	control.Control = true
	for {
		i := slices.IndexFunc(m.FlagSets, func(other *FlagSet) bool { return other.Name == control.Name })
		if i < 0 {
			return &control
		}
		if m.FlagSets[i].Control {
			return m.FlagSets[i]
		}
		control.Name += "'"
	}
}

// declareControl adds the control that a name such as "gcc/bolt-control" asks for, if it does.
func (l *loader) declareControl(name string) {
	name = name[strings.LastIndex(name, "/")+1:]
	original, isControl := strings.CutSuffix(strings.TrimRight(name, "'"), controlSuffix)
	if !isControl || l.flagSets[name] != nil || l.flagSets[original] == nil {
		return
	}
	if control := l.ControlOf(l.flagSets[original]); control.Name == name {
		control.Asked = true
		l.flagSets[name] = control
		l.FlagSets = append(l.FlagSets, control)
	}
}

// Words spells the flag set as a matrix would. For a control, they are those of its original.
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

//go:build linux

package bisect

import (
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
)

// An option is a flag with its arguments, a +stage, a variable, or the word project.
type option []string

func (o option) String() string { return cmdline.Join(o) }

// name returns the part that is the same for two values of one option.
func (o option) name() string {
	if o.isLevel() {
		return "-O"
	}
	text := strings.Join(o, " ")
	if name, _, valued := strings.Cut(strings.TrimPrefix(text, "--param="), "="); valued {
		return name + "="
	}
	return text
}

func (o option) isLevel() bool { return len(o) == 1 && strings.HasPrefix(o[0], "-O") }

// optionsOf lists a variant's options. Of several -O levels, only the last is kept.
func optionsOf(v matrix.Variant) (options []option) {
	if v.FlagSet.Project {
		options = append(options, option{matrix.ProjectFlags})
	}
	// awaitsArgument says that the previous word passes the next one on to another tool.
	awaitsArgument := false
	for _, word := range slices.Concat(v.Compiler.Flags, v.FlagSet.Flags) {
		startsOption := strings.HasPrefix(word, "-") || strings.HasPrefix(word, "@")
		if last := len(options) - 1; last >= 0 && (awaitsArgument || !startsOption) {
			options[last] = append(options[last], word)
			awaitsArgument = false
			continue
		}
		if (option{word}).isLevel() {
			options = slices.DeleteFunc(options, option.isLevel)
		}
		options = append(options, option{word})
		awaitsArgument = word == "-mllvm" || strings.HasPrefix(word, "-X")
	}
	for _, variable := range v.FlagSet.Variables {
		options = append(options, option{variable})
	}
	for _, s := range v.FlagSet.Stages {
		options = append(options, option{strings.TrimSuffix("+"+s.Name+"="+s.Argument, "=")})
	}
	return options
}

func spell(options []option) string { return cmdline.Join(slices.Concat(options...)) }

// flagSet makes a flag set from options. It is the inverse of optionsOf.
func flagSet(name string, options []option) *matrix.FlagSet {
	set := &matrix.FlagSet{Name: name}
	for _, o := range options {
		switch stage, isStage := strings.CutPrefix(o[0], "+"); {
		case isStage:
			name, argument, _ := strings.Cut(stage, "=")
			set.Stages = append(set.Stages, matrix.StageWord{Name: name, Argument: argument})
		case o[0] == matrix.ProjectFlags:
			set.Project = true
		case matrix.IsVariable(o[0]):
			set.Variables = set.Variables.With(o[0])
		default:
			set.Flags = append(set.Flags, o...)
		}
	}
	return set
}

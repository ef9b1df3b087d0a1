//go:build linux

package bisect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
)

// An option is a flag with its arguments, a +stage, a variable, or the word project.
type option []string

func (o option) String() string { return cmdline.Join(o) }

// name is the same for two values of one option.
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

// optionsOf lists what a variant asks for. Of several -O, only the last counts.
func optionsOf(v matrix.Variant) (options []option) {
	if v.FlagSet.Project {
		options = append(options, option{matrix.ProjectFlags})
	}
	passesOn := false
	for _, word := range slices.Concat(v.Compiler.Flags, v.FlagSet.Flags) {
		if last := len(options) - 1; last >= 0 && (passesOn || strings.IndexAny(word, "-@") != 0) {
			options[last], passesOn = append(options[last], word), false
			continue
		}
		if (option{word}).isLevel() {
			options = slices.DeleteFunc(options, option.isLevel)
		}
		options, passesOn = append(options, option{word}), word == "-mllvm" || strings.HasPrefix(word, "-X")
	}
	for _, variable := range v.FlagSet.Variables {
		options = append(options, option{variable})
	}
	for _, s := range v.FlagSet.Stages {
		options = append(options, option{strings.TrimSuffix("+"+s.Name+"="+s.Argument, "=")})
	}
	return options
}

// A difference is one thing that the two sides have otherwise. Either may lack it.
type difference struct {
	of, vs option
	// implied says that the sides do not spell it: their -O levels set it.
	implied bool
}

func (d difference) String() string {
	if d.of == nil {
		return "without " + d.vs.String()
	}
	return d.of.String()
}

// A space is all the builds between two flag sets.
type space struct {
	of, vs      []option
	differences []difference
	// If the levels have been taken apart, every build has the higher one, and
	// ofLevel says whose that is.
	level   option
	ofLevel bool
}

func newSpace(of, vs []option) *space {
	s := &space{of: of, vs: vs}
	has := func(list []option, o option) bool {
		return slices.ContainsFunc(list, func(other option) bool { return slices.Equal(o, other) })
	}
	dropped := slices.DeleteFunc(slices.Clone(vs), func(o option) bool { return has(of, o) })
	for i, o := range of {
		if has(vs, o) || has(of[:i], o) {
			continue
		}
		d := difference{of: o}
		if k := slices.IndexFunc(dropped, func(other option) bool { return other.name() == o.name() }); k >= 0 {
			d.vs, dropped = dropped[k], slices.Delete(slices.Clone(dropped), k, k+1)
		}
		s.differences = append(s.differences, d)
	}
	for _, o := range dropped {
		s.differences = append(s.differences, difference{vs: o})
	}
	return s
}

// levels gives the sides' -O, if they differ and both are known. own holds the
// workload's flags.
func (s *space) levels(w *matrix.Workload) (i int, of, vs option) {
	i = slices.IndexFunc(s.differences, func(d difference) bool { return d.of.isLevel() || d.vs.isLevel() })
	if i < 0 {
		return -1, nil, nil
	}
	var unsaid option
	if w.Binary == "" {
		unsaid = option{"-O0"}
		for _, flag := range w.CFlags {
			if (option{flag}).isLevel() {
				unsaid = option{flag}
			}
		}
	}
	if of, vs = s.differences[i].of, s.differences[i].vs; of == nil {
		of = unsaid
	} else if vs == nil {
		vs = unsaid
	}
	if of == nil || vs == nil {
		return -1, nil, nil
	}
	return i, of, vs
}

var levelOrder = []string{"-O0", "-Og", "-O", "-O1", "-Oz", "-Os", "-O2", "-O3", "-Ofast"}

// expandLevels replaces a difference of -O by the optimisations and parameters
// that gcc sets for it. Passes are switched off from the higher level, since
// many cannot be switched on from the lower.
func (s *space) expandLevels(ctx context.Context, t *toolchain.Toolchain, w *matrix.Workload) error {
	i, of, vs := s.levels(w)
	if i < 0 {
		return nil
	}
	settings := func(options []option, level option) (map[string]string, error) {
		var flags []string
		for _, o := range options {
			// Only these bear on the settings, and others may name files.
			if word := o[0]; strings.HasPrefix(word, "--param") || strings.HasPrefix(word, "-m") ||
				strings.HasPrefix(word, "-f") && !strings.Contains(word, "prof") {
				flags = append(flags, o...)
			}
		}
		return t.Settings(ctx, append(flags, level...))
	}
	ours, errOurs := settings(s.of, of)
	theirs, errTheirs := settings(s.vs, vs)
	// What would differ even at one level is due to a flag, which has its own difference.
	alike, errAlike := settings(s.of, vs)
	if err := cmp.Or(errOurs, errTheirs, errAlike); err != nil {
		return err
	}
	rank := func(level option) uint { return uint(slices.Index(levelOrder, level[0])) }
	if s.level, s.ofLevel = vs, rank(of) > rank(vs); s.ofLevel {
		s.level = of
	}
	s.differences = slices.Delete(s.differences, i, i+1)
	for _, name := range slices.Sorted(maps.Keys(ours)) {
		if ours[name] != theirs[name] && ours[name] != alike[name] && theirs[name] != "" {
			s.differences = append(s.differences, difference{option{ours[name]}, option{theirs[name]}, true})
		}
	}
	return nil
}

// build gives the options that take the chosen differences from the side in
// question, and the rest from the other.
func (s *space) build(chosen []int) []option { return s.buildAt(s.level, s.ofLevel, chosen) }

// buildAt does so from one side's level.
func (s *space) buildAt(level option, ofLevel bool, chosen []int) (options []option) {
	if level != nil {
		options = append(options, level)
	}
	left := map[string]bool{}
	for i, d := range s.differences {
		switch taken := slices.Contains(chosen, i); {
		case d.implied && taken && !ofLevel:
			options = append(options, d.of)
		case d.implied && !taken && ofLevel:
			options = append(options, d.vs)
		case !d.implied && !taken:
			if left[d.of.String()] = true; d.vs != nil {
				options = append(options, d.vs)
			}
		}
	}
	for _, o := range s.of {
		if !left[o.String()] && (level == nil || !o.isLevel()) {
			options = append(options, o)
		}
	}
	// The word project must lead a flag set, and people put the level next.
	place := func(o option) int { return slices.Index([]bool{o[0] == matrix.ProjectFlags, o.isLevel(), true}, true) }
	slices.SortStableFunc(options, func(a, b option) int { return place(a) - place(b) })
	return options
}

// advice gives the better side's speed in the other's terms: the side in
// question without the culprits if it is worse, and else the other with them.
func (s *space) advice(culprits []int, worse bool) []option {
	side, chosen := s.vs, culprits
	if worse {
		side, chosen = s.of, s.except(culprits)
	}
	var level option
	if i := slices.IndexFunc(side, option.isLevel); s.level != nil && i >= 0 {
		level = side[i]
	} else if s.level != nil {
		return s.build(chosen)
	}
	return s.buildAt(level, worse, chosen)
}

// except lists the differences but for some.
func (s *space) except(some []int) (rest []int) {
	for i := range s.differences {
		if !slices.Contains(some, i) {
			rest = append(rest, i)
		}
	}
	return rest
}

func (s *space) names(chosen []int) (names []string) {
	for _, i := range slices.Sorted(slices.Values(chosen)) {
		names = append(names, s.differences[i].String())
	}
	return names
}

func spell(options []option) string { return cmdline.Join(slices.Concat(options...)) }

// flagSet makes a set of options.
func flagSet(name string, options []option) *matrix.FlagSet {
	set := &matrix.FlagSet{Name: name}
	for _, o := range options {
		if stage, ok := strings.CutPrefix(o[0], "+"); ok {
			name, argument, _ := strings.Cut(stage, "=")
			set.Stages = append(set.Stages, matrix.StageWord{Name: name, Argument: argument})
		} else if o[0] == matrix.ProjectFlags {
			set.Project = true
		} else if matrix.IsVariable(o[0]) {
			set.Variables = set.Variables.With(o[0])
		} else {
			set.Flags = append(set.Flags, o...)
		}
	}
	return set
}

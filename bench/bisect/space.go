//go:build linux

package bisect

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/matrix"
)

// A difference is one option on which the two sides disagree. It is nil for a side that lacks the option.
type difference struct {
	of, vs option
	// implied says that neither side names the option, and that their -O levels set it.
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
	// level is nil unless a difference of -O level has been split into flags. Every build then has this level,
	// which is the higher of the two. ofLevel says that it is the level of the side given as --of.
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
			d.vs = dropped[k]
			dropped = slices.Delete(dropped, k, k+1)
		}
		s.differences = append(s.differences, d)
	}
	for _, o := range dropped {
		s.differences = append(s.differences, difference{vs: o})
	}
	return s
}

// levels returns the position of the difference in -O level, and each side's level.
// The position is -1 if the levels are equal, or if one is left to a project's own build.
func (s *space) levels(w *matrix.Workload) (i int, of, vs option) {
	i = slices.IndexFunc(s.differences, func(d difference) bool { return d.of.isLevel() || d.vs.isLevel() })
	if i < 0 {
		return -1, nil, nil
	}
	// A side that names no level gets that of the workload's own flags, or else the compiler's default.
	var unsaid option
	if w.Binary == "" {
		unsaid = option{"-O0"}
		for _, flag := range w.CFlags {
			if (option{flag}).isLevel() {
				unsaid = option{flag}
			}
		}
	}
	of, vs = s.differences[i].of, s.differences[i].vs
	if of == nil {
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

// affectsSettings reports whether a flag can change what gcc -Q --help shows, and names no file that gcc would open.
func affectsSettings(flag string) bool {
	isOptimisation := strings.HasPrefix(flag, "-f") && !strings.Contains(flag, "prof")
	return isOptimisation || strings.HasPrefix(flag, "--param") || strings.HasPrefix(flag, "-m")
}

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
			if affectsSettings(o[0]) {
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
	// An unknown level, such as -O4, wraps around to the highest rank.
	rank := func(level option) uint { return uint(slices.Index(levelOrder, level[0])) }
	s.level = vs
	s.ofLevel = rank(of) > rank(vs)
	if s.ofLevel {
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

// build returns the options that take the chosen differences from the side given as --of, and the rest from --vs.
func (s *space) build(chosen []int) []option { return s.buildAt(s.level, s.ofLevel, chosen) }

// buildAt is like build, but starts from the given level, which ofLevel says to be that of --of or of --vs.
func (s *space) buildAt(level option, ofLevel bool, chosen []int) (options []option) {
	if level != nil {
		options = append(options, level)
	}
	leftOut := map[string]bool{}
	for i, d := range s.differences {
		switch taken := slices.Contains(chosen, i); {
		case d.implied && taken && !ofLevel:
			options = append(options, d.of)
		case d.implied && !taken && ofLevel:
			options = append(options, d.vs)
		case !d.implied && !taken:
			leftOut[d.of.String()] = true
			if d.vs != nil {
				options = append(options, d.vs)
			}
		}
	}
	for _, o := range s.of {
		if !leftOut[o.String()] && (level == nil || !o.isLevel()) {
			options = append(options, o)
		}
	}
	slices.SortStableFunc(options, func(a, b option) int { return usualPosition(a) - usualPosition(b) })
	return options
}

// usualPosition orders options. The word project must come first in a flag set, and people put the level next.
func usualPosition(o option) int {
	switch {
	case o[0] == matrix.ProjectFlags:
		return 0
	case o.isLevel():
		return 1
	}
	return 2
}

// advice returns the slower side's options, changed just enough to get the faster side's speed.
// If --of is worse, that is --of without the culprits. Otherwise it is --vs with them.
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

// all returns the positions of all differences.
func (s *space) all() []int { return s.except(nil) }

// except returns the positions of all differences other than the given ones.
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

//go:build linux

// Package space says which builds a search may try: compilers, levels, stages and
// single flags. It offers only what is safe, unless it is allowed more.
package space

import (
	"slices"
	"strings"
)

// A Move is one change to a build's flags.
type Move struct {
	// Name spells it, and is the same on whatever it is added to.
	Name string
	// Option is what it sets. A build has at most one move for each.
	Option string
	// Words are its flags.
	Words []string
	// Early says that it may change the control flow that a profile describes.
	Early bool `json:",omitempty"`
	// Places says that it decides where code lies, which the code itself does not show.
	Places bool `json:",omitempty"`
	// Asked says that the user named or allowed it, so that it may well change what the program does.
	Asked bool `json:",omitempty"`
}

// A Foundation is a build before its moves.
type Foundation struct {
	Compiler string
	// Level is such as "-O3", or empty for the workload's own.
	Level string
	// Stages holds words such as "+lto".
	Stages []string
}

// Key is the same for equal foundations.
func (f Foundation) Key() string {
	return strings.Join(slices.Concat([]string{f.Compiler, f.Level}, f.Stages), " ")
}

// Has reports whether the foundation has a stage, with or without an argument.
func (f Foundation) Has(stage string) bool {
	return slices.ContainsFunc(f.Stages, func(word string) bool { return stageName(word) == stage })
}

func stageName(word string) string {
	name, _, _ := strings.Cut(word, "=")
	return name
}

// LinksIR reports whether code is generated at link time.
func (f Foundation) LinksIR() bool { return f.Has(lto) || f.Has(thinLTO) }

// Profiled reports whether the compiler is given counts from an instrumented build.
func (f Foundation) Profiled() bool { return f.Has(pgo) }

// Finished reports whether it has one of the stages of [Space.Finishes].
func (f Foundation) Finished() bool { return f.Has(bolt) || f.Has(csPGO) }

// Rewritten reports whether the program is rewritten after it is linked.
func (f Foundation) Rewritten() bool { return f.Has(bolt) }

// A Build is one point of the space. It can be stored as JSON.
type Build struct {
	Foundation
	// Moves is in order of name.
	Moves []Move `json:",omitempty"`
}

// Key is the same for equal builds.
func (b Build) Key() string {
	parts := []string{b.Foundation.Key()}
	for _, m := range b.Moves {
		parts = append(parts, m.Name)
	}
	return strings.Join(parts, " ")
}

// Bare returns the build without its moves.
func (b Build) Bare() Build { return Build{Foundation: b.Foundation} }

// With adds moves, each in place of any for the same option.
func (b Build) With(moves ...Move) Build {
	b.Moves = slices.Clone(b.Moves)
	for _, m := range moves {
		b.Moves = append(slices.DeleteFunc(b.Moves, func(old Move) bool { return old.Option == m.Option }), m)
	}
	slices.SortFunc(b.Moves, func(x, y Move) int { return strings.Compare(x.Name, y.Name) })
	return b
}

// WithAll is [Build.With] for a list.
func (b Build) WithAll(moves []Move) Build { return b.With(moves...) }

// Without takes a move away.
func (b Build) Without(m Move) Build {
	b.Moves = slices.DeleteFunc(slices.Clone(b.Moves), func(old Move) bool { return old.Name == m.Name })
	return b
}

// Has reports whether the build has a move.
func (b Build) Has(move Move) bool {
	return slices.ContainsFunc(b.Moves, func(m Move) bool { return m.Name == move.Name })
}

// Includes reports whether b has all that another build has, with the same compiler and level.
func (b Build) Includes(other Build) bool {
	return b.Compiler == other.Compiler && b.Level == other.Level &&
		!slices.ContainsFunc(other.Stages, func(stage string) bool { return !slices.Contains(b.Stages, stage) }) &&
		!slices.ContainsFunc(other.Moves, func(m Move) bool { return !b.Has(m) })
}

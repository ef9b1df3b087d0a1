//go:build linux

package space

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/language"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/matrix"
)

// The stages that a search chooses among.
const (
	lto        = "+lto"
	thinLTO    = "+thinlto"
	pgo        = "+pgo"
	csPGO      = "+cspgo"
	bolt       = "+bolt"
	gcSections = "+gc-sections"
)

// replaced lists the stages of a baseline that a search decides anew. It keeps any other.
var replaced = []string{lto, thinLTO, pgo, csPGO, bolt, "+autofdo", "+csspgo", "+propeller", "+order", "+hugify"}

// Options bound a space.
type Options struct {
	// Every build has the flags of Baseline, except for the level and the stages that are searched.
	Baseline   matrix.Variant
	Toolchains []*toolchain.Toolchain
	Allowed    []Risk
	// Extra holds further moves of the user's own, each as its words.
	Extra [][]string
	// ForSize says that small code is wanted, and not fast code.
	ForSize bool
	// NoStages keeps the baseline's stages, and OnlyExtra keeps all but the user's own moves.
	NoStages, OnlyExtra bool
	// Prebuilt says that the workloads cannot be compiled.
	Prebuilt bool
}

// A Space is the builds of one search.
type Space struct {
	Options
	baseline Build
	// kept holds the baseline's flags, without its level.
	kept []string
}

// New returns a space. The baseline's compiler must be among the toolchains.
func New(o Options) *Space {
	s := &Space{Options: o}
	s.baseline.Compiler = o.Baseline.Compiler.Name
	set := o.Baseline.FlagSet
	t := s.toolchain(s.baseline.Compiler)
	flags := language.Of(t).Respelled(set.Flags)
	levelPrefix := searchOf(t).LevelPrefix
	for i, flag := range flags {
		isPassedOn := i > 0 && strings.HasPrefix(flags[i-1], "-X")
		if levelPrefix != "" && strings.HasPrefix(flag, levelPrefix) && !isPassedOn {
			s.baseline.Level = flag
		} else {
			s.kept = append(s.kept, flag)
		}
	}
	if s.baseline.Level == "-Ofast" {
		// Other levels must round as it does.
		s.kept = slices.Insert(s.kept, 0, "-ffast-math")
	}
	s.baseline.Stages = (&matrix.FlagSet{Stages: set.Stages}).Words()
	return s
}

// Start returns the baseline as a build.
func (s *Space) Start() Build { return s.baseline }

func (s *Space) toolchain(name string) *toolchain.Toolchain {
	return s.Toolchains[slices.IndexFunc(s.Toolchains, func(t *toolchain.Toolchain) bool { return t.Name == name })]
}

// Variant returns a build as a matrix would have it.
func (s *Space) Variant(b Build, name string) matrix.Variant {
	set := &matrix.FlagSet{Name: name, Project: s.Baseline.FlagSet.Project, Variables: s.Baseline.FlagSet.Variables}
	if b.Level != "" {
		set.Flags = []string{b.Level}
	}
	set.Flags = slices.Concat(set.Flags, s.strictMath(b), s.kept)
	words := slices.Clone(b.Stages)
	for _, m := range b.Moves {
		variables, rest := matrix.SplitVariables(m.Words)
		set.Variables = set.Variables.With(variables...)
		words = append(words, rest...)
	}
	for _, word := range words {
		if stage, isStage := strings.CutPrefix(word, "+"); isStage {
			name, argument, _ := strings.Cut(stage, "=")
			set.Stages = append(set.Stages, matrix.StageWord{Name: name, Argument: argument})
		} else {
			set.Flags = append(set.Flags, word)
		}
	}
	return matrix.Variant{Compiler: s.toolchain(b.Compiler).Compiler, FlagSet: set}
}

// Sharing is like [Space.Variant], but the variant reuses the profile of the build that has only its early moves.
func (s *Space) Sharing(b Build, name string) matrix.Variant {
	trained := b.Bare()
	var late []string
	for _, m := range b.Moves {
		if m.Early || !b.Profiled() || b.Finished() {
			trained = trained.With(m)
		} else {
			late = append(late, m.Words...)
		}
	}
	v := s.Variant(trained, name)
	v.FlagSet.Late = late
	return v
}

// searchOfC holds what gcc and clang have in common. Each of them is asked for its moves.
var searchOfC = &language.Search{
	LevelPrefix: "-O",
	Speed: []language.Plan{
		{Level: "-O3", Stages: []string{lto, pgo}},
		{Level: "-O3"},
		{Level: "-O2", Stages: []string{lto, pgo}},
		{Level: "-O3", Stages: []string{pgo}},
		{Level: "-O3", Stages: []string{lto}},
		{Level: "-O2"},
		{Level: "-O2", Stages: []string{pgo}},
		{Level: "-O2", Stages: []string{lto}},
		{Level: "-O1"},
		{Level: "-Os"},
	},
	Size: []language.Plan{
		{Level: "-Oz", Stages: []string{lto, gcSections}},
		{Level: "-Os", Stages: []string{lto, gcSections}},
		{Level: "-Oz", Stages: []string{gcSections}},
		{Level: "-Os", Stages: []string{gcSections}},
		{Level: "-Oz", Stages: []string{lto}},
		{Level: "-Oz"},
		{Level: "-Os"},
		{Level: "-O1"},
	},
	Finishes: []string{bolt},
}

func searchOf(t *toolchain.Toolchain) *language.Search {
	return cmp.Or(language.Of(t).Search, searchOfC)
}

// plans lists a compiler's levels and stages, in the order in which to try them when few builds fit.
func (s *Space) plans(t *toolchain.Toolchain) []language.Plan {
	if s.ForSize {
		return searchOf(t).Size
	}
	return searchOf(t).Speed
}

// firstGCCWithOz is the version that gained that level.
const firstGCCWithOz = 12

// Foundations lists the foundations other than the baseline's, the likeliest to win first.
func (s *Space) Foundations() (all []Build) {
	if s.Prebuilt || s.OnlyExtra {
		return nil
	}
	kept := slices.Clone(s.baseline.Stages)
	if !s.NoStages {
		kept = slices.DeleteFunc(kept, func(word string) bool { return slices.Contains(replaced, stageName(word)) })
	}
	seen := map[string]bool{s.baseline.Key(): true}
	mostPlans := 0
	for _, t := range s.Toolchains {
		mostPlans = max(mostPlans, len(s.plans(t)))
	}
	for rank := range mostPlans {
		for _, t := range s.Toolchains {
			if rank >= len(s.plans(t)) {
				continue
			}
			p := s.plans(t)[rank]
			f := Foundation{Compiler: t.Name, Level: p.Level, Stages: slices.Clip(kept)}
			if t.Family == toolchain.GCC && t.Major < firstGCCWithOz && p.Level == "-Oz" {
				f.Level = "-Os"
			}
			for _, stage := range p.Stages {
				if !s.NoStages && !f.Has(stage) {
					f.Stages = append(f.Stages, stage)
				}
			}
			if !seen[f.Key()] {
				seen[f.Key()] = true
				all = append(all, Build{Foundation: f})
			}
		}
	}
	return all
}

// Finishes returns a build with each of the stages that cost much, and that change little of what flags do.
func (s *Space) Finishes(b Build) (all []Build) {
	stages := searchOf(s.toolchain(b.Compiler)).Finishes
	switch {
	case s.NoStages, s.OnlyExtra, s.ForSize:
		return nil
	case s.toolchain(b.Compiler).Family == toolchain.Clang && b.Profiled():
		stages = []string{csPGO, bolt}
	}
	for _, stage := range stages {
		if !b.Foundation.Has(stage) {
			finished := b
			finished.Stages = append(slices.Clip(b.Stages), stage)
			all = append(all, finished)
		}
	}
	return all
}

// Moves lists what may be added to a foundation, with what is believed of each beforehand.
func (s *Space) Moves(ctx context.Context, f Foundation) (offers []Offer, err error) {
	if s.Prebuilt {
		return nil, nil
	}
	t := s.toolchain(f.Compiler)
	var moves []Move
	switch {
	case s.OnlyExtra:
		// Only the user's own moves are offered, and those are added below.
	case t.Family == toolchain.GCC:
		moves, err = gccMoves(ctx, t, s.flagsOf(f))
	case t.Family == toolchain.Clang:
		moves, err = clangMoves(ctx, t, f)
	default:
		for _, flags := range searchOf(t).Moves {
			m := moveOf(strings.Fields(flags)...)
			m.Option = optionFor(t, m.Words[0])
			m.Early = !searchOf(t).ProfileFitsAll
			moves = append(moves, m)
		}
	}
	for _, m := range moves {
		// What the user has set stays as it is.
		if !mentions(t, slices.Concat(t.Flags, s.kept, s.Baseline.FlagSet.Variables), m.Option) {
			offers = append(offers, Offer{m, beliefIn(t.Family, m, s.ForSize)})
		}
	}
	for _, m := range slices.Concat(s.riskyMoves(t), s.extraMoves()) {
		offers = append(offers, Offer{m, askedFor})
	}
	return offers, err
}

// flagsOf returns the flags that decide the default values of gcc's options in a foundation.
func (s *Space) flagsOf(f Foundation) []string {
	flags := []string{"-O2"}
	if f.Level != "" {
		flags[0] = f.Level
	}
	if f.Profiled() {
		flags = append(flags, "-fprofile-use")
	}
	for _, flag := range slices.Concat(s.toolchain(f.Compiler).Flags, s.kept) {
		if strings.HasPrefix(flag, "-m") {
			flags = append(flags, flag)
		}
	}
	return flags
}

// optionOf returns the name of the option that a flag sets, without its value or "no-".
func optionOf(flag string) string {
	flag = strings.TrimPrefix(flag, "--param=")
	name, _, _ := strings.Cut(strings.TrimLeft(flag, "-"), "=")
	return strings.Replace(name, "no-", "", 1)
}

// optionFor is optionOf, unless the compiler's language has a rule of its own.
func optionFor(t *toolchain.Toolchain, flag string) string {
	if own := searchOf(t).OptionOf; own != nil {
		return own(flag)
	}
	return optionOf(flag)
}

func mentions(t *toolchain.Toolchain, flags []string, option string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool { return optionFor(t, flag) == option })
}

// moveOf returns the move that some flags make. The first flag names its option.
func moveOf(words ...string) Move {
	m := Move{Name: strings.Join(words, " "), Option: optionOf(words[0]), Words: words}
	m.Places = strings.Contains(m.Name, "align")
	return m
}

// unknownMove returns a move with unknown effects. It may change any code, or only the code's addresses.
func unknownMove(words ...string) Move {
	m := moveOf(words...)
	m.Early = true
	m.Places = true
	m.Asked = true
	return m
}

func (s *Space) extraMoves() (moves []Move) {
	for _, words := range s.Extra {
		m := unknownMove(words...)
		if len(words) > 1 {
			// An option such as -include may come many times.
			m.Option = m.Name
		}
		moves = append(moves, m)
	}
	return moves
}

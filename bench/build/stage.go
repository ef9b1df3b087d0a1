package build

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/optbench/optbench/matrix"
)

// A stage is an optimisation step of one cell. One that only adds flags needs
// nothing more; the others are also a feedbackStage or a rewriteStage.
//
// A cell goes through all of its stages' require, then each feed, then the
// final build, then each rewrite, then each prove.
type stage interface {
	// require adds what every build of the cell needs, and finds the stage's
	// tools. It comes first because a late stage may need something early.
	require(ctx context.Context, j *job, r *recipe) error
	// prove gives evidence that the stage ran on this code, or an error.
	prove(ctx context.Context, j *job, a *artifact) (string, error)
}

// A feedbackStage builds and trains, and adds what it learned to the recipe.
type feedbackStage interface {
	feed(ctx context.Context, j *job, r *recipe) error
}

// A rewriteStage replaces the artifact's binary with one made from it.
type rewriteStage interface {
	rewrite(ctx context.Context, j *job, a *artifact) error
}

// A definition makes a stage known. Each stage's file registers its own.
type definition struct {
	name string
	// rank orders the stages of a cell.
	rank int
	// only is the one family of compilers that has the stage, or empty for both.
	only Family
	// excludes names the stages that cannot go with this one.
	excludes []string
	// spelledBy reports whether a compiler's own flag asks for the stage. The
	// stage then takes that flag over. It may be nil.
	spelledBy func(flag string) bool
	// create is given that flag, or "" for the +word.
	create func(flag string) stage
}

var definitions []definition

func register(d definition) {
	definitions = append(definitions, d)
	slices.SortFunc(definitions, func(a, b definition) int { return cmp.Or(a.rank-b.rank, cmp.Compare(a.name, b.name)) })
}

// StageNames lists the +words, without their plus.
func StageNames() (names []string) {
	for _, d := range definitions {
		names = append(names, d.name)
	}
	return names
}

// A namedStage is a stage of a cell.
type namedStage struct {
	definition
	stage
}

// stagesOf gives the stages that flags and words ask for, in order, and the
// flags that are left.
func stagesOf(flags, words []string) (stages []namedStage, rest []string, err error) {
	rest = slices.Clone(flags)
	for _, d := range definitions {
		spelling := ""
		rest = slices.DeleteFunc(rest, func(flag string) bool {
			taken := d.spelledBy != nil && d.spelledBy(flag)
			if taken {
				spelling = flag
			}
			return taken
		})
		if spelling == "" && !slices.Contains(words, d.name) {
			continue
		}
		for _, earlier := range stages {
			if slices.Contains(d.excludes, earlier.name) {
				return nil, nil, fmt.Errorf("+%s and +%s cannot go together", earlier.name, d.name)
			}
		}
		stages = append(stages, namedStage{d, d.create(spelling)})
	}
	return stages, rest, nil
}

// CheckFlags refuses a flag set whose stages cannot be combined.
func CheckFlags(set *matrix.FlagSet) error {
	_, _, err := stagesOf(set.Flags, set.Stages)
	return err
}

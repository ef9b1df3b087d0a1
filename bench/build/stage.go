//go:build linux

package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/matrix"
)

// A stage is an optimisation step of one cell. One that only adds flags needs
// nothing more; the others are also a feedbackStage or a rewriteStage.
//
// A cell goes through all of its stages' require, then each feed, then the
// final build, then each rewrite, then each prove. In a control, a stage that
// called [job.add] goes through require alone.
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
	// excludes names the stages that cannot go with this one, and implies those
	// that come with it.
	excludes, implies []string
	// trains says that the stage calls [job.train], and prebuilt that it can
	// work on a binary that has no source.
	trains, prebuilt bool
	// spelledBy reports whether a compiler's own flag asks for the stage. The
	// stage then takes that flag over. It may be nil.
	spelledBy func(flag string) bool
	// create refuses arguments that no compiler or host could take.
	create func(request) (stage, error)
}

// A request is how a flag set asked for a stage.
type request struct {
	// flag is the last of the compiler's own flags that did, if any.
	flag string
	// arguments holds each ARG of "+name=ARG".
	arguments []string
}

// plain is the create of a stage that takes no argument.
func plain(create func(flag string) stage) func(request) (stage, error) {
	return func(r request) (stage, error) {
		if len(r.arguments) > 0 {
			return nil, errors.New("takes no argument")
		}
		return create(r.flag), nil
	}
}

// file gives the one file that the flag or the word names, or "".
func (r request) file() (string, error) {
	files := slices.Clone(r.arguments)
	if _, file, ok := strings.Cut(r.flag, "="); ok {
		files = append(files, file)
	}
	if len(files) > 1 {
		return "", errors.New("takes one file")
	}
	return cmp.Or(files...), nil
}

var definitions []definition

func register(d definition) {
	definitions = append(definitions, d)
	slices.SortFunc(
		definitions,
		func(a, b definition) int { return cmp.Or(a.rank-b.rank, cmp.Compare(a.name, b.name)) },
	)
}

// StageNames lists the +words, without their plus.
func StageNames() (names []string) {
	for _, d := range definitions {
		names = append(names, d.name)
	}
	return names
}

// speller gives the stage that a compiler's flag asks for, or nil.
func speller(flag string) *definition {
	if i := slices.IndexFunc(
		definitions,
		func(d definition) bool { return d.spelledBy != nil && d.spelledBy(flag) },
	); i >= 0 {
		return &definitions[i]
	}
	return nil
}

// A namedStage is a stage of a cell.
type namedStage struct {
	definition
	stage
	// added holds the flags that it gave to [job.add].
	added []string
}

// stagesOf gives the stages that flags and words ask for, in order, and the
// flags that are left.
func stagesOf(flags []string, words []matrix.StageWord) (stages []*namedStage, rest []string, err error) {
	requests := map[string]*request{}
	ask := func(name string) *request {
		requests[name] = cmp.Or(requests[name], new(request))
		return requests[name]
	}
	for _, flag := range flags {
		if d := speller(flag); d != nil {
			ask(d.name).flag = flag
		} else {
			rest = append(rest, flag)
		}
	}
	for _, word := range words {
		if r := ask(word.Name); word.Argument != "" {
			r.arguments = append(r.arguments, word.Argument)
		}
	}
	for _, d := range definitions {
		if requests[d.name] != nil {
			for _, name := range d.implies {
				ask(name)
			}
		}
	}
	for _, d := range definitions {
		if requests[d.name] == nil {
			continue
		}
		if i := slices.IndexFunc(
			d.excludes,
			func(name string) bool { return name != d.name && requests[name] != nil },
		); i >= 0 {
			return nil, nil, fmt.Errorf("+%s and +%s cannot go together", d.excludes[i], d.name)
		}
		s, err := d.create(*requests[d.name])
		if err != nil {
			return nil, nil, fmt.Errorf("+%s %w", d.name, err)
		}
		stages = append(stages, &namedStage{definition: d, stage: s})
	}
	if requests[trainingStage] != nil && lastToTrain(stages) == nil {
		return nil, nil, fmt.Errorf("+%s needs a stage that trains, as in \"+pgo +%[1]s\"", trainingStage)
	}
	return stages, rest, nil
}

// CheckFlags refuses a flag set whose stages cannot be combined.
func CheckFlags(set *matrix.FlagSet) error {
	_, _, err := stagesOf(set.Flags, set.Stages)
	return err
}

// HasStages reports whether a cell asks for any stage.
func HasStages(cell matrix.Cell) bool {
	return len(cell.FlagSet.Stages) > 0 ||
		slices.ContainsFunc(
			slices.Concat(cell.Compiler.Flags, cell.FlagSet.Flags),
			func(flag string) bool { return speller(flag) != nil },
		)
}

// stage gives the cell's stage of that name, or nil.
func (j *job) stage(name string) stage {
	if i := slices.IndexFunc(j.stages, func(s *namedStage) bool { return s.name == name }); i >= 0 {
		return j.stages[i].stage
	}
	return nil
}

// add gives every build of the cell flags that the current stage needs, and
// that could change its speed by themselves. The cell then gets a control.
func (j *job) add(r *recipe, flags ...string) {
	for _, flag := range flags {
		if !slices.Contains(r.flags, flag) {
			*r, j.current.added = r.with(flag), append(j.current.added, flag)
		}
	}
}

// locate finds a file that a flag set names: in the workload's folder, then the matrix's.
func (j *job) locate(name string) (string, error) {
	for _, dir := range []string{j.cell.Workload.Dir, j.Matrix.Dir} {
		path := name
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		path = j.cell.Workload.Revision.Locate(path)
		if _, err := os.Stat(path); dir != "" && err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s does not exist", name)
}

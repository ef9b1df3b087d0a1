//go:build linux

// Package stage holds the optimisation stages, such as +lto and +bolt, and the
// [Pipeline] that takes a cell through them.
//
// A new stage is one new file, which implements [stage] and passes a [definition] to [register].
// static.go is a small example.
package stage

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
)

// A stage is an optimisation step of one cell. A stage that only adds flags needs
// no other methods. Any other stage is also a [feedbackStage] or a [rewriteStage].
//
// A cell goes through all of its stages' require, then each feed, then the
// final build, then each rewrite, then each prove. In a control, a stage that
// called [draft.add] goes through require alone.
type stage interface {
	// require adds what every build of the cell needs, and finds the stage's
	// tools. It comes first because a late stage may need something early.
	require(ctx context.Context, c *cell, r *draft) error
	// prove returns evidence that the stage ran on this code, or an error.
	prove(ctx context.Context, c *cell, a *driver.Artifact) (string, error)
}

// A feedbackStage builds and trains, and adds what it learned to the recipe.
type feedbackStage interface {
	feed(ctx context.Context, c *cell, r *driver.Recipe) error
}

// A rewriteStage replaces the artifact's binary with one made from it.
type rewriteStage interface {
	rewrite(ctx context.Context, c *cell, a *driver.Artifact) error
}

// A trainingBuild is a program that a stage would train, and how. It has no
// artifact if the stage was given its profile.
type trainingBuild struct {
	artifact *driver.Artifact
	training training
}

// A feedbackTrainer can make the training build that its feed method would run.
type feedbackTrainer interface {
	buildForTraining(ctx context.Context, c *cell, r driver.Recipe) (trainingBuild, error)
}

// A rewriteTrainer can make the training build that its rewrite method would run.
type rewriteTrainer interface {
	rewriteForTraining(ctx context.Context, c *cell, a *driver.Artifact) (trainingBuild, error)
}

// A measuringStage makes the cell's last training build the program that is measured.
type measuringStage interface {
	// adopt returns the program to measure. Owner names the stage that made the build.
	adopt(build trainingBuild, owner string) (*driver.Artifact, error)
}

// A cell is all that a stage sees of the build.
type cell struct {
	*driver.Cell
	driver.Driver
	// traits holds the traits of all the cell's stages.
	traits trait
	// annotated says that the final build is to keep its debug information.
	annotated bool
	// lastRecipe is the recipe of the latest build.
	lastRecipe driver.Recipe
}

// Make has the cell's driver build by a recipe, and remembers the recipe.
func (c *cell) Make(ctx context.Context, r driver.Recipe) (*driver.Artifact, error) {
	c.lastRecipe = r
	return c.Driver.Make(ctx, r)
}

// A draft is a cell's recipe while one stage adds to it.
type draft struct {
	*driver.Recipe
	// added holds the flags that a control must have too.
	added []string
}

// add gives every build of the cell flags that the stage needs, and that could
// change its speed by themselves. The cell then gets a control.
func (d *draft) add(flags ...string) {
	for _, flag := range flags {
		if !slices.Contains(d.Flags, flag) {
			d.addFreely(flag)
			d.added = append(d.added, flag)
		}
	}
}

// addFreely gives every build of the cell flags that are the stage's own optimisation. They need no control.
func (d *draft) addFreely(flags ...string) { *d.Recipe = d.With(flags...) }

// locate finds a file that a flag set names: in the workload's folder, then the matrix's.
func (c *cell) locate(name string) (string, error) {
	for _, dir := range []string{c.Workload.Dir, c.Pool.Matrix.Dir} {
		if dir == "" {
			continue
		}
		path := name
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		path = c.Workload.Revision.Locate(path)
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s does not exist", name)
}

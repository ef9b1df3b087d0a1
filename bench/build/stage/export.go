//go:build linux

package stage

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/kit"
)

// An export is a kit that a cell's driver and stages are filling.
type export struct {
	*driver.Export
	driver driver.Exporter
	// recipe and artifact belong to the final build.
	recipe   driver.Recipe
	artifact *driver.Artifact
}

// A scriptedTrainer is a stage whose training a script can do with standard tools. Apart from training, a stage
// needs no code to be exported: the kit gets the final recipe and the commands that rewrote the images.
type scriptedTrainer interface {
	// scriptTraining adds to the kit's training, or reports that it cannot.
	// Fed is the recipe that the stage's feed method was given.
	scriptTraining(ctx context.Context, c *cell, e *export, fed driver.Recipe) (ok bool, err error)
}

// A fileKeeper is a stage whose profile has files that no flag names.
type fileKeeper interface {
	keepFiles(c *cell, e *export)
}

// reportingFlags only make a tool say what it did.
var reportingFlags = driver.Patterns{printRemovedSections, printFoldedSections}

// Trains reports whether any of the stages runs the program to learn from it.
func (p *Pipeline) Trains() bool { return p.lastToTrain() != nil }

// Export fills a kit with the build that Run made, while the cell's folder is still as Run left it.
func (p *Pipeline) Export(ctx context.Context, k *kit.Kit, d driver.Exporter, a *driver.Artifact) (err error) {
	c := p.cell
	e := &export{&driver.Export{Kit: k, Cell: c.Cell, Omit: reportingFlags}, d, c.lastRecipe, a}
	k.Instrumented = p.measurer() != nil && a.Sampling == nil
	k.Profiled = e.recipe.Profile != nil
	for _, setting := range c.Workload.Variables.ForTools() {
		k.Variables = append(k.Variables, e.Variable(setting))
	}
	for _, s := range p.stages {
		if keeper, ok := s.stage.(fileKeeper); ok {
			keeper.keepFiles(c, e)
		}
	}
	if err := d.Export(ctx, e.Export, e.recipe, a); err != nil {
		return err
	}
	if k.Build, err = d.Script(ctx, e.Export, "build", e.recipe); err != nil {
		return err
	}
	e.addImages(ctx, c)
	return p.exportTraining(ctx, e)
}

// placeOf returns the path of an image in the script's folder.
func (e *export) placeOf(im driver.Image) string {
	return cmp.Or(im.Library, e.artifact.Name, e.Program)
}

// addImages lists the images, with the commands that rewrite them.
func (e *export) addImages(ctx context.Context, c *cell) {
	for _, im := range e.artifact.Images() {
		image := kit.Image{Name: e.placeOf(im), Linked: im.Path, Final: im.Path}
		for i, rewrite := range e.artifact.RewritesOf(im) {
			if i == 0 {
				image.Linked = rewrite.Input
			}
			from, to := kit.Local(image.Name), kit.Work+"/rewritten"
			command := rewrite.Original(from, to)
			for n, word := range command {
				command[n] = strings.ReplaceAll(word, discardedEdges(c), "bolt.fdata")
			}
			e.Finish = append(e.Finish, e.command(ctx, kit.Always, command), kit.Command("mv", "-f", to, from))
		}
		e.Images = append(e.Images, image)
	}
}

// command spells one of the cell's commands for the script.
func (e *export) command(ctx context.Context, need kit.Need, words []string) string {
	return kit.Command(append([]string{e.Helper(ctx, words[0], need)}, e.Portable(ctx, words[1:])...)...)
}

func (p *Pipeline) exportTraining(ctx context.Context, e *export) error {
	for _, s := range p.active {
		if !s.trains() {
			continue
		}
		e.Profiled = true
		isScripted, err := p.scriptTraining(ctx, e, s)
		if err != nil {
			return err
		}
		if !isScripted {
			e.Training.Obstacle = s.name
			return nil
		}
	}
	if e.Training.Possible() {
		e.Training.Functions = append(e.Training.Functions, trainingFunctions(p.cell, e)...)
	}
	return nil
}

// scriptTraining adds one stage's training to the kit, and reports whether that was possible.
func (p *Pipeline) scriptTraining(ctx context.Context, e *export, s *namedStage) (bool, error) {
	trainer, ok := s.stage.(scriptedTrainer)
	if !ok || !canScript(p.cell.Workload) {
		return false, nil
	}
	return trainer.scriptTraining(ctx, p.cell, e, s.fed)
}

// scriptFeedback adds the training of a stage that instruments in the compiler. If that
// training has no merge of its own, the commands of merge put its raw profiles in place.
func scriptFeedback(
	ctx context.Context,
	c *cell,
	e *export,
	name string,
	build func(*cell) (trainingBuild, error),
	merge ...string,
) (ok bool, err error) {
	// Only the recipe of the training build is wanted, so the stage gets a driver that builds nothing.
	asked := *c
	asked.Driver = noDriver{}
	made, err := build(&asked)
	if err != nil || made.artifact == nil {
		return false, err
	}
	function, err := e.driver.Script(ctx, e.Export, "build_for_"+name, asked.lastRecipe)
	if err != nil {
		return false, err
	}
	t := made.training
	if t.merge != nil {
		merge = []string{e.command(ctx, kit.ToTrain, t.merge(kit.Raw, filepath.Join(c.Out, t.merged)))}
	}
	e.Training.Functions = append(e.Training.Functions, function)
	train := kit.Command(append([]string{"train", "env"}, t.env(kit.Raw)...)...)
	commands := []string{"make_copy", "in_copy build_for_" + name, train}
	e.Training.BeforeBuild = slices.Concat(e.Training.BeforeBuild, commands, merge)
	return true, nil
}

// noDriver returns an empty artifact for any recipe.
type noDriver struct{}

func (noDriver) Make(context.Context, driver.Recipe) (*driver.Artifact, error) {
	return new(driver.Artifact), nil
}

//go:build linux

package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cmdline"
)

// trainingSlack is how many times its timeout an instrumented program gets.
const trainingSlack = 10

// A training says how to collect one kind of profile. Each execution leaves
// raw profiles beneath a folder, whose path is passed to env or wrap.
type training struct {
	// env, unless nil, returns the variables that tell the program to write its profiles to dir.
	env func(dir string) []string
	// wrap, unless nil, returns the profiler's command, which goes before the n-th execution.
	wrap func(dir string, n int) []string
	// sampling, unless nil, is the event by which the program is interrupted for a sample.
	sampling *launch.Event
	// collector, unless nil, is given samples that optbench takes itself, and writes the only profile.
	collector collector
	// atLeast repeats the commands until they have used this much CPU time in
	// user space. The profiler's own start-up is mostly the kernel's.
	atLeast time.Duration
	// suffix ends the names of the raw profiles.
	suffix string
	// merge, unless nil, returns the command that turns the raw profiles in dir
	// into the file out, which is named merged.
	merge  func(dir, out string) []string
	merged string
	// into is the folder, within c.Out, that gets the profiles.
	into string
}

// trainingFacts is what the cache keeps with a training's profiles.
type trainingFacts struct {
	step.Cost
	Processes processCounts
}

// A collector makes a profile from the samples of all of a training's executions.
type collector interface {
	// String names its method, for the cache's key.
	fmt.Stringer
	// ask sets the options by which an execution is sampled.
	ask(o *workload.Options)
	add(p *launch.Profile) error
	write(dir string) error
}

// maxRepeats bounds the executions that atLeast can ask for.
const maxRepeats = 200

// rawDir is where a training's profiles are written.
func rawDir(c *cell) string { return filepath.Join(c.Out, "raw") }

// trainingCommands returns the workload's training commands or, if it has none, its measured ones.
func trainingCommands(c *cell) []cmdline.Command {
	w := c.Workload
	if len(w.Train) > 0 {
		return w.Train
	}
	c.Ledger.Note("trained on the measured input, which flatters it; give other inputs under train")
	var commands []cmdline.Command
	for _, row := range w.Rows {
		commands = append(commands, row.Command)
	}
	return commands
}

// train runs a on each training input, and returns the paths of the profiles in the tree. That is the merged
// profile if t merges. Otherwise it is the raw profiles, whose names a dry run does not know.
func (c *cell) train(ctx context.Context, a *driver.Artifact, t training) (paths []string, err error) {
	run := trainingRun{training: t, cell: c, artifact: a, commands: trainingCommands(c)}
	if t.merge != nil {
		paths = []string{filepath.Join(c.Out, t.into, t.merged)}
		run.mergeStep = step.Step{Argv: t.merge(rawDir(c), paths[0]), Inputs: []string{rawDir(c)}, Outputs: paths}
	}
	err = c.DoAll(run.steps(), func() (err error) {
		paths, err = run.perform(ctx)
		return err
	})
	return paths, err
}

// A trainingRun is one training of one artifact.
type trainingRun struct {
	training
	cell     *cell
	artifact *driver.Artifact
	commands []cmdline.Command
	// mergeStep is empty unless the training merges.
	mergeStep step.Step
}

// steps describes the run, for the report and for a dry run.
func (r trainingRun) steps() (steps []step.Step) {
	dir := rawDir(r.cell)
	env, wrap := r.launch(dir, 0)
	for _, command := range r.commands {
		script := command.String()
		if server := r.cell.Workload.Serve; server != nil {
			script = fmt.Sprintf("%s & %s", server.Start, command)
		}
		s := step.Step{Env: env, Argv: wrap, Script: script, Inputs: r.artifact.Paths(), Outputs: []string{dir}}
		steps = append(steps, s)
	}
	if r.merge != nil {
		steps = append(steps, r.mergeStep)
	}
	return steps
}

// perform trains unless the cache has the profiles. It puts the profiles in the tree and returns their paths.
func (r trainingRun) perform(ctx context.Context) (paths []string, err error) {
	c := r.cell
	in, err := r.inputs(ctx)
	if err != nil {
		return nil, err
	}
	entry, hit, err := step.Discover(c.Folder, in, func() (step.Discovery[trainingFacts], error) {
		return r.collectAndMerge(ctx)
	})
	if err != nil {
		return nil, err
	}
	c.Ledger.Account(entry.Facts.Cost, !hit)
	for _, note := range entry.Facts.Processes.notes() {
		c.Ledger.Note(note)
	}
	for _, name := range slices.Sorted(maps.Keys(entry.Files)) {
		path := filepath.Join(c.Out, r.into, name)
		if err := c.Place(entry.Path(name), path); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// collectAndMerge trains, and returns the profiles by name.
func (r trainingRun) collectAndMerge(ctx context.Context) (step.Discovery[trainingFacts], error) {
	c := r.cell
	found, err := r.collect(ctx)
	if err != nil || r.merge == nil {
		return found, err
	}
	merged := r.mergeStep.Outputs[0]
	if err := os.MkdirAll(c.Path(filepath.Dir(merged)), 0o777); err != nil {
		return found, err
	}
	merging, _, err := c.Run(ctx, r.mergeStep.Argv...)
	if err != nil {
		return found, fmt.Errorf("merging profiles: %w", err)
	}
	found.Facts.Cost = found.Facts.Plus(merging)
	found.Products = map[string]string{r.merged: merged}
	return found, nil
}

// launch returns the variables and the profiler of the n-th execution.
func (t training) launch(dir string, n int) (env, wrap []string) {
	if t.env != nil {
		env = t.env(dir)
	}
	if t.wrap != nil {
		wrap = t.wrap(dir, n)
	}
	return env, wrap
}

// inputs returns what the profiles are known beforehand to depend on.
func (r trainingRun) inputs(ctx context.Context) (step.Inputs, error) {
	c := r.cell
	w := c.Workload
	p := c.Program(r.artifact)
	profilingEnv, wrap := r.launch(rawDir(c), 0)
	method := slices.Concat(profilingEnv, wrap, r.mergeStep.Argv)
	env, err := workload.Environment(w, "BIN=program", "BUILD=.", "PWD=.", "PORT=0")
	if err != nil {
		return step.Inputs{}, err
	}
	// A program may choose its code by the processor, and samples depend on it anyway.
	words := slices.Concat([]string{c.Pool.CPU, w.Dir, w.Stdin, p.Name}, w.Env, w.Variables, p.Emulator, method)
	lists := [][]cmdline.Command{w.Setup, w.Prepare, r.commands}
	if w.Serve != nil {
		lists = append(lists, []cmdline.Command{w.Serve.Start, w.Serve.Ready, w.Serve.Stop})
		words = append(words, w.Serve.Signal.String())
	}
	for _, list := range lists {
		words = append(words, "")
		for _, command := range list {
			words = append(words, command.String())
		}
	}
	files := []string{p.Path}
	for _, name := range slices.Sorted(maps.Keys(p.Files)) {
		words = append(words, name, p.Files[name].Link)
		if p.Files[name].Link == "" {
			files = append(files, p.Files[name].Path)
		}
	}
	if r.collector != nil {
		words = append(words, r.collector.String())
	}
	if r.merge != nil {
		files = slices.Concat(files, c.WithLibraries(ctx, r.mergeStep.Argv[0]), c.FilesNamed(r.mergeStep.Argv))
	}
	return step.Inputs{Words: words, Files: files, Env: env, Trains: true}, nil
}

// collect runs the training commands, and returns the raw profiles by name.
func (r trainingRun) collect(ctx context.Context) (found step.Discovery[trainingFacts], err error) {
	c := r.cell
	dir := c.Path(rawDir(c))
	// Two copies of one program may want the same port or temporary file.
	unlock := c.Pool.Lock("training " + c.Workload.Name)
	defer unlock()
	launcher, release := c.Pool.Borrow()
	defer release()
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o777)); err != nil {
		return found, err
	}
	program := c.Program(r.artifact)
	program.Trains = true
	sandbox, err := workload.NewSandbox(ctx, c.Pool.Workspace, c.Tree, c.Workload, launcher, program)
	if err != nil {
		return found, fmt.Errorf("training: %w", err)
	}
	defer sandbox.Close()

	var userTime time.Duration
	for n := 0; r.needsMore(n, userTime); n++ {
		command := r.commands[n%len(r.commands)]
		result, err := sandbox.Execute(ctx, program, command, r.options(dir, n))
		if err != nil {
			return found, fmt.Errorf("training with `%s`: %w", command, err)
		}
		cpuTime := result.User + result.Sys
		found.Facts.Time += cpuTime
		userTime += result.User
		if r.collector != nil {
			err = r.collector.add(result.Profile)
		} else {
			err = r.takeProfiles(&found, dir, command, cpuTime)
		}
		if err != nil {
			return found, err
		}
	}
	found.Seen = sandbox.Observation(c.Pool.Store.Owns)
	if r.collector != nil {
		if err := r.collector.write(dir); err != nil {
			return found, err
		}
		found.Products, _, err = listProfiles(dir, r.suffix)
	}
	return found, err
}

// needsMore reports whether another execution should follow the ones that are done.
func (r trainingRun) needsMore(done int, userTime time.Duration) bool {
	// Every command runs equally often, so that repeating does not change the weights of the inputs.
	if done == 0 || done%len(r.commands) != 0 {
		return true
	}
	return userTime < r.atLeast && done < maxRepeats
}

// options returns the options of the n-th execution.
func (r trainingRun) options(dir string, n int) workload.Options {
	measure := r.cell.Workload.Measure
	o := workload.Options{Training: true, Timeout: cmp.Or(measure.TrainingLimit, trainingSlack*measure.Timeout)}
	o.Env, o.Wrap = r.launch(dir, n)
	o.Env = append(o.Env, processLogVariable+"="+processLogPath(dir))
	if r.collector != nil {
		r.collector.ask(&o)
	}
	return o
}

// processLogPath lies beside the folder of profiles, because a tool that merges them reads every file in it.
func processLogPath(dir string) string { return dir + ".processes" }

// takeProfiles checks that the latest execution wrote its profiles, and adds them to found.
func (r trainingRun) takeProfiles(
	found *step.Discovery[trainingFacts],
	dir string,
	command cmdline.Command,
	cpuTime time.Duration,
) error {
	files, written, err := listProfiles(dir, r.suffix)
	switch {
	case err != nil:
		return err
	case !written && r.cell.Workload.Serve != nil:
		return errors.New("the server wrote no profile; it must return from main or call exit when it is stopped, " +
			"so say how under serve")
	case !written:
		return fmt.Errorf("training with `%s` wrote no profile; the command must run $BIN, "+
			"and the program must return from main or call exit", command)
	}
	processes, err := takeProcessLog(processLogPath(dir))
	if err == nil {
		err = processes.check(cpuTime)
	}
	if err != nil {
		return fmt.Errorf("training with `%s`: %w", command, err)
	}
	found.Products = files
	found.Facts.Processes.add(processes.processCounts)
	return nil
}

// listProfiles lists the profiles beneath dir that are not empty, and reports
// whether any was written since the last call.
func listProfiles(dir, suffix string) (files map[string]string, written bool, err error) {
	// Each listed file gets this time, so that a later write shows whatever the resolution of the clock.
	seen := time.Unix(1, 0)
	files = map[string]string{}
	err = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, suffix) {
			return err
		}
		info, err := d.Info()
		if err != nil || info.Size() == 0 {
			return err
		}
		files[strings.TrimPrefix(path, dir+"/")] = path
		written = written || !info.ModTime().Equal(seen)
		return os.Chtimes(path, seen, seen)
	})
	return files, written, err
}

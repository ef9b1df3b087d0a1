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
// raw profiles beneath a folder, which env or wrap is told.
type training struct {
	// env, unless nil, gives the variables that the program needs for that.
	env func(dir string) []string
	// wrap, unless nil, gives the profiler to put before the n-th execution,
	// and sampling the event by which it interrupts the program.
	wrap     func(dir string, n int) []string
	sampling *launch.Event
	// collector, unless nil, is given samples that optbench takes itself, and writes the only profile.
	collector collector
	// atLeast repeats the commands until they have used this much CPU time in
	// user space. The profiler's own start-up is mostly the kernel's.
	atLeast time.Duration
	// suffix ends the names of the raw profiles.
	suffix string
	// merge, unless nil, gives the command that turns the raw profiles in dir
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
func (c *cell) rawDir() string { return filepath.Join(c.Out, "raw") }

func (c *cell) trainingCommands() []cmdline.Command {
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

// train runs a on each training input, and gives the paths in the tree of the
// profiles: the merged one, or else the raw ones, which a plan does not know.
func (c *cell) train(ctx context.Context, a *driver.Artifact, t training) (paths []string, err error) {
	commands := c.trainingCommands()
	env, wrap := t.launch(c.rawDir(), 0)
	var steps []step.Step
	for _, command := range commands {
		s := step.Step{Env: env, Argv: wrap, Script: command.String(), Inputs: a.Paths(), Outputs: []string{c.rawDir()}}
		if server := c.Workload.Serve; server != nil {
			s.Script = fmt.Sprintf("%s & %s", server.Start, command)
		}
		steps = append(steps, s)
	}
	var merge step.Step
	if t.merge != nil {
		paths = []string{filepath.Join(c.Out, t.into, t.merged)}
		merge = step.Step{Argv: t.merge(c.rawDir(), paths[0]), Inputs: []string{c.rawDir()}, Outputs: paths}
		steps = append(steps, merge)
	}
	err = c.DoAll(steps, func() error {
		in, err := c.trainingInputs(a, commands, slices.Concat(env, wrap, merge.Argv))
		if err != nil {
			return err
		}
		if t.collector != nil {
			in.Words = append(in.Words, t.collector.String())
		}
		if t.merge != nil {
			in.Files = slices.Concat(in.Files, c.WithLibraries(ctx, merge.Argv[0]), c.FilesNamed(merge.Argv))
		}
		entry, hit, err := step.Discover(c.Folder, in, func() (step.Discovery[trainingFacts], error) {
			return c.collectAndMerge(ctx, a, t, commands, merge)
		})
		if err != nil {
			return err
		}
		c.Ledger.Account(entry.Facts.Cost, !hit)
		for _, note := range entry.Facts.Processes.notes() {
			c.Ledger.Note(note)
		}
		paths = nil
		for _, name := range slices.Sorted(maps.Keys(entry.Files)) {
			path := filepath.Join(c.Out, t.into, name)
			paths = append(paths, path)
			err = errors.Join(err, c.Place(entry.Path(name), path))
		}
		return err
	})
	return paths, err
}

// collectAndMerge trains, and gives the profiles by name.
func (c *cell) collectAndMerge(
	ctx context.Context,
	a *driver.Artifact,
	t training,
	commands []cmdline.Command,
	merge step.Step,
) (step.Discovery[trainingFacts], error) {
	found, err := c.collect(ctx, a, t, commands, c.Path(c.rawDir()))
	if err != nil || t.merge == nil {
		return found, err
	}
	merged := merge.Outputs[0]
	if err := os.MkdirAll(c.Path(filepath.Dir(merged)), 0o777); err != nil {
		return found, err
	}
	merging, _, err := c.Run(ctx, merge.Argv...)
	if err != nil {
		return found, fmt.Errorf("merging profiles: %w", err)
	}
	found.Facts.Cost, found.Products = found.Facts.Plus(merging), map[string]string{t.merged: merged}
	return found, nil
}

func (t training) launch(dir string, n int) (env, wrap []string) {
	if t.env != nil {
		env = t.env(dir)
	}
	if t.wrap != nil {
		wrap = t.wrap(dir, n)
	}
	return env, wrap
}

// trainingInputs gives what is known to bear on a training before it runs. How holds the words that collect its profile.
func (c *cell) trainingInputs(a *driver.Artifact, commands []cmdline.Command, how []string) (step.Inputs, error) {
	w, p := c.Workload, c.Program(a)
	env, err := workload.Environment(w, "BIN=program", "BUILD=.", "PWD=.", "PORT=0")
	// A program may choose its code by the processor, and samples depend on it anyway.
	words := slices.Concat([]string{c.Pool.CPU, w.Dir, w.Stdin, p.Name}, w.Env, w.Variables, p.Emulator, how)
	lists := [][]cmdline.Command{w.Setup, w.Prepare, commands}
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
		if words = append(words, name, p.Files[name].Link); p.Files[name].Link == "" {
			files = append(files, p.Files[name].Path)
		}
	}
	return step.Inputs{Words: words, Files: files, Env: env, Trains: true}, err
}

// collect runs the training commands, and gives the raw profiles by name.
func (c *cell) collect(
	ctx context.Context,
	a *driver.Artifact,
	t training,
	commands []cmdline.Command,
	dir string,
) (found step.Discovery[trainingFacts], err error) {
	w := c.Workload
	// Two copies of one program may want the same port or temporary file.
	defer c.Pool.Lock("training " + w.Name)()
	l, release := c.Pool.Borrow()
	defer release()
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o777)); err != nil {
		return found, err
	}
	program := c.Program(a)
	program.Trains = true
	sandbox, err := workload.NewSandbox(ctx, c.Pool.Workspace, c.Tree, w, l, program)
	if err != nil {
		return found, fmt.Errorf("training: %w", err)
	}
	defer sandbox.Close()
	var busy time.Duration
	// A tool that merges profiles would take any file in dir for one.
	logPath := dir + ".processes"
	// Every input is repeated alike, so that their weights stay as they were.
	for n := 0; n == 0 || n%len(commands) != 0 || busy < t.atLeast && n < maxRepeats; n++ {
		command, o := commands[n%len(commands)], workload.Options{
			Training: true,
			Timeout:  cmp.Or(w.Measure.TrainingLimit, trainingSlack*w.Measure.Timeout),
		}
		o.Env, o.Wrap = t.launch(dir, n)
		o.Env = append(o.Env, processLogVariable+"="+logPath)
		if t.collector != nil {
			t.collector.ask(&o)
		}
		result, err := sandbox.Execute(ctx, program, command, o)
		if err != nil {
			return found, fmt.Errorf("training with `%s`: %w", command, err)
		}
		found.Facts.Time += result.User + result.Sys
		busy += result.User
		if t.collector != nil {
			if err := t.collector.add(result.Profile); err != nil {
				return found, err
			}
			continue
		}
		var written bool
		if found.Products, written, err = harvest(dir, t.suffix); err != nil {
			return found, err
		} else if !written {
			if w.Serve != nil {
				return found, errors.New(
					"the server wrote no profile; it must return from main or call exit when it is stopped, so say how under serve",
				)
			}
			return found, fmt.Errorf("training with `%s` wrote no profile; the command must run $BIN, "+
				"and the program must return from main or call exit", command)
		}
		processes, err := takeProcessLog(logPath)
		if err := cmp.Or(err, processes.check(result.User+result.Sys)); err != nil {
			return found, fmt.Errorf("training with `%s`: %w", command, err)
		}
		found.Facts.Processes.add(processes.processCounts)
	}
	found.Seen = sandbox.Observation(c.Pool.Store.Owns)
	if t.collector != nil {
		if err := t.collector.write(dir); err != nil {
			return found, err
		}
		found.Products, _, err = harvest(dir, t.suffix)
	}
	return found, err
}

// harvest lists the profiles beneath dir that are not empty, and reports
// whether any was written since the last call.
func harvest(dir, suffix string) (files map[string]string, written bool, err error) {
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
		files[strings.TrimPrefix(path, dir+"/")], written = path, written || !info.ModTime().Equal(seen)
		return os.Chtimes(path, seen, seen)
	})
	return files, written, err
}

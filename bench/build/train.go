//go:build linux

package build

import (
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

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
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
	// atLeast repeats the commands until they have used this much CPU time in
	// user space. The profiler's own start-up is mostly the kernel's.
	atLeast time.Duration
	// suffix ends the names of the raw profiles.
	suffix string
	// merge, unless nil, gives the command that turns the raw profiles in dir
	// into the file out, which is named merged.
	merge  func(dir, out string) []string
	merged string
	// into is the folder, within j.out, that gets the profiles.
	into string
}

// maxRepeats bounds the executions that atLeast can ask for.
const maxRepeats = 200

// rawDir is where a training's profiles are written.
func (j *job) rawDir() string { return filepath.Join(j.out, "raw") }

func (j *job) trainingCommands() []cmdline.Command {
	w := j.cell.Workload
	if len(w.Train) > 0 {
		return w.Train
	}
	j.note("trained on the measured input, which flatters it; give other inputs under train")
	var commands []cmdline.Command
	for _, row := range w.Rows {
		commands = append(commands, row.Command)
	}
	return commands
}

// train runs a on each training input, and gives the paths in the tree of the
// profiles: the merged one, or else the raw ones. A dry job gets only the former.
func (j *job) train(ctx context.Context, a *artifact, t training) (profiles []string, err error) {
	if build, ok := j.stage(trainingStage).(trainingBuild); ok && j.current == lastToTrain(j.stages) {
		a.inTraining, a.profiling, a.sampling = true, t.env, build.sampling(t)
		return nil, &trainee{a}
	}
	commands := j.trainingCommands()
	env, wrap := t.launch(j.rawDir(), 0)
	for _, command := range commands {
		j.product.Commands = append(
			j.product.Commands,
			fmt.Sprintf("%s %s", cmdline.Join(slices.Concat(env, wrap)), j.trainingLine(command)),
		)
	}
	var merge []string
	merged := filepath.Join(j.out, t.into, t.merged)
	if t.merge != nil {
		merge, profiles = t.merge(j.rawDir(), merged), []string{merged}
		j.list(merge...)
	}
	if j.dry {
		return profiles, nil
	}
	key, err := j.trainingKey(ctx, a, commands, env, wrap, merge)
	if err != nil {
		return nil, err
	}
	entry, hit := lookUp[Cost](j, key)
	if !hit {
		spent, files, err := j.collect(ctx, a, t, commands, j.tree.Path(j.rawDir()))
		if err != nil {
			return nil, err
		}
		cost := Cost{Time: spent}
		if merge != nil {
			if err := os.MkdirAll(j.tree.Path(filepath.Dir(merged)), 0o777); err != nil {
				return nil, err
			}
			merging, _, err := j.run(ctx, merge...)
			if err != nil {
				return nil, fmt.Errorf("merging profiles: %w", err)
			}
			cost, files = cost.plus(merging), map[string]string{t.merged: merged}
		}
		if entry, err = put(j, key, cost, files); err != nil {
			return nil, err
		}
	}
	j.account(entry.Facts, !hit)
	profiles = nil
	for _, name := range slices.Sorted(maps.Keys(entry.Files)) {
		profiles = append(profiles, filepath.Join(j.out, t.into, name))
		err = errors.Join(err, j.place(entry.Path(name), profiles[len(profiles)-1]))
	}
	return profiles, err
}

func (j *job) trainingLine(command cmdline.Command) string {
	if server := j.cell.Workload.Serve; server != nil {
		return fmt.Sprintf("%s & %s", server.Start, command)
	}
	return command.String()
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

func (j *job) trainingKey(
	ctx context.Context,
	a *artifact,
	commands []cmdline.Command,
	env, wrap, merge []string,
) (cache.Key, error) {
	files, err := j.treeDigest(j.tree)
	if err != nil {
		return "", err
	}
	rest, err := workload.Inputs(ctx, j.Store, j.tree, j.cell.Workload, j.program(a), commands)
	if err != nil {
		return "", err
	}
	// A program may choose its code by the processor, and samples depend on it anyway.
	return j.key(inputs{
		words: slices.Concat([]string{"train", j.CPU, string(files), string(rest)}, env, wrap, merge),
		files: slices.Concat(
			j.withLibraries(ctx, slices.Concat(wrap[:min(1, len(wrap))], merge[:min(1, len(merge))])...),
			j.filesNamed(merge, 0),
		),
	})
}

// collect runs the training commands, and gives the raw profiles by name.
func (j *job) collect(
	ctx context.Context,
	a *artifact,
	t training,
	commands []cmdline.Command,
	dir string,
) (cost time.Duration, files map[string]string, err error) {
	w := j.cell.Workload
	// Two copies of one program may want the same port or temporary file.
	defer j.lock("training " + w.Name)()
	l, release := j.borrow()
	defer release()
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o777)); err != nil {
		return 0, nil, err
	}
	sandbox, err := workload.NewSandbox(ctx, j.Workspace, j.tree, w, l, j.program(a))
	if err != nil {
		return 0, nil, fmt.Errorf("training: %w", err)
	}
	defer sandbox.Close()
	var busy time.Duration
	// Every input is repeated alike, so that their weights stay as they were.
	for n := 0; n == 0 || n%len(commands) != 0 || busy < t.atLeast && n < maxRepeats; n++ {
		command, o := commands[n%len(commands)], workload.Options{
			Training: true,
			Timeout:  trainingSlack * w.Measure.Timeout,
		}
		o.Env, o.Wrap = t.launch(dir, n)
		result, err := sandbox.Execute(ctx, j.program(a), command, o)
		if err != nil {
			return 0, nil, fmt.Errorf("training with `%s`: %w", command, err)
		}
		cost, busy = cost+result.User+result.Sys, busy+result.User
		var written bool
		if files, written, err = harvest(dir, t.suffix); err != nil {
			return 0, nil, err
		} else if !written {
			if w.Serve != nil {
				return 0, nil, errors.New(
					"the server wrote no profile; it must return from main or call exit when it is stopped, so say how under serve",
				)
			}
			return 0, nil, fmt.Errorf("training with `%s` wrote no profile; the command must run $BIN, "+
				"and the program must return from main or call exit, not _exit or exec", command)
		}
	}
	return cost, files, nil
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

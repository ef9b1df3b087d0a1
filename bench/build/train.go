package build

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
)

// trainingSlack is how many times its timeout an instrumented program gets.
const trainingSlack = 10

// A training says how to collect one kind of profile.
type training struct {
	// env makes the program write its raw profiles beneath dir.
	env func(dir string) []string
	// suffix ends the names of those files.
	suffix string
	// merge, unless nil, gives the command that turns the raw profiles in dir
	// into the file out.
	merge func(dir, out string) []string
}

// mergedProfile names the file that a training's merge writes.
const mergedProfile = "merged.profdata"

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

// train runs a on each training input, and puts the profiles in j.out under
// their own names.
func (j *job) train(ctx context.Context, a *artifact, t training) error {
	commands := j.trainingCommands()
	raw := filepath.Join(j.out, "raw")
	for _, command := range commands {
		j.product.Commands = append(j.product.Commands, fmt.Sprintf("%s %s", cmdline.Join(t.env(raw)), command))
	}
	var merge []string
	if t.merge != nil {
		merge = t.merge(raw, filepath.Join(j.out, mergedProfile))
		j.list(merge...)
	}
	if j.dry {
		return nil
	}
	key, err := j.trainingKey(ctx, a, commands, merge)
	if err != nil {
		return err
	}
	entry, hit := cache.Get[time.Duration](j.Store, key)
	if !hit {
		cost, files, err := j.collect(ctx, a, t, commands, j.tree.Path(raw))
		if err != nil {
			return err
		}
		if merge != nil {
			merging, _, err := j.run(ctx, merge...)
			if err != nil {
				return fmt.Errorf("merging profiles: %w", err)
			}
			cost, files = cost+merging, map[string]string{mergedProfile: j.tree.Path(filepath.Join(j.out, mergedProfile))}
		}
		if entry, err = cache.Put(j.Store, key, cost, files); err != nil {
			return err
		}
	}
	j.account(entry.Facts, !hit)
	for name := range entry.Files {
		if err := j.place(entry.Path(name), filepath.Join(j.out, name)); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) trainingKey(ctx context.Context, a *artifact, commands []cmdline.Command, merge []string) (cache.Key, error) {
	files, err := j.treeDigest(j.tree)
	if err != nil {
		return "", err
	}
	rest, err := workload.Inputs(ctx, j.Store, j.tree, j.cell.Workload, j.program(a), commands)
	if err != nil {
		return "", err
	}
	return j.key(inputs{
		words: append([]string{"train", string(files), string(rest)}, merge...),
		files: j.withLibraries(ctx, merge[:min(1, len(merge))]...),
	})
}

// collect runs the training commands, and gives the raw profiles by name.
func (j *job) collect(ctx context.Context, a *artifact, t training, commands []cmdline.Command, dir string) (cost time.Duration, files map[string]string, err error) {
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
	for _, command := range commands {
		result, err := sandbox.Execute(ctx, j.program(a), command, workload.Options{Env: t.env(dir), Timeout: trainingSlack * w.Measure.Timeout})
		if err != nil {
			return 0, nil, fmt.Errorf("training with `%s`: %w", command, err)
		}
		cost += result.Wall
		var written bool
		if files, written, err = harvest(dir, t.suffix); err != nil {
			return 0, nil, err
		} else if !written {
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
		files[d.Name()], written = path, written || !info.ModTime().Equal(seen)
		return os.Chtimes(path, seen, seen)
	})
	return files, written, err
}

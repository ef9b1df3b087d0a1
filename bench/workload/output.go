//go:build linux

package workload

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/optbench/optbench/results"
)

// A Reference is the output of an earlier execution, kept for comparison.
type Reference struct {
	dir string
	// Empty says that there was no output, so any silent program would match.
	Empty bool
}

// path returns the copy of the output that has an index in [outputs.list].
func (r *Reference) path(index int) string { return filepath.Join(r.dir, strconv.Itoa(index)) }

// Keep makes a reference of the last execution's output.
func (s *Sandbox) Keep() (*Reference, error) {
	if !s.area.w.Output.Check.IsZero() {
		s.outputs.findProducts(s.tree)
	}
	return s.outputs.keep()
}

// Verify checks the last execution, of p, against r. A wrong answer is a
// [*Failure] with the status wrong-output.
func (s *Sandbox) Verify(ctx context.Context, p Program, r *Reference) error {
	check := s.area.w.Output.Check
	if check.IsZero() {
		return s.outputs.compare(r)
	}
	h := hook{kind: "check", program: p, env: []string{"OUTPUT=" + s.area.stdout(), "EXPECTED=" + r.path(0)}}
	err := s.runner.watch.retryIfInterfered(func() error { return s.runner.runHook(ctx, h, check) })
	if f, ok := errors.AsType[*Failure](err); ok && f.Status == results.Failed {
		f.Status = results.WrongOutput
	}
	return err
}

// IsWrongOutput reports whether err is a wrong answer.
func IsWrongOutput(err error) bool { return err != nil && AsFailure(err).Status == results.WrongOutput }

// outputs keeps track of what the programs of a sandbox write.
type outputs struct {
	area      *workArea
	installer *installer
	// products lists the files that hold a program's answer, by path in the folder.
	products []string
	// setupEnd is when setup ended. A file with a later time was written by an execution or its hooks.
	setupEnd time.Time
}

// An output is the standard output of a program, or a file that it writes.
type output struct{ name, path string }

func (o output) notWritten() error {
	return &Failure{Status: results.WrongOutput, Reason: "the program did not write " + o.name}
}

// list returns the outputs that are kept and compared.
func (o *outputs) list() (list []output) {
	w := o.area.w
	// A harness prints timings, which only a check command can judge.
	if w.Metrics.Harness == "" || !w.Output.Check.IsZero() {
		list = append(list, output{"stdout", o.area.stdout()})
	}
	for _, name := range w.Output.Files {
		list = append(list, output{name, o.area.files.path(name)})
	}
	return list
}

// remove deletes the files that the last execution wrote, so that they cannot pass for the next one's.
func (o *outputs) remove() error {
	for _, name := range o.products {
		if err := o.area.files.Remove(name); err != nil {
			return err
		}
	}
	return os.RemoveAll(o.area.benchmarkReport())
}

// detach makes sure that writing to a declared output changes only the sandbox.
func (o *outputs) detach() error {
	for _, name := range o.area.w.Output.Files {
		if err := o.area.files.detach(name); err != nil {
			return fmt.Errorf("outputs: %w", err)
		}
	}
	return nil
}

func (o *outputs) keep() (*Reference, error) {
	dir, err := os.MkdirTemp(o.area.dir, "reference")
	if err != nil {
		return nil, err
	}
	w := o.area.w
	r := &Reference{dir: dir, Empty: w.Output.Check.IsZero() && w.Metrics.Harness == ""}
	for i, out := range o.list() {
		info, err := os.Stat(out.path)
		if err != nil {
			return nil, out.notWritten()
		}
		if err := CopyFile(out.path, r.path(i)); err != nil {
			return nil, err
		}
		if info.Size() > 0 {
			r.Empty = false
		}
	}
	return r, nil
}

// findProducts adds the files that a check command may be judging to the products. These are the files
// that the last execution created, and the files of the tree that it changed and that the check names.
func (o *outputs) findProducts(tree *Tree) {
	inTree := map[string]bool{}
	for _, e := range tree.entries {
		inTree[e.path] = true
	}
	dir := o.area.files.Dir
	check := o.area.w.Output.Check.String()
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.Type().IsRegular() {
			return nil //nolint:nilerr // A folder that cannot be listed is skipped.
		}
		name := strings.TrimPrefix(path, dir+"/")
		_, isInstalled := o.installer.installed[name]
		if isInstalled || path == o.installer.bin || slices.Contains(o.products, name) {
			return nil
		}
		info, err := d.Info()
		wasWritten := err == nil && info.ModTime().After(o.setupEnd)
		if wasWritten && (!inTree[name] || strings.Contains(check, name)) {
			o.products = append(o.products, name)
		}
		return nil
	})
}

// compare returns a [*Failure] for the first output that differs from the reference.
func (o *outputs) compare(r *Reference) error {
	for i, out := range o.list() {
		if _, err := os.Stat(out.path); err != nil {
			return out.notWritten()
		}
		d, err := firstDifference(out.path, r.path(i), o.area.w.Output)
		if err != nil {
			return err
		}
		if d != nil {
			return &Failure{
				Status: results.WrongOutput,
				Reason: fmt.Sprintf("%s differs at line %d%s", out.name, d.line, harnessAdvice(o.area)),
				Log:    fmt.Sprintf("expected: %s\n     got: %s", d.want, d.got),
			}
		}
	}
	return nil
}

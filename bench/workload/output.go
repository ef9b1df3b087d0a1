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

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/results"
)

// A Reference is the output of an earlier execution, kept for comparison.
type Reference struct {
	dir string
	// Empty says that there was no output, so any silent program would match.
	Empty bool
}

// An output is stdout, or a file that the program writes.
type output struct{ name, path string }

func (s *Sandbox) outputs() []output {
	outputs := []output{{"stdout", s.path("stdout")}}
	if s.w.Metrics.Harness != "" && s.w.Output.Check.IsZero() {
		// All that it prints is timings.
		outputs = nil
	}
	for _, name := range s.w.Output.Files {
		outputs = append(outputs, output{name, s.files.path(name)})
	}
	return outputs
}

func (r *Reference) path(i int) string { return filepath.Join(r.dir, strconv.Itoa(i)) }

// Keep makes a reference of the last execution's output.
func (s *Sandbox) Keep() (*Reference, error) {
	dir, err := os.MkdirTemp(s.dir, "reference")
	if err != nil {
		return nil, err
	}
	r := &Reference{dir: dir, Empty: s.w.Output.Check.IsZero() && s.w.Metrics.Harness == ""}
	if !s.w.Output.Check.IsZero() {
		s.learnProducts()
	}
	for i, o := range s.outputs() {
		info, err := os.Stat(o.path)
		if err != nil {
			return nil, &Failure{Status: results.WrongOutput, Reason: "the program did not write " + o.name}
		}
		if err := CopyFile(o.path, r.path(i)); err != nil {
			return nil, err
		}
		r.Empty = r.Empty && info.Size() == 0
	}
	return r, nil
}

// learnProducts finds the files that a check might be judging: those that the
// last execution created, or changed and the check names.
func (s *Sandbox) learnProducts() {
	given := map[string]bool{}
	for _, e := range s.tree.entries {
		given[e.path] = true
	}
	_ = filepath.WalkDir(s.files.Dir, func(path string, d fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, s.files.Dir+"/")
		if err != nil || !d.Type().IsRegular() || path == s.bin || s.installed[name] != (File{}) ||
			slices.Contains(s.products, name) {
			return nil //nolint:nilerr // What we cannot list, we leave.
		}
		if info, err := d.Info(); err == nil && info.ModTime().After(s.ready) &&
			(!given[name] || strings.Contains(s.w.Output.Check.String(), name)) {
			s.products = append(s.products, name)
		}
		return nil
	})
}

// Verify checks the last execution, of p, against r. A wrong answer is a
// [*Failure] with the status wrong-output.
func (s *Sandbox) Verify(ctx context.Context, p Program, r *Reference) error {
	if check := s.w.Output.Check; !check.IsZero() {
		err := s.watch.unhindered(func() error {
			return s.hooks(ctx, "check", []cmdline.Command{check}, p, "OUTPUT="+s.path("stdout"), "EXPECTED="+r.path(0))
		})
		if f, ok := errors.AsType[*Failure](err); ok && f.Status == results.Failed {
			f.Status = results.WrongOutput
		}
		return err
	}
	for i, o := range s.outputs() {
		if _, err := os.Stat(o.path); err != nil {
			return &Failure{Status: results.WrongOutput, Reason: "the program did not write " + o.name}
		}
		d, err := firstDifference(o.path, r.path(i), s.w.Output)
		if err != nil {
			return err
		}
		if d != nil {
			return &Failure{
				Status: results.WrongOutput,
				Reason: fmt.Sprintf("%s differs at line %d%s", o.name, d.line, s.harnessAdvice()),
				Log:    fmt.Sprintf("expected: %s\n     got: %s", d.want, d.got),
			}
		}
	}
	return nil
}

// IsWrongOutput reports whether err is a wrong answer.
func IsWrongOutput(err error) bool { return err != nil && AsFailure(err).Status == results.WrongOutput }

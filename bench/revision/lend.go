//go:build linux

package revision

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/filekind"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// isEdit reports whether a file that git neither tracks nor ignores is a part of the
// change, and no input. A new script may be either, and the base may need it to run.
func isEdit(path string) bool {
	kind := filekind.ByName(path)
	return kind.MakesCode() && kind != filekind.Script
}

// A lender gives a checkout what no commit holds.
type lender struct {
	revision *matrix.Revision
	omit     matrix.Paths
	// folders holds those of the workloads, and the compilers.
	folders []string
	// copies says that a command will write in the checkout, and so must find no link to the user's files.
	copies bool
}

// lend links into a checkout the files that git does not track, and the inputs that today's commands name.
func (s *Source) lend(ctx context.Context, r *matrix.Revision) error {
	l := lender{revision: r, omit: matrix.Paths{}, folders: s.paths(), copies: s.Builds}
	for _, path := range s.Omit {
		if abs, err := filepath.Abs(path); err == nil {
			if target, err := filepath.EvalSymlinks(abs); err == nil {
				l.omit[target] = true
			}
		}
	}
	r.Lent = matrix.Paths{}
	untracked := slices.DeleteFunc(slices.Sorted(maps.Keys(s.untracked)), isEdit)
	for _, top := range slices.Concat(slices.Sorted(maps.Keys(s.ignored)), untracked, s.Inputs()) {
		err := filepath.WalkDir(top, func(path string, d fs.DirEntry, err error) error {
			if err != nil || d.Name() == ".git" || l.omit.Covers(path) || results.IsStored(path) ||
				r.Lent.Covers(path) {
				return skip(d)
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			return l.give(path, d)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// give lends one entry, or lets the walk go into it.
func (l lender) give(path string, d fs.DirEntry) error {
	to := l.revision.Locate(path)
	inside := withinAny(path, l.folders) && !slices.Contains(l.folders, path)
	leads := slices.ContainsFunc(l.folders, func(folder string) bool { return within(folder, path) })
	if target, err := os.Readlink(to); err == nil && target == path {
		// The slot lent it to an earlier commit.
		l.revision.Lent[path] = true
		return skip(d)
	}
	if _, err := os.Lstat(to); err == nil || d.IsDir() && (leads || l.copies) || l.copies && !inside {
		return nil
	}
	if os.MkdirAll(filepath.Dir(to), 0o777) != nil {
		// The revision has a file where that folder is now.
		return skip(d)
	}
	if l.copies {
		return copyEntry(path, to, d)
	}
	l.revision.Lent[path] = true
	if err := os.Symlink(path, to); err != nil {
		return err
	}
	return skip(d)
}

func copyEntry(from, to string, d fs.DirEntry) error {
	if target, err := os.Readlink(from); err == nil {
		return os.Symlink(target, to)
	}
	if d.Type().IsRegular() {
		return workload.CopyFile(from, to)
	}
	return nil
}

func skip(d fs.DirEntry) error {
	if d != nil && d.IsDir() {
		return fs.SkipDir
	}
	return nil
}

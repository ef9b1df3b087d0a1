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
	"github.com/optbench/optbench/internal/fspath"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// isEdit reports whether a file that git neither tracks nor ignores is part of the change, rather than an input.
// A new script may be either. It counts as an input, because the base may need it in order to run.
func isEdit(path string) bool {
	kind := filekind.ByName(path)
	return kind.MakesCode() && kind != filekind.Script
}

// A lender gives a checkout the files of the working tree that no commit holds.
type lender struct {
	revision *matrix.Revision
	omit     matrix.Paths
	// folders holds the workloads' folders and the compilers' paths.
	folders []string
	// copies says that a command will write in the checkout. Files are then copied, so that it cannot reach the user's.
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
			if err != nil || !l.mayLend(path) {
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

func (l lender) mayLend(path string) bool {
	return filepath.Base(path) != ".git" && !l.omit.Covers(path) && !results.IsStored(path) &&
		!l.revision.Lent.Covers(path)
}

// give lends one file or folder. For a folder, it may instead return nil to let the walk go into it.
func (l lender) give(path string, d fs.DirEntry) error {
	to := l.revision.Locate(path)
	inWorkload := withinAny(path, l.folders) && !slices.Contains(l.folders, path)
	holdsWorkload := slices.ContainsFunc(l.folders, func(folder string) bool { return fspath.Holds(path, folder) })
	if target, err := os.Readlink(to); err == nil && target == path {
		// The slot lent it to an earlier commit.
		l.revision.Lent[path] = true
		return skip(d)
	}
	_, err := os.Lstat(to)
	exists := err == nil
	lentFileByFile := d.IsDir() && (holdsWorkload || l.copies)
	// Only what lies in a workload is worth a copy. The rest may be the user's whole build of a compiler.
	notWorthCopying := l.copies && !inWorkload
	if exists || lentFileByFile || notWorthCopying {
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

// skip returns the value that makes a walk pass over an entry.
func skip(d fs.DirEntry) error {
	if d != nil && d.IsDir() {
		return fs.SkipDir
	}
	return nil
}

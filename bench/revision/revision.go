//go:build linux

// Package revision turns the cells of a matrix into those of other commits.
package revision

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/internal/git"
	"github.com/optbench/optbench/matrix"
)

// A Source is the repository that a matrix's cells are made from.
type Source struct {
	*git.Repo
	matrix *matrix.Matrix
	cells  []matrix.Cell
	// Omit holds paths, such as the cache, that no checkout borrows.
	Omit []string
	// Builds says that a command will write in the checkouts.
	Builds bool

	ignored, untracked matrix.Paths
}

// Open finds the repository: that of dir, unless it is empty, and otherwise
// the first that holds one of the cells' workloads or compilers.
func Open(ctx context.Context, m *matrix.Matrix, cells []matrix.Cell, dir string) (*Source, error) {
	s := &Source{matrix: m, cells: cells}
	folders := []string{dir}
	if dir == "" {
		folders = append([]string{m.Dir}, s.paths()...)
	}
	var first error
	for _, folder := range folders {
		if info, err := os.Stat(folder); err == nil && !info.IsDir() {
			folder = filepath.Dir(folder)
		}
		repo, err := git.Open(ctx, folder)
		if s.Repo = repo; err == nil && len(s.used()) > 0 {
			ignored, untracked, err := s.Untracked(ctx)
			s.ignored, s.untracked = matrix.NewPaths(ignored), matrix.NewPaths(untracked)
			return s, errors.Join(err, s.checkPrebuilt(), s.checkEnclosing())
		} else if err == nil {
			err = fmt.Errorf(
				"no workload or compiler lies in %s, so all of its revisions are alike; name another repository with --repo, "+
					"or point a workload's dir at this one",
				repo.Root,
			)
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}

// paths lists the cells' folders, then their compilers.
func (s *Source) paths() []string {
	var folders, compilers []string
	for _, c := range s.cells {
		if c.Workload.Dir != "" && !slices.Contains(folders, c.Workload.Dir) {
			folders = append(folders, c.Workload.Dir)
		}
		if filepath.IsAbs(c.Compiler.CC) && !slices.Contains(compilers, c.Compiler.CC) {
			compilers = append(compilers, c.Compiler.CC)
		}
	}
	return append(folders, compilers...)
}

// used lists what the cells take from the repository: folders and compilers, and
// for a workload that lies beside it, sources and folders of headers.
func (s *Source) used() []string {
	paths := s.paths()
	for _, c := range s.cells {
		if w := c.Workload; w.Dir != "" && (&matrix.Revision{Root: s.Root}).Beside(w.Dir) {
			flags := slices.Concat(c.Compiler.Flags, c.FlagSet.Flags, w.OwnFlags())
			for _, path := range slices.Concat(w.Sources, driver.OptionValues(flags, "-I", "-isystem", "-iquote")) {
				paths = append(paths, driver.Within(w.Dir, path))
			}
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !within(path, s.Root) })
}

func within(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
}

// Borrows reports whether git does not track a path, so that every revision gets today's.
func (s *Source) Borrows(path string) bool {
	return s.ignored.Covers(path) || s.untracked.Covers(path)
}

// checkEnclosing refuses a workload whose copy would hold today's working tree whatever the revision.
func (s *Source) checkEnclosing() error {
	for _, c := range s.cells {
		if w := c.Workload; w.Dir != "" && w.Dir != s.Root && within(s.Root, w.Dir) && !within(c.Compiler.CC, s.Root) {
			return fmt.Errorf(
				"workload %q: its folder holds the repository %s, which cannot be swapped for a revision there; "+
					"point dir within or beside it, or leave the workload out with --only",
				w.Name,
				s.Root,
			)
		}
	}
	return nil
}

// Checkout puts a commit's files beneath slot, which may hold those of another.
func (s *Source) Checkout(ctx context.Context, commit, slot string) (*matrix.Revision, error) {
	r := &matrix.Revision{
		Commit: commit,
		Name:   git.Short(commit),
		Root:   s.Root,
		Copy:   filepath.Join(slot, filepath.Base(s.Root)),
	}
	if err := s.export(ctx, r, filepath.Join(slot, ".state")); err != nil {
		return nil, err
	}
	if err := s.lend(ctx, r); err != nil {
		return nil, fmt.Errorf("giving %s the files that git does not track: %w", r.Name, err)
	}
	return r, nil
}

// Inputs lists the files of the repository that the cells' commands name.
func (s *Source) Inputs() (paths []string) {
	seen := map[*matrix.Workload]bool{}
	for _, c := range s.cells {
		w := c.Workload
		if seen[w] || w.Dir == "" {
			continue
		}
		seen[w] = true
		words, commands := []string{w.Stdin}, slices.Concat(w.Setup, w.Prepare)
		for _, row := range w.Rows {
			commands = append(commands, row.Command)
		}
		for _, command := range commands {
			call, _ := command.Expand(w.Dir, os.Environ())
			words = append(words, call.Words...)
		}
		for _, word := range words {
			path := filepath.Join(w.Dir, word)
			info, err := os.Stat(path)
			if err == nil && info.Mode().IsRegular() && within(path, s.Root) && word != w.Binary &&
				!slices.Contains(w.Sources, word) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// Cells gives those that the source was opened for.
func (s *Source) Cells() []matrix.Cell { return s.cells }

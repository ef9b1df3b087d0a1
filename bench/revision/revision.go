//go:build linux

// Package revision turns the cells of a matrix into those of other commits.
package revision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/internal/fspath"
	"github.com/optbench/optbench/internal/git"
	"github.com/optbench/optbench/matrix"
)

// A Source is the repository that a matrix's cells are made from.
type Source struct {
	*git.Repo
	matrix *matrix.Matrix
	cells  []matrix.Cell
	// Omit holds paths, such as the cache, that are never lent to a checkout.
	Omit []string
	// Builds says that the command of bisect's --build will write in the checkouts.
	Builds bool

	ignored, untracked matrix.Paths
}

// Open finds the repository that holds dir. If dir is empty, it tries the matrix's folder, and then the cells'
// folders and compilers. It takes the first repository from which the cells use anything.
func Open(ctx context.Context, m *matrix.Matrix, cells []matrix.Cell, dir string) (*Source, error) {
	s := &Source{matrix: m, cells: cells}
	candidates := []string{dir}
	if dir == "" {
		candidates = append([]string{m.Dir}, s.paths()...)
	}
	var firstErr error
	for _, path := range candidates {
		err := s.openRepository(ctx, path)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		ignored, untracked, err := s.Untracked(ctx)
		s.ignored = matrix.NewPaths(ignored)
		s.untracked = matrix.NewPaths(untracked)
		return s, errors.Join(err, s.checkPrebuilt(), s.checkEnclosing())
	}
	return nil, firstErr
}

// openRepository sets Repo to the repository that holds a file or folder. It fails if the cells use nothing from it.
func (s *Source) openRepository(ctx context.Context, path string) (err error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		path = filepath.Dir(path)
	}
	s.Repo, err = git.Open(ctx, path)
	if err == nil && len(s.used()) == 0 {
		return fmt.Errorf("no workload or compiler lies in %s, so all of its revisions are alike; "+
			"name another repository with --repo, or point a workload's dir at this one", s.Root)
	}
	return err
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
	return slices.DeleteFunc(paths, func(path string) bool { return !fspath.Holds(s.Root, path) })
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return fspath.Holds(dir, path) })
}

// Borrows reports whether git does not track a path, so that every revision gets today's.
func (s *Source) Borrows(path string) bool {
	return s.ignored.Covers(path) || s.untracked.Covers(path)
}

// checkEnclosing refuses a workload whose copy would hold today's working tree whatever the revision.
func (s *Source) checkEnclosing() error {
	for _, c := range s.cells {
		if w := c.Workload; w.Dir != "" && w.Dir != s.Root && fspath.Holds(w.Dir, s.Root) &&
			!fspath.Holds(s.Root, c.Compiler.CC) {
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
		for _, word := range commandWords(w) {
			path := filepath.Join(w.Dir, word)
			info, err := os.Stat(path)
			isProgram := word == w.Binary || slices.Contains(w.Sources, word)
			if err == nil && info.Mode().IsRegular() && fspath.Holds(s.Root, path) && !isProgram {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// commandWords returns a workload's stdin, and the words of its hooks and measured commands.
func commandWords(w *matrix.Workload) []string {
	commands := slices.Concat(w.Setup, w.Prepare)
	for _, row := range w.Rows {
		commands = append(commands, row.Command)
	}
	words := []string{w.Stdin}
	for _, command := range commands {
		// A command that cannot be expanded fails when it is run.
		call, _ := command.Expand(w.Dir, os.Environ())
		words = append(words, call.Words...)
	}
	return words
}

// Cells returns the cells for which the source was opened.
func (s *Source) Cells() []matrix.Cell { return s.cells }

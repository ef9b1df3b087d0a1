//go:build linux

// Package workload executes a program with its files, hooks and output check,
// for training and timing alike, in a private copy of its folder.
package workload

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/optbench/optbench/matrix"
)

// A Tree is a snapshot of a workload's folder, from which each [Copy] is made.
//
// It lies at its original path beneath Root, whichever revision it is of. The folders above it
// hold links to their originals' other entries, so that "../include" still works. In a large
// folder, the bulk of the data is left where it is, behind links.
type Tree struct {
	Root, Dir string

	// origin is the original folder, or empty for embedded files.
	origin   string
	revision *matrix.Revision
	entries  listing
}

// Snapshot copies w's files beneath root. It leaves out version control, stored runs, and the files and folders at
// the paths in omit.
func Snapshot(ctx context.Context, w *matrix.Workload, root string, omit []string) (t *Tree, err error) {
	if w.Files != nil {
		t = &Tree{Root: root, Dir: filepath.Join(root, "corpus")}
		if err := os.CopyFS(t.Dir, w.Files); err != nil {
			return nil, err
		}
		t.entries, err = list(t.Dir, nil, nil)
		return t, err
	}
	source := &Tree{Dir: w.Revision.Locate(w.Dir), origin: w.Dir, revision: w.Revision}
	source.entries, err = list(source.Dir, omit, w.Revision)
	if err != nil {
		return nil, err
	}
	source.entries.markBulk()
	c, err := source.mirror(ctx, root, CopyOptions{linksBulk: true})
	if err != nil {
		return nil, err
	}
	return &Tree{Root: root, Dir: c.Dir, origin: w.Dir, revision: w.Revision, entries: source.entries}, nil
}

// mirror makes a copy that lies at its original path beneath root, amid links to its neighbours.
func (t *Tree) mirror(ctx context.Context, root string, o CopyOptions) (*Copy, error) {
	c := &Copy{Dir: filepath.Join(root, t.Original()), root: root, from: t, options: o}
	if err := os.MkdirAll(c.Dir, 0o777); err != nil {
		return nil, err
	}
	if err := t.surround(root); err != nil {
		return nil, err
	}
	return c, c.fill(ctx, 0, len(t.entries))
}

// surround fills the folders above a copy with links to the other entries of their originals.
func (t *Tree) surround(root string) error {
	folders := []string{t.origin}
	r := t.revision
	if r != nil && t.origin != "" && r.Beside(t.origin) {
		// The workload lies outside the repository. A relative path to the repository must reach the revision.
		folders = append(folders, r.Root)
		if err := os.MkdirAll(filepath.Dir(root+r.Root), 0o777); err != nil {
			return err
		}
		if err := linkUnlessPresent(r.Copy, root+r.Root); err != nil {
			return err
		}
	}
	for _, dir := range folders {
		for ; dir != "" && dir != "/"; dir = filepath.Dir(dir) {
			above := filepath.Dir(dir)
			if err := linkEntries(t.revision.Locate(above), filepath.Join(root, above)); err != nil {
				return err
			}
		}
	}
	return nil
}

// linkEntries makes a link in dir to each entry of the folder source, unless dir has an entry of that name.
func linkEntries(source, dir string) error {
	// A folder above the workload's need not be readable.
	entries, _ := os.ReadDir(source)
	for _, e := range entries {
		if err := linkUnlessPresent(filepath.Join(source, e.Name()), filepath.Join(dir, e.Name())); err != nil {
			return err
		}
	}
	return nil
}

func linkUnlessPresent(target, link string) error {
	err := os.Symlink(target, link)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// Original is the path of the folder that the tree stands for.
func (t *Tree) Original() string { return cmp.Or(t.origin, strings.TrimPrefix(t.Dir, t.Root)) }

// Path resolves a path that is relative to the tree.
func (t *Tree) Path(path string) string { return pathFrom(t.Dir, path) }

func pathFrom(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	// Join would resolve ".." without following links.
	return dir + "/" + path
}

// Portable turns the tree's paths in text into the original ones, which are
// the same in every run.
func (t *Tree) Portable(text string) string { return strings.ReplaceAll(text, t.Root, "") }

// CopyBeneath copies all of the snapshot's files beneath root, amid links to their neighbours.
// It returns the folder that holds them.
func (t *Tree) CopyBeneath(ctx context.Context, root string) (dir string, err error) {
	c, err := t.mirror(ctx, root, CopyOptions{})
	if err != nil {
		return "", err
	}
	return c.Dir, nil
}

// CopyForBuild copies the snapshot's files to dir, so that a build there cannot reach the user's files. A link
// that leads out of the folder is replaced by a copy of its target.
func (t *Tree) CopyForBuild(ctx context.Context, dir string, o CopyOptions) (*Copy, error) {
	o.alone = true
	c := &Copy{Dir: dir, from: t, options: o}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	return c, c.fill(ctx, 0, len(t.entries))
}

// Paths returns the original path of each entry.
func (t *Tree) Paths() iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, e := range t.entries {
			if !yield(t.Original() + "/" + e.path) {
				return
			}
		}
	}
}

// Has reports whether the original path of any entry passes a test.
func (t *Tree) Has(test func(path string) bool) bool {
	for path := range t.Paths() {
		if test(path) {
			return true
		}
	}
	return false
}

// Files lists the snapshot's regular files.
func (t *Tree) Files() (names []string) {
	for _, e := range t.entries {
		if e.mode.IsRegular() {
			names = append(names, e.path)
		}
	}
	return names
}

//go:build linux

// Package workload executes a program with its files, hooks and output check,
// for training and timing alike, in a private copy of its folder.
package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// Limits on a workload's folder, which is copied.
const (
	maxFiles = 500_000
	maxBytes = 32 << 30
)

// A Tree is a private copy of a workload's folder.
//
// It lies at its original path beneath Root, whichever revision it is of. The folders above it hold links
// to their originals' other entries, so that "../include" still works.
type Tree struct {
	Root, Dir string

	// origin is the original folder, or empty for embedded files.
	origin   string
	revision *matrix.Revision
	entries  []entry
}

// An entry is a file, folder or link, by its path in the tree.
type entry struct {
	path string
	mode fs.FileMode
}

// Snapshot copies w's files beneath root, but for version control, stored
// runs, and the files and folders at the paths in omit.
func Snapshot(ctx context.Context, w *matrix.Workload, root string, omit []string) (*Tree, error) {
	if w.Files != nil {
		t := &Tree{Root: root, Dir: filepath.Join(root, "corpus")}
		if err := os.CopyFS(t.Dir, w.Files); err != nil {
			return nil, err
		}
		return t, t.list(t.Dir, nil)
	}
	source := &Tree{Dir: w.Revision.Locate(w.Dir), origin: w.Dir, revision: w.Revision}
	if err := source.list(source.Dir, omit); err != nil {
		return nil, err
	}
	return source.Copy(ctx, root)
}

func (t *Tree) list(dir string, omit []string) error {
	var omitted []fs.FileInfo
	for _, path := range omit {
		if info, err := os.Stat(path); err == nil {
			omitted = append(omitted, info)
		}
	}
	var size int64
	return filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = d.Info()
		}
		switch {
		case path == dir:
			return err
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
			// What we cannot read, the program could not have read either.
			return nil
		case err != nil:
			return err
		case slices.Contains([]string{".git", ".hg", ".svn"}, d.Name()),
			slices.ContainsFunc(omitted, func(o fs.FileInfo) bool { return os.SameFile(o, info) }):
			if d.IsDir() {
				return fs.SkipDir
			}
			return nil
		case info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0, results.IsStored(path):
			return nil
		}
		if size += info.Size(); len(t.entries) >= maxFiles || size > maxBytes {
			return fmt.Errorf(
				"%s holds over %d files or %d GiB, too much to copy; point dir at the program's own folder",
				dir,
				maxFiles,
				maxBytes>>30,
			)
		}
		t.entries = append(t.entries, entry{strings.TrimPrefix(path[len(dir):], "/"), info.Mode()})
		return nil
	})
}

// Copy makes another tree beneath root. It holds the files of the snapshot,
// whatever has been added to t since.
func (t *Tree) Copy(ctx context.Context, root string) (*Tree, error) {
	c := &Tree{
		Root:     root,
		Dir:      filepath.Join(root, cmp.Or(t.origin, strings.TrimPrefix(t.Dir, t.Root))),
		origin:   t.origin,
		revision: t.revision,
	}
	if err := os.MkdirAll(c.Dir, 0o777); err != nil {
		return nil, err
	}
	if err := t.surround(root); err != nil {
		return nil, err
	}
	return c, t.fill(ctx, c, t.copyLink)
}

// surround fills the folders above a copy with links. From a workload that lies
// beside a repository, the way to that leads to the revision's files.
func (t *Tree) surround(root string) error {
	folders := []string{t.origin}
	if r := t.revision; r != nil && t.origin != "" && r.Beside(t.origin) {
		folders = append(folders, r.Root)
		if err := cmp.Or(
			os.MkdirAll(filepath.Dir(root+r.Root), 0o777),
			os.Symlink(r.Copy, root+r.Root),
		); err != nil &&
			!errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	for _, dir := range folders {
		for ; dir != "" && dir != "/"; dir = filepath.Dir(dir) {
			if err := linkEntries(
				t.revision.Locate(filepath.Dir(dir)),
				filepath.Join(root, filepath.Dir(dir)),
			); err != nil {
				return err
			}
		}
	}
	return nil
}

// CopyAlone copies the snapshot's files to dir, with no way out to the user's:
// a link that leads out of the folder is replaced by what it leads to.
func (t *Tree) CopyAlone(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return t.fill(ctx, &Tree{Dir: dir}, func(from, to string, c *Tree) error {
		target, err := filepath.EvalSymlinks(from)
		if err != nil || strings.HasPrefix(target+"/", t.Dir+"/") {
			return t.copyLink(from, to, c)
		}
		if info, err := os.Stat(target); err != nil || !info.IsDir() {
			return CopyFile(target, to)
		}
		outside := &Tree{Dir: target}
		if err := errors.Join(outside.list(target, []string{t.Root}), os.Mkdir(to, 0o777)); err != nil {
			return err
		}
		return outside.fill(ctx, &Tree{Dir: to}, outside.copyLink)
	})
}

func (t *Tree) fill(ctx context.Context, c *Tree, copyLink func(from, to string, c *Tree) error) error {
	for _, e := range t.entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		from, to := filepath.Join(t.Dir, e.path), filepath.Join(c.Dir, e.path)
		var err error
		switch {
		case e.mode.IsDir():
			err = os.Mkdir(to, 0o777)
		case e.mode.IsRegular():
			err = CopyFile(from, to)
		default:
			err = copyLink(from, to, c)
		}
		if err == nil {
			c.entries = append(c.entries, e)
		} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

// copyLink keeps a link that points into the folder pointing into the copy.
func (t *Tree) copyLink(from, to string, c *Tree) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	if resolved, err := filepath.EvalSymlinks(target); err == nil && filepath.IsAbs(target) {
		if rest, inside := strings.CutPrefix(resolved+"/", t.Dir+"/"); inside {
			target = filepath.Join(c.Dir, rest)
		}
	}
	return os.Symlink(target, to)
}

// linkEntries gives the folder to a link for each entry of from that it lacks.
func linkEntries(from, to string) error {
	// A folder above the workload's need not be readable.
	entries, _ := os.ReadDir(from)
	for _, e := range entries {
		if err := os.Symlink(
			filepath.Join(from, e.Name()),
			filepath.Join(to, e.Name()),
		); err != nil &&
			!errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// A file of this size is flushed once copied, or the kernel would write it out
// in the middle of a measurement.
const flushSize = 64 << 20

// CopyFile copies a file to a new one, with its permissions and its time.
func CopyFile(from, to string) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	info, err := src.Stat()
	if err != nil {
		return err
	}
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	if _, err = io.Copy(dst, src); err == nil && info.Size() >= flushSize {
		err = dst.Sync()
	}
	return errors.Join(err, dst.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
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

// Path resolves a path that is relative to the tree.
func (t *Tree) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	// Join would resolve ".." without following links.
	return t.Dir + "/" + path
}

// Portable turns the tree's paths in text into the original ones, which are
// the same in every run.
func (t *Tree) Portable(text string) string { return strings.ReplaceAll(text, t.Root, "") }

// Digest covers the names and content of the snapshot's files, and of what its
// links lead to. It leaves out the original at the path except.
func (t *Tree) Digest(store *cache.Store, except string) (cache.Key, error) {
	var parts []string
	for _, e := range t.entries {
		if e.mode.IsDir() || filepath.Join(t.origin, e.path) == except {
			continue
		}
		digest, err := store.Digest(t.Path(e.path))
		if e.mode&fs.ModeSymlink != 0 {
			digest, err = t.digestOutside(store, t.Path(e.path))
		}
		if err != nil {
			return "", err
		}
		parts = append(parts, e.path, string(digest))
	}
	return cache.NewKey(parts...), nil
}

// digestOutside covers a file by its content, and a folder beyond the tree by
// its files' sizes and times.
func (t *Tree) digestOutside(store *cache.Store, path string) (cache.Key, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return cache.Absent, nil //nolint:nilerr // A word that names no file is no input.
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() || strings.HasPrefix(path+"/", t.Dir+"/") {
		return store.Digest(path)
	}
	if path = t.Portable(path); path == "" || path == "/" {
		return cache.Absent, nil
	}
	var parts []string
	err = filepath.WalkDir(path, func(name string, d fs.DirEntry, err error) error {
		if len(parts) >= maxFiles {
			return fs.SkipAll
		}
		if err == nil && !d.IsDir() {
			if info, err := os.Stat(name); err == nil {
				parts = append(parts, fmt.Sprint(name, info.Size(), info.ModTime().UnixNano()))
			}
		}
		return nil
	})
	return cache.NewKey(parts...), err
}

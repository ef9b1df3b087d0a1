//go:build linux

package workload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/optbench/optbench/internal/fspath"
)

// CopyOptions say how a [Copy] is made.
type CopyOptions struct {
	// OnDemand leaves placeholders for the bulk of a large folder. All that
	// runs in the copy must then be observed, with the copy as its Files.
	OnDemand bool
	// Skip, unless nil, says which entries to leave out, by their paths in the folder.
	Skip func(name string, isDir bool) bool
	// Placed, unless nil, is called for each file or link once it is there, and for each placeholder.
	Placed func(path string) error

	// linksBulk makes links to the bulk in place of copies. Only the snapshot uses it, since nothing writes there.
	linksBulk bool
	// alone replaces the links that lead out of the folder by copies.
	alone bool
}

// A Copy is a copy of a [Tree] that builds and programs may change.
type Copy struct {
	Dir string
	// root is the folder beneath which Dir lies at its original path. It is empty for a copy that stands alone.
	root    string
	from    *Tree
	options CopyOptions

	// mu guards the fields below, and the files while they are placed.
	mu sync.Mutex
	// placed lists the regular files that were copied.
	placed []string
	// pending holds the placeholders, by path.
	pending map[string]placeholder
	// tripwire is nil unless the copy is sealed.
	tripwire *tripwire
}

// fill places the tree's entries from index first up to index end. Their parent folder must exist.
func (c *Copy) fill(ctx context.Context, first, end int) error {
	for i := first; i < end; i = c.from.entries[i].end {
		if err := ctx.Err(); err != nil {
			return err
		}
		e := c.from.entries[i]
		var err error
		switch {
		case c.options.Skip != nil && c.options.Skip(e.path, e.mode.IsDir()):
			continue
		case c.options.linksBulk && e.bulk:
			err = os.Symlink(c.from.Path(e.path), c.path(e.path))
		case c.options.OnDemand && c.mayWait(e):
			err = c.postpone(i)
		default:
			err = c.place(ctx, i)
		}
		if err != nil && !isUnreadable(err) {
			return err
		}
	}
	return nil
}

// place copies one entry.
func (c *Copy) place(ctx context.Context, index int) (err error) {
	e := c.from.entries[index]
	from, to := c.from.Path(e.path), c.path(e.path)
	switch {
	case e.mode.IsDir():
		if err := os.Mkdir(to, 0o777); err != nil {
			return err
		}
		return c.fill(ctx, index+1, e.end)
	case e.mode.IsRegular():
		err = c.placeFile(e, from, to)
	case c.options.alone && c.leadsOut(from):
		err = c.placeTarget(ctx, from, to)
	default:
		err = c.placeLink(from, to)
	}
	if err != nil {
		return err
	}
	return c.announce(to)
}

func (c *Copy) announce(path string) error {
	if c.options.Placed == nil {
		return nil
	}
	return c.options.Placed(path)
}

func (c *Copy) placeFile(e entry, from, to string) error {
	if isExecutable(e.mode) {
		defer holdOffForks()()
	}
	err := CopyFile(from, to)
	// The snapshot has no copy of the bulk, so the user may have changed the file since it was listed.
	if e.bulk && !errors.Is(err, fs.ErrPermission) && !e.matchesFile(to) {
		return fmt.Errorf("%s changed during the run; run again", filepath.Join(c.from.Original(), e.path))
	}
	if err == nil {
		c.placed = append(c.placed, e.path)
	}
	return err
}

func isExecutable(mode fs.FileMode) bool { return mode&0o111 != 0 }

// placeLink copies a link. If the link points into the folder, its copy points into the copy.
func (c *Copy) placeLink(from, to string) error {
	if c.from.revision.IsLoan(from) {
		from = c.from.revision.Original(from)
	}
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	if name, inside := c.from.nameOfTarget(target); inside && filepath.IsAbs(target) {
		target = filepath.Join(c.Dir, name)
	}
	return os.Symlink(target, to)
}

// nameOfTarget resolves a path, and reports whether it leads into the folder. If so, name is the target's path
// relative to the folder.
func (t *Tree) nameOfTarget(path string) (name string, inside bool) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", false
	}
	for _, dir := range []string{t.Dir, t.revision.Locate(t.origin), t.origin} {
		if dir != "" && fspath.Holds(dir, target) {
			return "." + target[len(dir):], true
		}
	}
	return "", false
}

// leadsOut reports whether a link of the tree leads to something beyond the folder.
func (c *Copy) leadsOut(link string) bool {
	_, inside := c.from.nameOfTarget(link)
	_, err := os.Stat(link)
	return err == nil && !inside
}

// placeTarget copies the file or the whole folder that a link leads to.
func (c *Copy) placeTarget(ctx context.Context, link, to string) error {
	target, err := filepath.EvalSymlinks(link)
	if err != nil {
		return err
	}
	if !isFolder(target) {
		return CopyFile(target, to)
	}
	entries, err := list(target, []string{c.from.Root, c.Dir}, nil)
	if err != nil {
		return err
	}
	outside := &Tree{Dir: target, entries: entries}
	if err := os.Mkdir(to, 0o777); err != nil {
		return err
	}
	whole := Copy{Dir: to, from: outside, options: CopyOptions{Placed: c.options.Placed}}
	return whole.fill(ctx, 0, len(outside.entries))
}

// path resolves a path that is relative to the copy.
func (c *Copy) path(name string) string { return pathFrom(c.Dir, name) }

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
	_, err = io.Copy(dst, src)
	if err == nil && info.Size() >= flushSize {
		err = dst.Sync()
	}
	return errors.Join(err, dst.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

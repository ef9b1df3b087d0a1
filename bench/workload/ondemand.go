//go:build linux

package workload

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/internal/fspath"
)

// The bulk of a large folder is copied only when something uses it. Until then the copy has
// placeholders: an empty folder for a folder, and a sparse file of the right size for a file.
// An observer replaces each placeholder just before a process uses it.
//
// Timed executions are not observed. Before they start, the remaining placeholders
// become links to a tripwire, which shows afterwards whether a process followed one.

// A placeholder stands for an entry of the tree.
type placeholder struct {
	index int
	// seen says that a process has asked about it.
	seen bool
}

// mayWait reports whether an entry is worth a placeholder.
func (c *Copy) mayWait(e entry) bool {
	if e.mode.Type() == fs.ModeSymlink {
		return c.options.alone && c.leadsOut(c.from.Path(e.path))
	}
	return e.bulk && (e.mode.IsDir() || e.size >= bulkyBytes)
}

// postpone makes a placeholder for the entry at an index.
func (c *Copy) postpone(index int) error {
	name := c.from.entries[index].path
	info, err := os.Stat(c.from.Path(name))
	if err != nil {
		return err
	}
	path := c.path(name)
	if info.IsDir() {
		err = os.Mkdir(path, 0o777)
	} else {
		err = c.placeSparseFile(path, info)
	}
	if err != nil {
		return err
	}
	if c.pending == nil {
		c.pending = map[string]placeholder{}
	}
	c.pending[path] = placeholder{index: index}
	return nil
}

// placeSparseFile makes a file without content that has the size, the permissions and the time of another.
func (c *Copy) placeSparseFile(path string, like fs.FileInfo) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, like.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	err = errors.Join(f.Truncate(like.Size()), f.Close(), os.Chtimes(path, like.ModTime(), like.ModTime()))
	if err != nil {
		return err
	}
	return c.announce(path)
}

// complete replaces a placeholder with the real entry. The entries of a folder may get placeholders in turn.
func (c *Copy) complete(path string) error {
	index := c.pending[path].index
	delete(c.pending, path)
	if err := os.Remove(path); err != nil {
		return err
	}
	if err := c.place(context.Background(), index); !isUnreadable(err) {
		return err
	}
	return nil
}

// Provide implements [trace.Files].
func (c *Copy) Provide(path string, use trace.Use) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	p, isPending := c.pending[path]
	isFile := isPending && !isFolder(path) && c.tripwire == nil
	switch {
	case isFile && use.Has(trace.Removed):
		delete(c.pending, path)
	case isFile && use == trace.Looked:
		c.pending[path] = placeholder{index: p.index, seen: true}
	case use.Has(trace.Written):
		// A folder may be about to move, with all that is in it.
		return c.completeWithin(path)
	case isPending:
		return c.complete(path)
	}
	return nil
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// ProvideAll implements [trace.Files].
func (c *Copy) ProvideAll() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.completeWithin(c.Dir)
}

// completeWithin replaces every placeholder at or beneath a path, and makes no new ones.
func (c *Copy) completeWithin(dir string) error {
	onDemand := c.options.OnDemand
	c.options.OnDemand = false
	defer func() { c.options.OnDemand = onDemand }()
	for path := range c.pending {
		if fspath.Holds(dir, path) {
			if err := c.complete(path); err != nil {
				return err
			}
		}
	}
	return nil
}

// reach replaces the placeholders on the way to a path in the copy, so that optbench itself can use the path.
func (c *Copy) reach(path string) error {
	if !fspath.Holds(c.Dir, path) || path == c.Dir {
		return nil
	}
	if err := c.reach(filepath.Dir(path)); err != nil {
		return err
	}
	return c.Provide(path, trace.Read)
}

// seal readies the copy for processes that are not observed.
func (c *Copy) seal() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.options.OnDemand = false
	if len(c.pending) == 0 {
		return nil
	}
	c.tripwire = newTripwire()
	if c.tripwire == nil {
		return c.completeWithin(c.Dir)
	}
	for _, path := range slices.Collect(maps.Keys(c.pending)) {
		var err error
		if c.pending[path].seen {
			err = c.complete(path)
		} else {
			err = errors.Join(os.Remove(path), os.Symlink(c.tripwire.path, path))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// tripped reports whether a process has tried to use a file that a sealed copy lacks.
func (c *Copy) tripped() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.pending) > 0 && c.tripwire != nil && c.tripwire.followed()
}

func (c *Copy) removeTripwire() {
	if c.tripwire != nil {
		_ = os.Remove(c.tripwire.path)
	}
}

// A tripwire is a link to nowhere. Following a link sets its access time, which costs
// other executions nothing. It lies in memory, since disks are often mounted with noatime.
type tripwire struct{ path string }

// newTripwire returns an armed tripwire, or nil if tripwires do not work on this host.
func newTripwire() *tripwire {
	w := &tripwire{"/dev/shm/optbench-" + rand.Text()}
	if os.Symlink("/proc/optbench/not-copied", w.path) == nil && w.works() && w.arm() == nil {
		return w
	}
	_ = os.Remove(w.path)
	return nil
}

// works follows the link, and reports whether the file system recorded that.
func (w *tripwire) works() bool {
	if w.arm() != nil {
		return false
	}
	_, _ = os.Stat(w.path)
	return w.followed()
}

// arm sets the link's times to zero.
func (w *tripwire) arm() error { return unix.Lutimes(w.path, make([]unix.Timeval, 2)) }

func (w *tripwire) followed() bool {
	var stat unix.Stat_t
	return unix.Lstat(w.path, &stat) != nil || stat.Atim.Sec != 0
}

package cache

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// A Workspace is a run's private folder, on the store's file system.
type Workspace struct {
	Dir  string
	lock *flock.Flock
}

// NewWorkspace also removes the workspaces of runs that were killed.
func (s *Store) NewWorkspace() (*Workspace, error) {
	entries, err := os.ReadDir(s.path(workDir))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		// A new folder may not be locked yet.
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute {
			if w, err := claim(s.path(workDir, entry.Name())); err == nil {
				_ = w.Remove()
			}
		}
	}
	dir, err := os.MkdirTemp(s.path(workDir), "")
	if err != nil {
		return nil, err
	}
	return claim(dir)
}

func claim(dir string) (*Workspace, error) {
	w := &Workspace{dir, flock.New(filepath.Join(dir, "lock"))}
	locked, err := w.lock.TryLock()
	if err == nil && !locked {
		err = errors.New(dir + " is in use")
	}
	return w, err
}

// Remove deletes the workspace.
func (w *Workspace) Remove() error { return errors.Join(RemoveAll(w.Dir), w.lock.Unlock()) }

// ClaimTree waits until no other build uses dir, and empties it. So does release.
func ClaimTree(ctx context.Context, dir string) (release func(), err error) {
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _, _ = RemoveAll(dir), lock.Unlock() }, RemoveAll(dir)
}

// RemoveAll deletes a tree, even where a program left folders read-only.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

//go:build linux

package cache

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// A Workspace is a run's private folder on the host's disk. While it lasts,
// nothing that the run gets from the store, or puts there, is pruned.
type Workspace struct {
	Dir   string
	store *Store
	lease *lease
}

// NewWorkspace creates a workspace. It also removes the workspaces of runs that were killed.
func (s *Store) NewWorkspace() (*Workspace, error) {
	if err := s.sweep(); err != nil {
		return nil, err
	}
	l, err := s.newLease(workDir)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	s.leases = append(s.leases, l)
	s.mu.Unlock()
	w := &Workspace{filepath.Join(l.local, "run"), s, l}
	if err := os.Mkdir(w.Dir, 0o700); err != nil {
		return nil, errors.Join(err, w.Remove())
	}
	return w, nil
}

// Remove deletes the workspace. A second call does nothing. If the store has outgrown its limit,
// Remove prunes it first, while the workspace's lease still protects what this run used.
func (w *Workspace) Remove() error {
	s := w.store
	s.mu.Lock()
	index := slices.Index(s.leases, w.lease)
	if index < 0 {
		s.mu.Unlock()
		return nil
	}
	s.leases = slices.Delete(s.leases, index, index+1)
	grown := s.grown
	s.grown = false
	s.mu.Unlock()

	var err error
	if grown {
		err = s.keepLimit()
	}
	return errors.Join(err, w.lease.end())
}

// ClaimTree waits until nothing else on this host uses dir, and deletes what is left there. Release deletes dir
// again, and lets others claim it. After an error, nothing is claimed and release is nil.
func ClaimTree(ctx context.Context, dir string) (release func(), err error) {
	const poll = 50 * time.Millisecond
	lock := treeLock(dir)
	if _, err := lock.TryLockContext(ctx, poll); err != nil {
		return nil, err
	}
	if err := RemoveAll(dir); err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return func() {
		_ = RemoveAll(dir)
		_ = lock.Unlock()
	}, nil
}

func treeLock(dir string) *flock.Flock { return flock.New(dir + ".lock") }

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

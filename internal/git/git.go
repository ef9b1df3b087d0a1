// Package git reads a repository and copies its revisions elsewhere. Only
// [Repo.Fetch] writes to the repository, and nothing writes to its working tree.
package git

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
)

// A Repo is a repository with a working tree.
type Repo struct {
	// Root is the top of the working tree, with no links in it.
	Root string

	top module
}

// Open finds the repository that holds dir.
func Open(ctx context.Context, dir string) (*Repo, error) {
	out, err := command{dir: dir}.run(ctx, "rev-parse", "--show-toplevel", "--absolute-git-dir")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	root, gitDir, _ := strings.Cut(out, "\n")
	r := &Repo{Root: root, top: module{root: root, gitDir: gitDir, checkedOut: true}}
	r.top = r.top.withStore(r.keptStore())
	return r, nil
}

func (r *Repo) git(ctx context.Context, args ...string) (string, error) {
	return r.top.git(ctx, args...)
}

// Unreadable returns git's reason if dir lies in a repository that git will not read, such as another user's.
func Unreadable(ctx context.Context, dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	for above := dir; !exists(filepath.Join(above, ".git")); above = filepath.Dir(above) {
		if above == "/" {
			return nil
		}
	}
	_, err = Open(ctx, dir)
	return err
}

// Head returns the commit checked out in dir, or "" if there is none, and
// whether tracked files have been edited since.
func Head(ctx context.Context, dir string) (commit string, dirty bool) {
	r, err := Open(ctx, dir)
	if err != nil {
		return "", false
	}
	commit, err = r.git(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
	if err != nil {
		return "", false
	}
	changed, err := r.Changed(ctx, commit, "")
	return commit, err != nil || len(changed) > 0
}

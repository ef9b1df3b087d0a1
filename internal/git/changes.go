package git

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Changed lists, in order, the tracked files whose content or mode differs between
// two commits or, if the second is empty, between a commit and the working tree.
// A submodule's files are listed singly. If one of its commits is missing, the submodule is one entry.
func (r *Repo) Changed(ctx context.Context, from, to string) ([]string, error) {
	old, now := version{commit: from}, version{commit: to, working: to == ""}
	paths, err := changed(ctx, r.top, old, now)
	if err == nil {
		return paths, nil
	}
	// A partial clone may lack even the list of a commit's files.
	scratch, err := os.MkdirTemp("", "optbench-git-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	s := store(scratch)
	m := r.top.withStore(s)
	for _, commit := range []string{from, cmp.Or(to, "HEAD")} {
		if _, err := s.tree(ctx, m, commit); err != nil {
			return nil, err
		}
	}
	return changed(ctx, m, old, now)
}

func changed(ctx context.Context, m module, from, to version) ([]string, error) {
	c := comparison{before: tree{}, after: tree{}}
	if err := c.add(ctx, m, from, to); err != nil {
		return nil, err
	}
	return c.differences(), nil
}

// A version is a module's files in a commit or in the working tree. The zero version has none.
type version struct {
	commit  string
	working bool
}

func (v version) list(ctx context.Context, m module) (tree, error) {
	switch {
	case v.working:
		return m.workingTree(ctx)
	case v.commit != "":
		return m.tree(ctx, v.commit)
	}
	return nil, nil
}

// of returns the version of a submodule that an entry of v stands for.
func (v version) of(sub module, e entry) version {
	switch {
	case e.mode != gitlink:
		return version{}
	case v.working && sub.checkedOut:
		return version{working: true}
	}
	return version{commit: e.id}
}

// A comparison holds the files of two versions by absolute path, including the files of submodules.
type comparison struct{ before, after tree }

func (c comparison) add(ctx context.Context, m module, from, to version) error {
	before, err := from.list(ctx, m)
	if err != nil {
		return err
	}
	after, err := to.list(ctx, m)
	if err != nil {
		return err
	}
	// Each submodule, with a commit that says where git keeps it.
	submodules := map[string]string{}
	record := func(all, entries tree, commit string) {
		for name, e := range entries {
			if e.mode == gitlink {
				submodules[name] = commit
			} else {
				all[m.path(name)] = e
			}
		}
	}
	record(c.after, after, cmp.Or(to.commit, "HEAD"))
	record(c.before, before, from.commit)
	for name, commit := range submodules {
		sub := m.submodule(ctx, commit, name)
		old, now := from.of(sub, before[name]), to.of(sub, after[name])
		if old == now {
			continue
		}
		if err := c.add(ctx, sub, old, now); err != nil {
			// Its files cannot be listed, so the whole submodule counts as changed.
			c.before[sub.root] = entry{mode: gitlink}
		}
	}
	return ctx.Err()
}

func (c comparison) differences() []string {
	differs := map[string]bool{}
	for _, entries := range []tree{c.before, c.after} {
		for path := range entries {
			if c.before[path] != c.after[path] {
				differs[path] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(differs))
}

// Untracked lists what the working tree and its submodules hold beyond any
// commit: what git ignores, and the rest. A wholly ignored folder is one entry.
func (r *Repo) Untracked(ctx context.Context) (ignored, others []string, err error) {
	if ignored, err = r.top.untracked(ctx, "--ignored", "--directory"); err != nil {
		return nil, nil, err
	}
	others, err = r.top.untracked(ctx)
	return ignored, others, err
}

// untracked lists the module's untracked files. The options are added to `git ls-files`.
func (m module) untracked(ctx context.Context, options ...string) (paths []string, err error) {
	out, err := m.git(ctx, append([]string{"ls-files", "-z", "--exclude-standard", "--others"}, options...)...)
	if err != nil {
		return nil, err
	}
	for _, name := range names(out) {
		paths = append(paths, m.path(name))
	}
	x, err := readIndex(ctx, m.command())
	if err != nil {
		return nil, err
	}
	for _, name := range x.entries.submodules() {
		if sub, ok := m.checkedOutAt(ctx, name); ok {
			more, err := sub.untracked(ctx, options...)
			if err != nil {
				return nil, err
			}
			paths = append(paths, more...)
		}
	}
	return paths, nil
}

// Edited reports whether a file differs from its version in HEAD, or is not in HEAD.
func (r *Repo) Edited(ctx context.Context, path string) (bool, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || !strings.HasPrefix(path, r.Root+"/") {
		return true, err
	}
	out, err := r.git(ctx, "status", "--porcelain", "--no-renames", "--ignored", "--untracked-files=all", "--", path)
	return out != "", err
}

// Tracked lists the files of the working tree that git knows, without those of submodules.
func (r *Repo) Tracked(ctx context.Context) (paths []string, err error) {
	out, err := r.top.git(ctx, "ls-files", "-z")
	for _, name := range names(out) {
		paths = append(paths, r.top.path(name))
	}
	return paths, err
}

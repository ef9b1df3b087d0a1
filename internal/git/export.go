package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Export makes dir hold a commit's files as the working tree holds its own: as sparse, with the
// same submodules, and with the contents of LFS where that has contents. If dir holds an earlier
// export, only what differs is touched, so that a build there is incremental.
//
// Its bookkeeping goes in the folder state, and so does whatever it fetches because the clone
// lacks it. What cannot be fetched is left out, and the error is then an [*Incomplete].
func (r *Repo) Export(ctx context.Context, commit, dir, state string) error {
	dir, errDir := filepath.Abs(dir)
	state, errState := filepath.Abs(state)
	if err := errors.Join(errDir, errState); err != nil {
		return err
	}
	p, err := r.plan(ctx, commit, store(filepath.Join(state, "fetched")))
	if err != nil {
		return err
	}
	if err := p.write(ctx, dir, state); err != nil {
		return err
	}
	return p.incomplete()
}

// Fetch gets what an export of the commit needs and the clone lacks, so that the export needs no
// remote. It keeps that in a folder of its own within .git. Its error may be an [*Incomplete].
func (r *Repo) Fetch(ctx context.Context, commit string) error {
	p, err := r.plan(ctx, commit, r.keptStore())
	if err != nil {
		return err
	}
	return p.incomplete()
}

func (r *Repo) plan(ctx context.Context, revision string, s store) (*plan, error) {
	commit, err := r.Resolve(ctx, revision)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "optbench-git-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	// [Repo.Changed] will also need the commits of submodules that are fetched now.
	r.top = r.top.withStore(s)
	p := planner{root: r.Root, commit: commit, store: s, scratch: scratch}
	entries, err := s.tree(ctx, r.top, commit)
	if err != nil {
		const what = "its list of files in this partial clone"
		return nil, errors.New(p.notHere(what, err, r.top, "ls-tree", "-r", commit))
	}
	return p.plan(ctx, r.top, commit, entries)
}

func (p *plan) incomplete() error {
	if gaps := p.allGaps(); gaps != nil {
		return &Incomplete{Gaps: gaps}
	}
	return nil
}

// write brings dir, which is empty or as an earlier plan left it, into line with this one.
func (p *plan) write(ctx context.Context, dir, state string) error {
	if err := errors.Join(os.MkdirAll(dir, 0o777), os.MkdirAll(state, 0o777)); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	c := p.module.commandWithIndex(dir, filepath.Join(state, "index"))
	if err := p.replaceIndex(ctx, c, root, state); err != nil {
		return err
	}
	var byGit []string
	for _, name := range slices.Sorted(maps.Keys(p.entries)) {
		reason, isGap := p.gaps[name]
		found, inLFS := p.contents[name]
		switch e := p.entries[name]; {
		case e.mode == gitlink:
			err = p.writeSubmodule(ctx, root, name, state)
		case isGap:
			// A compiler that reads this placeholder stops, and prints the reason.
			err = writeFile(root, name, e.mode, strings.NewReader("#error "+reason+"\n"))
		case inLFS:
			err = writeContents(root, name, e.mode, found)
		default:
			byGit = append(byGit, name)
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	_, err = c.reading(nameList(byGit)).run(ctx, "checkout-index", "--force", "--index", "-z", "--stdin")
	return err
}

func submoduleState(state, name string) string {
	return filepath.Join(state, "module-"+url.PathEscape(name))
}

// replaceIndex removes the files of the earlier export that differ, and lists the plan's in their place.
func (p *plan) replaceIndex(ctx context.Context, c command, root *os.Root, state string) error {
	earlier, err := readIndex(ctx, c)
	if err != nil {
		return err
	}
	added := maps.Clone(p.entries)
	// git would try to read attributes that are not here.
	maps.DeleteFunc(added, func(name string, _ entry) bool { return isAttributes(name) })
	maps.Copy(added, p.attributes)
	var removed []string
	for name, e := range earlier.entries {
		if p.entries[name] == e || e.mode == gitlink && p.submodules[name] != nil {
			delete(added, name)
			continue
		}
		removed = append(removed, name)
		if err := errors.Join(removeEntry(root, name), os.RemoveAll(submoduleState(state, name))); err != nil {
			return err
		}
	}
	_, err = c.reading(nameList(removed)).run(ctx, "update-index", "--force-remove", "-z", "--stdin")
	if err != nil {
		return err
	}
	return addToIndex(ctx, c, added)
}

// removeEntry removes a file or submodule, and then the folders that this leaves empty.
func removeEntry(root *os.Root, name string) error {
	// What cannot be reached is gone, or lies behind a link that is not ours to follow.
	if _, err := root.Lstat(name); err == nil {
		if err := root.RemoveAll(name); err != nil {
			return err
		}
	}
	removeEmptyFolders(root, filepath.Dir(name))
	return nil
}

// removeEmptyFolders removes a folder and those above it, until one is not empty.
func removeEmptyFolders(root *os.Root, dir string) {
	for ; dir != "." && isFolder(root, dir); dir = filepath.Dir(dir) {
		if root.Remove(dir) != nil {
			return
		}
	}
}

func isFolder(root *os.Root, name string) bool {
	info, err := root.Lstat(name)
	return err == nil && info.IsDir()
}

// makeFolder makes a folder and its parents. It replaces any other file in its way, such as a link to the working tree.
func makeFolder(root *os.Root, name string) error {
	if name == "." {
		return nil
	}
	if err := makeFolder(root, filepath.Dir(name)); err != nil || isFolder(root, name) {
		return err
	}
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	return root.Mkdir(name, 0o777)
}

func (p *plan) writeSubmodule(ctx context.Context, root *os.Root, name, state string) error {
	if err := makeFolder(root, name); err != nil {
		return err
	}
	if sub := p.submodules[name]; sub != nil {
		return sub.write(ctx, filepath.Join(root.Name(), name), submoduleState(state, name))
	}
	return nil
}

func writeContents(root *os.Root, name string, m mode, c contents) error {
	info, err := root.Lstat(name)
	if err == nil && info.Mode().IsRegular() && c.standsFor(filepath.Join(root.Name(), name)) {
		return nil
	}
	source, err := os.Open(c.source)
	if err != nil {
		return fmt.Errorf("the contents of %s in Git LFS: %w", name, err)
	}
	defer source.Close()
	return writeFile(root, name, m, source)
}

func writeFile(root *os.Root, name string, m mode, from io.Reader) error {
	if err := makeFolder(root, filepath.Dir(name)); err != nil {
		return err
	}
	if err := root.RemoveAll(name); err != nil {
		return err
	}
	permissions := fs.FileMode(0o666)
	if m == executable {
		permissions = 0o777
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return errors.Join(err, file.Close())
}

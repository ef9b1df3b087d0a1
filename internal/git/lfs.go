package git

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// contents says where the real contents of a file in LFS are.
type contents struct {
	pointer
	// source is a file that holds them.
	source string
}

// gatherContents finds contents for the commit's files of LFS wherever the working tree has contents.
func (p *planner) gatherContents(ctx context.Context, result *plan, commit string, working index) error {
	m := result.module
	pointers, err := p.pointersOf(ctx, result)
	if err != nil {
		return err
	}
	now, err := m.workingLFS(ctx, working, pointers)
	if err != nil {
		return err
	}
	for name := range now.pointers {
		if _, isPointer := pointers[name]; !isPointer && result.entries[name].mode.isFile() {
			result.gaps[name] = fmt.Sprintf("%s has the contents of %s, but the working tree has only "+
				"its pointer of Git LFS; run `git lfs pull`, or set `lfs: true` for GitHub's checkout",
				Short(p.commit), p.name(m.path(name)))
		}
	}
	for name, found := range pointers {
		switch {
		case !now.wantsContents(name, result.entries[name]):
			delete(pointers, name)
		case found.extended:
			delete(pointers, name)
			result.gaps[name] = fmt.Sprintf("%s keeps %s through an extension of Git LFS, which optbench cannot undo; "+
				"commit the file without one", Short(p.commit), p.name(m.path(name)))
		}
	}
	if len(pointers) == 0 {
		return nil
	}
	folders, err := m.lfsFolders(ctx)
	if err != nil {
		return err
	}
	// find moves to the plan each of the pointers whose contents are here.
	find := func() {
		for name, wanted := range pointers {
			if source := wanted.findIn(folders, m.path(name)); source != "" {
				result.contents[name] = contents{wanted, source}
				delete(pointers, name)
			}
		}
	}
	find()
	if len(pointers) == 0 {
		return nil
	}
	failure := p.store.fetchLFS(ctx, m, slices.Collect(maps.Values(pointers)), commit)
	find()
	for name := range pointers {
		what := "its version of " + p.name(m.path(name)) + " in Git LFS"
		result.gaps[name] = p.notHere(what, failure, m, "lfs", "fetch", "origin", commit)
	}
	return nil
}

// pointersOf reads the planned files that are pointers, by the commit's attributes or by today's.
func (p *planner) pointersOf(ctx context.Context, result *plan) (map[string]pointer, error) {
	var files []string
	for name, e := range result.entries {
		if _, isGap := result.gaps[name]; e.mode.isFile() && !isGap {
			files = append(files, name)
		}
	}
	slices.Sort(files)
	dir, err := os.MkdirTemp(p.scratch, "attributes")
	if err != nil {
		return nil, err
	}
	m := result.module
	c := m.commandWithIndex(dir, filepath.Join(dir, "index"))
	if err := addToIndex(ctx, c, result.attributes); err != nil {
		return nil, err
	}
	tracked, err := trackedByLFS(ctx, c, files, "--cached")
	if err != nil {
		return nil, err
	}
	if m.checkedOut {
		files = slices.DeleteFunc(files, func(name string) bool { return !exists(m.path(name)) })
		today, err := trackedByLFS(ctx, m.command(), files)
		if err != nil {
			return nil, err
		}
		maps.Copy(tracked, today)
	}
	var ids []string
	for name := range tracked {
		ids = append(ids, result.entries[name].id)
	}
	texts, err := m.smallBlobs(ctx, ids)
	pointers := map[string]pointer{}
	for name := range tracked {
		if found, ok := parsePointer(texts[result.entries[name].id]); ok {
			pointers[name] = found
		}
	}
	return pointers, err
}

// smallBlobs reads, by id, the blobs that are small enough to be pointers.
func (m module) smallBlobs(ctx context.Context, ids []string) (map[string]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	out, err := m.command().reading(lines(ids)).run(ctx, "cat-file", "--batch-check=%(objectname) %(objectsize)")
	if err != nil {
		return nil, err
	}
	var small []string
	var sizes []int
	for line := range strings.SplitSeq(out, "\n") {
		id, field, _ := strings.Cut(line, " ")
		if size, err := strconv.Atoi(field); err == nil && size < pointerLimit {
			small = append(small, id)
			sizes = append(sizes, size)
		}
	}
	if out, err = m.command().reading(lines(small)).run(ctx, "cat-file", "--batch=%(objectname)"); err != nil {
		return nil, err
	}
	texts := map[string]string{}
	for i, id := range small {
		// Each blob follows a line with its id, and has a newline added.
		_, out, _ = strings.Cut(strings.TrimPrefix(out, "\n"), "\n")
		texts[id], out = out[:sizes[i]], out[sizes[i]:]
	}
	return texts, nil
}

// workingLFS says how the working tree has its files of LFS.
type workingLFS struct {
	// pointers holds the names of the files that are only pointers, and contents holds the names of the rest.
	pointers, contents map[string]bool
	// pointerBlobs holds the blob ids of the files that are only pointers.
	pointerBlobs map[string]bool
	// pulled says that some file that is still in LFS has its contents.
	pulled bool
}

// workingLFS looks at the files that are in LFS now, and at the files that were in LFS in the commit.
func (m module) workingLFS(ctx context.Context, working index, were map[string]pointer) (workingLFS, error) {
	var files []string
	for name, e := range working.entries {
		if e.mode.isFile() && !working.leftOut[name] {
			files = append(files, name)
		}
	}
	slices.Sort(files)
	tracked, err := trackedByLFS(ctx, m.command(), files)
	w := workingLFS{pointers: map[string]bool{}, contents: map[string]bool{}, pointerBlobs: map[string]bool{}}
	for _, name := range files {
		if _, was := were[name]; !was && !tracked[name] {
			continue
		}
		if holdsPointer(m.path(name)) {
			w.pointers[name] = true
			w.pointerBlobs[working.entries[name].id] = true
		} else if info, err := os.Lstat(m.path(name)); err == nil && info.Size() > 0 {
			w.contents[name] = true
			w.pulled = w.pulled || tracked[name]
		}
	}
	return w, err
}

// wantsContents reports whether a copy should have a file's contents and not its pointer. It follows the working
// tree's file of that name, or the file that it was renamed to. Failing that, it asks whether any file has its
// contents.
func (w workingLFS) wantsContents(name string, e entry) bool {
	switch {
	case w.contents[name]:
		return true
	case w.pointers[name] || w.pointerBlobs[e.id]:
		return false
	}
	return w.pulled || len(w.pointers) == 0
}

// lfsFolders lists where LFS may keep contents for the module.
func (m module) lfsFolders(ctx context.Context) ([]string, error) {
	common, err := m.git(ctx, "rev-parse", "--git-common-dir")
	if err != nil {
		return nil, err
	}
	own := cmp.Or(m.setting(ctx, "--path", "lfs.storage"), "lfs")
	if !filepath.IsAbs(own) {
		own = filepath.Join(common, own)
	}
	folders := []string{own}
	for _, s := range m.stores {
		folders = append(folders, s.lfs())
	}
	return folders, nil
}

// findIn returns a file that holds the pointer's contents, or "". It also tries the working tree's file.
func (p pointer) findIn(folders []string, working string) string {
	fits := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode().IsRegular() && info.Size() == p.size
	}
	for _, folder := range folders {
		if path := filepath.Join(folder, "objects", p.oid[:2], p.oid[2:4], p.oid); fits(path) {
			return path
		}
	}
	if fits(working) && p.standsFor(working) {
		return working
	}
	return ""
}

func (p pointer) standsFor(path string) bool {
	actual, err := pointerTo(path)
	return err == nil && actual == p
}

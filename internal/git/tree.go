package git

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

// A mode is the kind of an entry, as git spells it.
type mode string

const (
	plain      mode = "100644"
	executable mode = "100755"
	symlink    mode = "120000"
	gitlink    mode = "160000"
)

func (m mode) isFile() bool { return m == plain || m == executable }

// An entry is a file and its blob, or a submodule and its commit.
type entry struct {
	mode mode
	id   string
}

// A tree holds entries by their path within a module.
type tree map[string]entry

// submodules lists, in order, the paths of the tree's submodules.
func (t tree) submodules() (names []string) {
	for name, e := range t {
		if e.mode == gitlink {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// tree lists a commit's entries.
func (m module) tree(ctx context.Context, commit string) (tree, error) {
	out, err := m.git(ctx, "ls-tree", "-r", "-z", commit)
	entries := tree{}
	for _, line := range names(out) {
		facts, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(facts)
		entries[name] = entry{mode(fields[0]), fields[2]}
	}
	return entries, err
}

// An index is git's list of the tracked files.
type index struct {
	entries tree
	// leftOut holds the entries that a sparse checkout does without.
	leftOut map[string]bool
	// unwatched holds the entries whose edits git has been told to overlook.
	unwatched []string
}

// readIndex lists the index that a command uses.
func readIndex(ctx context.Context, c command) (index, error) {
	out, err := c.run(ctx, "ls-files", "--stage", "-v", "-z")
	x := index{entries: tree{}, leftOut: map[string]bool{}}
	for _, line := range names(out) {
		facts, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(facts)
		x.entries[name] = entry{mode(fields[1]), fields[2]}
		// The tag is S for skip-worktree and H for a plain entry. Lower case means assume-unchanged.
		switch tag := fields[0]; {
		case strings.EqualFold(tag, "S") && !exists(c.dir+"/"+name):
			x.leftOut[name] = true
		case tag != "H":
			x.unwatched = append(x.unwatched, name)
		}
	}
	return x, err
}

// addToIndex puts entries in the index that a command uses. Their objects need not exist.
func addToIndex(ctx context.Context, c command, entries tree) error {
	var records []string
	// In any other order, git would take quadratic time.
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		records = append(records, fmt.Sprintf("%s %s\t%s", entries[name].mode, entries[name].id, name))
	}
	_, err := c.reading(nameList(records)).run(ctx, "update-index", "-z", "--index-info")
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// workingTree lists the tracked files as a commit of them all would hold them.
func (m module) workingTree(ctx context.Context) (tree, error) {
	x, err := readIndex(ctx, m.command())
	if err != nil {
		return nil, err
	}
	// This goes by sizes and times. Unlike `git diff`, it never rewrites the index.
	touched, err := m.git(ctx, "diff-files", "--name-only", "--ignore-submodules=all", "-z")
	if err != nil {
		return nil, err
	}
	trustModes := m.setting(ctx, "--bool", "core.fileMode") != "false"
	var files []string
	for _, name := range append(names(touched), x.unwatched...) {
		e, listed := x.entries[name]
		if !listed || e.mode == gitlink {
			continue
		}
		info, err := os.Lstat(m.path(name))
		switch {
		case err == nil && info.Mode().IsRegular():
			if trustModes {
				x.entries[name] = entry{modeOf(info), e.id}
			}
			files = append(files, name)
		case err == nil && info.Mode().Type() == fs.ModeSymlink:
			target, err := os.Readlink(m.path(name))
			if err != nil {
				return nil, err
			}
			x.entries[name] = entry{symlink, blobID(target, e.id)}
		default:
			delete(x.entries, name)
		}
	}
	return x.entries, m.rehash(ctx, x.entries, files)
}

func modeOf(info fs.FileInfo) mode {
	if info.Mode()&0o100 != 0 {
		return executable
	}
	return plain
}

// rehash updates the ids of entries from what their files now hold.
func (m module) rehash(ctx context.Context, entries tree, files []string) error {
	inLFS, err := trackedByLFS(ctx, m.command(), files)
	if err != nil {
		return err
	}
	var others, quoted []string
	for _, name := range files {
		if !inLFS[name] || holdsPointer(m.path(name)) {
			others = append(others, name)
			quoted = append(quoted, quote(name))
			continue
		}
		p, err := pointerTo(m.path(name))
		if err != nil {
			return err
		}
		e := entries[name]
		entries[name] = entry{e.mode, blobID(p.String(), e.id)}
	}
	if len(others) == 0 {
		return nil
	}
	ids, err := m.command().reading(lines(quoted)).run(ctx, "hash-object", "--stdin-paths")
	for i, id := range strings.Fields(ids) {
		entries[others[i]] = entry{entries[others[i]].mode, id}
	}
	return err
}

// isSHA256 tells the hash function of a repository from one of its ids.
func isSHA256(id string) bool { return len(id) == 2*sha256.Size }

// blobID returns the id of a text in the repository that sampleID is from.
func blobID(text, sampleID string) string {
	object := fmt.Appendf(nil, "blob %d\x00%s", len(text), text)
	if isSHA256(sampleID) {
		return fmt.Sprintf("%x", sha256.Sum256(object))
	}
	return fmt.Sprintf("%x", sha1.Sum(object))
}

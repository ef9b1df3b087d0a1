package git

import (
	"context"
	"os"
	"path"
	"path/filepath"
)

// leftOut picks the entries of a commit that a checkout as sparse as the working tree does without.
func (m module) leftOut(ctx context.Context, entries tree, working index, scratch string) (map[string]bool, error) {
	out := map[string]bool{}
	// gone holds the entries that the working tree no longer tracks.
	gone := tree{}
	for name, e := range entries {
		if _, tracked := working.entries[name]; !tracked {
			gone[name] = e
		} else if working.leftOut[name] {
			out[name] = true
		}
	}
	if len(gone) == 0 || !m.checkedOut || m.setting(ctx, "--bool", "core.sparseCheckout") != "true" {
		return out, nil
	}
	outside, err := m.outsidePatterns(ctx, gone, scratch)
	if err != nil {
		return nil, err
	}
	// The patterns name a folder that has moved by its new path. The commit needs it under its old path.
	present := map[string]bool{}
	for name, e := range working.entries {
		_, stayed := entries[name]
		// All empty files have one id, which therefore shows no move.
		isEmpty := e.id == blobID("", e.id)
		if !stayed && !working.leftOut[name] && !isEmpty {
			present[e.id] = true
		}
	}
	moved := map[string]bool{}
	for name := range outside {
		if present[gone[name].id] {
			moved[path.Dir(name)] = true
		}
	}
	for name := range outside {
		out[name] = !isBeneathAny(name, moved)
	}
	return out, nil
}

func isBeneathAny(name string, folders map[string]bool) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if folders[dir] {
			return true
		}
	}
	return folders["."] && path.Dir(name) == "."
}

// outsidePatterns picks the entries that the patterns of the sparse checkout leave out.
// Before 2.41, git tells only by checking them out, so it does that with empty files in a new repository.
func (m module) outsidePatterns(ctx context.Context, entries tree, scratch string) (map[string]bool, error) {
	patterns, err := os.ReadFile(filepath.Join(m.gitDir, "info", "sparse-checkout"))
	if os.IsNotExist(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(scratch, "sparse")
	if err != nil {
		return nil, err
	}
	cone := m.setting(ctx, "--bool", "--default=false", "core.sparseCheckoutCone")
	c := command{dir: dir, config: []string{"core.sparseCheckout=true", "core.sparseCheckoutCone=" + cone}}
	if _, err := c.run(ctx, "init", "--quiet", "--template="); err != nil {
		return nil, err
	}
	info := filepath.Join(dir, ".git", "info")
	if err := os.Mkdir(info, 0o777); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(info, "sparse-checkout"), patterns, 0o666); err != nil {
		return nil, err
	}
	empty, err := c.run(ctx, "hash-object", "-w", "--stdin")
	if err != nil {
		return nil, err
	}
	blanks := tree{}
	for name := range entries {
		blanks[name] = entry{plain, empty}
	}
	if err := addToIndex(ctx, c, blanks); err != nil {
		return nil, err
	}
	id, err := c.run(ctx, "write-tree")
	if err != nil {
		return nil, err
	}
	if _, err := c.run(ctx, "read-tree", "--reset", "-u", id); err != nil {
		return nil, err
	}
	x, err := readIndex(ctx, c)
	return x.leftOut, err
}

//go:build linux

package step

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/elfinfo"
)

// keyVersion changes whenever an entry's meaning does.
const keyVersion = "5"

// Inputs is all that a step's product depends on.
type Inputs struct {
	Words []string
	// Files may be relative to the tree, and need not exist.
	Files []string
	// Folders count by the names of their entries.
	Folders []string
}

// And gives the inputs of both, in new slices.
func (in Inputs) And(more Inputs) Inputs {
	return Inputs{
		slices.Concat(in.Words, more.Words),
		slices.Concat(in.Files, more.Files),
		slices.Concat(in.Folders, more.Folders),
	}
}

// TreeDigest covers the content of the whole tree.
func (f *Folder) TreeDigest() (cache.Key, error) {
	return f.Pool.treeDigests.Get(f.Tree, func() (cache.Key, error) {
		dir, _ := filepath.EvalSymlinks(f.Pool.Matrix.Dir)
		return f.Tree.Digest(f.Pool.Store, filepath.Join(dir, filepath.Base(f.Pool.Matrix.Path)))
	})
}

// Key digests the inputs as they are now.
func (f *Folder) Key(in Inputs) (cache.Key, error) {
	if f.mode == Planning {
		return "", errPlanning
	}
	parts := []string{keyVersion}
	for _, word := range in.Words {
		parts = append(parts, f.Tree.Portable(word))
	}
	for _, file := range in.Files {
		digest, err := f.Pool.Store.Digest(f.Path(file))
		if err != nil {
			return "", err
		}
		parts = append(parts, f.Tree.Portable(file), string(digest))
	}
	for _, dir := range in.Folders {
		// One that is absent has no entries.
		entries, _ := os.ReadDir(f.Path(dir))
		parts = append(parts, dir)
		for _, entry := range entries {
			parts = append(parts, entry.Name())
		}
	}
	return cache.NewKey(parts...), nil
}

// FilesNamed finds the files that flags name, such as plugins, linker scripts
// and response files, however an option is glued to them.
func (f *Folder) FilesNamed(flags []string, depth int) (files []string) {
	for _, flag := range flags {
		parts := append(strings.FieldsFunc(flag, func(r rune) bool { return r == '=' || r == ',' }), flag)
		for _, part := range parts {
			name, isResponse := strings.CutPrefix(strings.TrimPrefix(part, "-T"), "@")
			if !f.IsFile(name) {
				continue
			}
			if files = append(files, name); isResponse && depth < 8 {
				text, _ := os.ReadFile(f.Path(name))
				files = append(files, f.FilesNamed(cmdline.ResponseWords(string(text)), depth+1)...)
			}
		}
	}
	return files
}

// WithLibraries gives the files, found on PATH if need be, and the shared
// libraries that they load.
func (f *Folder) WithLibraries(ctx context.Context, names ...string) (files []string) {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil && !strings.Contains(name, "/") {
			files = append(files, path)
		}
		if f.IsFile(name) {
			files = append(files, name)
		}
	}
	for _, file := range files {
		libraries, _ := f.Pool.libraries.Get(f.Path(file), func() ([]string, error) {
			// The loader takes $ORIGIN from the path that it is given.
			target, err := filepath.EvalSymlinks(f.Path(file))
			return elfinfo.Libraries(ctx, target, f.Tree.Dir, toolchain.Environment()), err
		})
		files = append(files, libraries...)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

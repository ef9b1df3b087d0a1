//go:build linux

package step

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/elfinfo"
)

// keyVersion changes whenever an entry's meaning does.
const keyVersion = "6"

// Inputs is what a step's product is known beforehand to depend on.
type Inputs struct {
	Words []string
	// Files may be relative to the tree, and need not exist.
	Files []string

	// The fields below are used only by [Discover].

	// Env is the step's environment. A variable is part of the key only if the step's command or files name it.
	Env []string
	// Trains says that the step runs the workload's program, and no build tool.
	Trains bool
	// Suffices, unless nil, can reject an earlier run, for example because a file was withheld from that run.
	Suffices func(workload.Observation) bool
}

// And returns a copy of in with the words, files and variables of more added.
func (in Inputs) And(more Inputs) Inputs {
	in.Words = slices.Concat(in.Words, more.Words)
	in.Files = slices.Concat(in.Files, more.Files)
	in.Env = slices.Concat(in.Env, more.Env)
	return in
}

// Key digests the inputs as they are now, and the flag set's variables, which any tool may read.
func (f *Folder) Key(in Inputs) (cache.Key, error) {
	if f.mode == Planning {
		return "", errPlanning
	}
	parts := []string{keyVersion}
	for _, word := range slices.Concat(in.Words, f.Workload.Variables.ForTools()) {
		parts = append(parts, f.Tree.Portable(word))
	}
	for _, file := range in.Files {
		digest, err := f.Pool.Store.Digest(f.Path(file))
		if err != nil {
			return "", err
		}
		parts = append(parts, f.Tree.Portable(file), string(digest))
	}
	return cache.NewKey(parts...), nil
}

// FilesNamed finds the files that flags name, such as plugins, linker scripts
// and response files, however an option is glued to them.
func (f *Folder) FilesNamed(flags []string) (files []string) {
	for _, flag := range flags {
		parts := append(strings.FieldsFunc(flag, func(r rune) bool { return r == '=' || r == ',' }), flag)
		for _, part := range parts {
			name := strings.TrimPrefix(strings.TrimPrefix(part, "-T"), "@")
			if f.IsFile(name) {
				files = append(files, name)
			}
		}
	}
	return files
}

// WithLibraries returns the files, found on PATH if need be, and the shared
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

package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// A module is the repository or one of its submodules.
type module struct {
	// root is where its files are in the working tree, or would be.
	root   string
	gitDir string
	// checkedOut says that root holds its files.
	checkedOut bool
}

// withoutLFS makes git take the files of LFS as they are.
var withoutLFS = []string{"filter.lfs.process=", "filter.lfs.clean=", "filter.lfs.smudge=", "filter.lfs.required=false"}

func (m module) command() command {
	workTree := m.root
	if !m.checkedOut {
		// git insists on a folder that exists.
		workTree = m.gitDir
	}
	return command{dir: workTree, env: []string{"GIT_DIR=" + m.gitDir, "GIT_WORK_TREE=" + workTree}, config: withoutLFS}
}

func (m module) git(ctx context.Context, args ...string) (string, error) {
	return m.command().run(ctx, args...)
}

// setting gives a value of the module's configuration, or "".
func (m module) setting(ctx context.Context, args ...string) string {
	value, _ := m.git(ctx, append([]string{"config"}, args...)...)
	return value
}

// path gives the place in the working tree of one of the module's files.
func (m module) path(name string) string { return filepath.Join(m.root, name) }

// checkedOutAt finds the submodule that the working tree has at a path.
func (m module) checkedOutAt(ctx context.Context, name string) (module, bool) {
	link := filepath.Join(m.path(name), ".git")
	if _, err := os.Stat(link); err != nil {
		return module{}, false
	}
	gitDir, err := m.git(ctx, "rev-parse", "--resolve-git-dir", link)
	return module{root: m.path(name), gitDir: gitDir, checkedOut: true}, err == nil
}

// submodule finds the submodule that a commit has at a path. The working tree may
// have dropped or moved it since. If it was never cloned, m's objects are all that it has.
func (m module) submodule(ctx context.Context, commit, name string) module {
	if sub, ok := m.checkedOutAt(ctx, name); ok {
		return sub
	}
	sub := module{root: m.path(name), gitDir: m.gitDir}
	if title := m.submoduleTitle(ctx, commit, name); filepath.IsLocal(title) {
		kept := filepath.Join(m.gitDir, "modules", title)
		if _, err := os.Stat(kept); err == nil {
			sub.gitDir = kept
		}
	}
	return sub
}

// submoduleTitle gives the section of a commit's .gitmodules that has a path, or "".
func (m module) submoduleTitle(ctx context.Context, commit, name string) string {
	paths := m.setting(ctx, "--blob", commit+":.gitmodules", "--null", "--get-regexp", `^submodule\..*\.path$`)
	for _, setting := range names(paths) {
		if key, value, _ := strings.Cut(setting, "\n"); value == name {
			return strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
		}
	}
	return ""
}

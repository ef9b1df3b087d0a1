package git

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A module is the repository or one of its submodules.
type module struct {
	// root is where its files are in the working tree, or would be.
	root   string
	gitDir string
	// checkedOut says that root holds its files.
	checkedOut bool
	// stores may hold objects that it lacks.
	stores []store
	// url is where its parent's .gitmodules says that it comes from, if that is known.
	url string
}

// withoutLFS makes git take the files of LFS as they are. Even to compare a file,
// LFS's filter would store its contents in the repository, and install hooks there.
var withoutLFS = []string{"filter.lfs.process=", "filter.lfs.clean=", "filter.lfs.smudge=", "filter.lfs.required=false"}

func (m module) command() command {
	workTree := m.root
	if !m.checkedOut {
		// git insists on a folder that exists.
		workTree = m.gitDir
	}
	return m.commandIn(workTree)
}

func (m module) commandIn(workTree string) command {
	alternates := []string{os.Getenv("GIT_ALTERNATE_OBJECT_DIRECTORIES")}
	for _, s := range m.stores {
		if exists(s.objects()) {
			alternates = append(alternates, quote(s.objects()))
		}
	}
	return command{dir: workTree, config: withoutLFS, env: []string{
		"GIT_DIR=" + m.gitDir,
		"GIT_WORK_TREE=" + workTree,
		"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strings.Join(alternates, ":"),
		// A partial clone would fetch what it lacks into the repository. Older gits know only GIT_ALLOW_PROTOCOL.
		"GIT_NO_LAZY_FETCH=1",
		"GIT_ALLOW_PROTOCOL=",
	}}
}

// commandWithIndex works on another folder with an index of its own, and leaves the user's alone.
func (m module) commandWithIndex(workTree, index string) command {
	c := m.commandIn(workTree)
	c.env = append(c.env, "GIT_INDEX_FILE="+index)
	c.config = append(slices.Clip(c.config), "core.sparseCheckout=false", "core.ignoreStat=false")
	return c
}

// withStore returns the module with one more place to look for objects.
func (m module) withStore(s store) module {
	if !slices.Contains(m.stores, s) {
		m.stores = append(slices.Clip(m.stores), s)
	}
	return m
}

func (m module) git(ctx context.Context, args ...string) (string, error) {
	return m.command().run(ctx, args...)
}

// setting returns a value of the module's configuration, or "".
func (m module) setting(ctx context.Context, args ...string) string {
	value, _ := m.git(ctx, append([]string{"config"}, args...)...)
	return value
}

// path returns the place in the working tree of one of the module's files.
func (m module) path(name string) string { return filepath.Join(m.root, name) }

// checkedOutAt finds the submodule that the working tree has at a path.
func (m module) checkedOutAt(ctx context.Context, name string) (module, bool) {
	link := filepath.Join(m.path(name), ".git")
	if !exists(link) {
		return module{}, false
	}
	gitDir, err := m.git(ctx, "rev-parse", "--resolve-git-dir", link)
	return module{root: m.path(name), gitDir: gitDir, checkedOut: true, stores: m.stores}, err == nil
}

// submodule finds the submodule that a commit has at a path. The working tree may
// have dropped or moved it since. If it was never cloned, m's objects are all that it has.
func (m module) submodule(ctx context.Context, commit, name string) module {
	section := m.submoduleSection(ctx, commit, name)
	sub, ok := m.checkedOutAt(ctx, name)
	if !ok {
		sub = module{root: m.path(name), gitDir: m.gitDir, stores: m.stores}
		if kept := filepath.Join(m.gitDir, "modules", section); filepath.IsLocal(section) && exists(kept) {
			sub.gitDir = kept
		}
	}
	sub.url = m.resolveURL(ctx, m.setting(ctx, "--blob", commit+":.gitmodules", "submodule."+section+".url"))
	return sub
}

// resolveURL completes the address of a submodule, which may be relative to m's own.
func (m module) resolveURL(ctx context.Context, url string) string {
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		return url
	}
	base := cmp.Or(m.url, m.setting(ctx, "remote.origin.url"), m.root)
	base = strings.TrimSuffix(base, "/") + "/"
	for {
		if rest, ok := strings.CutPrefix(url, "../"); ok {
			// The host ends in a colon where the address is like scp's.
			base = base[:strings.LastIndexAny(base[:max(0, len(base)-1)], "/:")+1]
			url = rest
		} else if rest, ok := strings.CutPrefix(url, "./"); ok {
			url = rest
		} else {
			return base + url
		}
	}
}

// submoduleSection returns the section of a commit's .gitmodules that has a path, or "".
func (m module) submoduleSection(ctx context.Context, commit, name string) string {
	paths := m.setting(ctx, "--blob", commit+":.gitmodules", "--null", "--get-regexp", `^submodule\..*\.path$`)
	for _, setting := range names(paths) {
		if key, value, _ := strings.Cut(setting, "\n"); value == name {
			return strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
		}
	}
	return ""
}

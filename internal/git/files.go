package git

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
)

// Export makes dir hold a commit's files, with those of its submodules. If dir
// holds an earlier export, only what differs is touched, so that a build there
// is incremental. Its bookkeeping goes in the folder state.
func (r *Repo) Export(ctx context.Context, commit, dir, state string) error {
	gitDir, err := r.git(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	return export(ctx, gitDir, r.Root, commit, dir, state)
}

func export(ctx context.Context, gitDir, root, commit, dir, state string) error {
	for _, folder := range []string{dir, state} {
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
	}
	// An index of our own leaves the user's alone.
	git := func(args ...string) (string, error) {
		return run(
			ctx,
			dir,
			[]string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + dir, "GIT_INDEX_FILE=" + filepath.Join(state, "index")},
			append([]string{
				"-c",
				"core.sparseCheckout=false",
				"-c",
				"core.splitIndex=false",
				"-c",
				"core.fsmonitor=false",
				"-c",
				"core.hooksPath=" + os.DevNull,
			}, args...)...)
	}
	if _, err := git("read-tree", "--no-recurse-submodules", "--reset", "-u", commit); err != nil {
		return err
	}
	staged, err := git("ls-files", "--stage", "-z")
	if err != nil {
		return err
	}
	for path, wanted := range submodules(staged) {
		own, err := run(ctx, root, nil, "rev-parse", "--resolve-git-dir", filepath.Join(root, path, ".git"))
		if err != nil {
			// The working tree may have dropped or moved it since.
			settings, _ := git("config", "--file", ".gitmodules", "--null", "--get-regexp", `^submodule\..*\.path$`)
			own = keptModule(gitDir, settings, path)
		}
		if _, err := os.Stat(filepath.Join(root, path)); own == "" && err == nil {
			// The working tree does without it too.
			continue
		}
		if own != "" {
			err = export(
				ctx,
				own,
				filepath.Join(root, path),
				wanted,
				filepath.Join(dir, path),
				filepath.Join(state, "module-"+url.PathEscape(path)),
			)
		}
		if own == "" || err != nil {
			return fmt.Errorf(
				"%s needs commit %s of the submodule %s, which is not here; fetch it, as with `git submodule update --init --recursive` "+
					"and `git -C %[3]s fetch --unshallow`",
				Short(commit),
				Short(wanted),
				path,
			)
		}
	}
	return nil
}

// submodules gives the commit of each submodule in the output of ls-files --stage.
func submodules(staged string) map[string]string {
	commits := map[string]string{}
	for _, entry := range names(staged) {
		if facts, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(facts, "160000 ") {
			commits[path] = strings.Fields(facts)[1]
		}
	}
	return commits
}

// keptModule finds the repository that git keeps for the submodule at path, or gives "".
func keptModule(gitDir, settings, path string) string {
	for _, setting := range names(settings) {
		key, value, _ := strings.Cut(setting, "\n")
		kept := filepath.Join(gitDir, "modules", strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path"))
		if _, err := os.Stat(kept); value == path && err == nil {
			return kept
		}
	}
	return ""
}

// Changed lists the files that may differ between two commits or, if the
// second is empty, a commit and the working tree. A submodule is one entry.
func (r *Repo) Changed(ctx context.Context, from, to string) ([]string, error) {
	args := []string{"diff-tree", "-r", "--name-only", "--ignore-submodules=none", "-z", from, to, "--"}
	if to == "" {
		// Unlike `git diff`, this never rewrites the index.
		args = []string{"diff-index", "--name-only", "--ignore-submodules=none", "-z", from, "--"}
	}
	out, err := r.git(ctx, args...)
	return r.paths(out), err
}

func (r *Repo) paths(out string) (paths []string) {
	for _, name := range names(out) {
		paths = append(paths, filepath.Join(r.Root, name))
	}
	return paths
}

// Untracked lists what the working tree and its submodules hold beyond any
// commit: what git ignores, and the rest. A wholly ignored folder is one entry.
func (r *Repo) Untracked(ctx context.Context) (ignored, others []string, err error) {
	var lists [3]string
	for i, options := range [][]string{{"--others", "--ignored", "--directory"}, {"--others"}, {"--stage"}} {
		if lists[i], err = r.git(
			ctx,
			append([]string{"ls-files", "-z", "--exclude-standard"}, options...)...); err != nil {
			return nil, nil, err
		}
	}
	ignored, others = r.paths(lists[0]), r.paths(lists[1])
	for path := range submodules(lists[2]) {
		module := &Repo{filepath.Join(r.Root, path)}
		if _, err := os.Stat(filepath.Join(module.Root, ".git")); err != nil {
			continue
		}
		moreIgnored, moreOthers, err := module.Untracked(ctx)
		if err != nil {
			return nil, nil, err
		}
		ignored, others = append(ignored, moreIgnored...), append(others, moreOthers...)
	}
	return ignored, others, nil
}

// Edited reports whether a file is otherwise than HEAD has it, or is not there at all.
func (r *Repo) Edited(ctx context.Context, path string) (bool, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || !strings.HasPrefix(path, r.Root+"/") {
		return true, err
	}
	out, err := r.git(ctx, "status", "--porcelain", "--ignored", "--untracked-files=all", "--", path)
	return out != "", err
}

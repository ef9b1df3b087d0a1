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
	return export(ctx, r.top.gitDir, r.Root, commit, dir, state)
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

func run(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	return command{dir: dir, env: env}.run(ctx, args...)
}

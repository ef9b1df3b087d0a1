// Package git reads a repository and copies its revisions elsewhere. It never
// changes the repository or its working tree.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// A Repo is a repository with a working tree.
type Repo struct {
	// Root is the top of the working tree, with no links in it.
	Root string
}

// redirections are set by git for its hooks, and would lead to another repository.
var redirections = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR"}

func run(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(
		ctx,
		"git",
		append([]string{"--no-optional-locks", "--literal-pathspecs", "-C", dir}, args...)...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains(redirections, name)
	}), env...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", errors.New(
			"git: " + cmp.Or(strings.TrimPrefix(strings.TrimSpace(stderr.String()), "fatal: "), err.Error()),
		)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

func (r *Repo) git(ctx context.Context, args ...string) (string, error) {
	return run(ctx, r.Root, nil, args...)
}

// names splits what -z makes git print.
func names(out string) []string { return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }) }

// Head gives the commit checked out in dir, or "" if there is none, and
// whether tracked files have been edited since.
func Head(ctx context.Context, dir string) (commit string, dirty bool) {
	out, err := run(ctx, dir, nil, "status", "--porcelain=v2", "--branch", "--untracked-files=no")
	if err != nil {
		return "", false
	}
	for line := range strings.Lines(out) {
		if id, ok := strings.CutPrefix(line, "# branch.oid "); ok && !strings.HasPrefix(id, "(") {
			commit = strings.TrimSpace(id)
		}
		dirty = dirty || !strings.HasPrefix(line, "#")
	}
	return commit, dirty && commit != ""
}

// Open finds the repository that holds dir.
func Open(ctx context.Context, dir string) (*Repo, error) {
	root, err := run(ctx, dir, nil, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return &Repo{root}, nil
}

// Resolve gives the commit that a revision names. "A..." is where HEAD left A.
func (r *Repo) Resolve(ctx context.Context, revision string) (string, error) {
	name, other, forked := strings.Cut(revision, "...")
	// git before 2.30 has no way to mark the end of rev-parse's options.
	if strings.HasPrefix(name, "-") || strings.HasPrefix(other, "-") {
		return "", fmt.Errorf("%q is an option, not a revision", revision)
	}
	commit, err := r.git(ctx, "rev-parse", "--verify", "--quiet", name+"^{commit}")
	if err == nil && forked {
		commit, err = r.git(ctx, "merge-base", commit, cmp.Or(other, "HEAD"))
	}
	if err == nil {
		return commit, nil
	}
	if _, err := r.git(
		ctx,
		"rev-parse",
		"--verify",
		"--quiet",
		"refs/remotes/origin/"+name,
	); err == nil && commit == "" &&
		!forked {
		return "", fmt.Errorf("%s has no revision %q (did you mean \"origin/%[2]s\"?)", r.Root, revision)
	}
	return "", fmt.Errorf("%s has no revision %q%s", r.Root, revision, r.shallowness(ctx))
}

// shallowness explains that history may be missing, or is empty.
func (r *Repo) shallowness(ctx context.Context) string {
	if shallow, _ := r.git(ctx, "rev-parse", "--is-shallow-repository"); shallow != "true" {
		return ""
	}
	return "; it is a shallow clone, which lacks older commits and other branches. Run `git fetch --unshallow`, " +
		"or set fetch-depth: 0 for GitHub's checkout and GIT_DEPTH: 0 in GitLab"
}

// IsAncestor reports whether a commit is part of a revision's history.
func (r *Repo) IsAncestor(ctx context.Context, commit, of string) bool {
	_, err := r.git(ctx, "merge-base", "--is-ancestor", commit, of)
	return err == nil
}

// Differs reports whether a file of commit b is otherwise, or missing, in commit a.
func (r *Repo) Differs(ctx context.Context, a, b, path string) bool {
	out, err := r.git(ctx, "diff-tree", "-r", "--name-only", "--diff-filter=d", a, b, "--", path)
	return err == nil && out != ""
}

// A Commit is one of a range.
type Commit struct {
	ID, Subject string
	Parents     []string
}

// Short is how a commit is named to people.
func Short(commit string) string { return commit[:min(len(commit), 10)] }

// Path gives a line of commits from good to bad, each a parent of the next. It
// keeps to first parents where they lead to good.
func (r *Repo) Path(ctx context.Context, good, bad string) (path []Commit, err error) {
	if !r.IsAncestor(ctx, good, bad) {
		return nil, fmt.Errorf("%s is not an ancestor of %s%s", Short(good), Short(bad),
			cmp.Or(r.shallowness(ctx), "; give the older as --good, or REV... for where the two parted"))
	}
	commits := map[string]Commit{}
	for _, selection := range [][]string{{"--ancestry-path", bad, "^" + good}, {"--no-walk", good}} {
		out, err := r.git(
			ctx,
			slices.Concat([]string{"rev-list", "--format=%H %P%x00%s"}, selection, []string{"--"})...)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(out) {
			if text, subject, ok := strings.Cut(strings.TrimSuffix(line, "\n"), "\x00"); ok {
				ids := strings.Fields(text)
				commits[ids[0]] = Commit{ids[0], subject, ids[1:]}
			}
		}
	}
	for path = []Commit{commits[bad]}; path[len(path)-1].ID != good; {
		parents := path[len(path)-1].Parents
		path = append(
			path,
			commits[parents[slices.IndexFunc(parents, func(id string) bool { return commits[id].ID != "" })]],
		)
	}
	slices.Reverse(path)
	return path, nil
}

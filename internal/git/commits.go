package git

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// Resolve returns the commit that a revision names. "A..." names the merge base of A and HEAD.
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
	_, err = r.git(ctx, "rev-parse", "--verify", "--quiet", "refs/remotes/origin/"+name)
	if err == nil && !forked {
		return "", fmt.Errorf("%s has no revision %q (did you mean \"origin/%[2]s\"?)", r.Root, revision)
	}
	return "", fmt.Errorf("%s has no revision %q%s", r.Root, revision, r.shallowHint(ctx))
}

// shallowHint returns advice to add to an error if the clone is shallow, and otherwise "".
func (r *Repo) shallowHint(ctx context.Context) string {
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

// Differs reports whether a file of commit b is different or missing in commit a.
func (r *Repo) Differs(ctx context.Context, a, b, path string) bool {
	out, err := r.git(ctx, "diff-tree", "-r", "--name-only", "--diff-filter=d", a, b, "--", path)
	return err == nil && out != ""
}

// A Commit is an entry of the repository's history.
type Commit struct {
	ID, Subject string
	Parents     []string
}

// Short abbreviates a commit's id for messages and names.
func Short(commit string) string { return commit[:min(len(commit), 10)] }

// Path returns a line of commits from good to bad, each a parent of the next. It
// keeps to first parents where they lead to good.
func (r *Repo) Path(ctx context.Context, good, bad string) (path []Commit, err error) {
	if !r.IsAncestor(ctx, good, bad) {
		return nil, fmt.Errorf("%s is not an ancestor of %s%s", Short(good), Short(bad),
			cmp.Or(r.shallowHint(ctx), "; give the older as --good, or REV... for where the two parted"))
	}
	commits := map[string]Commit{}
	for _, selection := range [][]string{{"--ancestry-path", bad, "^" + good}, {"--no-walk", good}} {
		args := slices.Concat([]string{"rev-list", "--format=%H %P%x00%s"}, selection, []string{"--"})
		out, err := r.git(ctx, args...)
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
		first := slices.IndexFunc(parents, func(id string) bool { return commits[id].ID != "" })
		path = append(path, commits[parents[first]])
	}
	slices.Reverse(path)
	return path, nil
}

// Package git asks git about a working tree, and never changes one.
package git

import (
	"context"
	"os/exec"
	"strings"
)

// Head gives the commit checked out in dir, or "" if there is none, and
// whether tracked files have been edited since.
func Head(ctx context.Context, dir string) (commit string, dirty bool) {
	out, err := exec.CommandContext(ctx, "git", "--no-optional-locks", "-C", dir,
		"status", "--porcelain=v2", "--branch", "--untracked-files=no").Output()
	if err != nil {
		return "", false
	}
	for line := range strings.Lines(string(out)) {
		if id, ok := strings.CutPrefix(line, "# branch.oid "); ok && !strings.HasPrefix(id, "(") {
			commit = strings.TrimSpace(id)
		}
		dirty = dirty || !strings.HasPrefix(line, "#")
	}
	return commit, dirty && commit != ""
}

package git

import "context"

// Tracked lists the files of the working tree that git knows, without those of submodules.
func (r *Repo) Tracked(ctx context.Context) (paths []string, err error) {
	out, err := r.top.git(ctx, "ls-files", "-z")
	for _, name := range names(out) {
		paths = append(paths, r.top.path(name))
	}
	return paths, err
}

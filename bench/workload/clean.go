//go:build linux

package workload

import "context"

// CopyBeneath copies all of the snapshot's files beneath root, amid links to their neighbours, and gives their folder.
func (t *Tree) CopyBeneath(ctx context.Context, root string) (dir string, err error) {
	c, err := t.mirror(ctx, root, CopyOptions{})
	if err != nil {
		return "", err
	}
	return c.Dir, nil
}

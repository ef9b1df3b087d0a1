//go:build linux

package workload

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/optbench/optbench/internal/fspath"
)

// A copy keeps the links of the workload's folder, and some lead to the
// user's own files. Whatever optbench deletes or installs, and whatever the
// program is declared to write, must be reached through privatePath.

// privatePath resolves all but the last element of a name in the tree, and returns a path that lies in the copy. A
// link on the way that leads out of the copy is replaced by a folder of links to its target's entries, so the
// program still finds the other files there. No result is cached, since a hook or the program may make a link at
// any time.
func (c *Copy) privatePath(name string) (string, error) {
	root, err := filepath.EvalSymlinks(c.Dir)
	if err != nil {
		return "", err
	}
	path := root
	for element := range strings.SplitSeq(name, "/") {
		if element == "" || element == "." {
			continue
		}
		folder, err := privateFolder(root, path)
		if err != nil {
			return "", err
		}
		path = filepath.Join(folder, element)
		if !fspath.Holds(root, path) {
			return "", fmt.Errorf("%s leads out of the workload's folder; name it without \"..\"", name)
		}
		if err := c.reach(path); err != nil {
			return "", err
		}
	}
	return path, nil
}

// privateFolder returns the folder within root that path stands for. Only the
// last element of path may be a link.
func privateFolder(root, path string) (string, error) {
	if !isLink(path) {
		return path, nil
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return path, nil //nolint:nilerr // Nothing can be reached through a dangling link.
	}
	if fspath.Holds(root, target) {
		return target, nil
	}
	if err := os.Remove(path); err != nil {
		return "", err
	}
	if err := os.Mkdir(path, 0o777); err != nil {
		return "", err
	}
	return path, linkEntries(target, path)
}

// Remove deletes a file or folder of the tree, and nothing that a link leads out to.
func (c *Copy) Remove(name string) error {
	path, err := c.privatePath(name)
	if err != nil {
		return err
	}
	return os.RemoveAll(path)
}

// detach makes sure that writing to a file of the copy changes only the copy.
// If the name is a link to a file outside, it becomes a copy of that file.
func (c *Copy) detach(name string) error {
	link, err := c.privatePath(name)
	if err != nil || !isLink(link) {
		return err
	}
	root, err := filepath.EvalSymlinks(c.Dir)
	if err != nil {
		return err
	}
	target, err := filepath.EvalSymlinks(link)
	if err == nil && fspath.Holds(root, target) {
		return nil
	}
	info, err := os.Stat(link)
	if err != nil || !info.Mode().IsRegular() {
		// Writing to a dangling link would create its target, wherever that is.
		return os.Remove(link)
	}
	if err := os.Remove(link); err != nil {
		return err
	}
	return CopyFile(target, link)
}

func isLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() == os.ModeSymlink
}

//go:build linux

package workload

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/optbench/optbench/internal/filekind"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// Limits on a workload's folder.
const (
	maxFiles = 500_000
	maxBytes = 32 << 30
)

// A listing holds all that is in a folder. Each subfolder is followed by its own entries.
type listing []entry

// An entry is a file, folder or link, by its path in the tree.
type entry struct {
	path string
	mode fs.FileMode
	// size is in bytes. For a folder it is the total of all files beneath it.
	size    int64
	modTime time.Time
	// end is the index of the next entry that does not lie beneath it.
	end int
	// bulk says that the snapshot only links to the entry. See [listing.markBulk].
	bulk bool
}

// matchesFile reports whether a file has the size and the time that were listed for e.
func (e entry) matchesFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() == e.size && info.ModTime().Equal(e.modTime)
}

// A lister makes the listing of one folder.
type lister struct {
	dir      string
	omitted  []fs.FileInfo
	revision *matrix.Revision
	entries  listing
	size     int64
}

// list returns the listing of dir, without version control, stored runs, and the paths in omit. If dir is a
// checkout of a revision, that revision must be given.
func list(dir string, omit []string, revision *matrix.Revision) (listing, error) {
	l := lister{dir: dir, revision: revision}
	for _, path := range omit {
		if info, err := os.Stat(path); err == nil {
			l.omitted = append(l.omitted, info)
		}
	}
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	err := l.folder("")
	return l.entries, err
}

// isUnreadable reports whether an error says that a file is absent or forbidden. Such a file is skipped, since the
// program could not have read it either.
func isUnreadable(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

func (l *lister) folder(name string) error {
	children, err := os.ReadDir(filepath.Join(l.dir, name))
	for _, child := range children {
		if err := l.add(filepath.Join(name, child.Name())); err != nil && !isUnreadable(err) {
			return err
		}
	}
	return err
}

func (l *lister) add(name string) error {
	path := filepath.Join(l.dir, name)
	info, err := os.Lstat(path)
	if err == nil && info.Mode().Type() == fs.ModeSymlink && l.revision.IsLoan(path) {
		info, err = os.Lstat(l.revision.Original(path))
	}
	if err != nil || l.leavesOut(info) {
		return err
	}
	index, sizeBefore := len(l.entries), l.size
	l.entries = append(l.entries, entry{path: name, mode: info.Mode(), modTime: info.ModTime()})
	if info.IsDir() {
		err = l.folder(name)
	} else {
		l.size += info.Size()
	}
	l.entries[index].end = len(l.entries)
	l.entries[index].size = l.size - sizeBefore
	if len(l.entries) > maxFiles || l.size > maxBytes {
		return fmt.Errorf("%s holds over %d files or %d GiB, too much to copy; point dir at the program's own folder",
			l.revision.Original(l.dir), maxFiles, maxBytes>>30)
	}
	return err
}

// versionControl names the folders in which version control systems keep their data.
var versionControl = []string{".git", ".hg", ".svn"}

func (l *lister) leavesOut(info fs.FileInfo) bool {
	// Devices, pipes and sockets cannot be copied.
	isSpecial := info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
	if isSpecial || slices.Contains(versionControl, info.Name()) || results.IsStored(info.Name()) {
		return true
	}
	return slices.ContainsFunc(l.omitted, func(omitted fs.FileInfo) bool { return os.SameFile(omitted, info) })
}

// Only a folder that exceeds one of these limits is searched for bulk. A smaller folder is quick to copy whole.
const (
	manyFiles = 5000
	manyBytes = 128 << 20
)

// From these sizes on, a file or a subfolder is worth leaving behind.
const (
	bulkyBytes = 1 << 20
	bulkyFiles = 16
)

// markBulk marks the bulk of a large folder, which the snapshot does not copy: large files, and subfolders without
// sources. Sources are always copied, because people edit them while a run goes on.
func (entries listing) markBulk() {
	var size int64
	for i := 0; i < len(entries); i = entries[i].end {
		size += entries[i].size
	}
	if len(entries) <= manyFiles && size <= manyBytes {
		return
	}
	// sources[i] counts the source files among the first i entries.
	sources := make([]int, len(entries)+1)
	for i, e := range entries {
		sources[i+1] = sources[i]
		if !e.mode.IsDir() && filekind.IsSource(e.path) {
			sources[i+1]++
		}
	}
	for i := 0; i < len(entries); {
		e := entries[i]
		hasSources := sources[e.end] > sources[i]
		isSmall := e.size < bulkyBytes && e.end-i < bulkyFiles
		if hasSources || isSmall {
			i++
			continue
		}
		for ; i < e.end; i++ {
			entries[i].bulk = true
		}
	}
}

func (entries listing) hasBulk() bool {
	return slices.ContainsFunc(entries, func(e entry) bool { return e.bulk })
}

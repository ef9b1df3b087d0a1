//go:build linux

package launch

import (
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// diskFull reports whether the file system of a file has no room left. Few programs check that their output was
// written, and an execution that could not write its output must not count as a sample.
func diskFull(f *os.File) bool {
	const plenty, trial = 1 << 20, 4 << 10
	var disk unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &disk) != nil || disk.Bavail*uint64(disk.Bsize) >= plenty {
		return false
	}
	// Root has a reserve, and some file systems give no size, so only a write can tell.
	probe, err := os.CreateTemp(filepath.Dir(f.Name()), "room")
	if err == nil {
		_, err = probe.Write(make([]byte, trial))
		err = errors.Join(err, probe.Close(), os.Remove(probe.Name()))
	}
	return errors.Is(err, unix.ENOSPC)
}

//go:build linux

package workload

import "golang.org/x/sys/unix"

// watchOpens returns a function that says whether a file has been opened or executed
// since, and ends the watch. It says yes if it could not watch.
func watchOpens(path string) func() bool {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err == nil {
		_, err = unix.InotifyAddWatch(fd, path, unix.IN_OPEN)
	}
	return func() bool {
		defer func() { _ = unix.Close(fd) }()
		n, _ := unix.Read(fd, make([]byte, 4096))
		return n > 0 || err != nil
	}
}

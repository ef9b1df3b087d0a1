//go:build linux

package workload

import "golang.org/x/sys/unix"

// An openWatch notices when a file is opened or executed.
type openWatch struct {
	inotify int
	// err says why the file could not be watched.
	err error
}

func watchOpens(path string) *openWatch {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err == nil {
		_, err = unix.InotifyAddWatch(fd, path, unix.IN_OPEN)
	}
	return &openWatch{inotify: fd, err: err}
}

// finish ends the watch, and reports whether the file was opened. If the file could not be watched, it
// reports true, so that a host without inotify fails no command.
func (w *openWatch) finish() bool {
	defer func() { _ = unix.Close(w.inotify) }()
	if w.err != nil {
		return true
	}
	events := make([]byte, unix.SizeofInotifyEvent+unix.PathMax)
	n, _ := unix.Read(w.inotify, events)
	return n > 0
}

package results

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/perf/benchfmt"
)

// ErrBusy is the error of reopening a run that is still being made.
var ErrBusy = errors.New("another optbench is still writing it")

// hold locks a file that is being written, until it is closed or the process ends. On a file system without locks
// it does nothing.
func hold(file *os.File) error {
	if errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		return ErrBusy
	}
	return nil
}

// Reopen continues a stored run after its last whole record.
func Reopen(path string) (*Recorder, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	r := &Recorder{Path: path, file: file}
	r.lines = benchfmt.NewWriter(&r.buf)
	if err := r.recover(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return r, nil
}

func (r *Recorder) recover() error {
	if err := hold(r.file); err != nil {
		return fmt.Errorf("%s: %w", r.Path, err)
	}
	data, err := io.ReadAll(r.file)
	if err != nil {
		return err
	}
	run, text, err := Parse(data, r.Path)
	if err != nil {
		return err
	}
	r.Run = run
	start := bytes.Index(data, text)
	if start < 0 || r.Run.Shards != nil {
		return fmt.Errorf("%s is not as its run wrote it, so it cannot be continued", r.Path)
	}
	if err := r.file.Truncate(int64(start + len(text))); err != nil {
		return err
	}
	if bytes.HasSuffix(text, []byte("\n")) {
		return nil
	}
	_, err = r.file.WriteString("\n")
	return err
}

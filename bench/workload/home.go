//go:build linux

package workload

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// NamesHome reports whether any file of the build holds the path of its Home, as in a run
// path or a generated script. One that cannot be read is taken to hold it.
func (p Program) NamesHome() bool {
	// A build may also name the folders beside its own.
	home := filepath.Dir(p.Home)
	for _, file := range p.Files {
		if strings.Contains(file.Link, home) || file.Link == "" && mayHold(file.Path, home) {
			return true
		}
	}
	return mayHold(p.Path, home)
}

func mayHold(path, text string) bool {
	f, err := os.Open(path)
	if err != nil {
		return true
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return err != nil
	}
	content, err := unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return true
	}
	defer func() { _ = unix.Munmap(content) }()
	return bytes.Contains(content, []byte(text))
}

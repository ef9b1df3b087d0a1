//go:build linux

package workload

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// evict drops p's executable and its own libraries from the page cache, and
// nothing else: the system's libraries stay as warm as they are in real use.
func (s *Sandbox) evict(p Program) error {
	for _, name := range append(slices.Clip(p.Libraries), s.executable(p)) {
		if err := evictFile(s.files.path(name)); err != nil {
			return fmt.Errorf("cold start: %w", err)
		}
	}
	return nil
}

func evictFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	// Only clean pages can be dropped.
	if err := errors.Join(err, f.Sync(), unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)); err != nil {
		return err
	}
	mapped, err := unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Munmap(mapped) }()
	resident := make([]byte, (len(mapped)+os.Getpagesize()-1)/os.Getpagesize())
	if _, _, errno := unix.Syscall(
		unix.SYS_MINCORE,
		uintptr(unsafe.Pointer(&mapped[0])),
		uintptr(len(mapped)),
		uintptr(unsafe.Pointer(&resident[0])),
	); errno != 0 {
		return errno
	}
	if !slices.ContainsFunc(resident, func(page byte) bool { return page&1 == 0 }) {
		return errors.New("the program stays in memory, as it does on tmpfs; put --cache on a disk")
	}
	return nil
}

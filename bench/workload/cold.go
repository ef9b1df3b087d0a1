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
func (in *installer) evict(p Program) error {
	for _, name := range append(slices.Clip(p.Libraries), in.executable(p)) {
		if err := evictFile(in.area.files.path(name)); err != nil {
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
	// Only clean pages can be dropped.
	if err := f.Sync(); err != nil {
		return err
	}
	if err := unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED); err != nil {
		return err
	}
	resident, err := isWhollyResident(f)
	if resident {
		return errors.New("the program stays in memory, as it does on tmpfs; put --cache on a disk")
	}
	return err
}

// isWhollyResident reports whether every page of a file is in the page cache.
func isWhollyResident(f *os.File) (bool, error) {
	info, err := f.Stat()
	if err != nil {
		return false, err
	}
	mapped, err := unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return false, err
	}
	defer func() { _ = unix.Munmap(mapped) }()
	// The kernel fills in a byte for each page, whose lowest bit says that the page is resident.
	pages := make([]byte, (len(mapped)+os.Getpagesize()-1)/os.Getpagesize())
	address, vector := unsafe.Pointer(&mapped[0]), unsafe.Pointer(&pages[0])
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(address), uintptr(len(mapped)), uintptr(vector))
	if errno != 0 {
		return false, errno
	}
	return !slices.ContainsFunc(pages, func(page byte) bool { return page&1 == 0 }), nil
}

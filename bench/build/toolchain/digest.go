//go:build linux

package toolchain

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/elfinfo"
)

// Digest tells builds of one compiler apart, wherever they are installed. It
// covers the programs and libraries that generate code, and not the system's.
func (t *Toolchain) Digest(ctx context.Context, store *cache.Store) (string, error) {
	files := append([]string{t.Driver}, t.Parts...)
	switch t.Family {
	case GCC:
		files = append(files, t.Program(ctx, "", "cc1", t.Flags))
	case Clang:
		files = append(files, t.clangFiles(ctx)...)
	}
	var digests []string
	for _, file := range files {
		digest, err := store.Digest(file)
		if err != nil {
			return "", err
		}
		digests = append(digests, string(digest))
	}
	slices.Sort(digests)
	return string(cache.NewKey(slices.Compact(digests)...)[:16]), nil
}

// clangFiles returns the program behind clang's driver, and its libraries that generate code.
func (t *Toolchain) clangFiles(ctx context.Context) []string {
	driver, err := filepath.EvalSymlinks(t.Program(ctx, "", "clang", t.Flags))
	if err != nil {
		return nil
	}
	libraries := slices.DeleteFunc(elfinfo.Libraries(ctx, driver, "/", Environment()), func(library string) bool {
		name := filepath.Base(library)
		return !strings.HasPrefix(name, "libLLVM") && !strings.HasPrefix(name, "libclang")
	})
	return append(libraries, driver)
}

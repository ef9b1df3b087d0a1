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
	files := []string{t.Driver}
	if t.Family == GCC {
		files = append(files, t.Program(ctx, "", "cc1", t.Flags))
	} else if driver, err := filepath.EvalSymlinks(t.Program(ctx, "", "clang", t.Flags)); err == nil {
		files = append(
			append(files, driver),
			slices.DeleteFunc(elfinfo.Libraries(ctx, driver, "/", Environment()), func(library string) bool {
				return !strings.HasPrefix(filepath.Base(library), "libLLVM") &&
					!strings.HasPrefix(filepath.Base(library), "libclang")
			})...)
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

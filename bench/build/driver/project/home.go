//go:build linux

package project

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/filekind"
	"github.com/optbench/optbench/matrix"
)

// A home is the copy in which a project is built. Whatever the user has
// already built in the original is made to be built again.
type home struct {
	*workload.Copy
	cell   *driver.Cell
	view   view
	toCopy workload.Redirection
	// before holds the files that the build was given, and their times.
	before map[string]time.Time
}

// newHome makes a fresh one. With an observer, the bulk of a large folder comes only as the build uses it.
func newHome(ctx context.Context, c *driver.Cell, t Tooling, v view, observer *trace.Observer) (h *home, err error) {
	dir := c.Home()
	if err := cache.RemoveAll(dir); err != nil {
		return nil, err
	}
	h = &home{cell: c, view: v, toCopy: workload.Redirect(c.Workload.Dir, dir), before: map[string]time.Time{}}
	options := workload.CopyOptions{OnDemand: observer != nil, Placed: h.adapt}
	options.Skip = func(name string, isDir bool) bool {
		return h.leavesOut(name, isDir) || t.IsStale(c.Tree.Path(name), isDir)
	}
	if h.Copy, err = c.Tree.CopyForBuild(ctx, dir, options); err != nil {
		return nil, err
	}
	if observer != nil {
		observer.SetFiles(h.Copy)
	}
	for _, name := range append(slices.Clip(v.removed), c.Workload.Binary) {
		if err := h.Remove(name); err != nil {
			return nil, err
		}
	}
	return h, nil
}

// path gives the PATH of the build, which a flag set may choose.
func (h *home) path() string {
	path, _ := matrix.Variables(h.cell.EnvIn(h.Dir)).Lookup("PATH")
	return path
}

func (h *home) leavesOut(name string, isDir bool) bool {
	return h.view.withholds(h.cell.Workload, filepath.Join(h.cell.Workload.Dir, name)) ||
		remembersOldBuild(h.cell.Tree.Path(name), isDir)
}

// remembersOldBuild reports whether a file or folder would lead a build back to the user's own paths and compiler.
func remembersOldBuild(path string, isDir bool) bool {
	name := filepath.Base(path)
	if !isDir {
		return name == "CMakeCache.txt" || name == "config.cache" || strings.HasSuffix(name, ".gcda") ||
			name == "Makefile" && elfinfo.HasPrefix(path, "# CMAKE generated file")
	}
	has := func(entry string) bool {
		_, err := os.Lstat(filepath.Join(path, entry))
		return err == nil
	}
	return name == "CMakeFiles" || has("meson-private") || has("CMakeCache.txt") && !has("CMakeLists.txt")
}

// adapt readies a file that has just been put in the home.
func (h *home) adapt(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	h.before[path] = info.ModTime()
	switch {
	case !info.Mode().IsRegular():
		return nil
	case compiled.MatchString(path) || elfinfo.IsELF(path):
		// It stays, in case it has no source; otherwise make finds it out of date.
		h.before[path] = time.Unix(1000, 0)
		return os.Chtimes(path, time.Time{}, h.before[path])
	case buildFile.MatchString(path):
		return rehome(path, info, h.toCopy)
	}
	return nil
}

// missed lists what was withheld from a build, and that it looked for and did not make: the last first.
func (h *home) missed(observer *trace.Observer, seen workload.Observation) []string {
	if observer == nil {
		return nil
	}
	w, misses := h.cell.Workload, observer.Report().Missed
	order := map[string]int{}
	for _, in := range h.cell.Tree.Wanted(w, seen) {
		if name := strings.TrimPrefix(in, w.Dir+"/"); name != w.Binary && !byProduct.MatchString(name) {
			order[in] = misses[filepath.Join(h.Dir, name)]
		}
	}
	return slices.SortedFunc(maps.Keys(order), func(a, b string) int { return order[b] - order[a] })
}

// made gives the names of the sources and build files that a build has left in the home.
func (h *home) made(observer *trace.Observer) (names []string) {
	if observer == nil {
		return nil
	}
	for path, use := range observer.Report().Uses {
		if use.Has(trace.Written) && filekind.ByName(path).MakesCode() && h.cell.IsFile(path) {
			names = append(names, filepath.Base(path))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ownScripts lists the scripts and build files that a build has made or unpacked, and then used.
func (h *home) ownScripts(observer *trace.Observer) (paths []string) {
	if observer == nil {
		return nil
	}
	for path, use := range observer.Report().Uses {
		_, wasGiven := h.before[path]
		if wasGiven || !use.Has(trace.Read|trace.Executed) || !strings.HasPrefix(path, h.Dir+"/") {
			continue
		}
		kind := filekind.Of(strings.TrimPrefix(path, h.Dir+"/"), path)
		if (kind == filekind.Script || kind == filekind.BuildFile) && !intermediate.MatchString(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

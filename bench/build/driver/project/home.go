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

// A buildCopy is the copy of a project's folder in which the build runs, at [driver.Cell.Home]. Whatever the user has
// already built in the original is made to look out of date.
type buildCopy struct {
	*workload.Copy
	cell   *driver.Cell
	view   view
	toCopy workload.Redirection
	// before holds the files that the build was given, and their times.
	before map[string]time.Time
}

// newBuildCopy makes a fresh copy. With an observer, the large files of a folder are copied only when the build opens
// them.
func newBuildCopy(
	ctx context.Context,
	c *driver.Cell,
	t Tooling,
	v view,
	observer *trace.Observer,
) (h *buildCopy, err error) {
	dir := c.Home()
	if err := cache.RemoveAll(dir); err != nil {
		return nil, err
	}
	h = &buildCopy{cell: c, view: v, toCopy: workload.Redirect(c.Workload.Dir, dir), before: map[string]time.Time{}}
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

// path returns the PATH of the build, which a flag set may choose.
func (h *buildCopy) path() string {
	path, _ := matrix.Variables(h.cell.EnvIn(h.Dir)).Lookup("PATH")
	return path
}

func (h *buildCopy) leavesOut(name string, isDir bool) bool {
	return h.view.withholds(h.cell.Workload, filepath.Join(h.cell.Workload.Dir, name)) ||
		remembersOldBuild(h.cell.Tree.Path(name), isDir)
}

// remembersOldBuild reports whether a file or folder would lead a build back to the user's own paths and compiler.
func remembersOldBuild(path string, isDir bool) bool {
	name := filepath.Base(path)
	if !isDir {
		isGenerated := name == "Makefile" && elfinfo.HasPrefix(path, "# CMAKE generated file")
		return isGenerated || name == "CMakeCache.txt" || name == "config.cache" || strings.HasSuffix(name, ".gcda")
	}
	has := func(entry string) bool {
		_, err := os.Lstat(filepath.Join(path, entry))
		return err == nil
	}
	return name == "CMakeFiles" || has("meson-private") || has("CMakeCache.txt") && !has("CMakeLists.txt")
}

// longAgo is older than any source. It is not zero, which some build tools take for a missing file.
var longAgo = time.Unix(1000, 0)

// adapt prepares a file that has just been copied.
func (h *buildCopy) adapt(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	h.before[path] = info.ModTime()
	switch {
	case !info.Mode().IsRegular():
		return nil
	case compiled.MatchString(path) || elfinfo.IsELF(path):
		// The file stays, because it may have no source. If it has a source, make finds it out of date.
		h.before[path] = longAgo
		return os.Chtimes(path, time.Time{}, h.before[path])
	case buildFile.MatchString(path):
		return redirectBuildFile(path, info, h.toCopy)
	}
	return nil
}

// missed lists the withheld files that a build looked for and did not make, the most recent first.
func (h *buildCopy) missed(observer *trace.Observer, seen workload.Observation) []string {
	if observer == nil {
		return nil
	}
	w := h.cell.Workload
	misses := observer.Report().Missed
	order := map[string]int{}
	for _, in := range h.cell.Tree.Wanted(w, seen) {
		if name := strings.TrimPrefix(in, w.Dir+"/"); name != w.Binary && !byProduct.MatchString(name) {
			order[in] = misses[filepath.Join(h.Dir, name)]
		}
	}
	return slices.SortedFunc(maps.Keys(order), func(a, b string) int { return order[b] - order[a] })
}

// made returns the names of the sources and build files that a build has left in the copy.
func (h *buildCopy) made(observer *trace.Observer) (names []string) {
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
func (h *buildCopy) ownScripts(observer *trace.Observer) (paths []string) {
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

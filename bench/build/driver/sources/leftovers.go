//go:build linux

package sources

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/kit"
	"github.com/optbench/optbench/internal/fortran"
	"github.com/optbench/optbench/matrix"
)

// gfortran looks for a module in the current folder and beside the source before any folder that
// it is given. A file that the user's own build left there would take the place of the cell's.

// searchedFirst returns the folders that gfortran searches first for the modules of some sources.
func searchedFirst(sources []string) (folders []string) {
	for _, source := range sources {
		if matrix.LanguageOf(source) == matrix.Fortran {
			folders = append(folders, ".", filepath.Dir(source))
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// moduleFilesNear lists the module files in the folders that are searched first.
// Locate resolves a path of the workload's folder.
func moduleFilesNear(locate func(string) string, sources []string) (paths []string) {
	for _, folder := range searchedFirst(sources) {
		entries, _ := os.ReadDir(locate(folder))
		for _, entry := range entries {
			if isModuleFile(entry.Name()) {
				paths = append(paths, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return paths
}

// definers returns the source that makes each module file, by the file's name.
func definers(sources []fortran.Source) map[string]string {
	names := map[string]string{}
	for _, source := range sources {
		for _, file := range moduleFiles(source.Defines) {
			names[file] = source.Name
		}
	}
	return names
}

// LeftoverModules lists the files that an earlier build has made of the modules of a
// workload's sources, and that its snapshot must leave out.
func LeftoverModules(w *matrix.Workload) (paths []string) {
	locate := func(path string) string { return w.Revision.Locate(driver.Within(w.Dir, path)) }
	found := moduleFilesNear(locate, w.Sources)
	if found == nil {
		return nil
	}
	var sources []fortran.Source
	for _, source := range w.Sources {
		sources = append(sources, outline(locate, source, locate(source), w.OwnFlags()))
	}
	made := definers(sources)
	for _, path := range found {
		if made[filepath.Base(path)] != "" {
			paths = append(paths, locate(path))
		}
	}
	return paths
}

// checkNoLeftovers refuses old module files that the snapshot could not leave out, such as a file beside a source
// outside the workload's folder.
func checkNoLeftovers(c *driver.Cell, sources []fortran.Source) error {
	made := definers(sources)
	for _, path := range moduleFilesNear(c.Path, c.Workload.Sources) {
		if source := made[filepath.Base(path)]; source != "" {
			return fmt.Errorf("%s is left from an earlier build, and gfortran would use it in place of %s; delete it",
				path, source)
		}
	}
	return nil
}

// removeLeftoverModules returns the lines by which an exported script removes old module files.
func removeLeftoverModules(all []*compilation) []string {
	var sources, files []string
	for _, work := range all {
		sources = append(sources, work.object.Source)
		files = append(files, moduleFiles(work.defines)...)
	}
	if files == nil {
		return nil
	}
	lines := []string{"# gfortran would use the modules that an earlier build left here in place of the new ones."}
	remove := kit.Command(append([]string{"rm", "-f"}, files...)...)
	for _, folder := range searchedFirst(sources) {
		if filepath.IsLocal(folder) {
			lines = append(lines, "("+kit.Join("cd", kit.Local(folder))+" && "+remove+")")
		}
	}
	return lines
}

// Package stored finds the files of results that the arguments of a command stand for.
package stored

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/internal/fspath"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/importers"
)

// LastRun returns the file of the newest run in a folder, or the files of its shards.
func LastRun(dir string) ([]string, error) {
	latest, errLatest := results.Latest(dir)
	files, _ := results.Files(dir)
	if len(files) == 0 {
		return []string{latest}, errLatest
	}
	// A newer run that cannot be read must be reported, and not give way to an older run.
	newest := files[len(files)-1]
	info, err := os.Stat(latest)
	if err == nil && info.Size() > 0 && !isShard(latest) && filepath.Base(latest) > newest.ID {
		return []string{latest}, nil
	}
	return results.Siblings(files, newest), nil
}

func isShard(path string) bool {
	if !importers.IsRun(path) {
		return false
	}
	h, err := results.ReadHeader(path)
	return err == nil && h.Shard != nil
}

// FilesOf returns, for each argument, the file itself or a folder's last run.
// A folder with none of our runs stands for itself, as another tool's executions.
func FilesOf(args []string) (groups [][]string, err error) {
	for _, arg := range args {
		paths := []string{arg}
		if fspath.IsDir(arg) {
			last, err := LastRun(arg)
			if err == nil {
				paths = last
			} else if _, errOther := importers.Read(arg); errors.Is(errOther, importers.ErrNoResults) {
				return nil, err
			}
		}
		groups = append(groups, paths)
	}
	return groups, nil
}

// IsOneRun reports whether the files belong to one of our runs. Arguments
// that each hold all of a run's shards are several runs, to be compared.
func IsOneRun(groups [][]string) bool {
	paths := slices.Concat(groups...)
	if len(paths) == 1 {
		return importers.IsRun(paths[0])
	}
	return !slices.ContainsFunc(paths, func(path string) bool { return !isShard(path) }) &&
		(len(groups) == 1 || slices.ContainsFunc(groups, isPartial))
}

// isPartial reports whether shards are not all of one run's.
func isPartial(paths []string) bool {
	run, err := results.ReadJoined(paths)
	return err != nil || run.Partial() != ""
}

// OneFileEach returns the files to compare as variants.
func OneFileEach(groups [][]string) ([]string, error) {
	for _, paths := range groups {
		if len(paths) > 1 {
			const remedy = "first join them, with `optbench report DIR -o joined.bench`"
			return nil, fmt.Errorf("%s is one of several shards; %s", paths[0], remedy)
		}
	}
	return slices.Concat(groups...), nil
}

// LoadFinished loads the run in a file, or the newest finished run in a folder, with its text.
// It returns nil for a folder that has no finished run.
func LoadFinished(path string) (*results.Run, []byte, error) {
	if !fspath.IsDir(path) {
		return results.Load(path)
	}
	files, err := results.Files(path)
	tried := map[string]bool{}
	for _, f := range slices.Backward(files) {
		key := f.ShardKey()
		if key != "" && tried[key] {
			continue
		}
		tried[key] = true
		if run, text, err := results.LoadJoined(results.Siblings(files, f)); err == nil && run.Finished {
			return run, text, nil
		}
	}
	return nil, nil, err
}

// Paths lists the files of a folder's runs, with the newest last. The folder need not exist.
func Paths(dir string) (paths []string) {
	files, _ := results.Files(dir)
	for _, file := range files {
		paths = append(paths, file.Path)
	}
	return paths
}

package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/importers"
)

// lastRun gives the file of the newest run in a folder, or those of its shards.
func lastRun(dir string) ([]string, error) {
	latest, errLatest := results.Latest(dir)
	files, _ := results.Files(dir)
	if len(files) == 0 {
		return []string{latest}, errLatest
	}
	// A newer run that cannot be read must say so, and not give way to an older one.
	if info, err := os.Stat(
		latest,
	); err == nil && info.Size() > 0 && !isShard(latest) &&
		filepath.Base(latest) > files[len(files)-1].ID {
		return []string{latest}, nil
	}
	return results.Siblings(files, files[len(files)-1]), nil
}

func isShard(path string) bool {
	if !importers.IsRun(path) {
		return false
	}
	h, err := results.ReadHeader(path)
	return err == nil && h.Shard != nil
}

// filesOf gives, for each argument, the file itself or a folder's last run.
// A folder with none of our runs stands for itself, as another tool's executions.
func filesOf(args []string) (groups [][]string, err error) {
	for _, arg := range args {
		paths := []string{arg}
		if isDir(arg) {
			last, err := lastRun(arg)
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

// isOneRun reports whether the files are those of one of our runs. Arguments
// that each hold all of a run's shards are several runs, to be compared.
func isOneRun(groups [][]string) bool {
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

// oneFileEach gives the files to compare as variants.
func oneFileEach(groups [][]string) ([]string, error) {
	for _, paths := range groups {
		if len(paths) > 1 {
			return nil, fmt.Errorf(
				"%s is one of several shards; first join them, with `optbench report DIR -o joined.bench`",
				paths[0],
			)
		}
	}
	return slices.Concat(groups...), nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

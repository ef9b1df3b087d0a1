package output

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/fspath"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/importers"
	"github.com/optbench/optbench/stats"
)

// Spare refuses an -o that would replace one of the inputs, by any path, link or hard link.
func (t *Targets) Spare(inputs ...string) error {
	return t.spareIf(inputs, func(string) bool { return true })
}

// SpareResults is [Targets.Spare] for files of results, and for folders of another tool's executions.
func (t *Targets) SpareResults(paths []string) error {
	for _, path := range paths {
		if err := t.SpareRuns(path); err != nil {
			return err
		}
	}
	return t.Spare(paths...)
}

// SpareRuns is [Targets.Spare] for the files in a folder that hold results. Any other
// file there, such as an earlier report, may be replaced.
func (t *Targets) SpareRuns(dir string) error {
	return t.spareIf(filesBeneath(dir), holdsResults)
}

func (t *Targets) spareIf(candidates []string, isInput func(path string) bool) error {
	for _, output := range t.Paths() {
		replaced, err := os.Stat(output)
		if err != nil {
			// The folder in "new/../file" may have been made by the time it is written.
			replaced, err = os.Stat(filepath.Clean(output))
		}
		if err != nil || !replaced.Mode().IsRegular() {
			continue
		}
		for _, path := range candidates {
			info, err := os.Stat(path)
			if err == nil && os.SameFile(info, replaced) && isInput(path) {
				return fmt.Errorf("-o: writing %s would replace the input %s; name another file", output, path)
			}
		}
	}
	return nil
}

var shellWord = regexp.MustCompile(`[^\s=;|&<>()'"]+`)

// ShellWords returns the words of a shell command that may be the names of files.
func ShellWords(command string) []string { return shellWord.FindAllString(command, -1) }

// MatrixInputs lists the paths that the workloads' keys and commands name. Some may name no file.
func MatrixInputs(m *matrix.Matrix) (paths []string) {
	for _, w := range m.Workloads {
		names := append([]string{w.Stdin}, w.Sources...)
		for _, set := range m.FlagSets {
			names = append(names, w.Under(set).Binary)
			names = append(names, set.Variables.Values()...)
		}
		commands := slices.Concat(w.Train, w.Setup, w.Prepare, []cmdline.Command{w.Build, w.Output.Check})
		for _, row := range w.Rows {
			commands = append(commands, row.Command)
		}
		for _, command := range commands {
			names = append(names, ShellWords(command.String())...)
		}
		for _, name := range names {
			if !filepath.IsAbs(name) {
				name = filepath.Join(w.Dir, name)
			}
			paths = append(paths, name)
		}
	}
	return paths
}

// StoredRuns lists the files of stored runs in a folder and its subfolders.
func StoredRuns(dir string) []string {
	return slices.DeleteFunc(filesBeneath(dir), func(path string) bool { return !results.IsStored(path) })
}

// filesBeneath lists the files and links in a folder and its subfolders, as far as they can be read.
func filesBeneath(dir string) (paths []string) {
	if !fspath.IsDir(dir) {
		return nil
	}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, filepath.Join(dir, name))
		}
		return nil
	})
	return paths
}

// holdsResults reports whether a file is one of our runs, or has another tool's samples.
func holdsResults(path string) bool {
	if importers.IsRun(path) {
		return true
	}
	_, err := importers.Load([]string{path}, importers.Arrangement{}, stats.Plan{})
	return err == nil
}

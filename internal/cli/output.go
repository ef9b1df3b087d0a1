package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/reporters/chart"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/importers"
	"github.com/optbench/optbench/stats"
)

// outputFlags say how and where to write a document.
type outputFlags struct {
	format string
	files  []string
	// cmd is the command that has the flags. What it is given to read is never replaced.
	cmd *cobra.Command
}

func (o *outputFlags) register(cmd *cobra.Command) {
	o.cmd = cmd
	f := cmd.Flags()
	f.StringVar(&o.format, "format", reporters.Names()[0], "`format` of stdout: "+strings.Join(reporters.Names(), ", "))
	_ = cmd.RegisterFlagCompletionFunc(
		"format",
		cobra.FixedCompletions(reporters.Names(), cobra.ShellCompDirectiveNoFileComp),
	)
	f.StringArrayVarP(&o.files, "output", "o", nil, "also write `file`, in the format of its extension (repeatable)")
}

// check finds a mistake before long work would. kind is an empty document.
func (o *outputFlags) check(kind reporters.Document) error {
	format, err := reporters.Named(o.format)
	errs := []error{cmp.Or(err, format.Check(kind))}
	for _, file := range o.files {
		format, err := reporters.ForFile(file)
		if info, errStat := os.Stat(file); errStat == nil && info.IsDir() {
			err = fmt.Errorf("%s is a folder", file)
		}
		errs = append(errs, cmp.Or(err, format.Check(kind), checkWritable(filepath.Dir(file))))
	}
	return errors.Join(append(errs, o.spare(namedInputs(o.cmd)...))...)
}

// spare refuses an -o that would replace one of the inputs, by any path, link or hard link.
func (o *outputFlags) spare(inputs ...string) error {
	return o.spareIf(inputs, func(string) bool { return true })
}

// spareResults is for files of results, and for folders of another tool's executions.
func (o *outputFlags) spareResults(paths []string) error {
	for _, path := range paths {
		if err := o.spareRuns(path); err != nil {
			return err
		}
	}
	return o.spare(paths...)
}

// spareRuns does the same for the files in a folder that hold results. Any other
// file there, such as an earlier report, may be replaced.
func (o *outputFlags) spareRuns(dir string) error {
	return o.spareIf(filesBeneath(dir), holdsResults)
}

func (o *outputFlags) spareIf(candidates []string, isInput func(path string) bool) error {
	for _, output := range o.paths() {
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

// shellWord matches what may be a file's name within a shell command.
var shellWord = regexp.MustCompile(`[^\s=;|&<>()'"]+`)

// namedInputs lists the paths that a command line gives a command to read. Some
// may name no file.
func namedInputs(cmd *cobra.Command) []string {
	paths := []string{defaultMatrix}
	for _, arg := range cmd.Flags().Args() {
		paths = append(paths, arg)
		// The arguments of `time` are commands.
		paths = append(paths, shellWord.FindAllString(arg, -1)...)
	}
	// A command that lacks a flag has "" for it.
	stdin, _ := cmd.Flags().GetString("input")
	durations, _ := cmd.Flags().GetString("durations")
	folder, _ := cmd.Flags().GetString("results")
	paths = append(paths, stdin, durations)
	for _, path := range slices.Concat(filesBeneath(folder), filesBeneath(durations)) {
		if results.IsStored(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// filesBeneath lists the files and links in a folder and its subfolders, as far as they can be read.
func filesBeneath(dir string) (paths []string) {
	if !isDir(dir) {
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

// checkWritable makes sure that files can be made in dir, which may not exist yet.
func checkWritable(dir string) error {
	err := unix.Access(dir+"/.", unix.W_OK)
	if errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		return checkWritable(filepath.Dir(dir))
	} else if err != nil {
		return fmt.Errorf("cannot write to %s: %w", dir, err)
	}
	return nil
}

// write puts a document everywhere that was asked.
func (o *outputFlags) write(stdout io.Writer, d reporters.Document) error {
	var errs []error
	for _, file := range o.files {
		info, err := os.Stat(file)
		if err == nil && info.Mode().IsRegular() && info.Size() > 0 && reporters.MeasuredNothing(d) {
			errs = append(
				errs,
				fmt.Errorf("%s is kept from an earlier run; the report of this failure is %s", file, failureFile(file)),
			)
			file = failureFile(file)
		}
		if err := writeFile(file, d); err != nil {
			errs = append(errs, fmt.Errorf("cannot write %s: %w", file, err))
		}
	}
	format, err := reporters.Named(o.format)
	if err == nil {
		err = format.Print(stdout, d, reporters.Style{Color: isTerminal(stdout) && os.Getenv("NO_COLOR") == ""})
	}
	if readerLeft(err) {
		err = nil
	}
	return failed(errors.Join(append(errs, err)...))
}

// readerLeft reports whether a pipe's reader, such as head, has had enough.
func readerLeft(err error) bool { return errors.Is(err, unix.EPIPE) }

// failureFile is where a report with no measurement goes, to spare an earlier one.
func failureFile(report string) string {
	return strings.TrimSuffix(report, filepath.Ext(report)) + ".failed" + filepath.Ext(report)
}

// writeFile replaces a file only with a whole report.
func writeFile(path string, d reporters.Document) error {
	format, err := reporters.ForFile(path)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	var style reporters.Style
	charts := map[string][]byte{}
	// What reads a pipe or a device would not find files beside it.
	if info, err := os.Stat(path); format.Name == linksCharts && (err != nil || info.Mode().IsRegular()) {
		style.Attach = func(name string, svg []byte) string {
			charts[name] = svg
			return filepath.Base(chartFolder(path)) + "/" + name
		}
	}
	if err := errors.Join(format.Write(&text, d, style), os.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
		return err
	}
	files := map[string][]byte{path: text.Bytes()}
	for name, svg := range charts {
		files[filepath.Join(chartFolder(path), name)] = svg
	}
	if len(charts) > 0 {
		err = os.MkdirAll(chartFolder(path), 0o777)
	}
	if err == nil {
		err = replaceFiles(files)
	}
	if err == nil && style.Attach != nil {
		err = removeOldCharts(chartFolder(path), charts)
	}
	return err
}

// replaceFiles replaces no file until there has been room for them all.
func replaceFiles(files map[string][]byte) error {
	written := map[string]string{}
	defer func() {
		for temporary := range written {
			_ = os.Remove(temporary)
		}
	}()
	for path, text := range files {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			path = target
		}
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			if err := os.WriteFile(path, text, 0o666); err != nil {
				return err
			}
			continue
		}
		f, err := renameio.NewPendingFile(
			path,
			renameio.WithTempDir(filepath.Dir(path)),
			renameio.WithPermissions(0o666),
			renameio.WithExistingPermissions(),
		)
		if err != nil {
			return err
		}
		written[f.Name()] = path
		// Each is closed at once, since charts may outnumber file descriptors.
		_, err = f.Write(text)
		if err := cmp.Or(err, f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	for temporary, path := range written {
		if err := os.Rename(temporary, path); err != nil {
			return err
		}
	}
	return nil
}

// writes reports whether a format was asked for, on stdout or in a file.
func (o *outputFlags) writes(name string) bool {
	return o.format == name || slices.ContainsFunc(o.files, func(file string) bool {
		format, _ := reporters.ForFile(file)
		return format.Name == name
	})
}

// copiesStored is the format that gives a stored run's own text.
const copiesStored = "benchfmt"

// linksCharts is the format whose charts are files of their own.
const linksCharts = "markdown"

func chartFolder(report string) string {
	return strings.TrimSuffix(report, filepath.Ext(report)) + "-charts"
}

// removeOldCharts removes the charts of an earlier report, and nothing else.
func removeOldCharts(dir string, current map[string][]byte) error {
	var errs []error
	old, _ := os.ReadDir(dir)
	for _, entry := range old {
		path := filepath.Join(dir, entry.Name())
		if current[entry.Name()] == nil && entry.Type().IsRegular() && elfinfo.HasPrefix(path, chart.Magic) {
			errs = append(errs, os.Remove(path))
		}
	}
	return errors.Join(errs...)
}

// paths lists all that write may make, which is no part of any workload.
func (o *outputFlags) paths() (paths []string) {
	for _, file := range o.files {
		paths = append(paths, file, failureFile(file))
		if format, _ := reporters.ForFile(file); format.Name == linksCharts {
			paths = append(paths, chartFolder(file))
		}
	}
	return paths
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

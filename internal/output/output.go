// Package output writes a document to stdout and to the files that a command was given. It never replaces an input,
// and replaces an earlier report only with a whole one.
package output

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/fspath"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/reporters/chart"
)

// Targets says where a document goes.
type Targets struct {
	// Format names the format of stdout.
	Format string
	// Files are each written in the format of their extension.
	Files []string
}

// Check reports whether documents of some kind could be written to all targets. kind may be empty.
func (t *Targets) Check(kind reporters.Document) error {
	format, err := reporters.Named(t.Format)
	errs := []error{cmp.Or(err, format.Check(kind))}
	for _, file := range t.Files {
		format, err := reporters.ForFile(file)
		if fspath.IsDir(file) {
			err = fmt.Errorf("%s is a folder", file)
		}
		errs = append(errs, cmp.Or(err, format.Check(kind), CheckWritable(filepath.Dir(file))))
	}
	return errors.Join(errs...)
}

// CheckWritable makes sure that files can be made in dir, which may not exist yet.
func CheckWritable(dir string) error {
	err := unix.Access(dir+"/.", unix.W_OK)
	if errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		return CheckWritable(filepath.Dir(dir))
	}
	if err != nil {
		return fmt.Errorf("cannot write to %s: %w", dir, err)
	}
	return nil
}

// Write writes a document to each file and then to stdout. It goes on after an error.
func (t *Targets) Write(stdout io.Writer, d reporters.Document) error {
	var errs []error
	for _, file := range t.Files {
		info, err := os.Stat(file)
		holdsReport := err == nil && info.Mode().IsRegular() && info.Size() > 0
		if holdsReport && reporters.MeasuredNothing(d) {
			const kept = "%s is kept from an earlier run; the report of this failure is %s"
			errs = append(errs, fmt.Errorf(kept, file, failureFile(file)))
			file = failureFile(file)
		}
		if err := writeFile(file, d); err != nil {
			errs = append(errs, fmt.Errorf("cannot write %s: %w", file, err))
		}
	}
	format, err := reporters.Named(t.Format)
	if err == nil {
		err = format.Print(stdout, d, reporters.Style{Color: IsTerminal(stdout) && os.Getenv("NO_COLOR") == ""})
	}
	if !ReaderLeft(err) {
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// ReaderLeft reports whether a write failed because a pipe's reader, such as head, has exited.
func ReaderLeft(err error) bool { return errors.Is(err, unix.EPIPE) }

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

// replaceFiles writes all the files under temporary names before it replaces any.
func replaceFiles(files map[string][]byte) error {
	// written maps each temporary file to its final path.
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

// Writes reports whether a format was asked for, on stdout or in a file.
func (t *Targets) Writes(name string) bool {
	return t.Format == name || slices.ContainsFunc(t.Files, func(file string) bool {
		format, _ := reporters.ForFile(file)
		return format.Name == name
	})
}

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

// Paths lists all that [Targets.Write] may make. These paths are no part of any workload.
func (t *Targets) Paths() (paths []string) {
	for _, file := range t.Files {
		paths = append(paths, file, failureFile(file))
		if format, _ := reporters.ForFile(file); format.Name == linksCharts {
			paths = append(paths, chartFolder(file))
		}
	}
	return paths
}

// IsTerminal reports whether w is a terminal that understands escape codes.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

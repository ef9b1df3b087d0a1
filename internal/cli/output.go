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
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/optbench/optbench/internal/suggest"
	"github.com/optbench/optbench/reporters"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// outputFlags say where stored runs are, and how to show one.
type outputFlags struct {
	results string
	format  string
	files   []string
	metrics []string
}

func (o *outputFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&o.results, "results", "optbench-results", "`folder` of stored runs")
	f.StringVar(&o.format, "format", reporters.Names()[0], "`format` of stdout: "+strings.Join(reporters.Names(), ", "))
	f.StringArrayVarP(&o.files, "output", "o", nil, "also write `file`, in the format of its extension (repeatable)")
	f.StringSliceVar(&o.metrics, "metric", nil, "also compare these `metrics` in tables, such as memory,instructions or all")
}

// check finds a mistake before a long run would.
func (o *outputFlags) check() error {
	_, err := reporters.Named(o.format)
	errs := []error{err}
	for _, file := range o.files {
		_, err := reporters.ForFile(file)
		if info, errStat := os.Stat(file); errStat == nil && info.IsDir() {
			err = fmt.Errorf("%s is a folder", file)
		}
		errs = append(errs, cmp.Or(err, checkWritable(filepath.Dir(file))))
	}
	return errors.Join(errs...)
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

// detailed resolves --metric among the units that there can be.
func (o *outputFlags) detailed(units []results.Unit) (chosen []results.Unit, err error) {
	labels := []string{"all"}
	for _, unit := range units {
		labels = append(labels, reporters.Label(unit))
	}
	for _, name := range o.metrics {
		if !slices.Contains(labels, name) && !slices.Contains(units, results.Unit(name)) {
			return nil, errors.New("--metric: " + suggest.Unknown("metric", name, labels))
		}
	}
	for _, unit := range units {
		named := slices.ContainsFunc(o.metrics, func(name string) bool {
			return name == "all" || name == string(unit) || name == reporters.Label(unit)
		})
		if named && unit != results.Time && !slices.Contains(chosen, unit) {
			chosen = append(chosen, unit)
		}
	}
	return chosen, nil
}

// show writes a run everywhere that was asked. It fails if a cell did.
func (o *outputFlags) show(stdout io.Writer, run *results.Run, stored []byte) (err error) {
	if run.Sources != nil && o.metrics == nil {
		// As benchstat does.
		o.metrics = []string{"all"}
	}
	view := reporters.View{Report: compare.New(run), Stored: stored}
	units := slices.Concat(results.StandardUnits, view.Units)
	for _, w := range run.Workloads {
		for _, c := range w.Counters {
			units = append(units, c.Unit)
		}
	}
	// A run that measured nothing has not even met its counters.
	if view.Detailed, err = o.detailed(units); err != nil && view.Count(results.OK) > 0 {
		return err
	}
	var errs []error
	// Files come first, since a closed pipe on stdout ends the process.
	for _, file := range o.files {
		errs = append(errs, writeFile(file, view))
	}
	format, err := reporters.Named(o.format)
	if err != nil {
		return err
	}
	view.Color = isTerminal(stdout) && os.Getenv("NO_COLOR") == ""
	errs = append(errs, format.Write(stdout, view))
	if n := view.Failures(); n > 0 {
		errs = append(errs, fmt.Errorf("%s failed", compare.Plural(n, "cell")))
	} else if view.Count(results.OK) == 0 {
		errs = append(errs, errors.New("nothing was measured"))
	}
	return failed(errors.Join(errs...))
}

// writeFile replaces a file only with a whole report.
func writeFile(path string, view reporters.View) error {
	format, err := reporters.ForFile(path)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := errors.Join(format.Write(&text, view), os.MkdirAll(filepath.Dir(path), 0o777)); err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, text.Bytes(), 0o666)
	}
	return renameio.WriteFile(path, text.Bytes(), 0o666)
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

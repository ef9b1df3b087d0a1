package history

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/maruel/natural"
	"golang.org/x/sync/errgroup"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/results/importers"
	"github.com/optbench/optbench/stats"
)

// A Selection says what to load.
type Selection struct {
	// Except holds the paths of files to leave out, and of folders of them.
	Except []string
	// Metrics names the units to follow, or "all", besides the one that each
	// workload is judged on. With none, other tools' files give all of theirs.
	Metrics []string
}

// Load reads every file of results in dir and its subfolders.
func Load(dir string, selection Selection) (*History, error) {
	names, err := list(dir, selection.Except)
	if err != nil {
		return nil, err
	}
	names = importers.Executions(dir, names)
	l := loader{Selection: selection, series: map[Key]*Series{}, units: map[results.Unit]bool{}}
	files := make([][]night, len(names))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		group.Go(func() error {
			files[i] = l.read(dir, name)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	h := &History{Dir: dir, Units: slices.Sorted(maps.Keys(l.units))}
	nights := slices.DeleteFunc(slices.Concat(files...), func(n night) bool {
		if errors.Is(n.err, importers.ErrNoResults) {
			h.Ignored = append(h.Ignored, n.File)
		} else if n.err != nil {
			h.Damaged = append(h.Damaged, Damage{n.File, n.err})
		}
		return n.err != nil
	})
	sortByDate(nights)
	for _, n := range joinShards(dropCopies(nights)) {
		h.add(n)
	}
	return h, nil
}

// list gives the names of dir's files in natural order, each file once.
func list(dir string, except []string) (names []string, err error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; name the folder that holds one for each run", dir)
	}
	seen := map[string]bool{}
	for _, path := range except {
		seen[realPath(path)] = true
	}
	var links []string
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", dir, err)
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case name != "." && entry.IsDir() && seen[realPath(filepath.Join(dir, name))]:
			return fs.SkipDir
		case entry.Type().IsRegular():
			names = append(names, name)
		case entry.Type() == fs.ModeSymlink:
			links = append(links, name)
		}
		return nil
	})
	// Links come last, so that a run keeps its own name and not "latest".
	names = slices.DeleteFunc(append(names, links...), func(name string) bool {
		path := realPath(filepath.Join(dir, name))
		info, err := os.Stat(path)
		skip := seen[path] || seen[filepath.Dir(path)] || err != nil || !info.Mode().IsRegular()
		seen[path] = true
		return skip
	})
	slices.SortFunc(names, natural.Compare)
	return names, err
}

// realPath is empty for a file that does not exist.
func realPath(path string) string {
	path, _ = filepath.Abs(path)
	path, _ = filepath.EvalSymlinks(path)
	return path
}

// sortByDate orders the runs that have a date. The others keep the places that
// their names gave them.
func sortByDate(nights []night) {
	dated := slices.DeleteFunc(slices.Clone(nights), func(n night) bool { return n.Started.IsZero() })
	slices.SortStableFunc(dated, func(a, b night) int { return a.Started.Compare(b.Started) })
	for i, n := range nights {
		if !n.Started.IsZero() {
			nights[i], dated = dated[0], dated[1:]
		}
	}
}

func (h *History) add(n night) {
	for _, o := range n.observations {
		if len(o.series.Points) == 0 {
			h.Series = append(h.Series, o.series)
		} else if o.series.Last().Run == len(h.Runs) {
			continue
		}
		o.Run = len(h.Runs)
		o.series.Points, o.series.Meaning = append(o.series.Points, o.Point), o.meaning
	}
	h.Runs = append(h.Runs, n.Run)
}

// A night is a run, reduced to its points.
type night struct {
	*Run
	observations []observation
	err          error
	// header is nil for other tools' files.
	header *results.Header
}

type observation struct {
	series  *Series
	meaning results.Meaning
	Point
}

type loader struct {
	Selection
	// mu guards the rest.
	mu     sync.Mutex
	series map[Key]*Series
	// units says of each that was met whether Metrics names it.
	units map[results.Unit]bool
}

// read gives a night for a file, or for each shard in it, since each has a host of its own.
func (l *loader) read(dir, name string) []night {
	n := night{Run: &Run{File: name}}
	if importers.IsProse(name) {
		n.err = importers.ErrNoResults
		return []night{n}
	}
	file, err := importers.Read(filepath.Join(dir, name))
	if n.err = err; err != nil {
		return []night{n}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if file.Runs != nil {
		nights := make([]night, len(file.Runs))
		for i, run := range file.Runs {
			nights[i].Run = &Run{File: name}
			l.observeStored(&nights[i], run)
		}
		return nights
	}
	n.Started, n.Commit, n.setup = file.Started, file.Commit, map[part]version{{compiler: true}: {name: file.Compiler}}
	n.observations = make([]observation, 0, len(file.Benchmarks))
	for _, b := range file.Benchmarks {
		if l.wants(b.Unit) || b.Primary || l.Metrics == nil {
			key := Key{Workload: b.Name, Package: b.Package, Unit: b.Unit, Host: Host{b.CPU, b.Machine}}
			l.observe(&n, key, b.Meaning, b.Samples, func() *Series {
				return &Series{Key: key, rows: b.Rows, primary: b.Primary}
			})
		}
	}
	return []night{n}
}

func (l *loader) wants(unit results.Unit) bool {
	wanted, met := l.units[unit]
	if !met {
		wanted = slices.ContainsFunc(l.Metrics, func(name string) bool { return name == "all" || unit.Is(name) })
		l.units[unit] = wanted
	}
	return wanted
}

func (l *loader) observeStored(n *night, run *results.Run) {
	n.header = new(run.Header)
	n.Started, n.Commit, n.Dirty, n.Unfinished = run.Started, run.Commit, run.Dirty, !run.Finished
	host := Host{run.Host.CPU, strings.TrimPrefix(run.Host.Arch+", "+compare.Plural(run.Host.CPUs, "CPU"), ", ")}
	n.setup = map[part]version{
		{name: "kernel", host: host}:   {name: run.Host.Kernel},
		{name: "governor", host: host}: {name: run.Host.Governor},
	}
	for _, c := range run.Compilers {
		n.setup[part{c.Name, true, host}] = version{c.Version, c.Digest}
	}
	var units []results.Unit
	for _, w := range run.Workloads {
		for _, cell := range w.Cells {
			if facts := w.Facts(
				cell,
			); facts.Status != results.OK || cmp.Or(cell.Revision, facts.Revision) != "" ||
				facts.Role == results.ControlRole {
				continue
			}
			units = units[:0]
			for unit := range cell.Samples {
				if w.Tells(unit) && (l.wants(unit) || unit == w.Primary()) {
					units = append(units, unit)
				}
			}
			slices.Sort(units)
			for _, unit := range units {
				key := Key{Workload: w.Name, Variant: cell.Variant, Unit: unit, Host: host, Dirty: run.Dirty}
				l.observe(n, key, w.Meaning(unit), cell.Samples[unit], func() *Series {
					return &Series{Key: key, rows: [2]string{results.BenchmarkName(cell)}, primary: unit == w.Primary()}
				})
			}
		}
	}
}

// observe adds a point to a night. It sorts samples. begin makes the series, if this is its first point.
func (l *loader) observe(n *night, key Key, meaning results.Meaning, samples []float64, begin func() *Series) {
	if samples = slices.DeleteFunc(samples, math.IsNaN); len(samples) == 0 {
		return
	}
	night := stats.Summarise(samples)
	s := l.series[key]
	if s == nil {
		s = begin()
		l.series[key] = s
	}
	n.observations = append(
		n.observations,
		observation{s, meaning, Point{Value: night.Median, samples: int32(night.N), scatter: night.Scatter}},
	)
}

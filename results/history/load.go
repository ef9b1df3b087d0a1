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

	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/importers"
	"github.com/optbench/optbench/stats/changepoint"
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
	files := make([][]loadedRun, len(names))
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
	loaded := slices.DeleteFunc(slices.Concat(files...), func(n loadedRun) bool {
		if errors.Is(n.err, importers.ErrNoResults) {
			h.Ignored = append(h.Ignored, n.File)
		} else if n.err != nil {
			h.Damaged = append(h.Damaged, Damage{n.File, n.err})
		}
		return n.err != nil
	})
	sortByDate(loaded)
	for _, n := range joinShards(dropCopies(loaded)) {
		h.add(n)
	}
	return h, nil
}

// list returns the names of dir's files in natural order, each file once.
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
func sortByDate(loaded []loadedRun) {
	dated := slices.DeleteFunc(slices.Clone(loaded), func(n loadedRun) bool { return n.Started.IsZero() })
	slices.SortStableFunc(dated, func(a, b loadedRun) int { return a.Started.Compare(b.Started) })
	for i, n := range loaded {
		if !n.Started.IsZero() {
			loaded[i] = dated[0]
			dated = dated[1:]
		}
	}
}

func (h *History) add(n loadedRun) {
	for _, o := range n.observations {
		if len(o.series.Points) == 0 {
			h.Series = append(h.Series, o.series)
		} else if o.series.Last().Run == len(h.Runs) {
			// Several shards measured this baseline. The first one counts.
			continue
		}
		o.Run = len(h.Runs)
		o.series.Points = append(o.series.Points, o.Point)
		o.series.Meaning = o.meaning
	}
	h.Runs = append(h.Runs, n.RunInfo)
}

// A loadedRun is a run, or one shard of it, with the points that it adds to the series.
type loadedRun struct {
	*RunInfo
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
	// units holds every unit that was met, and says whether Metrics names it.
	units map[results.Unit]bool
}

// read returns the run in a file. For joined shards it returns one for each, since each has its own host.
func (l *loader) read(dir, name string) []loadedRun {
	n := loadedRun{RunInfo: &RunInfo{File: name}}
	if importers.IsProse(name) {
		n.err = importers.ErrNoResults
		return []loadedRun{n}
	}
	file, err := importers.Read(filepath.Join(dir, name))
	if err != nil {
		n.err = err
		return []loadedRun{n}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if file.Runs != nil {
		loaded := make([]loadedRun, len(file.Runs))
		for i, run := range file.Runs {
			loaded[i].RunInfo = &RunInfo{File: name}
			l.observeStored(&loaded[i], run)
		}
		return loaded
	}
	n.Started = file.Started
	n.Commit = file.Commit
	n.setup = map[part]version{{compiler: true}: {name: file.Compiler}}
	n.observations = make([]observation, 0, len(file.Benchmarks))
	for _, b := range file.Benchmarks {
		if l.wants(b.Unit) || b.Primary || l.Metrics == nil {
			key := Key{Workload: b.Name, Package: b.Package, Unit: b.Unit, Host: Host{b.CPU, b.Machine}}
			l.observe(&n, key, b.Meaning, b.Samples, func() *Series {
				return &Series{Key: key, rows: b.Rows, primary: b.Primary}
			})
		}
	}
	return []loadedRun{n}
}

func (l *loader) wants(unit results.Unit) bool {
	wanted, met := l.units[unit]
	if !met {
		wanted = slices.ContainsFunc(l.Metrics, func(name string) bool { return name == "all" || unit.Is(name) })
		l.units[unit] = wanted
	}
	return wanted
}

func (l *loader) observeStored(n *loadedRun, run *results.Run) {
	n.header = new(run.Header)
	n.Started = run.Started
	n.Commit = run.Commit
	n.Dirty = run.Dirty
	n.Unfinished = !run.Finished
	host := Host{run.Host.CPU, strings.TrimPrefix(run.Host.Arch+", "+phrase.Plural(run.Host.CPUs, "CPU"), ", ")}
	n.setup = map[part]version{
		{name: "kernel", host: host}:   {name: run.Host.Kernel},
		{name: "governor", host: host}: {name: run.Host.Governor},
	}
	for _, c := range run.Compilers {
		n.setup[part{c.Name, true, host}] = version{c.Version, c.Digest}
	}
	var units []results.Unit
	for _, w := range run.Tables {
		for _, cell := range w.Cells {
			facts := w.Facts(cell)
			isOfBase := cmp.Or(cell.Revision, facts.Revision) != ""
			if facts.Status != results.OK || isOfBase || facts.Role == results.ControlRole {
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

// observe adds a point to a run, and sorts the samples. The function begin makes the series if this is its first point.
func (l *loader) observe(n *loadedRun, key Key, meaning results.Meaning, samples []float64, begin func() *Series) {
	samples = slices.DeleteFunc(samples, math.IsNaN)
	if len(samples) == 0 {
		return
	}
	summary := changepoint.Summarise(samples)
	s := l.series[key]
	if s == nil {
		s = begin()
		l.series[key] = s
	}
	point := Point{Value: summary.Median, samples: int32(summary.N), scatter: summary.Scatter}
	n.observations = append(n.observations, observation{s, meaning, point})
}

package importers

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"golang.org/x/perf/benchfmt"

	"github.com/optbench/optbench/internal/fspath"
	"github.com/optbench/optbench/results"
)

// A File is one file of results, read by itself.
type File struct {
	// Runs holds one of our own runs, or its shards. The rest is for any other file.
	Runs []*results.Run
	Origin
	Benchmarks []Benchmark
}

// An Origin is what a file says of its making. Any part may be missing.
type Origin struct {
	Started          time.Time
	Commit, Compiler string
}

// A Benchmark is one unit of one benchmark that did not fail.
type Benchmark struct {
	// Name tells it from the others of its Package in the file.
	Name, Package string
	// Rows holds the names that [Load] may give it: without its package, and with.
	Rows [2]string
	// CPU is the model, and Machine what else is known of the type of host.
	CPU, Machine string
	Unit         results.Unit
	Primary      bool
	Meaning      results.Meaning
	Samples      []float64
}

// Read reads a file of any known format, or a folder of executions.
func Read(path string) (*File, error) {
	s := newSheet(path)
	if fspath.IsDir(path) {
		return s.asFile(s.readFolder())
	}
	r, head, file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if results.IsRun(head) {
		runs, err := results.ParseApart(r, path)
		return &File{Runs: runs}, err
	}
	return s.asFile(s.readFrom(r, head, formats))
}

// asFile gives what was read, unless reading failed.
func (s *sheet) asFile(err error) (*File, error) {
	if err != nil {
		return nil, err
	}
	return &File{Origin: s.describeOrigin(), Benchmarks: s.benchmarks()}, nil
}

// setting gives the value of the first of keys that the series has.
func (one *series) setting(keys ...string) string {
	for _, key := range keys {
		if i := slices.IndexFunc(one.key.Config, func(c benchfmt.Config) bool { return c.Key == key }); i >= 0 {
			return string(one.key.Config[i].Value)
		}
	}
	return ""
}

// describeOrigin adds the keys that the Go format's proposal and Go's own
// performance tools use.
func (s *sheet) describeOrigin() Origin {
	o, first := s.origin, s.series[0]
	if o.Started.IsZero() {
		o.Started = parseDate(first.setting("date", "runstamp", "commit-time", "commit-date"))
	}
	o.Commit = cmp.Or(o.Commit, first.setting("commit", "revision"))
	o.Compiler = cmp.Or(o.Compiler, first.setting("compiler", "go-version", "goversion"))
	return o
}

var dateLayouts = []string{
	time.RFC3339,
	"2006-01-02T15:04:05Z0700",
	"2006-01-02T15:04:05",
	"2006-01-02 15:04:05Z07:00",
	"2006-01-02 15:04:05 -0700",
	time.DateTime,
	time.DateOnly,
	"20060102T150405",
	"20060102T150405Z",
	"2006/01/02-15:04:05",
	time.ANSIC,
	time.UnixDate,
	time.RFC1123Z,
}

// parseDate gives the zero time unless text can be read in one way only.
func parseDate(text string) time.Time {
	for _, layout := range dateLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	return time.Time{}
}

// clashes gives, for each name that several series of a package share, the keys in which they differ.
func (s *sheet) clashes() map[string][]string {
	if len(s.byConfig) == 1 {
		return nil
	}
	first, keys := map[[2]string]*series{}, map[string][]string{}
	for _, one := range s.series {
		name := string(one.key.Name)
		id := [2]string{name, one.setting("pkg")}
		first[id] = cmp.Or(first[id], one)
		for _, c := range slices.Concat(one.key.Config, first[id].key.Config) {
			if one.setting(c.Key) != first[id].setting(c.Key) && !slices.Contains(keys[name], c.Key) {
				keys[name] = append(keys[name], c.Key)
			}
		}
		slices.Sort(keys[name])
	}
	return keys
}

func (s *sheet) benchmarks() []Benchmark {
	clashes := s.clashes()
	plain := slices.Concat(slices.Collect(maps.Values(clashes))...)
	slices.Sort(plain)
	plain = slices.Compact(plain)
	withPackage := slices.Sorted(slices.Values(append(slices.Clone(plain), "pkg")))
	meanings := results.Table{Unpaired: true, Meanings: s.meanings}
	all := make([]Benchmark, 0, len(s.series))
	for _, one := range s.series {
		name, value := string(one.key.Name), func(key string) string { return one.setting(key) }
		b := Benchmark{
			Name: qualified(name, clashes[name], value), Package: value("pkg"),
			Rows: [2]string{qualified(name, plain, value), qualified(name, withPackage, value)},
			CPU:  value("cpu"), Machine: cmp.Or(s.machine, value("goarch")),
		}
		var primary results.Unit
		succeeded := 0
		for i, v := range one.key.Values {
			if outranks(results.Unit(v.Unit), primary) {
				primary, succeeded = results.Unit(v.Unit), len(one.samples[i])
			}
		}
		if one.failures > succeeded {
			continue
		}
		for i, v := range one.key.Values {
			b.Unit, b.Samples = results.Unit(v.Unit), one.samples[i]
			b.Primary, b.Meaning = b.Unit == primary, meanings.Meaning(b.Unit)
			all = append(all, b)
		}
	}
	return all
}

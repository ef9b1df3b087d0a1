package matrix

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/optbench/optbench/corpus"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/suggest"
)

var workloadKeys = []string{
	"corpus",
	"dir",
	"sources",
	"build",
	"binary",
	"cflags",
	"cxxflags",
	"fflags",
	"libs",
	"run",
	"train",
	"stdin",
	"env",
	"setup",
	"prepare",
	"timeout",
	"ignore",
	"tolerance",
	"outputs",
	"check",
	"measure",
	"params",
	"metrics",
	"serve",
	"shared",
}

func (l *loader) readWorkloads(n node) {
	for _, item := range n.items() {
		if !item.isMap() {
			l.readWorkload("", instance{node: item})
			continue
		}
		for _, p := range item.pairs() {
			name := p.key.name()
			for _, in := range l.instances(p.value.named("workload", name)) {
				l.readWorkload(name, in)
			}
		}
	}
}

// readWorkload declares the workloads of one entry: several for "corpus:all".
// Without a name, a workload takes the corpus's.
func (l *loader) readWorkload(name string, in instance) {
	n := in.node
	var f map[string]node
	var program string
	source := n
	if n.isMap() {
		f = n.fields(workloadKeys...)
		program, source = f["corpus"].text(), f["corpus"]
	} else {
		var ok bool
		if program, ok = strings.CutPrefix(n.text(), "corpus:"); !ok {
			n.errorf("want \"corpus:NAME\", or a name with settings, as in \"app: {sources: src/*.c}\"")
			return
		}
	}
	if n.isMap() && source.absent() {
		w := &Workload{Name: name + in.suffix}
		l.readFiles(w, n, f)
		l.readSettings(w, n, f, "$BIN")
		return
	}
	for _, key := range []string{"dir", "sources", "build", "binary"} {
		if !f[key].absent() {
			f[key].errorf("a corpus workload brings its own files")
		}
	}
	programs := findPrograms(source, strings.TrimSpace(program))
	for _, p := range programs {
		w := &Workload{Name: name, Files: p.Files(), Sources: p.Sources, Libs: strings.Fields(p.Libs), corpus: p.Name}
		if name == "" || len(programs) > 1 {
			w.Name = p.Name
		}
		w.Name += in.suffix
		train, err := cmdline.Parse(p.Train)
		n.check(err)
		w.Train = []cmdline.Command{train}
		l.readSettings(w, n, f, p.Run)
	}
}

func findPrograms(n node, name string) []corpus.Workload {
	if name == "all" {
		return slices.DeleteFunc(corpus.All(), func(p corpus.Workload) bool { return p.ByName })
	}
	if p, ok := corpus.Find(name); ok {
		return []corpus.Workload{p}
	}
	names := []string{"all"}
	for _, p := range corpus.All() {
		names = append(names, p.Name)
	}
	n.errorf("%s", suggest.Unknown("corpus workload", name, names))
	return nil
}

func (l *loader) readFiles(w *Workload, n node, f map[string]node) {
	// A revision may be from before a file, or the whole workload, was there.
	lacks := func(n node, err error) {
		if l.revision == nil {
			n.check(err)
		}
	}
	dir, err := filepath.EvalSymlinks(l.path(f["dir"].text()))
	if dir = l.revision.Locate(dir); err != nil || !isDir(dir) {
		lacks(f["dir"], fmt.Errorf("%s is not a folder", l.path(f["dir"].text())))
		w.missing = true
		return
	}
	w.Dir = l.revision.Original(dir)
	switch hasSources := len(f["sources"].items()) > 0; {
	case f["build"].absent() && f["binary"].absent() && !hasSources:
		n.errorf("nothing to build; give its files, as in \"sources: [src/*.c]\", or its build command and binary")
	case f["build"].absent() && f["binary"].absent():
	case hasSources:
		f["sources"].errorf("give either sources, or build and binary")
	case f["binary"].absent():
		n.errorf("name the program that the build makes, as in \"binary: out/app\"")
	default:
		readBuild(w, f)
		if f["build"].items() == nil && !l.hasBinary(w, dir) {
			lacks(f["binary"], fmt.Errorf("%s does not exist, and no build command makes it", w.Binary))
			w.missing = true
		}
	}
	seen := map[string]bool{}
	for _, item := range f["sources"].items() {
		files, err := l.findSources(w.Dir, item.text())
		// "a.c b.c" is two files, unless one has that name.
		if words := strings.Fields(item.Value); err != nil && len(words) > 1 {
			files, err = l.findSources(w.Dir, words...)
		}
		lacks(item, err)
		for _, file := range files {
			if !seen[file] {
				seen[file], w.Sources = true, append(w.Sources, file)
			}
		}
	}
	w.missing = w.missing || w.Binary == "" && w.Sources == nil
}

func readBuild(w *Workload, f map[string]node) {
	w.Binary = filepath.Clean(f["binary"].text())
	if !filepath.IsLocal(w.Binary) {
		f["binary"].errorf("%q is not within the workload's folder; point dir at a folder that holds it", w.Binary)
	}
	var steps []string
	for _, command := range f["build"].commands() {
		steps = append(steps, command.String())
	}
	if len(steps) > 1 {
		steps = []string{"(" + strings.Join(steps, ") && (") + ")"}
	}
	var err error
	if len(steps) == 0 {
		return
	}
	if w.Build, err = cmdline.Parse(steps[0]); err != nil && !slices.Contains(steps, "") {
		f["build"].check(err)
	}
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// findSources expands patterns in dir, as the revision has it. Each must match a source file.
func (l *loader) findSources(dir string, patterns ...string) (sources []string, err error) {
	for _, pattern := range patterns {
		base, rest := doublestar.SplitPattern(filepath.Clean(pattern))
		root := l.revision.Locate(filepath.Join(dir, base))
		if filepath.IsAbs(base) {
			base = l.revision.Locate(base)
			root = base
		}
		files, err := doublestar.Glob(
			os.DirFS(root),
			rest,
			doublestar.WithFilesOnly(),
			doublestar.WithNoFollow(),
			doublestar.WithNoHidden(),
		)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", pattern, err)
		}
		files = slices.DeleteFunc(files, func(file string) bool { return LanguageOf(file) == NotSource })
		if len(files) == 0 {
			return nil, fmt.Errorf("%q matches no C, C++, Fortran or assembly file in %s", pattern, dir)
		}
		slices.Sort(files)
		for _, file := range files {
			sources = append(sources, filepath.Join(base, file))
		}
	}
	return sources, nil
}

// readSettings reads what is alike for all kinds of workload, and declares w.
func (l *loader) readSettings(w *Workload, n node, f map[string]node, defaultRun string) {
	w.entry = f
	w.CFlags, w.CXXFlags = l.words(f["cflags"], w.Dir), l.words(f["cxxflags"], w.Dir)
	w.FFlags = l.words(f["fflags"], w.Dir)
	w.Libs = append(w.Libs, l.words(f["libs"], w.Dir)...)
	w.Rows = readRows(w.Name, f["run"], defaultRun)
	if train := f["train"].commands(); train != nil {
		w.Train = train
	}
	w.Stdin = f["stdin"].text()
	w.Env, w.Shared = readEnv(f["env"]), readShared(f["shared"])
	w.Setup, w.Prepare = f["setup"].commands(), f["prepare"].commands()
	w.Output, w.Metrics, w.Serve = readOutput(f), readMetrics(f["metrics"]), readServer(f["serve"])
	for _, p := range w.Metrics.Patterns {
		// What a program reports of itself differs every time.
		if p.Pattern != nil {
			w.Output.Ignore = append(w.Output.Ignore, p.Pattern)
		}
	}
	if w.Serve != nil && f["run"].absent() {
		f["serve"].errorf("a server needs a load; give its command under run")
	}
	w.Measure = l.Matrix.Measure
	w.Measure.read(f["measure"])
	if timeout := f["timeout"]; !timeout.absent() {
		timeout.check(w.Measure.set("timeout", timeout.text()))
	}
	declare(n, w.Name, w, &l.Workloads, l.workloads)
}

func readRows(workload string, n node, fallback string) (rows []Row) {
	switch {
	case n.isList():
		n.errorf("want one command, or a name for each, as in {small: $BIN 1, large: $BIN 9}")
	case n.isMap() && len(n.Content) > 0:
		for _, p := range n.pairs() {
			rows = append(rows, Row{Name: workload + "/" + p.key.name(), Command: p.value.command()})
		}
	case n.absent():
		command, _ := cmdline.Parse(fallback)
		rows = []Row{{Name: workload, Command: command}}
	default:
		rows = []Row{{Name: workload, Command: n.command()}}
	}
	return rows
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// readEnv reads a map, or a list of NAME=VALUE.
func readEnv(n node) (env []string) {
	add := func(n node, name, value string) {
		if !variableName.MatchString(name) {
			n.errorf("%q is not the name of a variable", name)
		}
		_, err := cmdline.Interpolate(value, nil)
		n.check(err)
		env = append(env, name+"="+value)
	}
	for _, item := range n.items() {
		if item.isMap() {
			for _, p := range item.pairs() {
				add(p.key, p.key.text(), p.value.text())
			}
		} else if name, value, ok := strings.Cut(item.text(), "="); ok {
			add(item, name, value)
		} else {
			item.errorf("want NAME=VALUE, not %q", name)
		}
	}
	return env
}

func readOutput(f map[string]node) (o Output) {
	for _, item := range f["ignore"].items() {
		if pattern, err := regexp.Compile(item.text()); item.check(err) {
			o.Ignore = append(o.Ignore, pattern)
		}
	}
	if n := f["tolerance"]; !n.absent() {
		var err error
		o.Tolerance, err = parseFraction(n.text(), 0, 1)
		n.check(err)
	}
	for _, item := range f["outputs"].items() {
		if o.Files = append(o.Files, item.text()); !filepath.IsLocal(item.Value) {
			item.errorf("%q is not within the workload's folder", item.Value)
		}
	}
	if n := f["check"]; !n.absent() {
		if o.Check = n.command(); o.Ignore != nil || o.Tolerance > 0 {
			n.errorf("a check replaces the comparison, so ignore and tolerance would do nothing")
		}
	}
	return o
}

package matrix

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/corpus"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/fspath"
	"github.com/optbench/optbench/internal/suggest"
)

var workloadKeys = []string{
	"corpus", "dir", "sources", "build", "binary", "cflags", "cxxflags", "fflags", "libs",
	"run", "train", "stdin", "env", "setup", "prepare", "timeout",
	"ignore", "tolerance", "outputs", "check",
	"measure", "params", "metrics", "serve", "shared",
}

// A workloadReader reads the workloads of a matrix.
type workloadReader struct {
	paths resolver
	// measure and flagSets are the matrix's.
	measure  Measure
	flagSets []*FlagSet
	params   paramExpander
	found    index[Workload]
}

func (r *workloadReader) readAll(n node) {
	for _, item := range n.items() {
		if !item.isMap() {
			r.readEntry("", instance{node: item})
			continue
		}
		for _, p := range item.pairs() {
			name := p.key.name()
			for _, in := range r.params.instances(p.value.named("workload", name)) {
				r.readEntry(name, in)
			}
		}
	}
}

// readEntry declares the workloads of one entry, which are several for "corpus:all". The name may be empty.
func (r *workloadReader) readEntry(name string, in instance) {
	n := in.node
	if !n.isMap() {
		program, ok := strings.CutPrefix(n.text(), "corpus:")
		if !ok {
			n.errorf("want \"corpus:NAME\", or a name with settings, as in \"app: {sources: src/*.c}\"")
			return
		}
		r.readCorpus(name, in, nil, findPrograms(n, strings.TrimSpace(program)))
		return
	}
	f := n.fields(workloadKeys...)
	if f["corpus"].absent() {
		w := &Workload{Name: name + in.suffix}
		r.readFiles(w, n, f)
		r.readSettings(w, n, f, "$BIN")
		return
	}
	for _, key := range []string{"dir", "sources", "build", "binary"} {
		if !f[key].absent() {
			f[key].errorf("a corpus workload brings its own files")
		}
	}
	r.readCorpus(name, in, f, findPrograms(f["corpus"], f["corpus"].text()))
}

// readCorpus declares a workload for each built-in program.
// A workload takes its program's name if the entry has no name, or has several programs.
func (r *workloadReader) readCorpus(name string, in instance, f map[string]node, programs []corpus.Program) {
	for _, p := range programs {
		w := &Workload{Name: name, Files: p.Files(), Sources: p.Sources, Libs: strings.Fields(p.Libs), corpus: p.Name}
		if name == "" || len(programs) > 1 {
			w.Name = p.Name
		}
		w.Name += in.suffix
		train, err := cmdline.Parse(p.Train)
		in.check(err)
		w.Train = []cmdline.Command{train}
		r.readSettings(w, in.node, f, p.Run)
	}
}

func findPrograms(n node, name string) []corpus.Program {
	if name == "all" {
		return slices.DeleteFunc(corpus.All(), func(p corpus.Program) bool { return p.ByName })
	}
	if p, ok := corpus.Find(name); ok {
		return []corpus.Program{p}
	}
	names := []string{"all"}
	for _, p := range corpus.All() {
		names = append(names, p.Name)
	}
	n.errorf("%s", suggest.Unknown("corpus workload", name, names))
	return nil
}

// readFiles reads the workload's folder, and its sources or its build.
func (r *workloadReader) readFiles(w *Workload, n node, f map[string]node) {
	named := r.paths.path(f["dir"].text())
	dir, err := filepath.EvalSymlinks(named)
	dir = r.paths.revision.Locate(dir)
	if err != nil || !fspath.IsDir(dir) {
		r.checkExists(f["dir"], fmt.Errorf("%s is not a folder", named))
		w.missing = true
		return
	}
	w.Dir = r.paths.revision.Original(dir)
	hasSources := len(f["sources"].items()) > 0
	switch {
	case f["build"].absent() && f["binary"].absent():
		if !hasSources {
			const remedy = `give its files, as in "sources: [src/*.c]", or its build command and binary`
			n.errorf("nothing to build; %s", remedy)
		}
	case hasSources:
		f["sources"].errorf("give either sources, or build and binary")
	case f["binary"].absent():
		n.errorf("name the program that the build makes, as in \"binary: out/app\"")
	default:
		readBuild(w, f)
		if f["build"].items() == nil && !hasBinary(w, dir, r.flagSets) {
			r.checkExists(f["binary"], fmt.Errorf("%s does not exist, and no build command makes it", w.Binary))
			w.missing = true
		}
	}
	w.Sources = r.readSources(f["sources"], w.Dir)
	if w.Binary == "" && w.Sources == nil {
		w.missing = true
	}
}

// checkExists reports the error of a missing file, if any. It is no mistake in a revision, which may be from before
// the file was added.
func (r *workloadReader) checkExists(n node, err error) {
	if r.paths.revision == nil {
		n.check(err)
	}
}

// readSources expands the patterns of sources, and lists each file once.
func (r *workloadReader) readSources(n node, dir string) (sources []string) {
	seen := map[string]bool{}
	for _, item := range n.items() {
		files, err := r.paths.sources(dir, item.text())
		// "a.c b.c" is two files, unless one file has that name.
		if words := strings.Fields(item.Value); err != nil && len(words) > 1 {
			files, err = r.paths.sources(dir, words...)
		}
		r.checkExists(item, err)
		for _, file := range files {
			if !seen[file] {
				seen[file] = true
				sources = append(sources, file)
			}
		}
	}
	return sources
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
	if len(steps) == 0 {
		return
	}
	line := steps[0]
	if len(steps) > 1 {
		line = "(" + strings.Join(steps, ") && (") + ")"
	}
	var err error
	w.Build, err = cmdline.Parse(line)
	// An empty line comes from a command whose mistake has been reported already.
	if line != "" {
		f["build"].check(err)
	}
}

// readSettings reads the keys that all kinds of workload have, and declares w.
func (r *workloadReader) readSettings(w *Workload, n node, f map[string]node, defaultRun string) {
	w.entry = f
	w.CFlags = r.paths.words(f["cflags"], w.Dir)
	w.CXXFlags = r.paths.words(f["cxxflags"], w.Dir)
	w.FFlags = r.paths.words(f["fflags"], w.Dir)
	w.Libs = append(w.Libs, r.paths.words(f["libs"], w.Dir)...)
	w.Rows = readRows(w.Name, f["run"], defaultRun)
	if train := f["train"].commands(); train != nil {
		w.Train = train
	}
	w.Stdin = f["stdin"].text()
	w.Env = readEnv(f["env"])
	w.Shared = readShared(f["shared"])
	w.Setup = f["setup"].commands()
	w.Prepare = f["prepare"].commands()
	w.Output = readOutput(f)
	w.Metrics = readMetrics(f["metrics"])
	w.Serve = readServer(f["serve"])
	for _, p := range w.Metrics.Patterns {
		// What a program reports of itself differs every time.
		if p.Pattern != nil {
			w.Output.Ignore = append(w.Output.Ignore, p.Pattern)
		}
	}
	if w.Serve != nil && f["run"].absent() {
		f["serve"].errorf("a server needs a load; give its command under run")
	}
	w.Measure = r.measure
	w.Measure.read(f["measure"])
	if timeout := f["timeout"]; !timeout.absent() {
		timeout.check(w.Measure.set("timeout", timeout.text()))
	}
	r.found.declare(n, w.Name, w)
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
		o.Files = append(o.Files, item.text())
		if !filepath.IsLocal(item.Value) {
			item.errorf("%q is not within the workload's folder", item.Value)
		}
	}
	if n := f["check"]; !n.absent() {
		o.Check = n.command()
		if o.Ignore != nil || o.Tolerance > 0 {
			n.errorf("a check replaces the comparison, so ignore and tolerance would do nothing")
		}
	}
	return o
}

package matrix

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/secret"
	"github.com/optbench/optbench/internal/suggest"
)

// declarations reads compilers and flag sets, from the file or from the command line, and finds them by name.
type declarations struct {
	compilers index[Compiler]
	flagSets  index[FlagSet]
	paths     resolver
	// stages and checkFlags are as in [Options].
	stages     []string
	checkFlags func(*FlagSet) error
}

// newDeclarations returns declarations that append to two lists.
func newDeclarations(compilers *[]*Compiler, flagSets *[]*FlagSet, paths resolver, o Options) *declarations {
	return &declarations{
		compilers: newIndex(compilers), flagSets: newIndex(flagSets),
		paths: paths, stages: o.Stages, checkFlags: o.CheckFlags,
	}
}

func (d *declarations) readCompilers(n node) {
	add := func(n node, c *Compiler) { d.compilers.declare(n, c.Name, c) }
	for _, item := range n.items() {
		if !item.isMap() {
			add(item, &Compiler{Name: filepath.Base(item.text()), CC: d.paths.program(item)})
			continue
		}
		for _, p := range item.pairs() {
			add(p.key, readCompiler(p.key.name(), p.value, d.paths))
		}
	}
	if len(d.compilers.byName) == 0 {
		add(n, &Compiler{Name: "gcc", CC: "gcc"})
	}
}

func readCompiler(name string, n node, paths resolver) *Compiler {
	n = n.named("compiler", name)
	if !n.isMap() {
		return &Compiler{Name: name, CC: cmp.Or(paths.program(n), name)}
	}
	f := n.fields("cc", "cxx", "fc", "flags", "exec")
	c := &Compiler{
		Name: name, CC: paths.program(f["cc"]), CXX: paths.program(f["cxx"]), FC: paths.program(f["fc"]),
		Flags: paths.words(f["flags"], paths.dir), Exec: paths.words(f["exec"], paths.dir),
	}
	// If only a Fortran compiler is named, the C compiler is found from it later.
	c.CC = cmp.Or(c.CC, c.FC, name)
	if len(c.Exec) > 0 && strings.Contains(c.Exec[0], "/") {
		c.Exec[0] = paths.path(c.Exec[0])
	}
	return c
}

func (d *declarations) readFlagSets(n node) {
	for _, item := range n.items() {
		if !item.isMap() {
			d.readFlagSet(deriveName(item.text()), item)
			continue
		}
		for _, p := range item.pairs() {
			d.readFlagSet(p.key.name(), p.value)
		}
	}
	if len(d.flagSets.byName) == 0 {
		d.flagSets.add(ProjectFlags, &FlagSet{Name: ProjectFlags, Project: true})
	}
}

var nameSeparators = strings.NewReplacer(" -", "-", " +", "+", " ", "-", "/", "_")

// deriveName turns "-O2 -flto +pgo" into "O2-flto+pgo".
func deriveName(flags string) string {
	words := strings.Fields(secret.HideSettings(flags))
	name := nameSeparators.Replace(strings.Join(words, " "))
	return cmp.Or(strings.TrimLeft(name, "-+"), ProjectFlags)
}

// bareLevel matches an -O level that lost its dash.
var bareLevel = regexp.MustCompile(`^[O0o]([0-3sgz]|fast)$`)

func (d *declarations) readFlagSet(name string, n node) {
	n = n.named("flags", name)
	set := &FlagSet{Name: name, Project: name == ProjectFlags}
	if n.absent() && !set.Project {
		n.errorf("no flags are given; for none at all, write project")
	}
	var words []string
	set.Variables, words = d.paths.variables(n, d.paths.words(n, d.paths.dir))
	if len(words) == 0 && len(set.Variables) > 0 {
		// A variable may be how the project is told to use LTO, so the flags that follow from it must stay.
		set.Project = true
	}
	if len(words) > 0 && words[0] == ProjectFlags {
		set.Project = true
		words = words[1:]
	}
	for i, word := range words {
		stage, isStage := strings.CutPrefix(word, "+")
		stage, argument, _ := strings.Cut(stage, "=")
		undashed := strings.TrimLeft(word, "-–—")
		switch {
		case isStage && slices.Contains(d.stages, stage):
			set.Stages = append(set.Stages, StageWord{stage, argument})
		case isStage:
			n.errorf("%s", suggest.Unknown("stage", "+"+stage, withPluses(d.stages)))
		case slices.Contains(d.stages, word):
			n.errorf("%q is no flag (did you mean \"+%s\"?)", word, word)
		case bareLevel.MatchString(undashed) && !strings.HasPrefix(word, "-O"):
			n.errorf("%q is no flag (did you mean \"-O%s\"?)", word, undashed[1:])
		case i == 0 && !strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "@"):
			n.errorf("%q is no flag: flags start with - and stages with +, and a variable is NAME=value", word)
		default:
			set.Flags = append(set.Flags, word)
		}
	}
	if d.checkFlags != nil {
		n.check(d.checkFlags(set))
	}
	d.flagSets.declare(n, name, set)
}

func withPluses(stages []string) (words []string) {
	for _, stage := range stages {
		words = append(words, "+"+stage)
	}
	return words
}

// readBaseline returns the baseline, which is the first flag set by default. Its compiler may be nil.
func (d *declarations) readBaseline(n node) Variant {
	baseline := Variant{FlagSet: d.flagSets.first()}
	if !n.absent() {
		baseline = d.variant(n)
	}
	switch {
	case baseline.FlagSet == nil:
		baseline.FlagSet = d.flagSets.first()
	case baseline.Compiler == nil && len(*d.flagSets.list) == 1:
		// With one flag set, only the compilers can be compared.
		baseline.Compiler = d.compilers.first()
	}
	return baseline
}

// variant reads "O2", "gcc" or "gcc/O2". The part that it leaves out is nil.
func (d *declarations) variant(n node) Variant {
	text := n.text()
	// A slash may also be part of a typed compiler's path, or of typed flags.
	isOneName := d.compilers.has(text) || d.flagSets.has(deriveName(text))
	compiler, flags, hasSlash := strings.Cut(text, "/")
	if hasSlash && (!isOneName || d.compilers.has(compiler)) {
		return Variant{d.compilers.lookUp(n, "compiler", compiler), d.flagSet(n, flags)}
	}
	if d.compilers.has(text) && !d.flagSets.has(text) {
		return Variant{Compiler: d.compilers.byName[text]}
	}
	return Variant{FlagSet: d.flagSet(n, text)}
}

// flagSet finds a flag set by name, or by the flags that its name came from.
func (d *declarations) flagSet(n node, text string) *FlagSet {
	if derived := deriveName(text); d.flagSets.has(derived) && !d.flagSets.has(text) {
		return d.flagSets.byName[derived]
	}
	return d.flagSets.lookUp(n, "flag set", text)
}

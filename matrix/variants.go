package matrix

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/secret"
	"github.com/optbench/optbench/internal/suggest"
)

func (l *loader) readCompilers(n node) {
	add := func(n node, c *Compiler) { declare(n, c.Name, c, &l.Compilers, l.compilers) }
	for _, item := range n.items() {
		if !item.isMap() {
			add(item, &Compiler{Name: filepath.Base(item.text()), CC: l.program(item)})
			continue
		}
		for _, p := range item.pairs() {
			add(p.key, l.readCompiler(p.key.name(), p.value))
		}
	}
	if len(l.Compilers) == 0 {
		add(n, &Compiler{Name: "gcc", CC: "gcc"})
	}
}

func (l *loader) readCompiler(name string, n node) *Compiler {
	n = n.named("compiler", name)
	if !n.isMap() {
		return &Compiler{Name: name, CC: cmp.Or(l.program(n), name)}
	}
	f := n.fields("cc", "cxx", "fc", "flags", "exec")
	c := &Compiler{
		Name: name, CC: l.program(f["cc"]), CXX: l.program(f["cxx"]), FC: l.program(f["fc"]),
		Flags: l.words(f["flags"], l.Dir), Exec: l.words(f["exec"], l.Dir),
	}
	// The Fortran driver leads to the C one.
	c.CC = cmp.Or(c.CC, c.FC, name)
	if len(c.Exec) > 0 && strings.Contains(c.Exec[0], "/") {
		c.Exec[0] = l.path(c.Exec[0])
	}
	return c
}

// program reads a name to find on PATH, or a path.
func (l *loader) program(n node) string {
	text := n.text()
	if strings.Contains(text, "/") {
		return l.path(text)
	}
	if strings.ContainsAny(text, " ,") {
		n.errorf("%q is not one program; write several as [gcc, clang], and options as {cc: gcc, flags: -m32}", text)
	}
	return text
}

// path makes a path that is relative to the matrix file, or to ~, absolute.
func (l *loader) path(text string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(text+"/", "~/") {
		text = filepath.Join(home, text[1:])
	} else if !filepath.IsAbs(text) {
		text = filepath.Join(l.Dir, text)
	}
	return l.revision.Locate(filepath.Clean(text))
}

func (l *loader) readFlagSets(n node) {
	for _, item := range n.items() {
		if !item.isMap() {
			l.readFlagSet(deriveName(item.text()), item)
			continue
		}
		for _, p := range item.pairs() {
			l.readFlagSet(p.key.name(), p.value)
		}
	}
	if len(l.FlagSets) == 0 {
		declare(n, ProjectFlags, &FlagSet{Name: ProjectFlags, Project: true}, &l.FlagSets, l.flagSets)
	}
}

// deriveName turns "-O2 -flto +pgo" into "O2-flto+pgo".
func deriveName(flags string) string {
	name := strings.NewReplacer(" -", "-", " +", "+", " ", "-", "/", "_").
		Replace(strings.Join(strings.Fields(secret.HideSettings(flags)), " "))
	return cmp.Or(strings.TrimLeft(name, "-+"), ProjectFlags)
}

// bareLevel matches an -O level that lost its dash.
var bareLevel = regexp.MustCompile(`^[O0o]([0-3sgz]|fast)$`)

func (l *loader) readFlagSet(name string, n node) {
	n = n.named("flags", name)
	set := &FlagSet{Name: name, Project: name == ProjectFlags}
	if n.absent() && !set.Project {
		n.errorf("no flags are given; for none at all, write project")
	}
	var words []string
	set.Variables, words = l.readVariables(n, l.words(n, l.Dir))
	if len(words) == 0 && len(set.Variables) > 0 {
		// A variable may be how the project is told to use LTO, so the flags that follow from it must stay.
		set.Project = true
	}
	if len(words) > 0 && words[0] == ProjectFlags {
		set.Project, words = true, words[1:]
	}
	for i, word := range words {
		stage, isStage := strings.CutPrefix(word, "+")
		stage, argument, _ := strings.Cut(stage, "=")
		switch {
		case isStage && slices.Contains(l.Stages, stage):
			set.Stages = append(set.Stages, StageWord{stage, argument})
		case isStage:
			n.errorf("%s", suggest.Unknown("stage", "+"+stage, strings.Fields("+"+strings.Join(l.Stages, " +"))))
		case slices.Contains(l.Stages, word):
			n.errorf("%q is no flag (did you mean \"+%s\"?)", word, word)
		case bareLevel.MatchString(strings.TrimLeft(word, "-–—")) && !strings.HasPrefix(word, "-O"):
			n.errorf("%q is no flag (did you mean \"-O%s\"?)", word, strings.TrimLeft(word, "-–—")[1:])
		case i == 0 && !strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "@"):
			n.errorf("%q is no flag: flags start with - and stages with +, and a variable is NAME=value", word)
		default:
			set.Flags = append(set.Flags, word)
		}
	}
	if l.CheckFlags != nil {
		n.check(l.CheckFlags(set))
	}
	declare(n, name, set, &l.FlagSets, l.flagSets)
}

func (l *loader) readBaseline(n node) {
	l.baseline = Variant{FlagSet: l.FlagSets[0]}
	if !n.absent() {
		l.baseline = l.variant(n)
	}
	switch {
	case l.baseline.FlagSet == nil:
		l.baseline.FlagSet = l.FlagSets[0]
	case l.baseline.Compiler == nil && len(l.FlagSets) == 1:
		// With one flag set, only the compilers can be compared.
		l.baseline.Compiler = l.Compilers[0]
	}
}

// variant reads "O2", "gcc" or "gcc/O2". What it leaves out is nil.
func (l *loader) variant(n node) Variant {
	text := n.text()
	known := l.compilers[text] != nil || l.flagSets[deriveName(text)] != nil
	if compiler, flags, ok := strings.Cut(text, "/"); ok && (!known || l.compilers[compiler] != nil) {
		return Variant{lookUp(n, "compiler", compiler, l.compilers), l.flagSet(n, flags)}
	}
	if c := l.compilers[text]; c != nil && l.flagSets[text] == nil {
		return Variant{Compiler: c}
	}
	return Variant{FlagSet: l.flagSet(n, text)}
}

// flagSet finds a flag set by name, or by the flags that its name came from.
func (l *loader) flagSet(n node, text string) *FlagSet {
	if set := l.flagSets[deriveName(text)]; set != nil && l.flagSets[text] == nil {
		return set
	}
	return lookUp(n, "flag set", text, l.flagSets)
}

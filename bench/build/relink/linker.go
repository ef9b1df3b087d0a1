package relink

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/elfinfo"
)

// Options set up a Linker.
type Options struct {
	// Dir is an empty folder, which the caller deletes after the last link.
	Dir string
	// Kept returns the path of a file that the record names.
	Kept func(name string) string
	// Run executes a command in a folder.
	Run func(ctx context.Context, dir string, command []string) error
}

// A Linker makes the layouts of one program or shared library.
type Linker struct {
	options Options
	// program is the linker, which runs in dir and makes a file called name.
	program, dir, name string
	args               []argument
	plan               plan
}

// Open replays a record. Its error says why the link cannot be repeated.
func Open(ctx context.Context, r Record, o Options) (*Linker, error) {
	if r.Obstacle != "" {
		return nil, errors.New(r.Obstacle)
	}
	m, err := newMirror(r, o.Kept, filepath.Join(o.Dir, "mirror"))
	if err != nil {
		return nil, err
	}
	l := &Linker{options: o, program: r.Command[0], dir: m.translate(r.Dir), name: r.Name}
	if l.args, err = readArguments(r, m); err != nil {
		return nil, err
	}
	var generated []string
	for _, name := range r.Generated {
		generated = append(generated, o.Kept(name))
	}
	if l.args, err = withGenerated(l.args, generated, l.is("lld")); err != nil {
		return nil, err
	}
	if l.is("mold") {
		// mold's child process would still be cleaning up when timing starts.
		l.addWords("--no-fork")
	}
	if err := l.check(ctx, r); err != nil {
		return nil, err
	}
	if err := l.prepare(ctx); err != nil {
		return nil, fmt.Errorf("its objects cannot be padded: %w", err)
	}
	return l, nil
}

// Link writes a layout into the empty folder dir, and returns its path. It is safe for concurrent use.
func (l *Linker) Link(ctx context.Context, layout Layout, dir string) (string, error) {
	return l.link(ctx, l.args, l.plan.padding(layout), dir)
}

// is reports whether the linker has a name, such as lld.
func (l *Linker) is(name string) bool {
	target, _ := filepath.EvalSymlinks(l.program)
	return strings.Contains(filepath.Base(l.program), name) || strings.Contains(filepath.Base(target), name)
}

func (l *Linker) addWords(words ...string) {
	for _, word := range words {
		l.args = append(l.args, argument{word: word})
	}
}

// check links the inputs as they are, and compares the result with the real link's.
func (l *Linker) check(ctx context.Context, r Record) error {
	dir, err := os.MkdirTemp(l.options.Dir, "check")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	output, err := l.run(ctx, l.args, dir, func(in *input, folder string) (string, error) {
		path := filepath.Join(folder, in.name)
		return path, errors.Join(os.Mkdir(folder, 0o777), in.writeAsRead(path))
	})
	if err != nil {
		return fmt.Errorf("its link fails when it is repeated: %w", err)
	}
	loaded, err := elfinfo.LoadedDigest(output)
	if err != nil || loaded == r.Loaded {
		return err
	}
	// Linkers order symbols, and so the PLT and GOT, by when they first saw them. That differs between the IR and the
	// generated objects, although the code is the same. So after LTO only the symbols are compared.
	if r.Symbols != "" {
		if symbols, err := elfinfo.SymbolDigest(output); err != nil || symbols == r.Symbols {
			return err
		}
	}
	return errors.New("its link gives other code when it is repeated")
}

// prepare marks the inputs, adds spacers, and plans the padding from where the linker puts it all.
func (l *Linker) prepare(ctx context.Context) error {
	first := slices.IndexFunc(l.args, func(a argument) bool { return a.input != nil })
	if first < 0 {
		return errors.New("its link names none")
	}
	model := l.args[first].input.members[0].data
	for i, a := range l.args {
		if a.input == nil {
			continue
		}
		dir, err := os.MkdirTemp(l.options.Dir, "marked")
		if err != nil {
			return err
		}
		if err := a.input.mark(strconv.Itoa(i), dir); err != nil {
			return err
		}
	}
	rules := planRules{ordered: l.hasOption(ordering.MatchString), folding: l.hasOption(folding.MatchString)}
	var order []string
	hasCallGraph := slices.ContainsFunc(l.objects(), func(o *object) bool { return o.callGraph })
	if l.is("lld") && (rules.ordered || hasCallGraph) {
		plain, err := l.survey(ctx)
		if err != nil {
			return err
		}
		rules.ordered = true
		order = plain.codeOrder()
	}
	if l.is("gold") && !l.hasOption(goldOrder.MatchString) {
		if err := l.fixGoldOrder(); err != nil {
			return err
		}
	}
	if err := l.addSpacers(model); err != nil {
		return err
	}
	if order != nil {
		if err := l.fixOrder(order); err != nil {
			return err
		}
	}
	s, err := l.survey(ctx)
	if err != nil {
		return err
	}
	l.plan = newPlan(s, rules)
	return nil
}

func (l *Linker) hasOption(matches func(string) bool) bool {
	return slices.ContainsFunc(l.args, func(a argument) bool { return matches(a.word) })
}

func (l *Linker) objects() (objects []*object) {
	for _, a := range l.args {
		if a.input != nil {
			objects = append(objects, a.input.objects...)
		}
	}
	return objects
}

// addSpacers puts a spacer first, and one after each run of the system's
// libraries, whose sections cannot be padded.
func (l *Linker) addSpacers(model []byte) error {
	var args []argument
	var roots []string
	add := func() error {
		name := fmt.Sprint("spacer", len(args), ".o")
		o, err := newSpacer(model, len(args), filepath.Join(l.options.Dir, name))
		if err != nil {
			return err
		}
		args = append(args, argument{input: &input{name: name, members: []member{{}}, objects: []*object{o}}})
		for _, s := range o.sections {
			// This keeps it from garbage collection.
			roots = append(roots, "--undefined="+s.marker)
		}
		return nil
	}
	// needsSpacer says that no spacer has been added since the start, or since the last system library.
	needsSpacer := true
	for _, a := range l.args {
		if a.input != nil && needsSpacer {
			if err := add(); err != nil {
				return err
			}
		}
		needsSpacer = a.input == nil && (needsSpacer || a.library)
		args = append(args, a)
	}
	if needsSpacer {
		if err := add(); err != nil {
			return err
		}
	}
	l.args = args
	l.addWords(roots...)
	return nil
}

// fixOrder makes lld keep an order of code, after the first spacer. Otherwise it would put ordered code before the
// spacer, and sort a call graph by the padded sizes.
func (l *Linker) fixOrder(symbols []string) error {
	lead := l.objects()[0].sections[0].marker
	file := filepath.Join(l.options.Dir, "order.txt")
	l.addWords("--symbol-ordering-file="+file, "--no-warn-symbol-ordering", "--no-call-graph-profile-sort")
	return os.WriteFile(file, []byte(lead+"\n"+strings.Join(symbols, "\n")+"\n"), 0o666)
}

// fixGoldOrder writes gold's default order of sections to a file for it. Without such a file, gold aligns sections
// before it sorts them, and leaves gaps that depend on the padding.
func (l *Linker) fixGoldOrder() error {
	const order = ".text.unlikely*\n.text.exit*\n.text.startup*\n.text.hot*\n.text*\n"
	file := filepath.Join(l.options.Dir, "order.txt")
	l.addWords("--section-ordering-file=" + file)
	return os.WriteFile(file, []byte(order), 0o666)
}

// survey links without padding, and reads where the markers went.
func (l *Linker) survey(ctx context.Context) (survey, error) {
	dir, err := os.MkdirTemp(l.options.Dir, "survey")
	if err != nil {
		return survey{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	args := slices.DeleteFunc(slices.Clone(l.args), func(a argument) bool { return stripping.MatchString(a.word) })
	output, err := l.link(ctx, args, nil, dir)
	if err != nil {
		return survey{}, err
	}
	return readSurvey(output, l.objects())
}

func (l *Linker) link(ctx context.Context, args []argument, pads padding, dir string) (string, error) {
	return l.run(ctx, args, dir, func(in *input, folder string) (string, error) { return in.padded(pads, folder) })
}

// maxCommand is the length above which a command goes through a response file.
const maxCommand = 128 << 10

// run links into dir. Place returns the path of an input, and may create the folder that it is given.
func (l *Linker) run(
	ctx context.Context,
	args []argument,
	dir string,
	place func(in *input, folder string) (string, error),
) (output string, err error) {
	scratch, err := os.MkdirTemp(dir, "inputs")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	output = filepath.Join(dir, l.name)
	words := []string{"-o", output}
	for i, a := range args {
		if a.input != nil {
			if a.word, err = place(a.input, filepath.Join(scratch, strconv.Itoa(i))); err != nil {
				return "", err
			}
		}
		words = append(words, a.word)
	}
	if len(strings.Join(words, " ")) > maxCommand {
		file := filepath.Join(scratch, "arguments")
		if err := os.WriteFile(file, []byte(cmdline.ResponseFile(words)), 0o666); err != nil {
			return "", err
		}
		words = []string{"@" + file}
	}
	return output, l.options.Run(ctx, l.dir, append([]string{l.program}, words...))
}

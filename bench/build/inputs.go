//go:build linux

package build

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/elfinfo"
)

// keyVersion changes whenever an entry's meaning does.
const keyVersion = "5"

// keyedVariables change what a toolchain does without showing in its plan or
// in preprocessed text.
var keyedVariables = []string{
	"LD_RUN_PATH",
	"LDEMULATION",
	"GNUTARGET",
	"LD_LIBRARY_PATH",
	"LIBRARY_PATH",
	"SOURCE_DATE_EPOCH",
}

// inputs is all that a step's product depends on.
type inputs struct {
	words []string
	// files may be relative to the tree, and need not exist.
	files []string
	// folders count by the names of their entries.
	folders []string
}

func (in inputs) and(more inputs) inputs {
	return inputs{
		slices.Concat(in.words, more.words),
		slices.Concat(in.files, more.files),
		slices.Concat(in.folders, more.folders),
	}
}

func (j *job) key(in inputs) (cache.Key, error) {
	parts := []string{keyVersion}
	for _, word := range in.words {
		parts = append(parts, j.tree.Portable(word))
	}
	for _, file := range in.files {
		digest, err := j.Store.Digest(j.tree.Path(file))
		if err != nil {
			return "", err
		}
		parts = append(parts, j.tree.Portable(file), string(digest))
	}
	for _, folder := range in.folders {
		// One that is absent has no entries.
		entries, _ := os.ReadDir(j.tree.Path(folder))
		parts = append(parts, folder)
		for _, entry := range entries {
			parts = append(parts, entry.Name())
		}
	}
	return cache.NewKey(parts...), nil
}

// A plan is what a driver says it would do under some flags. That resolves
// wrappers, spec and configuration files, and -march=native.
type plan struct {
	inputs
	driver []string
	text   string
	// args holds the words of the commands in text.
	args []string
}

var planDrivers = regexp.MustCompile(`(?m)^(?:COLLECT_GCC=|Configuration file: |Reading specs from )(.*)$`)

// plan asks the driver about one input with the extension ext; ".o" is linked.
func (j *job) plan(ctx context.Context, driver []string, ext string) (plan, error) {
	p, err := j.plans.get(j.question(driver, ext), func() (plan, error) { return j.askPlan(ctx, driver, ext) })
	p.inputs = p.and(inputs{})
	return p, err
}

func (j *job) question(driver []string, subject string) question {
	return question{j.cell.Workload, j.cell.Variant, strings.Join(driver, "\x00") + "\x00" + subject}
}

func (j *job) askPlan(ctx context.Context, driver []string, ext string) (plan, error) {
	probe := filepath.Join(j.tmp(), "probe"+ext)
	if err := os.WriteFile(j.tree.Path(probe), nil, 0o666); err != nil {
		return plan{}, err
	}
	args := slices.Concat(driver[:1], []string{probe}, driver[1:], []string{"-###", "-o", probe + ".out"})
	if ext != ".o" {
		args = slices.Concat(driver, []string{"-###", "-c", probe, "-o", probe + ".out"})
	}
	text, err := ask(ctx, j.tree.Dir, j.env(), args...)
	if err != nil {
		return plan{}, err
	}
	temporary := regexp.MustCompile(regexp.QuoteMeta(j.tmp()) + `/[^\s"']*`)
	p := plan{driver: driver, text: temporary.ReplaceAllString(text, "TMP")}
	p.words = []string{p.text}
	if strings.Contains(strings.Join(driver, " ")+p.text, "=native") {
		// The plan does not resolve what the driver only hands on, as to a linker's plugin.
		p.words = append(p.words, j.CPU)
	}
	for _, name := range keyedVariables {
		p.words = append(p.words, os.Getenv(name))
	}

	programs := []string{driver[0]}
	for _, match := range planDrivers.FindAllStringSubmatch(text, -1) {
		programs = append(programs, match[1])
	}
	for line := range strings.Lines(p.text) {
		if words := cmdline.ResponseWords(line); strings.HasPrefix(line, " ") && len(words) > 0 {
			programs, p.args = append(programs, words[0]), append(p.args, words...)
		}
	}
	if ext == ".o" && j.tc.Family == GCC {
		// collect2 and lto-wrapper start these themselves.
		linker := "ld"
		for _, flag := range driver {
			if name, ok := strings.CutPrefix(flag, "-fuse-ld="); ok {
				linker = "ld." + name
			}
		}
		for _, name := range []string{linker, "lto1", "as"} {
			programs = append(programs, j.tc.program(ctx, j.tree.Dir, name, driver[1:]))
		}
	}
	p.files = j.withLibraries(ctx, append(programs, j.filesNamed(slices.Concat(driver, p.args), 0)...)...)
	return p, nil
}

// searchPath lists each place where a tool would look for a file.
func searchPath(name string, dirs []string) []string {
	places := []string{name}
	for _, dir := range dirs {
		places = append(places, dir+"/"+name)
	}
	return places
}

var scriptInclude = regexp.MustCompile(`\bINCLUDE\s+"?([^\s";]+)`)

// scriptIncludes gives the places of what the linker scripts among files
// include, which a link's trace leaves out.
func (j *job) scriptIncludes(files, dirs []string) (included []string) {
	const largestScript = 1 << 20
	for queue := slices.Clone(files); len(queue) > 0; queue = queue[1:] {
		path := j.tree.Path(queue[0])
		if info, err := os.Stat(
			path,
		); err != nil || !info.Mode().IsRegular() || info.Size() > largestScript || elfinfo.IsELF(path) ||
			elfinfo.HasPrefix(path, "!<") {
			continue
		}
		text, _ := os.ReadFile(path)
		for _, m := range scriptInclude.FindAllSubmatch(text, -1) {
			for _, place := range searchPath(string(m[1]), dirs) {
				if !slices.Contains(included, place) {
					included, queue = append(included, place), append(queue, place)
				}
			}
		}
	}
	return included
}

// filesNamed finds the files that flags name, such as plugins, linker scripts
// and response files, however an option is glued to them.
func (j *job) filesNamed(flags []string, depth int) (files []string) {
	for _, flag := range flags {
		parts := append(strings.FieldsFunc(flag, func(r rune) bool { return r == '=' || r == ',' }), flag)
		for _, part := range parts {
			name, isResponse := strings.CutPrefix(strings.TrimPrefix(part, "-T"), "@")
			if !j.isFile(name) {
				continue
			}
			if files = append(files, name); isResponse && depth < 8 {
				text, _ := os.ReadFile(j.tree.Path(name))
				files = append(files, j.filesNamed(cmdline.ResponseWords(string(text)), depth+1)...)
			}
		}
	}
	return files
}

func (j *job) isFile(name string) bool {
	info, err := os.Stat(j.tree.Path(name))
	return err == nil && info.Mode().IsRegular()
}

// withLibraries gives the files, found on PATH if need be, and the shared
// libraries that they load.
func (j *job) withLibraries(ctx context.Context, names ...string) (files []string) {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil && !strings.Contains(name, "/") {
			files = append(files, path)
		}
		if j.isFile(name) {
			files = append(files, name)
		}
	}
	for _, file := range files {
		libraries, _ := j.libraries.get(j.tree.Path(file), func() ([]string, error) {
			// The loader takes $ORIGIN from the path that it is given.
			target, err := filepath.EvalSymlinks(j.tree.Path(file))
			return elfinfo.Libraries(ctx, target, j.tree.Dir, environment()), err
		})
		files = append(files, libraries...)
	}
	slices.Sort(files)
	return slices.Compact(files)
}

var (
	lineMarker = regexp.MustCompile(`^#(?: \d+|pragma GCC pch_preprocess) ("(?:[^"\\]|\\.)*")`)
	// assemblerInput matches a file that the assembler reads, also where the
	// directive is pieced together from C strings.
	assemblerInput = regexp.MustCompile(`\.(?:incbin|include)\s[\s\\"]*([^\\"\n]*)`)
)

// scan preprocesses a source to learn what it depends on today. A remembered
// list of headers would miss a new one that hides another.
func (j *job) scan(ctx context.Context, p plan, o object) (inputs, error) {
	output := filepath.Join(j.tmp(), filepath.Base(o.name)+".i")
	text, err := os.ReadFile(j.tree.Path(o.source))
	if err == nil && filepath.Ext(o.source) != ".s" {
		// The last option names any precompiled header that GCC would prefer.
		if _, _, err := j.run(
			ctx,
			slices.Concat(p.driver, []string{"-w", "-E", o.source, "-o", output, "-fpch-preprocess"})...); err != nil {
			return inputs{}, err
		}
		defer func() { _ = os.Remove(j.tree.Path(output)) }()
		text, err = os.ReadFile(j.tree.Path(output))
	}
	if err != nil {
		return inputs{}, err
	}
	in := inputs{words: []string{string(cache.NewKey(j.tree.Portable(string(text))))}, files: []string{o.source}}
	for line := range bytes.Lines(text) {
		if line[0] != '#' {
			continue
		}
		if m := lineMarker.FindSubmatch(line); m != nil {
			if name, err := strconv.Unquote(string(m[1])); err == nil && name != in.files[len(in.files)-1] {
				in.files = append(in.files, name)
			}
		}
	}
	slices.Sort(in.files)
	in.files = slices.Compact(in.files)
	if bytes.Contains(text, []byte(".incbin")) || bytes.Contains(text, []byte(".include ")) {
		digest, err := j.treeDigest(j.tree)
		if err != nil {
			return inputs{}, err
		}
		in.words = append(in.words, string(digest))
		for _, m := range assemblerInput.FindAllSubmatch(text, -1) {
			in.files = append(in.files, searchPath(string(m[1]), OptionValues(p.args, "-I"))...)
		}
	}
	return in, nil
}

package scaffold

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/matrix"
)

// A program is a file with a main function, and what it seems to need.
type program struct {
	name                  string
	sources, cflags, libs []string
}

// A file is a source or a header.
type file struct {
	path     string
	isSource bool
	hasMain  bool
	// includes holds every included name, and bracketed those in <>.
	includes, bracketed []string
}

const (
	maxFiles    = 20_000
	maxPrograms = 12
)

var (
	generatedDir = regexp.MustCompile(`^(\..*|_?build([-_].*)?|cmake-build.*|CMakeFiles|node_modules)$`)
	sideDir      = regexp.MustCompile(`(^|/)(tests?|testing|fuzz\w*|examples?|samples?|docs?|contrib|tools|bench\w*)/`)
	comment      = regexp.MustCompile(`(?s)/\*.*?\*/|//[^\n]*|"(?:[^"\\\n]|\\.)*"`)
	mainFunction = regexp.MustCompile(`(?m)(^|\b(int|void|auto)\s+)main\s*\([^;{]*\)[^;{]*\{`)
	include      = regexp.MustCompile(`(?m)^\s*#\s*include\s*["<]([^">]+)[">]`)
	pattern      = strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)
)

// libraries gives the flag that a system header calls for.
var libraries = map[string]string{
	"math.h": "-lm", "tgmath.h": "-lm", "complex.h": "-lm", "pthread.h": "-pthread", "threads.h": "-pthread",
	"thread": "-pthread", "dlfcn.h": "-ldl", "zlib.h": "-lz",
}

func discover(dir string) ([]program, error) {
	files, err := readFiles(dir)
	if err != nil {
		return nil, err
	}
	var mains, shared []*file
	for _, f := range files {
		switch {
		case !f.isSource:
		case f.hasMain:
			mains = append(mains, f)
		default:
			shared = append(shared, f)
		}
	}
	// Tests and examples count only where there is nothing else.
	if central := slices.DeleteFunc(
		slices.Clone(mains),
		func(f *file) bool { return sideDir.MatchString(f.path) },
	); len(
		central,
	) > 0 {
		mains = central
	}
	var programs []program
	for _, main := range mains[:min(len(mains), maxPrograms)] {
		sources := []*file{main}
		for _, f := range shared {
			// A folder with a main of its own is another program.
			foreign := sideDir.MatchString(f.path) ||
				path.Dir(f.path) != "." &&
					slices.ContainsFunc(mains, func(m *file) bool { return path.Dir(m.path) == path.Dir(f.path) })
			if !foreign || path.Dir(f.path) == path.Dir(main.path) {
				sources = append(sources, f)
			}
		}
		p := describe(sources, files)
		p.name = strings.ReplaceAll(strings.TrimSuffix(main.path, path.Ext(main.path)), "/", "-")
		if len(mains) == 1 && dir != "/" {
			p.name = filepath.Base(dir)
		} else if slices.ContainsFunc(programs, func(other program) bool { return other.name == p.name }) {
			p.name += path.Ext(main.path)
		}
		programs = append(programs, p)
	}
	return programs, nil
}

func readFiles(dir string) (files []*file, err error) {
	root := os.DirFS(dir)
	err = fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case err != nil && name == ".":
			return err
		case err != nil, d.IsDir() && name != "." && generatedDir.MatchString(d.Name()):
			return fs.SkipDir
		case len(files) > maxFiles:
			return errors.New("too many sources to guess from; run init in the program's own folder")
		}
		language := matrix.LanguageOf(name)
		f := &file{path: name, isSource: language == matrix.C || language == matrix.CXX}
		if d.IsDir() || strings.HasPrefix(d.Name(), ".") || !f.isSource && !strings.HasPrefix(path.Ext(name), ".h") {
			return nil
		}
		if text, err := fs.ReadFile(root, name); err == nil {
			f.hasMain = f.isSource && mainFunction.Match(comment.ReplaceAll(text, []byte(" ")))
			for _, m := range include.FindAllSubmatch(text, -1) {
				f.includes = append(f.includes, string(m[1]))
				if bytes.HasSuffix(m[0], []byte(">")) {
					f.bracketed = append(f.bracketed, string(m[1]))
				}
			}
			files = append(files, f)
		}
		return nil
	})
	return files, err
}

// describe follows the sources' includes to find their flags.
func describe(sources, all []*file) (p program) {
	byName := map[string][]*file{}
	for _, f := range all {
		byName[path.Base(f.path)] = append(byName[path.Base(f.path)], f)
	}
	included := map[*file]bool{}
	for queue := slices.Clone(sources); len(queue) > 0; queue = queue[1:] {
		for _, name := range queue[0].includes {
			if flag, ok := libraries[name]; ok {
				p.libs = append(p.libs, flag)
				continue
			}
			candidates := byName[path.Base(name)]
			i := slices.IndexFunc(
				candidates,
				func(f *file) bool { return f.path == path.Join(path.Dir(queue[0].path), name) },
			)
			if i < 0 {
				if i = slices.IndexFunc(
					candidates,
					func(f *file) bool { return strings.HasSuffix("/"+f.path, "/"+name) },
				); i < 0 {
					continue
				}
				p.cflags = append(p.cflags, "-I"+path.Clean(strings.TrimSuffix(candidates[i].path, name)))
			} else if dir := path.Dir(queue[0].path); slices.Contains(queue[0].bracketed, name) {
				p.cflags = append(p.cflags, "-I"+dir)
			}
			if !included[candidates[i]] {
				included[candidates[i]], queue = true, append(queue, candidates[i])
			}
		}
	}
	// A source that another includes is not compiled alone.
	p.sources = patterns(slices.DeleteFunc(slices.Clone(sources), func(f *file) bool { return included[f] }), all)
	slices.Sort(p.cflags)
	slices.Sort(p.libs)
	p.cflags, p.libs = slices.Compact(p.cflags), slices.Compact(p.libs)
	return p
}

// patterns names the sources, as "src/*.c" where that means just them.
func patterns(sources, all []*file) (names []string) {
	glob := func(f *file) string { return path.Join(pattern.Replace(path.Dir(f.path)), "*"+path.Ext(f.path)) }
	chosen, present := map[string]int{}, map[string]int{}
	for _, f := range sources {
		chosen[glob(f)]++
	}
	for _, f := range all {
		present[glob(f)]++
	}
	for _, f := range sources {
		if g := glob(f); chosen[g] == present[g] && chosen[g] > 1 {
			names = append(names, g)
		} else {
			names = append(names, pattern.Replace(f.path))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

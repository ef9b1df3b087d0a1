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

// A file is a source or a header.
type file struct {
	path     string
	isSource bool
	hasMain  bool
	// isSuite says that it registers benchmarks with Google Benchmark, or has its main function.
	isSuite bool
	// includes holds every included name. bracketed holds the names that are written in <>.
	includes, bracketed []string
}

const (
	maxFiles    = 20_000
	maxPrograms = 12

	benchmarkHeader = "benchmark/benchmark.h"
)

var (
	generatedDir  = regexp.MustCompile(`^(\..*|_?build([-_].*)?|cmake-build.*|CMakeFiles|node_modules)$`)
	sideDir       = regexp.MustCompile(`(^|/)(tests?|testing|fuzz\w*|examples?|samples?|docs?|contrib|tools|bench\w*)/`)
	header        = regexp.MustCompile(`\.(h[^./]*|inc|INC|fi|fh)$`)
	comment       = regexp.MustCompile(`(?s)/\*.*?\*/|//[^\n]*|"(?:[^"\\\n]|\\.)*"`)
	mainFunction  = regexp.MustCompile(`(?m)(^|\b(int|void|auto)\s+)main\s*\([^;{]*\)[^;{]*\{`)
	benchmarkMain = regexp.MustCompile(`\bBENCHMARK_MAIN\s*\(`)
	benchmarkUse  = regexp.MustCompile(`\bBENCHMARK(_[A-Z\d_]+)?\s*\(|\bRunSpecifiedBenchmarks\b`)
	include       = regexp.MustCompile(`(?m)^\s*#\s*include\s*["<]([^">]+)[">]`)
	pattern       = strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)
)

// libraries holds the linker flag that each system header calls for.
var libraries = map[string]string{
	"math.h": "-lm", "tgmath.h": "-lm", "complex.h": "-lm", "pthread.h": "-pthread", "threads.h": "-pthread",
	"thread": "-pthread", "dlfcn.h": "-ldl", "zlib.h": "-lz", benchmarkHeader: "-lbenchmark",
}

// discover returns a workload for each main function, and one for any benchmarks that have no main function.
func discover(dir string, files []*file) (programs []DraftWorkload) {
	var mains, shared, benchmarks []*file
	for _, f := range files {
		switch {
		case !f.isSource:
			// Headers are found through the sources that include them.
		case f.hasMain:
			mains = append(mains, f)
		case f.isSuite:
			benchmarks = append(benchmarks, f)
		default:
			shared = append(shared, f)
		}
	}
	// Tests and examples count only where there is nothing else.
	isExample := func(f *file) bool { return sideDir.MatchString(f.path) && !f.isSuite }
	central := slices.DeleteFunc(slices.Clone(mains), isExample)
	if len(central) > 0 || len(benchmarks) > 0 {
		mains = central
	}
	lacksMain := len(benchmarks) > 0 && !slices.ContainsFunc(mains, func(f *file) bool { return f.isSuite })
	if lacksMain {
		mains = append(mains, benchmarks[0])
		benchmarks = benchmarks[1:]
	}
	for _, main := range mains[:min(len(mains), maxPrograms)] {
		sources := sourcesOf(main, mains, shared)
		if main.isSuite {
			sources = append(sources, benchmarks...)
		}
		p := describe(sources, files)
		p.isSuite = main.isSuite
		if !main.hasMain {
			p.libs = slices.Insert(p.libs, 0, "-lbenchmark_main")
		}
		p.Name = strings.ReplaceAll(strings.TrimSuffix(main.path, path.Ext(main.path)), "/", "-")
		if len(mains) == 1 && dir != "/" {
			p.Name = filepath.Base(dir)
		} else if slices.ContainsFunc(programs, func(other DraftWorkload) bool { return other.Name == p.Name }) {
			p.Name += path.Ext(main.path)
		}
		programs = append(programs, p)
	}
	return programs
}

// sourcesOf returns a main file with the shared sources that seem to be its own.
func sourcesOf(main *file, mains, shared []*file) []*file {
	sources := []*file{main}
	for _, f := range shared {
		folder := path.Dir(f.path)
		// A folder with its own main function is another program. A benchmark suite may still measure its parts.
		hasOwnMain := slices.ContainsFunc(mains, func(m *file) bool { return path.Dir(m.path) == folder })
		isForeign := sideDir.MatchString(f.path) || folder != "." && hasOwnMain && !main.isSuite
		if !isForeign || folder == path.Dir(main.path) {
			sources = append(sources, f)
		}
	}
	return sources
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
		f := &file{path: name, isSource: language == matrix.C || language == matrix.CXX || language == matrix.Fortran}
		if d.IsDir() || strings.HasPrefix(d.Name(), ".") || !f.isSource && !header.MatchString(name) {
			return nil
		}
		if text, err := fs.ReadFile(root, name); err == nil {
			f.scan(text)
			files = append(files, f)
		}
		return nil
	})
	return files, err
}

func (f *file) scan(text []byte) {
	for _, m := range include.FindAllSubmatch(text, -1) {
		f.includes = append(f.includes, string(m[1]))
		if bytes.HasSuffix(m[0], []byte(">")) {
			f.bracketed = append(f.bracketed, string(m[1]))
		}
	}
	if f.isFortran() {
		f.scanFortran(text)
	} else if f.isSource {
		code := comment.ReplaceAll(text, []byte(" "))
		// Other libraries have a BENCHMARK macro too, but take no benchmark::State.
		isGoogles := slices.Contains(f.includes, benchmarkHeader) || bytes.Contains(code, []byte("benchmark::State"))
		f.isSuite = isGoogles && benchmarkUse.Match(code)
		f.hasMain = mainFunction.Match(code) || f.isSuite && benchmarkMain.Match(code)
	}
}

// describe follows the sources' includes to find their flags.
func describe(sources, all []*file) (p DraftWorkload) {
	byName := map[string][]*file{}
	for _, f := range all {
		byName[path.Base(f.path)] = append(byName[path.Base(f.path)], f)
	}
	included := map[*file]bool{}
	for queue := slices.Clone(sources); len(queue) > 0; queue = queue[1:] {
		includer := queue[0]
		for _, name := range includer.includes {
			if flag, ok := libraries[name]; ok {
				p.libs = append(p.libs, flag)
				continue
			}
			found, folder := includer.resolve(name, byName[path.Base(name)])
			if folder != "" {
				p.cflags = append(p.cflags, "-I"+folder)
			}
			if found != nil && !included[found] {
				included[found] = true
				queue = append(queue, found)
			}
		}
	}
	// A source that another source includes is not compiled separately.
	compiled := slices.DeleteFunc(slices.Clone(sources), func(f *file) bool { return included[f] })
	p.sources = patterns(compiled, all)
	p.cflags = slices.Compact(slices.Sorted(slices.Values(p.cflags)))
	p.libs = slices.Compact(slices.Sorted(slices.Values(p.libs)))
	return p
}

// resolve returns the candidate that f includes by a name, or nil. Folder is what
// must be added to the include path for the compiler to find it, or "".
func (f *file) resolve(name string, candidates []*file) (found *file, folder string) {
	dir := path.Dir(f.path)
	for _, candidate := range candidates {
		if candidate.path != path.Join(dir, name) {
			continue
		}
		// The compiler looks beside the including file only for a name in quotes.
		if slices.Contains(f.bracketed, name) {
			return candidate, dir
		}
		return candidate, ""
	}
	for _, candidate := range candidates {
		if strings.HasSuffix("/"+candidate.path, "/"+name) {
			return candidate, path.Clean(strings.TrimSuffix(candidate.path, name))
		}
	}
	return nil, ""
}

// patterns names the sources. It writes a pattern such as "src/*.c" where that matches no other file.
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

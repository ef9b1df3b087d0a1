//go:build linux

package explain

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/results"
)

// sources reads the files that one build was made from.
type sources struct {
	tree  *workload.Tree
	files map[string]*sourceFile
	// newer, unless nil, is another revision, in whose lines places are given.
	newer *sources
}

type sourceFile struct {
	text string
	// timing reads the text on its first use.
	timing func() timing
	// lines have no indentation.
	lines []string
	loops []span
	// moved gives the newer revision's number for each line that it still has.
	moved map[int]int
}

// libraryHeader matches the files of the standard library, of intrinsics and of Google Benchmark.
var libraryHeader = regexp.MustCompile(
	`/include/c\+\+/|/lib(64)?/(gcc(-cross)?|clang)/|^/usr/include/(.*/)?bits/|(^|/)include/benchmark/\w+\.h$`,
)

var sourceExtensions = strings.Fields(".c .cc .cpp .cxx .c++ .cppm .ixx .h .hh .hpp .hxx .h++ .inc .inl .ipp .tcc")

// isSource reports whether a file's name is one for C or C++.
func isSource(name string) bool {
	return slices.Contains(sourceExtensions, strings.ToLower(filepath.Ext(name)))
}

// mentioning lists the sources that hold a word, of those in the workload's folder or read so far.
func (s *sources) mentioning(word string) (names []string) {
	all := slices.AppendSeq(slices.DeleteFunc(s.tree.Files(), func(name string) bool { return !isSource(name) }),
		maps.Keys(s.files))
	slices.Sort(all)
	for _, name := range slices.Compact(all) {
		// A file that cannot be read has no words.
		text, _ := os.ReadFile(s.tree.Path(name))
		if bytes.Contains(text, []byte(word)) {
			names = append(names, name)
		}
	}
	return names
}

// name gives a path of the debug information as reports have it: from the
// workload's folder, unless it is nowhere near.
func (s *sources) name(path string) string {
	if path == "" {
		return ""
	}
	path, dir := filepath.Clean(s.tree.Portable(path)), s.tree.Portable(s.tree.Dir)
	relative, err := filepath.Rel(dir, path)
	if err != nil || strings.Count(relative, "../") >= strings.Count(dir, "/") {
		return path
	}
	return relative
}

// file is empty for one that cannot be read, such as one that the build wrote.
func (s *sources) file(name string) *sourceFile {
	if f := s.files[name]; f != nil {
		return f
	}
	f := new(sourceFile)
	f.timing = sync.OnceValue(func() timing { return findTiming(f.text) })
	s.files[name] = f
	text, err := os.ReadFile(s.tree.Path(name))
	if err != nil {
		return f
	}
	f.text = string(text)
	for line := range strings.Lines(f.text) {
		f.lines = append(f.lines, strings.TrimSpace(line))
	}
	f.loops = loopsIn(name, f.text)
	if s.newer != nil {
		if now := s.newer.file(name).lines; !slices.Equal(f.lines, now) {
			f.moved = followLines(f.lines, now)
		}
	}
	return f
}

var firstWord = regexp.MustCompile(`^\w*`)

// followLines maps the numbers of old lines to new ones. An edited line is
// taken to keep its first word, so that a loop with a new bound is still itself.
func followLines(old, now []string) map[int]int {
	moved := map[int]int{}
	for _, h := range hunks(old, now) {
		next := h.b.start
		for i := h.a.start; i < h.a.end; i++ {
			rest := now[next:h.b.end]
			j := slices.Index(rest, old[i])
			if word := firstWord.FindString(old[i]); j < 0 {
				j = slices.IndexFunc(rest, func(line string) bool { return firstWord.FindString(line) == word })
			}
			if j >= 0 {
				next += j + 1
				moved[i+1] = next
			}
		}
	}
	return moved
}

// place gives a line as both builds know it.
func (s *sources) place(name string, line int) results.Place {
	p := results.Place{File: name, Line: line}
	if s.newer == nil || line == 0 {
		return p
	}
	if moved := s.file(name).moved; moved != nil {
		if now, kept := moved[line]; kept {
			p.Line = now
		} else {
			p.Removed = true
		}
	}
	return p
}

// A site is the innermost loop around a line, or else the line itself.
type site struct {
	results.Place
	isLoop bool
}

func (s *sources) site(name string, line int) site {
	for _, loop := range slices.Backward(s.file(name).loops) {
		if loop.first <= line && line <= loop.last {
			return site{s.place(name, loop.first), true}
		}
	}
	return site{Place: s.place(name, line)}
}

func (s *sources) text(p results.Place) string {
	if s.newer != nil && !p.Removed {
		return s.newer.text(p)
	}
	if lines := s.file(p.File).lines; p.Line > 0 && p.Line <= len(lines) {
		return strings.TrimSpace(strings.TrimSuffix(lines[p.Line-1], "{"))
	}
	return ""
}

// inBoth reports whether an edit neither added nor removed a line.
func (s *sources) inBoth(p results.Place) bool {
	moved := s.file(p.File).moved
	return moved == nil || !p.Removed && slices.Contains(slices.Collect(maps.Values(moved)), p.Line)
}

// definition gives the function that is defined at a place, without its comments
// and spacing, or "".
func (s *sources) definition(p results.Place) string {
	f, line := s.file(p.File), p.Line
	for old, now := range f.moved {
		if now == p.Line && !p.Removed {
			line = old
		}
	}
	if line < 1 || line > len(f.lines) {
		return ""
	}
	if isFortranSource(p.File) {
		return fortranCode(p.File, f.text, line)
	}
	rest := f.lines[line-1:]
	return bareCode(strings.Join(rest[:bodyEnd(strings.Join(rest, "\n"))], "\n"))
}

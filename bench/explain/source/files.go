//go:build linux

// Package source reads a workload's C, C++, Fortran and Go files without building them. It finds loops, function
// definitions and Google Benchmark's timing loops, and it follows lines from one revision to another.
package source

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/optbench/optbench/bench/explain/linediff"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/results"
)

// Files reads the source files of one build, and keeps what it has parsed.
type Files struct {
	Tree *workload.Tree
	// Newer is nil unless these files are compared with another revision. Every place that Files returns is then
	// numbered as in Newer, so that both builds call a line by the same number. Set it before the first use.
	Newer *Files

	files map[string]*file
}

// New returns the files of a tree.
func New(tree *workload.Tree) *Files { return &Files{Tree: tree, files: map[string]*file{}} }

type file struct {
	text string
	// timing parses the text on its first call.
	timing func() timing
	// lines have no indentation.
	lines []string
	loops []span
	// moved maps each line's number to its number in the newer revision, which lacks the removed lines.
	// It is nil if the file was not edited.
	moved map[int]int
}

var cExtensions = strings.Fields(".c .cc .cpp .cxx .c++ .cppm .ixx .h .hh .hpp .hxx .h++ .inc .inl .ipp .tcc")

// isCSource reports whether a file's name is that of a C or C++ source or header.
func isCSource(name string) bool {
	return slices.Contains(cExtensions, strings.ToLower(filepath.Ext(name)))
}

// mentioning lists the files that contain a word. It searches the workload's C and C++ files, and every file that
// has been read so far.
func (s *Files) mentioning(word string) (names []string) {
	candidates := slices.Collect(maps.Keys(s.files))
	for _, name := range s.Tree.Files() {
		if isCSource(name) {
			candidates = append(candidates, name)
		}
	}
	slices.Sort(candidates)
	for _, name := range slices.Compact(candidates) {
		// A file that cannot be read counts as empty.
		text, _ := os.ReadFile(s.Tree.Path(name))
		if bytes.Contains(text, []byte(word)) {
			names = append(names, name)
		}
	}
	return names
}

// Name turns a path from debug information into the name that reports use. The name is relative to the workload's
// folder, unless the two have only the root in common.
func (s *Files) Name(path string) string {
	if path == "" {
		return ""
	}
	path = filepath.Clean(s.Tree.Portable(path))
	dir := s.Tree.Portable(s.Tree.Dir)
	relative, err := filepath.Rel(dir, path)
	if err != nil || strings.Count(relative, "../") >= strings.Count(dir, "/") {
		return path
	}
	return relative
}

// file reads a file once. A file that cannot be read, such as one that the build generated, counts as empty.
func (s *Files) file(name string) *file {
	if f := s.files[name]; f != nil {
		return f
	}
	f := new(file)
	f.timing = sync.OnceValue(func() timing { return findTiming(f.text) })
	s.files[name] = f
	text, err := os.ReadFile(s.Tree.Path(name))
	if err != nil {
		return f
	}
	f.text = string(text)
	for line := range strings.Lines(f.text) {
		f.lines = append(f.lines, strings.TrimSpace(line))
	}
	f.loops = loopsIn(name, f.text)
	if s.Newer != nil {
		if now := s.Newer.file(name).lines; !slices.Equal(f.lines, now) {
			f.moved = followLines(f.lines, now)
		}
	}
	return f
}

var firstWord = regexp.MustCompile(`^\w*`)

// followLines maps the numbers of old lines to new ones. It assumes that an edited line keeps its first word, so that
// a loop with a new bound is still the same loop.
func followLines(old, now []string) map[int]int {
	moved := map[int]int{}
	for _, h := range linediff.Hunks(old, now) {
		next := h.B.Start
		for i := h.A.Start; i < h.A.End; i++ {
			rest := now[next:h.B.End]
			j := slices.Index(rest, old[i])
			if j < 0 {
				word := firstWord.FindString(old[i])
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

// Place returns a line of these files, numbered as in the newer revision if that still has it.
func (s *Files) Place(name string, line int) results.Place {
	place := results.Place{File: name, Line: line}
	if s.Newer == nil || line == 0 {
		return place
	}
	moved := s.file(name).moved
	if now, kept := moved[line]; kept {
		place.Line = now
	} else if moved != nil {
		place.Removed = true
	}
	return place
}

// A Site is the first line of the innermost loop around some line, or that line itself if it is in no loop.
type Site struct {
	results.Place
	IsLoop bool
}

// Site returns the site of a line.
func (s *Files) Site(name string, line int) Site {
	for _, loop := range slices.Backward(s.file(name).loops) {
		if loop.first <= line && line <= loop.last {
			return Site{Place: s.Place(name, loop.first), IsLoop: true}
		}
	}
	return Site{Place: s.Place(name, line)}
}

// Text returns the line at a place, without its indentation or an opening brace at its end.
func (s *Files) Text(p results.Place) string {
	if s.Newer != nil && !p.Removed {
		return s.Newer.Text(p)
	}
	lines := s.file(p.File).lines
	if p.Line < 1 || p.Line > len(lines) {
		return ""
	}
	return strings.TrimSpace(strings.TrimSuffix(lines[p.Line-1], "{"))
}

// InBoth reports whether both revisions have the line at a place.
func (s *Files) InBoth(p results.Place) bool {
	if s.file(p.File).moved == nil {
		return true
	}
	_, kept := s.oldLine(p)
	return kept
}

// oldLine returns the number that a line of the newer revision had in an edited file.
func (s *Files) oldLine(p results.Place) (line int, kept bool) {
	if p.Removed {
		return 0, false
	}
	for old, now := range s.file(p.File).moved {
		if now == p.Line {
			return old, true
		}
	}
	return 0, false
}

// Definition returns the code of the function that is defined at a place, without comments or spacing.
// It returns "" if there is no such function.
func (s *Files) Definition(p results.Place) string {
	f := s.file(p.File)
	line := p.Line
	if old, kept := s.oldLine(p); kept {
		line = old
	}
	if line < 1 || line > len(f.lines) {
		return ""
	}
	if isFortranSource(p.File) {
		return fortranCode(p.File, f.text, line)
	}
	rest := f.lines[line-1:]
	length := bodyEnd(strings.Join(rest, "\n"))
	return bareCode(strings.Join(rest[:length], "\n"))
}

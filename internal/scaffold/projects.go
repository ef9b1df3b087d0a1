package scaffold

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A buildSystem is known by a file at the top of a project.
type buildSystem struct {
	name, marker, command string
	// declarations names the files in which target matches a program's name.
	declarations string
	target       *regexp.Regexp
	// output is the folder in which the source folders are mirrored.
	output string
}

// compilerCall matches a variable or a program that links, and the space after it.
const compilerCall = `(?:\$[({]?\w*(?:CC|CXX|CPP|FC|F77|F90|FORTRAN|LD|LINK)\w*[)}]?|` +
	`\b(?:cc|gcc|gfortran|f77|f95|clang|[cg]\+\+|clang\+\+)(?:-\d+)?)\s`

var (
	automakeProgram = regexp.MustCompile(`(?m)^\s*(?:bin|sbin|noinst)_PROGRAMS\s*\+?=[\s\\]*(\S+)`)
	// makeProgram matches a rule whose recipe has a compiler link its target, or a named file.
	makeProgram = regexp.MustCompile(`(?m)^([^\s:#=%]+)\s*:[^=\n]*(?:\\\n.*)*(?:\n\t.*)*?\n\t` +
		`(?:.*` + compilerCall + `(?:.*\s)?-o ?(\S+)|.*\$[({]LINK).*`)
	assignment = regexp.MustCompile(
		`(?m)^\s*(\w+)[ \t]*[:?]?=[ \t]*(\S+)\s*$|` +
			`(?i:\b(?:set)\s*\(\s*(\w+)\s+"?([\w.-]+)"?\s*\)|\bproject\s*\(\s*([\w.-]+))`,
	)
	reference   = regexp.MustCompile(`\$[({](\w+)[)}]`)
	programName = regexp.MustCompile(`^[\w./+-]*[\w+-]$`)
	// benchmarkLibrary matches the ways in which build files name Google Benchmark's library.
	benchmarkLibrary = regexp.MustCompile(
		`(?i)-lbenchmark|\bbenchmark::|\sbenchmark(_main)?[\s)]|benchmark\w*_dep\b|'benchmark(_main)?'`,
	)
	notAProgram = regexp.MustCompile(`\.(o|a|so|lo|la|h|c|d|dylib|dll)(\.|$)`)
)

var buildSystems = []buildSystem{
	{"autotools", "aclocal.m4", "./configure && make -j$JOBS", "Makefile.am", automakeProgram, ""},
	{
		"CMake", "CMakeLists.txt", "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build -j $JOBS",
		"CMakeLists.txt", regexp.MustCompile(`(?im)^\s*add_executable\s*\(\s*"?([^\s")]+)[^)]*`), "build",
	},
	{
		"Meson", "meson.build", "meson setup build --buildtype=release && meson compile -C build -j $JOBS",
		"meson.build", regexp.MustCompile(`\bexecutable\s*\(\s*'([^']+)'[^)]*`), "build",
	},
	{"autotools", "Makefile.am", "autoreconf -fi && ./configure && make -j$JOBS", "Makefile.am", automakeProgram, ""},
	{"configure", "configure", "./configure && make -j$JOBS", "Makefile.in", makeProgram, ""},
	{"Make", "GNUmakefile", "make", "GNUmakefile", makeProgram, ""},
	{"Make", "Makefile", "make", "Makefile", makeProgram, ""},
	{"Make", "makefile", "make", "makefile", makeProgram, ""},
}

// A project is a folder that builds itself.
type project struct {
	name, system, command string
	// targets holds the programs that its build files seem to make, the likeliest first.
	targets []target
}

// A target is a program of a project.
type target struct {
	binary  string
	isSuite bool
}

// recognise returns the project in dir, or nil. Suites names the sources that use Google Benchmark.
func recognise(dir string, suites []string) *project {
	root := os.DirFS(dir)
	exists := func(name string) bool {
		_, err := fs.Stat(root, name)
		return err == nil
	}
	for _, system := range buildSystems {
		lacksScript := strings.HasPrefix(system.command, "./configure") && !exists("configure")
		if !exists(system.marker) || lacksScript {
			continue
		}
		p := &project{name: path.Base(dir), system: system.name, command: system.command}
		p.targets = system.targets(root, suites)
		slices.SortStableFunc(p.targets, func(a, b target) int { return p.compare(a.binary, b.binary) })
		return p
	}
	return nil
}

// A rank orders a project's programs by how likely each is to be the one to measure.
type rank int

const (
	namedAsFolder rank = iota
	ordinary
	// An auxiliary program is a tool, an example or the like.
	auxiliary
	test
)

var (
	testDir = regexp.MustCompile(`(^|/)(tests?|testing|fuzz\w*)/`)
	// toolsDir matches the one kind of side folder in which libraries keep their main program.
	toolsDir = regexp.MustCompile(`(^|/)tools$`)
)

func (p *project) rank(binary string) rank {
	name := path.Base(binary)
	words := strings.FieldsFunc(p.name, func(r rune) bool { return r == '-' || r == '_' })
	hasFoldersName := slices.ContainsFunc(words, func(word string) bool {
		return word == name || strings.TrimRight(word, "0123456789.") == name
	})
	switch {
	case testDir.MatchString(binary), strings.Contains(name, "test") && !hasFoldersName:
		return test
	case hasFoldersName && (!sideDir.MatchString(binary) || toolsDir.MatchString(path.Dir(binary))):
		return namedAsFolder
	case sideDir.MatchString(binary):
		return auxiliary
	}
	return ordinary
}

// compare orders programs by their rank.
func (p *project) compare(a, b string) int { return cmp.Compare(p.rank(a), p.rank(b)) }

// targets reads the programs from the build files, without running them.
func (s buildSystem) targets(root fs.FS, suites []string) (targets []target) {
	variables := map[string]string{}
	for _, file := range s.files(root) {
		content, _ := fs.ReadFile(root, file)
		text := string(content)
		for _, m := range assignment.FindAllStringSubmatch(text, -1) {
			variables[cmp.Or(m[1], m[3], "PROJECT_NAME")] = cmp.Or(m[2], m[4], m[5])
		}
		for _, m := range s.target.FindAllStringSubmatch(text, -1) {
			name := m[1]
			if len(m) > 2 && m[2] != "" {
				name = strings.ReplaceAll(m[2], "$@", m[1])
			}
			// A variable's value may refer to another variable.
			const maxDepth = 4
			for range maxDepth {
				name = reference.ReplaceAllStringFunc(name, func(r string) string { return variables[r[2:len(r)-1]] })
			}
			binary := path.Join(s.output, path.Dir(file), name)
			isKnown := slices.ContainsFunc(targets, func(t target) bool { return t.binary == binary })
			if programName.MatchString(name) && !notAProgram.MatchString(name) && !isKnown {
				targets = append(targets, target{binary, usesBenchmark(m[0]+cmakeLibraries(text, m[1]), suites)})
			}
		}
	}
	return targets
}

// files lists the build files that declare programs, from the top down.
func (s buildSystem) files(root fs.FS) (files []string) {
	_ = fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() && name != "." && generatedDir.MatchString(d.Name()) {
			return fs.SkipDir
		}
		if d.Name() == s.declarations {
			files = append(files, name)
		}
		return nil
	})
	slices.SortStableFunc(files, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	return files
}

// cmakeLibraries returns what a CMake file links a target with.
func cmakeLibraries(text, target string) (libraries string) {
	call := regexp.MustCompile(`(?i)target_link_libraries\s*\(\s*` + regexp.QuoteMeta(target) + `(\s[^)]*\))`)
	for _, m := range call.FindAllStringSubmatch(text, -1) {
		libraries += m[1]
	}
	return libraries
}

// usesBenchmark reports whether a program's declaration names Google Benchmark, or a source that uses it.
func usesBenchmark(declaration string, suites []string) bool {
	isNamed := func(source string) bool {
		return regexp.MustCompile(`\b` + regexp.QuoteMeta(path.Base(source)) + `\b`).MatchString(declaration)
	}
	return benchmarkLibrary.MatchString(declaration) || slices.ContainsFunc(suites, isNamed)
}

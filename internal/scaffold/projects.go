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

var (
	automakeProgram = regexp.MustCompile(`(?m)^\s*(?:bin|sbin|noinst)_PROGRAMS\s*\+?=[\s\\]*(\S+)`)
	// makeProgram matches a rule whose recipe links its target, or a named file.
	makeProgram = regexp.MustCompile(`(?m)^([^\s:#=%]+)\s*:[^=\n]*(?:\\\n.*)*(?:\n\t.*)*?\n\t.*(?:-o ?(\S+)|\$\(LINK)`)
	assignment  = regexp.MustCompile(
		`(?m)^\s*(\w+)\s*[:?]?=\s*(\S+)\s*$|(?i:\b(?:set)\s*\(\s*(\w+)\s+"?([\w.-]+)"?\s*\)|\bproject\s*\(\s*([\w.-]+))`,
	)
	reference   = regexp.MustCompile(`\$[({](\w+)[)}]`)
	programName = regexp.MustCompile(`^[\w./+-]*[\w+-]$`)
	notAProgram = regexp.MustCompile(`\.(o|a|so|lo|la|h|c|d|dylib|dll)(\.|$)`)
)

var buildSystems = []buildSystem{
	{"autotools", "aclocal.m4", "./configure && make -j$JOBS", "Makefile.am", automakeProgram, ""},
	{
		"CMake", "CMakeLists.txt", "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build -j $JOBS",
		"CMakeLists.txt", regexp.MustCompile(`(?im)^\s*add_executable\s*\(\s*"?([^\s")]+)`), "build",
	},
	{
		"Meson", "meson.build", "meson setup build --buildtype=release && meson compile -C build -j $JOBS",
		"meson.build", regexp.MustCompile(`\bexecutable\s*\(\s*'([^']+)'`), "build",
	},
	{"autotools", "Makefile.am", "autoreconf -fi && ./configure && make -j$JOBS", "Makefile.am", automakeProgram, ""},
	{"configure", "configure", "./configure && make -j$JOBS", "Makefile.in", makeProgram, ""},
	{"Make", "GNUmakefile", "make", "GNUmakefile", makeProgram, ""},
	{"Make", "Makefile", "make", "Makefile", makeProgram, ""},
	{"Make", "makefile", "make", "makefile", makeProgram, ""},
}

// A project is a folder that builds itself.
type project struct {
	system, command string
	// binaries holds the programs that it seems to make, the likeliest first.
	binaries []string
}

// recognise gives the project in dir, if there is one.
func recognise(dir string) (project, bool) {
	root := os.DirFS(dir)
	exists := func(name string) bool { _, err := fs.Stat(root, name); return err == nil }
	for _, system := range buildSystems {
		if !exists(system.marker) || strings.HasPrefix(system.command, "./configure") && !exists("configure") {
			continue
		}
		p := project{system: system.name, command: system.command, binaries: system.programs(root)}
		// One named like the folder comes first, and tests last.
		rank := func(binary string) int {
			switch {
			case sideDir.MatchString(binary) || strings.Contains(path.Base(binary), "test"):
				return 2
			case slices.Contains(strings.FieldsFunc(path.Base(dir), func(r rune) bool { return r == '-' || r == '_' }), path.Base(binary)):
				return 0
			}
			return 1
		}
		slices.SortStableFunc(p.binaries, func(a, b string) int { return rank(a) - rank(b) })
		return p, true
	}
	return project{}, false
}

// programs reads the names of programs from the build files, without running them.
func (s buildSystem) programs(root fs.FS) (names []string) {
	variables := map[string]string{}
	var files []string
	_ = fs.WalkDir(root, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() && name != "." && generatedDir.MatchString(d.Name()) {
			return fs.SkipDir
		} else if d.Name() == s.declarations {
			files = append(files, name)
		}
		return nil
	})
	slices.SortStableFunc(files, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	for _, file := range files {
		text, _ := fs.ReadFile(root, file)
		for _, m := range assignment.FindAllStringSubmatch(string(text), -1) {
			variables[cmp.Or(m[1], m[3], "PROJECT_NAME")] = cmp.Or(m[2], m[4], m[5])
		}
		for _, m := range s.target.FindAllStringSubmatch(string(text), -1) {
			name := m[1]
			if len(m) > 2 && m[2] != "" && m[2] != "$@" {
				name = m[2]
			}
			for range 4 {
				name = reference.ReplaceAllStringFunc(name, func(r string) string { return variables[r[2:len(r)-1]] })
			}
			binary := path.Join(s.output, path.Dir(file), name)
			if programName.MatchString(name) && !notAProgram.MatchString(name) && !slices.Contains(names, binary) {
				names = append(names, binary)
			}
		}
	}
	return names
}

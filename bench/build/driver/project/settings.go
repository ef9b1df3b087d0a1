//go:build linux

package project

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/kit"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/secret"
)

// A buildSystem can be given a compiler and flags in a file.
type buildSystem struct {
	name, file string
	// command matches a build command that uses it. One of markers, if there are any, must be in the folder too.
	command *regexp.Regexp
	markers []string
	// here is how the settings file refers to the kit's folder. root is how it refers to the project's folder, or
	// empty if it cannot.
	here, root string
	write      func(s nativeSettings) string
	// use returns the lines of shell that run the build with the file at path.
	use func(b nativeBuild, path string) []string
}

// nativeSettings are spelled for one build system.
type nativeSettings struct {
	// dir is the kit's folder. The tools may be empty.
	dir, cc, cxx, fc, ar, ranlib, nm string
	// compile and link hold flags. libs holds the flags that must follow the objects.
	compile, link, libs []string
	// replaced matches the project's own flags that have to go.
	replaced driver.Patterns
}

// A nativeBuild is the project's own build.
type nativeBuild struct {
	command   string
	makefiles []string
}

var (
	makefiles     = []string{"GNUmakefile", "makefile", "Makefile"}
	changesFolder = regexp.MustCompile(`\bcd\s`)
	mesonSetup    = regexp.MustCompile(`\bmeson\s+setup\b`)
)

var buildSystems = []buildSystem{
	{
		name: "CMake", file: "toolchain.cmake", command: regexp.MustCompile(`\bcmake\b`),
		here: "${CMAKE_CURRENT_LIST_DIR}", root: "${CMAKE_SOURCE_DIR}",
		write: writeCMake, use: throughVariable("CMAKE_TOOLCHAIN_FILE"),
	},
	{name: "Meson", file: "native.ini", command: mesonSetup, here: "' + here + '", write: writeMeson, use: useMeson},
	{
		name: "autotools", file: "config.site", command: regexp.MustCompile(`/configure\b`),
		markers: []string{"configure.ac", "configure.in"},
		here:    "$ship_here", write: writeSite, use: throughVariable("CONFIG_SITE"),
	},
	{
		name: "Make", file: "settings.mk", command: regexp.MustCompile(`\bg?make\b`), markers: makefiles,
		here: "$(ship_here)", write: writeMake, use: useMake,
	},
}

// settingsOf returns the ways to give a recipe to the project's build system, the best first. The first states the
// flags in the build system's own terms, if that is possible. The last makes the kit's wrapper its compiler.
func settingsOf(
	ctx context.Context,
	e *driver.Export,
	r driver.Recipe,
	a *driver.Artifact,
	tools map[string]string,
) (all []kit.Settings) {
	c := e.Cell
	command := workload.Redirect(c.Workload.Dir, "$BUILD").Text(c.Workload.Build.Script())
	build := nativeBuild{secret.Hide(command), makefilesAbove(c, a.Objects)}
	if changesFolder.MatchString(build.command) {
		build.command = "( " + build.command + " )"
	}
	variables := exportsFor(c, command)
	i := slices.IndexFunc(buildSystems, func(s buildSystem) bool {
		return s.command.MatchString(build.command) && (s.markers == nil || slices.ContainsFunc(s.markers, c.IsFile))
	})
	if i < 0 || namesOrigin(c) {
		return nil
	}
	system := buildSystems[i]
	add := func(s nativeSettings, wrapped bool) {
		s.ar = e.PathOf(tools["ar"])
		s.ranlib = e.PathOf(tools["ranlib"])
		s.nm = e.PathOf(tools["nm"])
		all = append(all, kit.Settings{
			System: system.name, File: system.file, Wrapped: wrapped,
			Text: func(dir string) string {
				s.dir = dir
				return system.write(s)
			},
			Use: func(path string) []string { return slices.Concat(variables, system.use(build, path)) },
		})
	}
	f := portableFlags(ctx, e, r)
	needsQuotes := func(word string) bool { return word != e.FilePrefixMap() && !kit.IsPlain(word) }
	isPlain := !slices.ContainsFunc(slices.Concat(f.c, f.compile, f.link, []string{c.Toolchain.Driver}), needsQuotes)
	wrapper := system.here + "/" + kit.SupportDir
	var fc, wrappedFC string
	if hasFortran(a) {
		fc = c.Toolchain.FortranDriver
		wrappedFC = wrapper + "/" + toolchain.GFortran
		isPlain = isPlain && kit.IsPlain(fc) && slices.Equal(f.c, f.fortran)
	}
	if isPlain && slices.Equal(f.c, f.cxx) && !e.Places(r) {
		add(nativeSettings{
			cc: c.Toolchain.Driver, cxx: c.Toolchain.CXXDriver, fc: fc,
			compile:  system.spell(e, f.c, f.compile, f.profile),
			link:     system.spell(e, f.c, f.link[len(f.libs):]),
			libs:     system.spell(e, f.libs),
			replaced: driver.Overridden(f.c, c.FlagSet.Project),
		}, false)
	}
	add(nativeSettings{cc: wrapper + "/cc", cxx: wrapper + "/c++", fc: wrappedFC}, true)
	return all
}

// namesOrigin reports whether a handwritten build file contains the path of the user's folder. Only the script can
// keep such a build out of that folder.
func namesOrigin(c *driver.Cell) bool {
	return slices.ContainsFunc(filesWithPaths(c), func(name string) bool {
		if !handwritten.MatchString(name) || c.IsFile(name+".in") || remembersOldBuild(c.Path(name), false) {
			return false
		}
		text, _ := os.ReadFile(c.Path(name))
		return workload.Mentions(string(text), c.Workload.Dir)
	})
}

// exportsFor returns the lines that set the variables which the build command had when measured.
func exportsFor(c *driver.Cell, command string) (lines []string) {
	for _, setting := range []string{`JOBS="${JOBS:-$(nproc)}"`, `BUILD="$PWD"`} {
		if name, _, _ := strings.Cut(setting, "="); slices.Contains(references(command), name) {
			lines = append(lines, "export "+setting)
		}
	}
	for _, setting := range BuildSettings(c) {
		lines = append(lines, kit.Join("export", workload.Redirect(c.Workload.Dir, kit.Var("PWD")).Text(setting)))
	}
	return lines
}

// spell returns flags in the build system's terms. It leaves out the flags that the build system cannot express.
func (s buildSystem) spell(e *driver.Export, lists ...[]string) (flags []string) {
	for _, flag := range slices.Concat(lists...) {
		if strings.Contains(flag, kit.Root) && s.root == "" || !kit.IsPlain(flag) {
			continue
		}
		flags = append(flags, kit.Expand(flag, func(text string) string { return text }, func(variable string) string {
			switch variable {
			case kit.Root:
				return s.root
			case kit.Profiles:
				return s.here + "/" + kit.ProfilesDir
			}
			return e.PathOf(variable)
		}))
	}
	return flags
}

// makefilesAbove lists the makefiles in every folder that leads to an object or to a source.
func makefilesAbove(c *driver.Cell, objects []driver.Object) (names []string) {
	folders := []string{"."}
	for _, o := range objects {
		for _, path := range []string{o.Source, o.Name} {
			for dir := filepath.Dir(path); dir != "." && filepath.IsLocal(dir); dir = filepath.Dir(dir) {
				folders = append(folders, dir)
			}
		}
	}
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(folders))) {
		i := slices.IndexFunc(makefiles, func(name string) bool { return c.IsFile(filepath.Join(dir, name)) })
		if i >= 0 {
			names = append(names, kit.Local(filepath.Join(dir, makefiles[i])))
		}
	}
	return names
}

// A settingsFile leaves out the lines that would say nothing.
type settingsFile struct{ strings.Builder }

func (f *settingsFile) line(format, value string) {
	if value != "" {
		fmt.Fprintf(f, format+"\n", value)
	}
}

// quoted joins flags that need no escaping, each between quotes.
func quoted(flags []string, quote, separator string) string {
	if len(flags) == 0 {
		return ""
	}
	return quote + strings.Join(flags, quote+separator+quote) + quote
}

func throughVariable(name string) func(nativeBuild, string) []string {
	return func(b nativeBuild, path string) []string {
		return []string{kit.Join("export", name+"="+path), b.command}
	}
}

func writeCMake(s nativeSettings) string {
	var f settingsFile
	f.line(`set(CMAKE_C_COMPILER "%s")`, s.cc)
	f.line(`set(CMAKE_CXX_COMPILER "%s")`, s.cxx)
	f.line(`set(CMAKE_Fortran_COMPILER "%s")`, s.fc)
	f.line(`set(CMAKE_AR "%s" CACHE FILEPATH "")`, s.ar)
	f.line(`set(CMAKE_RANLIB "%s" CACHE FILEPATH "")`, s.ranlib)
	f.line(`add_compile_options(%s)`, quoted(pairUp(s.compile), `"`, "\n  "))
	f.line(`add_link_options(%s)`, quoted(pairUp(s.link), `"`, "\n  "))
	f.line(`link_libraries(%s)`, quoted(s.libs, `"`, " "))
	return f.String()
}

// pairUp joins each option to its value, since CMake would drop a repeated option.
func pairUp(flags []string) (paired []string) {
	for i := 0; i < len(flags); i++ {
		if slices.Contains(valueOptions, flags[i]) && i+1 < len(flags) {
			paired = append(paired, "SHELL:"+flags[i]+" "+flags[i+1])
			i++
		} else {
			paired = append(paired, flags[i])
		}
	}
	return paired
}

func writeMeson(s nativeSettings) string {
	var f settingsFile
	// Before version 1.3, a native file cannot know where it is.
	here := strings.NewReplacer(`\`, `\\`, "'", `\'`, "\n", `\n`).Replace(s.dir)
	f.line("[constants]\n# Change this if you move the folder.\nhere = '%s'\n\n[binaries]", here)
	f.line("c = '%s'", s.cc)
	f.line("cpp = '%s'", s.cxx)
	f.line("fortran = '%s'", s.fc)
	f.line("ar = '%s'", s.ar)
	f.WriteString("\n[built-in options]\n")
	languages := []string{"c", "cpp"}
	if s.fc != "" {
		languages = append(languages, "fortran")
	}
	for _, language := range languages {
		f.line(language+"_args = [%s]", quoted(s.compile, "'", ", "))
		f.line(language+"_link_args = [%s]", quoted(slices.Concat(s.link, s.libs), "'", ", "))
	}
	return strings.ReplaceAll(f.String(), "= '' + here", "= here")
}

func useMeson(b nativeBuild, path string) []string {
	return []string{mesonSetup.ReplaceAllLiteralString(b.command, "meson setup --native-file "+kit.Quote(path))}
}

func writeSite(s nativeSettings) string {
	var f settingsFile
	f.WriteString("ship_here=$(cd \"$(dirname \"$ac_site_file\")\" && pwd)\n")
	f.line(`CC="%s"`, s.cc)
	f.line(`CXX="%s"`, s.cxx)
	f.line(`AR="%s"`, s.ar)
	f.line(`RANLIB="%s"`, s.ranlib)
	f.line(`NM="%s"`, s.nm)
	// -g -O2 is configure's own default.
	f.line(`CFLAGS="-g -O2 %s"`, strings.Join(s.compile, " "))
	f.line(`CXXFLAGS="-g -O2 %s"`, strings.Join(s.compile, " "))
	if s.fc != "" {
		f.line(`FC="%s"`, s.fc)
		f.line(`F77="%s"`, s.fc)
		f.line(`FCFLAGS="-g -O2 %s"`, strings.Join(s.compile, " "))
		f.line(`FFLAGS="-g -O2 %s"`, strings.Join(s.compile, " "))
	}
	f.line(`LDFLAGS="%s"`, strings.Join(s.link, " "))
	f.line(`LIBS="%s"`, strings.Join(s.libs, " "))
	return f.String()
}

func writeMake(s nativeSettings) string {
	var f settingsFile
	f.WriteString("ship_here := $(abspath $(dir $(lastword $(MAKEFILE_LIST))))\n")
	f.line("CC := %s $(filter -%%,$(CC))", s.cc)
	f.line("CXX := %s $(filter -%%,$(CXX))", s.cxx)
	f.line("AR := %s $(wordlist 2,99,$(AR))", s.ar)
	f.line("RANLIB := %s", s.ranlib)
	if s.compile != nil {
		f.WriteString("ship_replaced := " + strings.ReplaceAll(strings.Join(s.replaced, " "), "*", "%") + "\n")
	}
	f.line("CFLAGS := $(filter-out $(ship_replaced),$(CFLAGS)) %s", strings.Join(s.compile, " "))
	f.line("CXXFLAGS := $(filter-out $(ship_replaced),$(CXXFLAGS)) %s", strings.Join(s.compile, " "))
	if s.fc != "" {
		for _, name := range []string{"FC", "F77", "F90"} {
			f.line(name+" := %s $(filter -%%,$("+name+"))", s.fc)
		}
		for _, name := range []string{"FFLAGS", "FCFLAGS", "F90FLAGS"} {
			f.line(name+" := $(filter-out $(ship_replaced),$("+name+")) %s", strings.Join(s.compile, " "))
		}
	}
	f.line("LDFLAGS := $(filter-out $(ship_replaced),$(LDFLAGS)) %s", strings.Join(s.link, " "))
	f.line("LDLIBS += %s", strings.Join(s.libs, " "))
	return f.String()
}

func useMake(b nativeBuild, path string) []string {
	include := kit.Join("printf", `\n%s\n`, "include "+strings.ReplaceAll(path, " ", `\ `))
	return []string{include + " | " + kit.Join(append([]string{"tee", "-a"}, b.makefiles...)...), b.command}
}

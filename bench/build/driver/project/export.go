//go:build linux

package project

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/kit"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/secret"
	"github.com/optbench/optbench/matrix"
)

var _ driver.Exporter = (*Driver)(nil)

var (
	//go:embed script/cc
	wrapperScript string
	//go:embed script/project.sh
	projectScript string
	//go:embed script/edit.sh
	editScript string
)

// aliasScript runs the wrapper under the name of the file that holds it.
const aliasScript = "#!/usr/bin/env bash\n. \"$(dirname \"$0\")/cc\"\n"

// blanks holds the shell text that replaces each {{.Name}} in a script.
type blanks map[string]string

func (b blanks) fill(script string) string {
	var pairs []string
	for name, shell := range b {
		pairs = append(pairs, "{{."+name+"}}", shell)
	}
	return strings.NewReplacer(pairs...).Replace(script)
}

// Export implements [driver.Exporter].
func (d *Driver) Export(ctx context.Context, e *driver.Export, r driver.Recipe, a *driver.Artifact) error {
	c := d.cell
	e.Program = c.Workload.Binary
	e.Home = c.Home()
	source := ""
	needsCXX := kit.IfCalled
	for _, o := range a.Objects {
		// The scripts find the project's top by this source. The longest path is the least likely to exist elsewhere
		// too.
		if filepath.IsLocal(o.Source) && c.IsFile(o.Source) && len(o.Source) > len(source) {
			source = o.Source
		}
		if languageOf(o.Source) == matrix.CXX {
			needsCXX = kit.Always
		}
	}
	e.Landmark = cmp.Or(topBuildFile(c), source)
	e.CC()
	e.CXX(ctx, needsCXX)
	exportFortran(e, a)
	tools := exportTools(ctx, e, r)
	e.Write(filepath.Join(kit.SupportDir, "c++"), aliasScript)
	e.Settings = settingsOf(ctx, e, r, a, tools)
	wrapper := wrapperBlanks(c, cmp.Or(source, e.Landmark), tools)
	e.Write(filepath.Join(kit.SupportDir, "cc"), wrapper.fill(wrapperScript))
	e.Write(filepath.Join(kit.SupportDir, "project.sh"), projectBlanks(e, tools).fill(projectScript))
	return nil
}

func topBuildFile(c *driver.Cell) string {
	for _, name := range append([]string{"CMakeLists.txt", "meson.build", "configure.ac", "configure"}, makefiles...) {
		if c.IsFile(name) {
			return name
		}
	}
	return ""
}

// exportTools returns the program for each wrapped tool other than the compilers.
func exportTools(ctx context.Context, e *driver.Export, r driver.Recipe) map[string]string {
	tools := wrappedTools(ctx, e.Cell.Toolchain)
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		tools[name] = e.Helper(ctx, tools[name], kit.Always)
	}
	if r.KeepSymbols {
		tools["strip"] = "true"
	}
	return tools
}

// wrapperBlanks fills in the wrapper script, from the same tables that [parseInvocation] and the interceptor use.
func wrapperBlanks(c *driver.Cell, source string, tools map[string]string) blanks {
	posix := func(pattern *regexp.Regexp) string {
		return kit.Quote(strings.ReplaceAll(pattern.String(), `\w`, "[[:alnum:]_]"))
	}
	var optionLines, toolCases []string
	const optionsPerLine = 10
	for options := range slices.Chunk(valueOptions, optionsPerLine) {
		optionLines = append(optionLines, strings.Join(options, " | "))
	}
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		toolCases = append(toolCases, fmt.Sprintf(`%s) exec %s "$@" ;;`, name, kit.Quote(tools[name])))
	}
	return blanks{
		"Source":          kit.Quote(source),
		"Origin":          kit.Quote(c.Workload.Dir),
		"ObjectProfiles":  driver.ObjectProfiles,
		"Tools":           strings.Join(toolCases, "\n"),
		"PassingOn":       kit.Join(driver.PassingOn...),
		"PathOptions":     kit.Join(pathOptions...),
		"ValueOptions":    strings.Join(optionLines, " | \\\n\t\t"),
		"OtherOption":     posix(otherOptions),
		"LanguageOption":  posix(languageOption),
		"ProbeFile":       posix(probeFile),
		"ConfigureScript": posix(configureScript),
		"BuildTool":       posix(buildTool),
		"C":               sourcePatterns(matrix.C),
		"CXX":             sourcePatterns(matrix.CXX),
		"Fortran":         sourcePatterns(matrix.Fortran),
		"Assembly":        sourcePatterns(matrix.Assembly),
	}
}

// sourcePatterns match "LANGUAGE:FILE" for the sources of a language, where LANGUAGE is what -x said.
func sourcePatterns(language matrix.Language) string {
	var patterns []string
	for _, name := range slices.Sorted(maps.Keys(forcedLanguages)) {
		if forcedLanguages[name] == language {
			patterns = append(patterns, name+":*")
		}
	}
	for _, extension := range language.Extensions() {
		patterns = append(patterns, ":*"+extension)
	}
	for _, extension := range slices.Sorted(maps.Keys(otherSources)) {
		if otherSources[extension] == language {
			patterns = append(patterns, ":*"+extension)
		}
	}
	return strings.Join(patterns, " | ")
}

// projectBlanks fills in the script that does what [Runner.runProject] does.
func projectBlanks(e *driver.Export, tools map[string]string) blanks {
	t := e.Cell.Toolchain
	var exports strings.Builder
	for _, setting := range BuildSettings(e.Cell) {
		fmt.Fprintf(&exports, "\texport %s\n", kit.Quote(e.Redirected(withLauncherByName(setting))))
	}
	// The script has just unset CFLAGS and its like, which the flag set may give.
	for _, setting := range e.Variables {
		fmt.Fprintf(&exports, "\texport %s\n", kit.Quote(setting))
	}
	return blanks{
		"Names":          kit.Command(slices.Concat(compilerNames(t), slices.Sorted(maps.Keys(tools)))...),
		"Program":        kit.Quote(kit.Local(e.Cell.Workload.Binary)),
		"Wrapped":        kit.Join(slices.Concat(wrapperVariables, fortranVariables(t))...),
		"Exports":        exports.String(),
		"EditBuildFiles": editBuildFiles(e.Cell),
	}
}

// editBuildFiles returns the shell that makes the edits of [redirectBuildFile] with sed, or "" if no file needs them.
func editBuildFiles(c *driver.Cell) string {
	var edited []string
	for _, name := range filesWithPaths(c) {
		edited = append(edited, kit.Local(name))
	}
	if edited == nil {
		return ""
	}
	return blanks{
		"Edited": kit.Command(edited...),
		"Rehome": kit.Quote(workload.Redirect(c.Workload.Dir, kit.Var("root")).Sed()),
		"Unpath": kit.Quote("s#" + compilerPath.String() + `#\1\3\5#g`),
	}.fill(editScript)
}

// filesWithPaths lists the build files that [redirectBuildFile] would change.
func filesWithPaths(c *driver.Cell) (names []string) {
	for _, name := range c.Tree.Files() {
		if !buildFile.MatchString(name) || intermediate.MatchString(name) {
			continue
		}
		// A file that cannot be read was not copied for the build either.
		text, _ := os.ReadFile(c.Path(name))
		if workload.Mentions(string(text), c.Workload.Dir) || compilerPath.Match(text) {
			names = append(names, name)
		}
	}
	return names
}

var (
	flagsVariable = regexp.MustCompile(
		`^((C|CXX|CPP|F|FC|F77|F90|LD|AS)FLAGS|LIBS|LDLIBS|CMAKE_(BUILD_TYPE|GENERATOR))$`,
	)
	// machineVariable matches the variables that describe the machine or the session, or that the script sets.
	machineVariable = regexp.MustCompile(
		`^(\w*PATH|HOME|USER|LOGNAME|HOSTNAME|SHELL|PWD|OLDPWD|TMPDIR|TERM|LANG|LC_\w+|DESTDIR|_|` +
			`M\w*FLAGS|MAKE\w*|JOBS|BUILD|CC|CXX|FC|F77|F90|AR|RANLIB|NM|SOURCE_DATE_EPOCH)$`,
	)
	variableReference = regexp.MustCompile(`\$(?:ENV)?[({]?([A-Za-z_]\w*)`)
	// handwritten matches the build files that a person wrote, as opposed to generated ones.
	handwritten = regexp.MustCompile(`(^|/)((GNUm|[Mm])akefile|CMakeLists\.txt)$|\.mk$`)
)

// references lists the variables that a command or a build file uses.
func references(text string) (names []string) {
	for _, match := range variableReference.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// BuildSettings returns the environment variables that a project's command or build files read, except secrets. An
// exported script must set them.
func BuildSettings(c *driver.Cell) (settings []string) {
	texts := []string{c.Workload.Build.String()}
	for _, name := range c.Tree.Files() {
		if handwritten.MatchString(name) {
			text, _ := os.ReadFile(c.Path(name))
			texts = append(texts, string(text))
		}
	}
	named := references(strings.Join(texts, "\n"))
	for _, setting := range slices.Sorted(slices.Values(os.Environ())) {
		name, value, _ := strings.Cut(setting, "=")
		if _, isReplaced := c.Workload.Variables.Lookup(name); isReplaced {
			continue
		}
		isRead := slices.Contains(named, name) && !machineVariable.MatchString(name)
		if flagsVariable.MatchString(name) || isRead && !secret.IsIn(name, value) {
			settings = append(settings, setting)
		}
	}
	return settings
}

// Script implements [driver.Exporter].
func (d *Driver) Script(ctx context.Context, e *driver.Export, name string, r driver.Recipe) (string, error) {
	f := portableFlags(ctx, e, r)
	file := driver.FlagsFile(name)
	e.Write(file, f.script(e, r)+d.exemptions.script())
	own := slices.DeleteFunc(slices.Clone(f.c), func(flag string) bool { return flag == e.FilePrefixMap() })
	return kit.Function(
		name,
		"# The project's own command, with a wrapper as its compiler. That puts the flags of "+file+" last:",
		"#   compiling: "+kit.Remark(strings.Join(slices.Concat(own, f.compile, f.profile), " ")),
		"#   linking:   "+kit.Remark(strings.Join(slices.Concat(own, f.link), " ")),
		kit.Command(".", kit.Here+"/"+kit.SupportDir+"/project.sh"),
		kit.Command("build_project", file, e.Redirected(withLauncherByName(d.cell.Workload.Build.Script()))),
	), nil
}

// exportedFlags holds a recipe's flags for a script, in the groups that [interceptor.merge] puts together.
type exportedFlags struct {
	// Every call except a probe gets c, cxx or fortran. Those are followed by compile and profile, or by link.
	c, cxx, fortran                      []string
	compile, profile, link               []string
	probeC, probeCXX, probeFortran, libs []string
	// runtime is a part of link.
	runtime []string
}

func portableFlags(ctx context.Context, e *driver.Export, r driver.Recipe) (f exportedFlags) {
	r = e.Rooted(r)
	if !slices.Contains(r.Flags, e.FilePrefixMap()) {
		r = r.With(e.FilePrefixMap())
	}
	f.c = driver.ForLanguage(e.Portable(ctx, r.Project, r.Flags), matrix.C)
	f.cxx = driver.ForLanguage(e.Portable(ctx, r.Own(matrix.CXX), r.Flags), matrix.CXX)
	f.fortran = driver.ForLanguage(e.Portable(ctx, r.Own(matrix.Fortran), r.Flags), matrix.Fortran)
	f.compile = e.Portable(ctx, r.Compile)
	if r.Profile != nil {
		f.profile = e.Portable(ctx, r.Profile.Options(e.Cell, driver.Object{}))
	}
	f.link = e.Portable(ctx, r.Libs, r.Link, r.Linker.Flags)
	f.probeC = driver.ForLanguage(e.Portable(ctx, r.Project, r.Plain), matrix.C)
	f.probeCXX = driver.ForLanguage(e.Portable(ctx, r.Project, r.Plain), matrix.CXX)
	f.probeFortran = driver.ForLanguage(e.Portable(ctx, r.Project, r.Plain), matrix.Fortran)
	f.libs = e.Portable(ctx, r.Libs)
	f.runtime = e.Portable(ctx, r.Runtime)
	return f
}

// script returns the part of the wrapper that depends on the recipe.
func (f exportedFlags) script(e *driver.Export, r driver.Recipe) string {
	var text strings.Builder
	list := func(name string, flags []string) { fmt.Fprintf(&text, "%s=(%s)\n", name, kit.Command(flags...)) }
	text.WriteString("# The flags that cc, beside this file, puts after the project's own.\n")
	list("c_flags", f.c)
	list("cxx_flags", f.cxx)
	list("fortran_flags", f.fortran)
	list("compile_flags", f.compile)
	list("profile_flags", f.profile)
	list("link_flags", f.link)
	fmt.Fprintf(&text, "relative_paths=%t\nplaces_profiles=%t\n", r.RelativePaths, e.Places(r))
	text.WriteString("\n# A build system's tests of the compiler get these instead.\n")
	list("probe_c_flags", f.probeC)
	list("probe_cxx_flags", f.probeCXX)
	list("probe_fortran_flags", f.probeFortran)
	list("probe_libraries", f.libs)

	// The linker's flags are the last, and now name it by a variable.
	r.Linker.Flags = f.link[len(f.link)-len(r.Linker.Flags):]
	r.Runtime = f.runtime
	replacing := rule{why: "The flag set decides these.", theirs: driver.Overridden(f.c, e.Cell.FlagSet.Project)}
	var body []string
	for _, x := range append([]rule{replacing}, rulesOf(r, slices.Concat(f.cxx, f.fortran, f.link))...) {
		body = append(body, "# "+x.why, x.script())
	}
	return text.String() + "\n# Where the project's flags, theirs, clash with ours.\n" + kit.Function("settle", body...)
}

// script returns the wrapper's functions that keep exemptions, by the policy and for a probe.
func (p exemptionPolicy) script() string {
	var kept, all []string
	for _, x := range exemptions {
		line := kit.Join("exempt", x.flag, strings.Join(x.opposite, " "), strings.Join(x.dependent, " "))
		all = append(all, line)
		if p[x.flag] {
			kept = append(kept, line)
		}
	}
	if kept == nil {
		// A function cannot be empty.
		kept = []string{":"}
	}
	return "\n# A file that the project singles out with one of these flags keeps it.\n" +
		kit.Function("exempt_file", kept...) + "\n" + kit.Function("exempt_probe", all...)
}

// script spells [rule.apply] for the wrapper.
func (x rule) script() string {
	line := kit.Command(append([]string{"drop", "theirs"}, x.theirs...)...)
	if x.ours != nil {
		line = kit.Command(append([]string{"drop", "ours"}, x.ours...)...)
	}
	if x.when != nil {
		line = fmt.Sprintf("if they_say %s; then %s; fi", kit.Join(x.when...), line)
	}
	if x.unless != nil {
		line = fmt.Sprintf("if ! they_say %s; then %s; fi", kit.Join(x.unless...), line)
	}
	return line
}

// CleanCopy implements [driver.Exporter]. The copy's path has the same length as the measured build's path, so a
// program that contains its folder's name has the same layout.
func (d *Runner) CleanCopy(ctx context.Context) (dir string, release func(), err error) {
	c := d.cell
	measured := filepath.Dir(c.Out)
	name := filepath.Base(measured)
	top := filepath.Join(filepath.Dir(measured), string(cache.NewKey("clean", name))[:len(name)])
	if release, err = cache.ClaimTree(ctx, top); err != nil {
		return "", nil, err
	}
	dir = top + strings.TrimPrefix(c.Home(), measured)
	// Old objects and absolute paths in build files are copied, because the script must cope with them.
	skip := func(name string, isDir bool) bool {
		path := c.Tree.Path(name)
		return name == c.Workload.Binary || remembersOldBuild(path, isDir) || d.tooling.IsStale(path, isDir)
	}
	_, err = c.Tree.CopyForBuild(ctx, dir, workload.CopyOptions{Skip: skip})
	if err != nil {
		release()
		return "", nil, err
	}
	return dir, release, nil
}

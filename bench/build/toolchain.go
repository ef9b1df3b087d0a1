//go:build linux

package build

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A Family is a kind of compiler, which decides how stages are spelled.
type Family string

// The families.
const (
	GCC   Family = "gcc"
	Clang Family = "clang"
)

// A Toolchain is a compiler found on this host, with the tools of its own version.
type Toolchain struct {
	*matrix.Compiler
	Family Family
	// Driver compiles C, and CXXDriver, unless empty, C++.
	Driver, CXXDriver string
	// Version is such as "12.2.0".
	Version string
	Major   int
	// Linker is clang's own lld, or empty for the system's linker.
	Linker string
}

// skip is the failure of a cell that this host cannot build.
func skip(format string, args ...any) error {
	return &workload.Failure{Status: results.Skipped, Reason: fmt.Sprintf(format, args...)}
}

// environment is that of every build tool.
func environment() []string {
	// Messages are read as evidence, so they must be in English. ccache has
	// served stale objects with profiles, and would spoil build times. A fixed
	// date keeps __TIME__ from making equal builds differ.
	return workload.WithEnv(os.Environ(), "LC_ALL=C", "CCACHE_DISABLE=1",
		"SOURCE_DATE_EPOCH="+cmp.Or(os.Getenv("SOURCE_DATE_EPOCH"), "946684800"))
}

// ask runs a tool that only prints something.
func ask(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	return runDirectly(ctx, time.Minute, dir, env, args)
}

// runDirectly runs a tool without a launcher, and gives all that it printed.
func runDirectly(ctx context.Context, timeout time.Duration, dir string, env, args []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = dir, env, time.Second
	out, err := cmd.CombinedOutput()
	text := strings.TrimSpace(string(out))
	if err != nil {
		return "", &workload.Failure{
			Status: results.Failed,
			Reason: cmp.Or(firstError(text), args[0]+": "+err.Error()),
			Log:    text,
		}
	}
	return text, nil
}

// FindToolchain locates and identifies a compiler.
func FindToolchain(ctx context.Context, c *matrix.Compiler) (*Toolchain, error) {
	t := &Toolchain{Compiler: c}
	var err error
	if t.Driver, err = findDriver(c.CC); err != nil {
		return nil, err
	}
	if t.Family, t.Version, err = identify(ctx, t.Driver); err != nil {
		return nil, err
	}
	t.Major, _ = strconv.Atoi(strings.Split(t.Version, ".")[0])
	if c.CXX != "" {
		t.CXXDriver, _ = findDriver(c.CXX)
	} else {
		t.CXXDriver, _ = exec.LookPath(cxxFor(t.Driver))
	}
	if t.Family == Clang {
		// lld serves all of a compiler's cells, so that LTO is not credited
		// with a change of linker.
		t.Linker, _ = t.Tool(ctx, "ld.lld")
	}
	return t, nil
}

// findDriver gives the program on PATH or, failing that, its highest "name-N".
func findDriver(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err == nil {
		return filepath.Abs(path)
	}
	if strings.Contains(name, "/") {
		return "", skip("%s is not an executable file", name)
	}
	if versions := versioned(name); len(versions) > 0 {
		return exec.LookPath(versions[len(versions)-1])
	}
	return "", skip("%s is not installed; install the package %s", name, packageOf(name))
}

// versioned lists the programs "name-N" on PATH, by ascending N.
func versioned(name string) (names []string) {
	var versions []int
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if suffix, ok := strings.CutPrefix(entry.Name(), name+"-"); ok {
				if n, err := strconv.Atoi(suffix); err == nil {
					versions = append(versions, n)
				}
			}
		}
	}
	slices.Sort(versions)
	for _, n := range slices.Compact(versions) {
		names = append(names, fmt.Sprintf("%s-%d", name, n))
	}
	return names
}

// Installed names every gcc and clang on PATH, each file once.
func Installed() (names []string) {
	seen := map[string]bool{}
	for _, family := range []Family{GCC, Clang} {
		for _, name := range append([]string{string(family)}, versioned(string(family))...) {
			path, _ := exec.LookPath(name)
			if target, err := filepath.EvalSymlinks(path); path != "" && err == nil && !seen[target] {
				seen[target], names = true, append(names, name)
			}
		}
	}
	return names
}

var crossDriver = regexp.MustCompile(`^(.+-linux-\w+)-(gcc|g\+\+)(-\d+)?$`)

// packageOf gives Debian's name for the package of a driver.
func packageOf(driver string) string {
	return strings.Replace(crossDriver.ReplaceAllString(driver, "$2$3-$1"), "clang++", "clang", 1)
}

var cDriver = regexp.MustCompile(`(^|-)(gcc|clang|cc)(-[\d.]+)?$`)

// cxxFor gives the C++ driver that would lie beside a C one, or "".
func cxxFor(driver string) string {
	dir, name := filepath.Split(driver)
	if strings.Contains(name, "++") {
		return driver
	}
	m := cDriver.FindStringSubmatch(name)
	if m == nil {
		return ""
	}
	return dir + strings.TrimSuffix(
		name,
		m[0],
	) + m[1] + map[string]string{"gcc": "g++", "clang": "clang++", "cc": "c++"}[m[2]] + m[3]
}

func identify(ctx context.Context, driver string) (Family, string, error) {
	text, err := ask(ctx, "", environment(), driver, "-dM", "-E", "-x", "c", os.DevNull)
	if err != nil {
		return "", "", fmt.Errorf("%s does not work as a compiler: %w", driver, err)
	}
	macros := map[string]string{}
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) == 3 {
			macros[words[1]] = words[2]
		}
	}
	switch {
	case macros["__clang_major__"] != "":
		return Clang, macros["__clang_major__"] + "." + macros["__clang_minor__"] + "." + macros["__clang_patchlevel__"], nil
	case macros["__GNUC__"] != "":
		return GCC, macros["__GNUC__"] + "." + macros["__GNUC_MINOR__"] + "." + macros["__GNUC_PATCHLEVEL__"], nil
	}
	return "", "", fmt.Errorf("%s is neither gcc nor clang", driver)
}

// cxx gives the C++ driver, or says how to get one.
func (t *Toolchain) cxx() (string, error) {
	switch expected := cmp.Or(t.CXX, cxxFor(t.Driver)); {
	case t.CXXDriver != "":
		return t.CXXDriver, nil
	case expected == "":
		return "", skip("no C++ compiler is known for %s; name one, as in {cc: %s, cxx: g++}", t.Name, t.CC)
	default:
		return "", skip(
			"%s is not installed; install the package %s",
			filepath.Base(expected),
			packageOf(filepath.Base(expected)),
		)
	}
}

// program finds a subprogram as the driver would under flags, or gives "".
func (t *Toolchain) program(ctx context.Context, dir, name string, flags []string) string {
	path, _ := ask(
		ctx,
		dir,
		environment(),
		slices.Concat([]string{t.Driver}, flags, []string{"-print-prog-name=" + name})...)
	if strings.Contains(path, "/") && !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, _ = exec.LookPath(path)
	return path
}

var toolVersion = regexp.MustCompile(`(?:LLD|version) (\d+)\.`)

// Tool finds one of the compiler's own tools. An LLVM tool of another version
// will not do: it could not read the compiler's IR or profiles.
func (t *Toolchain) Tool(ctx context.Context, name string) (string, error) {
	found := t.program(ctx, "", name, t.Flags)
	if t.Family == GCC {
		if found == "" {
			return "", skip("%s is not installed; install the package binutils", name)
		}
		return found, nil
	}
	numbered, _ := exec.LookPath(fmt.Sprintf("%s-%d", name, t.Major))
	for _, path := range []string{found, numbered} {
		if path == "" {
			continue
		}
		// Old versions of llvm-profdata take --version only after a command.
		for _, args := range [][]string{{path, "--version"}, {path, "merge", "--version"}} {
			text, _ := ask(ctx, "", environment(), args...)
			if m := toolVersion.FindStringSubmatch(text); m != nil && m[1] == strconv.Itoa(t.Major) {
				return path, nil
			}
		}
	}
	pkg := "llvm"
	if name == "ld.lld" {
		pkg = "lld"
	}
	return "", skip("%s %d is not installed; install the package %s-%d", name, t.Major, pkg, t.Major)
}

// Archiver finds the ar that can index this compiler's LTO objects.
func (t *Toolchain) Archiver(ctx context.Context) (string, error) {
	if t.Family == Clang {
		return t.Tool(ctx, "llvm-ar")
	}
	target, _ := filepath.EvalSymlinks(t.Driver)
	for _, driver := range []string{target, t.Driver} {
		dir, name := filepath.Split(driver)
		if path, err := exec.LookPath(
			dir + strings.Replace(name, "gcc", "gcc-ar", 1),
		); err == nil &&
			strings.Contains(name, "gcc") {
			return path, nil
		}
	}
	return t.Tool(ctx, "ar")
}

// Describe gives what a stored run says of the toolchain.
func (t *Toolchain) Describe(ctx context.Context) results.Compiler {
	return results.Compiler{
		Name: t.Name, Path: t.Driver, Version: string(t.Family) + " " + t.Version,
		Linker: cmp.Or(t.Linker, t.program(ctx, "", "ld", t.Flags)),
	}
}

var errorLine = regexp.MustCompile(`(?m)^.*(?:\berror\b:|undefined reference|cannot find|multiple definition).*$`)

// firstError picks the line of a tool's log that best explains its failure.
func firstError(log string) string {
	line := errorLine.FindString(log)
	if len(line) > 300 {
		line = line[:strings.LastIndexByte(line[:300], ' ')+1] + "…"
	}
	return line
}

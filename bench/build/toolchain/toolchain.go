//go:build linux

// Package toolchain finds compilers, and the linkers and tools that go with them.
package toolchain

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

	"github.com/optbench/optbench/bench/build/memo"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A Family is a kind of compiler, which decides how stages are spelled.
type Family string

// The families of C compilers. The driver of any other language names its own.
const (
	GCC   Family = "gcc"
	Clang Family = "clang"
)

// isCC reports whether the family takes the options of a C compiler's driver, such as -print-prog-name.
func (f Family) isCC() bool { return f == GCC || f == Clang }

// A Toolchain is a compiler found on this host, with the tools of its own version.
type Toolchain struct {
	*matrix.Compiler
	Family Family
	// Driver compiles C, and CXXDriver, unless empty, C++.
	Driver, CXXDriver string
	// FortranDriver, unless empty, is the gfortran of the same version.
	FortranDriver string
	// Version is such as "12.2.0".
	Version string
	Major   int
	// Intel marks icx. Its Version is Intel's, and its Major is the version of the clang that it is built on.
	Intel bool
	// Linker is clang's own lld, or empty for the system's linker.
	Linker string
	// LLVM is the major version of LLVM that the compiler is built on, or 0 if it is not.
	LLVM int
	// A compiler that is neither gcc nor clang cannot be asked for its files. ToolDirs then holds the
	// folders of its own tools, and Parts the files other than Driver that generate code.
	ToolDirs, Parts []string
	// Unidentified, unless nil, says why Driver was not taken for any compiler that is known.
	Unidentified error

	answers memo.Map[string, string]
}

// Once remembers the answer to a question about the host's tools, for as long as t lives.
func (t *Toolchain) Once(question string, answer func() (string, error)) (string, error) {
	return t.answers.Get(question, answer)
}

// Find locates and identifies gcc or clang.
func Find(ctx context.Context, c *matrix.Compiler) (*Toolchain, error) {
	t := &Toolchain{Compiler: c}
	var err error
	if t.Driver, err = FindProgram(c.CC); err != nil {
		return nil, err
	}
	macros, err := Query(ctx, t.Driver, "-dM", "-E", "-x", "c", os.DevNull)
	if err != nil {
		return nil, fmt.Errorf("%s does not work as a compiler: %w", t.Driver, err)
	}
	if err := t.identify(macros); err != nil {
		return nil, err
	}
	if t.Family == GCC {
		t.findFortran(ctx)
	}
	if c.CXX != "" {
		t.CXXDriver, _ = FindProgram(c.CXX)
	} else {
		t.CXXDriver, _ = exec.LookPath(cxxFor(t.Driver))
	}
	if t.Family == Clang {
		t.LLVM = t.Major
		// lld serves all of a compiler's cells, so that LTO is not credited
		// with a change of linker.
		t.Linker, _ = t.Tool(ctx, "ld.lld")
	}
	return t, nil
}

// FindProgram returns the program on PATH or, failing that, its highest "name-N".
func FindProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err == nil {
		return filepath.Abs(path)
	}
	if strings.Contains(name, "/") {
		return "", Skip("%s is not an executable file", name)
	}
	if versions := Versioned(name); len(versions) > 0 {
		return exec.LookPath(versions[len(versions)-1])
	}
	if name == ICX || name == ICPX {
		return "", Skip("%s is not on PATH; install Intel's oneAPI compiler, and source its setvars.sh", name)
	}
	return "", Skip("%s is not installed; install the package %s", name, packageOf(name))
}

// Versioned lists the programs "name-N" on PATH, by ascending N.
func Versioned(name string) (names []string) {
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

// Installed names every gcc, clang and icx on PATH, each file once.
func Installed() (names []string) {
	seen := map[string]bool{}
	for _, driver := range []string{string(GCC), string(Clang), ICX} {
		for _, name := range append([]string{driver}, Versioned(driver)...) {
			path, _ := exec.LookPath(name)
			if target, err := filepath.EvalSymlinks(path); path != "" && err == nil && !seen[target] {
				seen[target] = true
				names = append(names, name)
			}
		}
	}
	return names
}

var crossDriver = regexp.MustCompile(`^(.+-linux-\w+)-(gcc|g\+\+|gfortran)(-\d+)?$`)

// packageOf returns Debian's name for the package of a driver.
func packageOf(driver string) string {
	return strings.Replace(crossDriver.ReplaceAllString(driver, "$2$3-$1"), "clang++", "clang", 1)
}

var cDriver = regexp.MustCompile(`(^|-)(gcc|clang|cc|icx)(-[\d.]+)?$`)

// IsCXXDriver reports whether a name, such as g++-12, belongs to a C++ driver.
func IsCXXDriver(name string) bool { return strings.Contains(name, "++") || name == ICPX }

// cxxFor returns the C++ driver that would lie beside a C one, or "".
func cxxFor(driver string) string {
	dir, name := filepath.Split(driver)
	if IsCXXDriver(name) {
		return driver
	}
	m := cDriver.FindStringSubmatch(name)
	if m == nil {
		return ""
	}
	cxxNames := map[string]string{"gcc": "g++", "clang": "clang++", "cc": "c++", ICX: ICPX}
	return dir + strings.TrimSuffix(name, m[0]) + m[1] + cxxNames[m[2]] + m[3]
}

// identify fills in the family and version, given the text of the compiler's predefined macros.
func (t *Toolchain) identify(text string) error {
	macros := map[string]string{}
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) == 3 {
			macros[words[1]] = words[2]
		}
	}
	switch {
	case macros["__clang_major__"] != "":
		t.Family = Clang
		t.Version = macros["__clang_major__"] + "." + macros["__clang_minor__"] + "." + macros["__clang_patchlevel__"]
	case macros["__GNUC__"] != "":
		t.Family = GCC
		t.Version = macros["__GNUC__"] + "." + macros["__GNUC_MINOR__"] + "." + macros["__GNUC_PATCHLEVEL__"]
	default:
		return fmt.Errorf("%s is neither gcc nor clang", t.Driver)
	}
	t.Major, _ = strconv.Atoi(strings.Split(t.Version, ".")[0])
	if version := intelVersion(macros["__INTEL_LLVM_COMPILER"]); version != "" {
		t.Intel = true
		t.Version = version
	}
	return nil
}

// CXXCompiler returns the C++ driver, or says how to get one.
func (t *Toolchain) CXXCompiler() (string, error) {
	switch expected := cmp.Or(t.CXX, cxxFor(t.Driver)); {
	case t.CXXDriver != "":
		return t.CXXDriver, nil
	case expected == "":
		return "", Skip("no C++ compiler is known for %s; name one, as in {cc: %s, cxx: g++}", t.Name, t.CC)
	default:
		name := filepath.Base(expected)
		return "", Skip("%s is not installed; install the package %s", name, packageOf(name))
	}
}

// Program finds a subprogram as the driver would under flags, or returns "".
func (t *Toolchain) Program(ctx context.Context, dir, name string, flags []string) string {
	if !t.Family.isCC() {
		return t.programInToolDirs(name)
	}
	args := slices.Concat([]string{t.Driver}, flags, []string{"-print-prog-name=" + name})
	path, _ := Ask(ctx, dir, Environment(), args...)
	if strings.Contains(path, "/") && !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, _ = exec.LookPath(path)
	return path
}

// programInToolDirs finds a program among the compiler's own or else on PATH, or returns "".
func (t *Toolchain) programInToolDirs(name string) string {
	for _, dir := range t.ToolDirs {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	path, _ := exec.LookPath(name)
	return path
}

var toolVersion = regexp.MustCompile(`(?:LLD|version) (\d+)\.`)

// MajorVersion reads what an LLVM tool prints for --version. It returns 0 for any other text.
func MajorVersion(text string) int {
	m := toolVersion.FindStringSubmatch(text)
	if m == nil {
		return 0
	}
	major, _ := strconv.Atoi(m[1])
	return major
}

// Tool finds one of the compiler's own tools. An LLVM tool of another version
// will not do: it could not read the compiler's IR or profiles.
func (t *Toolchain) Tool(ctx context.Context, name string) (string, error) {
	return t.Once("tool "+name, func() (string, error) { return t.findTool(ctx, name) })
}

func (t *Toolchain) findTool(ctx context.Context, name string) (string, error) {
	found := t.Program(ctx, "", name, t.Flags)
	if t.LLVM == 0 || name == "strip" {
		if found == "" {
			return "", Skip("%s is not installed; install the package binutils", name)
		}
		return found, nil
	}
	numbered, _ := exec.LookPath(fmt.Sprintf("%s-%d", name, t.LLVM))
	for _, path := range []string{found, numbered} {
		if path == "" {
			continue
		}
		// Old versions of llvm-profdata take --version only after a command.
		for _, args := range [][]string{{path, "--version"}, {path, "merge", "--version"}} {
			text, _ := Query(ctx, args...)
			if MajorVersion(text) == t.LLVM {
				return path, nil
			}
		}
	}
	pkg := "llvm"
	if name == "ld.lld" {
		pkg = "lld"
	}
	return "", Skip("%s %d is not installed; install the package %s-%d", name, t.LLVM, pkg, t.LLVM)
}

// Archiver finds the ar that can index this compiler's LTO objects.
func (t *Toolchain) Archiver(ctx context.Context) (string, error) {
	if t.Family == Clang {
		return t.Tool(ctx, "llvm-ar")
	}
	target, _ := filepath.EvalSymlinks(t.Driver)
	for _, driver := range []string{target, t.Driver} {
		dir, name := filepath.Split(driver)
		if !strings.Contains(name, "gcc") {
			continue
		}
		if path, err := exec.LookPath(dir + strings.Replace(name, "gcc", "gcc-ar", 1)); err == nil {
			return path, nil
		}
	}
	return t.Tool(ctx, "ar")
}

// Describe returns what a stored run says of the toolchain.
func (t *Toolchain) Describe(ctx context.Context) results.Compiler {
	return results.Compiler{
		Name: t.Name, Path: t.Driver, Version: t.Release(),
		Linker: cmp.Or(t.Linker, t.Program(ctx, "", "ld", t.Flags)),
	}
}

var runtimeLibrary = regexp.MustCompile(`"([^"]*libclang_rt\.profile[^"]*)"`)

// ProfileRuntime checks for the library that clang's instrumentation calls.
func (t *Toolchain) ProfileRuntime(ctx context.Context) error {
	question := []string{"-###", "-fprofile-generate", "-x", "c", os.DevNull}
	text, _ := Query(ctx, slices.Concat([]string{t.Driver}, t.Flags, question)...)
	if m := runtimeLibrary.FindStringSubmatch(text); m != nil {
		if _, err := os.Stat(m[1]); err != nil {
			return Skip("clang's profile runtime is not installed; install the package libclang-rt-%d-dev", t.Major)
		}
	}
	return nil
}

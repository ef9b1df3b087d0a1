//go:build linux

package cargo

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
)

// A unit is one call of rustc.
type unit struct {
	dir string
	// args have been through [Respell].
	args []string
}

func parseUnit(dir string, args []string) unit {
	var words []string
	for _, arg := range args {
		name, isFile := strings.CutPrefix(arg, "@")
		if !isFile {
			words = append(words, arg)
		} else if text, err := os.ReadFile(driver.Within(dir, name)); err != nil {
			// rustc will say what is wrong with it.
			words = append(words, arg)
		} else {
			words = append(words, strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")...)
		}
	}
	return unit{dir, Respell(words)}
}

// values returns all the values of an option, which may be followed by a space or by "=".
func (u unit) values(option string) (values []string) {
	for i, arg := range u.args {
		if value, ok := strings.CutPrefix(arg, option+"="); ok {
			values = append(values, value)
		} else if arg == option && i+1 < len(u.args) {
			values = append(values, u.args[i+1])
		}
	}
	return values
}

func (u unit) value(option string) string { return cmp.Or(u.values(option)...) }

// source returns the crate's root file, or "".
func (u unit) source() string {
	for _, arg := range u.args {
		if strings.HasSuffix(arg, ".rs") && !strings.HasPrefix(arg, "-") {
			return driver.Within(u.dir, arg)
		}
	}
	return ""
}

// makesCode reports whether the call compiles a crate. Other calls ask about the compiler, or only check a source.
func (u unit) makesCode() bool {
	emitted := u.values("--emit")
	return u.source() != "" && (emitted == nil || strings.Contains(strings.Join(emitted, ","), "link"))
}

func (u unit) name() string {
	return cmp.Or(u.value("--crate-name"), strings.TrimSuffix(filepath.Base(u.source()), ".rs"))
}

// links reports whether the crate is a program.
func (u unit) links() bool {
	types := u.values("--crate-type")
	return types == nil || slices.Contains(types, "bin")
}

// runsInBuild reports whether the crate is a build script or a procedural macro.
func (u unit) runsInBuild() bool {
	return strings.HasPrefix(u.name(), "build_script_") || slices.Contains(u.values("--crate-type"), "proc-macro")
}

// servesBuild reports whether the crate runs during the build, or seems to be a library of such a crate. cargo does
// not mark those libraries, but it leaves them unoptimised in a release build. The audit finds any library that was
// mistaken for one.
func (u unit) servesBuild() bool {
	isUnoptimised := lastOf(u.args, "-Copt-level") == "" && slices.Contains(u.args, "-Cdebug-assertions=off")
	return u.runsInBuild() || isUnoptimised && !u.links()
}

// output returns the path of the file that the call makes. A library's path has no extension.
func (u unit) output() string {
	if file := u.value("-o"); file != "" {
		path := driver.Within(u.dir, file)
		if u.links() {
			return path
		}
		return withoutExtension(path)
	}
	name := u.name() + u.value("-Cextra-filename")
	if !u.links() {
		name = "lib" + name
	}
	return filepath.Join(driver.Within(u.dir, u.value("--out-dir")), name)
}

// dependencies returns the [unit.output] of each crate that this one names.
func (u unit) dependencies() (outputs []string) {
	for _, extern := range u.values("--extern") {
		if _, path, ok := strings.Cut(extern, "="); ok {
			outputs = append(outputs, withoutExtension(driver.Within(u.dir, path)))
		}
	}
	return outputs
}

func withoutExtension(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

//go:build linux

package toolchain

import (
	"context"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/optbench/optbench/matrix"
)

// GFortran is the name of GCC's Fortran driver. Its family is [GCC].
const GFortran = "gfortran"

// gnuDriver matches the name of GCC's driver for C or Fortran, with any target before it and version after it.
var gnuDriver = regexp.MustCompile(`^(.*-|)(?:gcc|gfortran)(-[\d.]+|)$`)

// findFortran fills in the Fortran driver of a GCC. If the user named gfortran, it finds the C driver.
func (t *Toolchain) findFortran(ctx context.Context) {
	switch {
	case t.FC != "" && t.FC != t.CC:
		if path, err := FindProgram(t.FC); err == nil && isGFortran(ctx, path) && t.isSameVersion(ctx, path) {
			t.FortranDriver = path
		}
	case !cDriver.MatchString(filepath.Base(t.Driver)) && isGFortran(ctx, t.Driver):
		t.FortranDriver = t.Driver
		// gfortran compiles C too, but it would link its own library into a C program.
		if gcc := t.sibling(ctx, string(GCC)); gcc != "" {
			t.Driver = gcc
		}
	default:
		t.FortranDriver = t.sibling(ctx, GFortran)
	}
}

func isGFortran(ctx context.Context, driver string) bool {
	text, _ := Query(ctx, driver, "--version")
	return strings.HasPrefix(text, "GNU Fortran")
}

// isSameVersion reports whether another of GCC's drivers can share IR and profiles with t's.
func (t *Toolchain) isSameVersion(ctx context.Context, driver string) bool {
	version, _ := Query(ctx, driver, "-dumpfullversion")
	return version == t.Version
}

// sibling returns the driver called name that lies beside t's and has its version, or "".
func (t *Toolchain) sibling(ctx context.Context, name string) string {
	// Such names as cc and f95 are links to GCC's own.
	target, _ := filepath.EvalSymlinks(t.Driver)
	for _, driver := range []string{t.Driver, target} {
		dir, base := filepath.Split(driver)
		m := gnuDriver.FindStringSubmatch(base)
		if m == nil {
			continue
		}
		if path, err := exec.LookPath(dir + m[1] + name + m[2]); err == nil && t.isSameVersion(ctx, path) {
			return path
		}
	}
	return ""
}

// FortranCompiler returns the Fortran driver, or says how to get one.
func (t *Toolchain) FortranCompiler() (string, error) {
	switch {
	case t.FortranDriver != "":
		return t.FortranDriver, nil
	case t.Family != GCC:
		return "", Skip("%s does not compile Fortran; use the compiler gfortran", t.Name)
	case t.FC != "":
		return "", Skip("%s is missing, or is not gfortran %s, which goes with %s", t.FC, t.Version, t.CC)
	}
	return "", Skip("there is no gfortran %s beside %s; install the package gfortran-%d, or name it with fc",
		t.Version, t.Driver, t.Major)
}

// CompilerOf returns the driver for a language, or says how to get one.
func (t *Toolchain) CompilerOf(language matrix.Language) (string, error) {
	switch language {
	case matrix.CXX:
		return t.CXXCompiler()
	case matrix.Fortran:
		return t.FortranCompiler()
	default:
		return t.Driver, nil
	}
}

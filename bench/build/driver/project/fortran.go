//go:build linux

package project

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/kit"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
)

// fortranAliases are other names for gfortran. f77 is make's default.
var fortranAliases = []string{"f77", "f95"}

// fortranNames lists the names by which a project might call the Fortran compiler. A toolchain
// that has none does not stand in for it.
func fortranNames(t *toolchain.Toolchain) []string {
	if t.FortranDriver == "" {
		return nil
	}
	return slices.Concat([]string{toolchain.GFortran}, fortranAliases, toolchain.Versioned(toolchain.GFortran))
}

// fortranVariables lead a build to the wrapped Fortran compiler.
func fortranVariables(t *toolchain.Toolchain) []string {
	if t.FortranDriver == "" {
		return nil
	}
	return []string{"FC=gfortran", "F77=gfortran", "F90=gfortran"}
}

// languageOfTool returns the language of the driver that a project calls by a name.
func languageOfTool(name string) matrix.Language {
	switch {
	case toolchain.IsCXXDriver(name):
		return matrix.CXX
	case strings.HasPrefix(name, toolchain.GFortran), slices.Contains(fortranAliases, name):
		return matrix.Fortran
	}
	return matrix.C
}

func isFortran(source string) bool { return matrix.LanguageOf(source) == matrix.Fortran }

// lacksFortran returns an error if the program at path has Fortran code and the toolchain has no Fortran compiler.
func lacksFortran(t *toolchain.Toolchain, path string) error {
	if !slices.ContainsFunc(elfinfo.SourcesOf(path), isFortran) {
		return nil
	}
	_, err := t.FortranCompiler()
	return err
}

func hasFortran(a *driver.Artifact) bool {
	return slices.ContainsFunc(a.Objects, func(o driver.Object) bool { return isFortran(o.Source) })
}

// exportFortran returns a kit the Fortran compiler, and a name by which build systems call the wrapper for it.
func exportFortran(e *driver.Export, a *driver.Artifact) {
	switch {
	case hasFortran(a):
		e.FC(kit.Always)
		e.Write(filepath.Join(kit.SupportDir, toolchain.GFortran), aliasScript)
	case e.Cell.Toolchain.FortranDriver != "":
		e.FC(kit.IfCalled)
	}
}

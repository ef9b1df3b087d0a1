//go:build linux

package stage

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/kit"
	"github.com/optbench/optbench/matrix"
)

// gccTraining collects .gcda files. Each execution adds its counts to the files of earlier ones, so there is
// nothing to merge.
func gccTraining(c *cell) training {
	// GCOV_PREFIX_STRIP is how many folders GCC drops from an object's path. The objects that optbench compiles
	// have unique names, so all folders are dropped. A project's objects need their whole paths.
	dropped := "1000"
	into := ""
	if c.Kind() == driver.Project {
		dropped = "0"
		into = projectProfiles
	}
	return training{
		env:    func(dir string) []string { return []string{"GCOV_PREFIX=" + dir, "GCOV_PREFIX_STRIP=" + dropped} },
		suffix: ".gcda",
		into:   into,
	}
}

const projectProfiles = "gcda"

// adoptGCDA returns the commands by which an exported script moves newly written .gcda files among its profiles.
func adoptGCDA(c *cell) []string {
	written := kit.Raw
	kept := kit.Profiles + "/" + driver.ObjectProfiles
	if c.Kind() == driver.Project {
		written += kit.Copy
	}
	return []string{kit.Command("rm", "-rf", kept), kit.Command("mv", written, kept)}
}

// A gccProfile is a .gcda file for each object.
type gccProfile struct {
	// auxNames is nil for a profile that optbench trained, which lies beside the objects. For a user's
	// profile, it maps each source to its object's path in the build that made the profile. GCC derived
	// the IDs of static functions from that path.
	auxNames map[string]string
	// supplied holds the user's files for a project, which keeps its object paths.
	supplied []string
}

// Place puts the profile where GCC will look, before a project compiles o.
func (p gccProfile) Place(c *driver.Cell, o driver.Object) error {
	if file := p.File(c, o); c.Kind() == driver.Project && c.IsFile(file) {
		return c.Place(file, besideObject(o))
	}
	return nil
}

// keepFiles copies the .gcda files into a kit.
func (p gccProfile) keepFiles(c *cell, e *export) {
	kept := filepath.Join(kit.ProfilesDir, driver.ObjectProfiles)
	if c.Kind() == driver.Project && p.supplied == nil {
		// These include the profiles of the build's other programs and libraries.
		e.Copy(kept, filepath.Join(c.Out, projectProfiles, c.Home()))
		return
	}
	for _, o := range e.artifact.Objects {
		name := filepath.Base(besideObject(o))
		if c.Kind() == driver.Project {
			name = besideObject(o)
			o.Name = filepath.Join(c.Home(), o.Name)
		}
		if file := p.File(c.Cell, o); p.auxNames == nil && c.IsFile(file) {
			e.Copy(filepath.Join(kept, name), c.Path(file))
		}
	}
}

func besideObject(o driver.Object) string {
	return strings.TrimSuffix(o.Name, filepath.Ext(o.Name)) + ".gcda"
}

func suppliedDir(c *driver.Cell) string { return filepath.Join(c.Out, "supplied") }

func dumpFile(o driver.Object) string { return o.Name + ".dump" }

func (p gccProfile) Options(c *driver.Cell, o driver.Object) []string {
	flags := []string{"-fprofile-use"}
	if aux, ok := p.auxNames[o.Source]; ok {
		flags = []string{"-fprofile-use=" + suppliedDir(c), "-fprofile-prefix-path=" + c.Tree.Dir}
		flags = append(flags, "-dumpdir", "", "-dumpbase", aux)
	}
	return append(flags, "-Wno-missing-profile", "-Wcoverage-mismatch", tolerateStale)
}

func (gccProfile) Reporting(_ *driver.Cell, o driver.Object) []string {
	return []string{"-fdump-ipa-profile=" + dumpFile(o)}
}

func (p gccProfile) File(c *driver.Cell, o driver.Object) string {
	aux, ok := p.auxNames[o.Source]
	switch {
	case p.supplied != nil:
		// Objects may be called "a.o", "a.c.o" or "libx_la-a.o".
		file, _ := bestFit(strings.TrimSuffix(besideObject(o), ".gcda")+".o", p.supplied)
		return file
	case c.Kind() == driver.Project:
		return filepath.Join(c.Out, projectProfiles, besideObject(o))
	case !ok:
		return besideObject(o)
	case filepath.IsAbs(aux):
		return suppliedDir(c) + aux + ".gcda"
	}
	return filepath.Join(suppliedDir(c), strings.NewReplacer("/", "#", "..", "^").Replace(aux)+".gcda")
}

func (p gccProfile) Use(c *driver.Cell, o driver.Object, log string) (driver.ProfileUse, error) {
	dump, err := os.ReadFile(c.Path(dumpFile(o)))
	// A file with no functions gets no dump.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return driver.ProfileUse{}, err
	}
	if matrix.LanguageOf(o.Source) == matrix.Fortran {
		dump = withoutGeneratedMain(dump)
	}
	stale := map[string]bool{}
	for line := range strings.Lines(log) {
		if _, rest, ok := strings.Cut(line, "function '"); ok && strings.Contains(line, "coverage-mismatch]") {
			name, _, _ := strings.Cut(rest, "'")
			stale[name] = true
		}
	}
	return driver.ProfileUse{
		Functions: bytes.Count(dump, []byte(functionHeading)),
		Matched:   bytes.Count(dump, []byte("Profile feedback for function is available")),
		Stale:     len(stale),
	}, os.RemoveAll(c.Path(dumpFile(o)))
}

// functionHeading starts each function in GCC's dumps.
const functionHeading = "\n;; Function "

// withoutGeneratedMain drops from a dump the function that gfortran writes to call the main program.
// It is alike in all programs, so any profile would match it.
func withoutGeneratedMain(dump []byte) []byte {
	functions := slices.DeleteFunc(bytes.Split(dump, []byte(functionHeading)), func(function []byte) bool {
		return bytes.HasPrefix(function, []byte("main (main,"))
	})
	return bytes.Join(functions, []byte(functionHeading))
}

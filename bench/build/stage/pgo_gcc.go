//go:build linux

package stage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/kit"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/matrix"
)

// Later runs add their counts to the files of earlier ones, so nothing is
// left to merge.
func gccTraining(c *cell) training {
	// Our own objects have names of their own; a project's need their paths.
	strip, into := "1000", ""
	if c.Kind() == driver.Project {
		strip, into = "0", projectProfiles
	}
	return training{
		env:    func(dir string) []string { return []string{"GCOV_PREFIX=" + dir, "GCOV_PREFIX_STRIP=" + strip} },
		suffix: ".gcda", into: into,
	}
}

const projectProfiles = "gcda"

// adoptGCDA gives the commands by which a script makes what [gccTraining] wrote its profile.
func adoptGCDA(c *cell) []string {
	written, kept := kit.Raw, kit.Profiles+"/"+driver.ObjectProfiles
	if c.Kind() == driver.Project {
		written += kit.Copy
	}
	return []string{kit.Command("rm", "-rf", kept), kit.Command("mv", written, kept)}
}

// A gccProfile is a .gcda file for each object.
type gccProfile struct {
	// auxNames is nil for our own profile, which lies beside the objects. For a
	// user's, it gives each source's object path in the build that made it, from
	// which GCC derived the IDs of static functions.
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

// keepFiles gives a kit the files that lie beside objects.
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
		flags = []string{
			"-fprofile-use=" + suppliedDir(c),
			"-fprofile-prefix-path=" + c.Tree.Dir,
			"-dumpdir",
			"",
			"-dumpbase",
			aux,
		}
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

// suppliedGCCProfile pairs the .gcda files at root with the workload's sources.
// A file's place only hints at the object path that it was made under, so each
// reading of it is tried until all functions match.
func suppliedGCCProfile(ctx context.Context, c *cell, r driver.Recipe, root string) (driver.Profile, error) {
	all, err := listGCDA(root)
	if err != nil || c.Kind() == driver.Project {
		return gccProfile{supplied: all}, err
	}
	if c.Toolchain.Major < 11 {
		return nil, toolchain.Skip("a supplied profile needs gcc 11 or later; use bare -fprofile-use")
	}
	files, err := pairGCDA(all, c.Workload.Sources)
	if err != nil {
		return nil, err
	}
	var candidates []gccProfile
	for _, auxName := range auxReadings(root, c.Workload.Dir) {
		p := gccProfile{auxNames: map[string]string{}}
		for source, file := range files {
			p.auxNames[source] = auxName(file)
		}
		candidates = append(candidates, p)
	}
	best := candidates[0]
	err = c.Do(step.Step{Inputs: all, Outputs: []string{suppliedDir(c.Cell)}}, func() error {
		return c.Ledger.Trial(func() (err error) {
			best, err = bestGCCProfile(ctx, c, r, candidates, files)
			return err
		})
	})
	return best, err
}

// bestGCCProfile compiles with each candidate, until one matches all functions. Files gives each source's.
func bestGCCProfile(
	ctx context.Context,
	c *cell,
	r driver.Recipe,
	candidates []gccProfile,
	files map[string]string,
) (best gccProfile, err error) {
	r.ObjectsOnly = true
	most := -1
	for _, p := range candidates {
		for source, file := range files {
			if err := c.Place(file, p.File(c.Cell, driver.Object{Source: source})); err != nil {
				return best, err
			}
		}
		r.Profile = p
		a, err := c.Make(ctx, r)
		if err != nil {
			return best, err
		}
		use := totalUse(a.Objects)
		if use.Matched > most {
			best, most = p, use.Matched
		}
		if use.Matched+use.Stale >= use.Functions {
			break
		}
	}
	return best, nil
}

// objectPath gives the object that a .gcda file is named after, less ".o".
// -fprofile-generate=DIR folds the whole path into the file's name.
func objectPath(file string) string {
	file = strings.TrimSuffix(file, ".gcda")
	if name := filepath.Base(file); strings.Contains(name, "#") {
		return strings.NewReplacer("#", "/", "^", "..").Replace(name)
	}
	return file
}

func auxReadings(root, dir string) []func(file string) string {
	beneath := func(base string) func(string) string {
		return func(file string) string { return strings.TrimPrefix(objectPath(file), base+"/") }
	}
	last := func(n int) func(string) string {
		return func(file string) string {
			parts := strings.Split(objectPath(file), "/")
			return filepath.Join(parts[max(0, len(parts)-n):]...)
		}
	}
	return []func(string) string{beneath(dir), beneath(root), last(1), last(2), last(3), objectPath}
}

func listGCDA(root string) (files []string, err error) {
	err = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".gcda") {
			files = append(files, path)
		}
		return err
	})
	if err == nil && files == nil {
		err = fmt.Errorf("%s holds no .gcda file; gcc cannot read clang's profiles", root)
	}
	return files, err
}

// pairGCDA gives each source's file, for those that have one.
func pairGCDA(all, sources []string) (map[string]string, error) {
	files := map[string]string{}
	for _, source := range sources {
		file, rival := bestFit(source, all)
		if rival != "" {
			return nil, fmt.Errorf("both %s and %s could be the profile of %s; keep one", file, rival, source)
		}
		if file != "" {
			files[source] = file
		}
	}
	return files, nil
}

// bestFit gives the file whose name fits a source best, and any that fits as well.
func bestFit(source string, files []string) (best, rival string) {
	most := 0
	for _, file := range files {
		if fit := nameFit(source, objectPath(file)); fit > most {
			best, rival, most = file, "", fit
		} else if fit == most && fit > 0 {
			rival = file
		}
	}
	return best, rival
}

// nameFit scores how well an object's path fits a source's; 0 is not at all.
// Objects are called "a", "a.c", or "program-a" if built in one step.
func nameFit(source, object string) int {
	ext := filepath.Ext(source)
	want, got := strings.Split(
		strings.TrimSuffix(source, ext),
		"/",
	), strings.Split(
		strings.TrimSuffix(object, ext),
		"/",
	)
	slices.Reverse(want)
	slices.Reverse(got)
	fit := 0
	for fit < min(len(want), len(got)) && want[fit] == got[fit] {
		fit++
	}
	if fit == 0 && strings.HasSuffix(got[0], "-"+want[0]) {
		return 1
	}
	return 2 * fit
}

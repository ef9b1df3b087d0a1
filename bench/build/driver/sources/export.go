//go:build linux

package sources

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cc"
	"github.com/optbench/optbench/bench/build/kit"
	"github.com/optbench/optbench/matrix"
)

var _ driver.Exporter = (*Driver)(nil)

// Export implements [driver.Exporter]. The program is named after the workload.
func (d *Driver) Export(_ context.Context, e *driver.Export, _ driver.Recipe, _ *driver.Artifact) error {
	w := d.cell.Workload
	e.Program = w.Name
	e.Landmark = w.Sources[0]
	if info, err := os.Stat(d.cell.Path(e.Program)); err == nil && info.IsDir() {
		e.Program += ".out"
	}
	return nil
}

// compileFunctions names the shell function that compiles each language.
var compileFunctions = map[matrix.Language]string{
	matrix.C: "compile_c", matrix.CXX: "compile_cxx", matrix.Fortran: "compile_fortran", matrix.Assembly: "assemble",
}

// Script implements [driver.Exporter].
func (d *Driver) Script(ctx context.Context, e *driver.Export, name string, r driver.Recipe) (string, error) {
	c := d.cell
	all, ordered, err := d.compilations(ctx, r)
	if err != nil {
		return "", err
	}
	r = e.Rooted(r)
	portable := func(command []string) []string {
		return append([]string{compilerVariable(ctx, e, command[0])}, e.Portable(ctx, command[1:])...)
	}
	out := kit.Var("out")
	body := []string{
		"# GCC finds a static function in a profile by its object's path, so keep these names.",
		"out=" + kit.Quote(c.Out),
		kit.Command("mkdir", "-p", out),
	}
	if dir := filepath.Dir(e.Program); dir != "." {
		body = append(body, kit.Command("mkdir", "-p", kit.Local(dir)))
	}
	if e.Places(r) {
		body = append(body, kit.Command("cp", "-R", kit.Profiles+"/"+driver.ObjectProfiles+"/.", out))
	}
	body = append(body, removeLeftoverModules(all)...)
	objectOf := func(work *compilation) string { return out + "/" + filepath.Base(work.object.Name) }
	var compiles, objects []string
	defined := map[matrix.Language]bool{}
	for _, work := range ordered {
		o := work.object.Object
		language := matrix.LanguageOf(o.Source)
		shared, own := profileOptions(c, cc.ProfileFor(r, language), o)
		if !defined[language] {
			defined[language] = true
			command, err := compileCommand(c, r, o.Source)
			if err != nil {
				return "", err
			}
			command = portable(slices.Concat(command, shared))
			if language == matrix.Fortran {
				command = withModuleFolder(command, out)
			}
			line := kit.Command(append(command, "-c", kit.Var("@"))...)
			body = append(body, compileFunctions[language]+"() { "+line+"; }")
		}
		words := append([]string{compileFunctions[language]}, e.Portable(ctx, own)...)
		words = append(words, o.Source, "-o", objectOf(work))
		compiles = append(compiles, kit.Command(words...))
	}
	for _, work := range all {
		objects = append(objects, objectOf(work))
	}
	link := portable(linkCommand(c, r))
	link = slices.Concat(link[:1], []string{"-o", kit.Local(e.Program)}, objects, link[1:])
	clean := []string{kit.Command("rm", "-r", out), kit.Command("rmdir", filepath.Dir(c.Out)) + " 2>/dev/null || true"}
	return kit.Function(name, slices.Concat(body, compiles, []string{kit.Command(link...)}, clean)...), nil
}

// compilerVariable returns the script's variable for one of the toolchain's drivers.
func compilerVariable(ctx context.Context, e *driver.Export, compiler string) string {
	switch t := e.Cell.Toolchain; compiler {
	case t.Driver:
		return e.CC()
	case t.FortranDriver:
		return e.FC(kit.Always)
	}
	return e.CXX(ctx, kit.Always)
}

// profileOptions returns the flags of a profile, which may be nil. They are in shared if all objects have the same
// flags, and otherwise own holds the flags of o.
func profileOptions(c *driver.Cell, p driver.Profile, o driver.Object) (shared, own []string) {
	if p == nil {
		return nil, nil
	}
	shared, own = p.Options(c, driver.Object{}), p.Options(c, o)
	for _, source := range c.Workload.Sources {
		if !slices.Equal(shared, p.Options(c, driver.Object{Source: source})) {
			return nil, own
		}
	}
	return shared, nil
}

// CleanCopy implements [driver.Exporter].
func (d *Driver) CleanCopy(ctx context.Context) (dir string, release func(), err error) {
	return d.cell.CopyTree(ctx)
}

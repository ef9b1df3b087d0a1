//go:build linux

package golang

import (
	"debug/buildinfo"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/workload"
)

// sourceRoots says where to find the source files that a program names. Under -trimpath it names a module's files by
// the module's path, and the standard library's files by their import paths.
type sourceRoots struct {
	// Project holds the folder of each of the project's own modules, from the workload's folder.
	Project map[string]string
	// Standard is the folder of the standard library, and Cache is the folder of downloaded modules.
	Standard, Cache string
}

var moduleDirective = regexp.MustCompile(`(?m)^\s*module\s+"?([^\s"]+)`)

// ModulePath returns the path that the text of a go.mod declares, or "".
func ModulePath(text []byte) string {
	if m := moduleDirective.FindSubmatch(text); m != nil {
		return string(m[1])
	}
	return ""
}

// findSourceRoots looks for the project's modules among the files that its build used, and at its top.
func findSourceRoots(c *driver.Cell, seen workload.Observation, host hostSettings) sourceRoots {
	roots := sourceRoots{Project: map[string]string{}, Standard: filepath.Join(host.Root, "src"), Cache: host.Modules}
	add := func(file string) {
		// A file that the go command looked for need not be there.
		text, _ := os.ReadFile(file)
		folder, err := filepath.Rel(c.Tree.Dir, filepath.Dir(file))
		if path := ModulePath(text); path != "" && err == nil {
			roots.Project[path] = folder
		}
	}
	add(c.Tree.Path("go.mod"))
	for _, in := range seen.Inputs {
		if in.Place == workload.InTree && in.Loaded() && filepath.Base(in.Path) == "go.mod" {
			add(c.Tree.Locate(in))
		}
	}
	return roots
}

// inProject returns the path of a package or file of the project's own modules, relative to the workload's folder.
func (r sourceRoots) inProject(name string) (place string, ok bool) {
	// A module that is replaced by a folder keeps the version that was asked for.
	name = moduleVersion.ReplaceAllString(name, "")
	longest := 0
	for path, folder := range r.Project {
		if rest, within := strings.CutPrefix(name+"/", path+"/"); within && len(path) > longest {
			place = filepath.Join(folder, rest)
			longest = len(path)
		}
	}
	return place, longest > 0
}

var (
	moduleVersion = regexp.MustCompile(`@[^/]*`)
	capital       = regexp.MustCompile(`[A-Z]`)
)

func (r sourceRoots) locator(c *driver.Cell) driver.SourceLocator {
	tree, home := c.Tree, c.Home()
	return func(name string) (path string, isStandard bool) {
		if rest, inHome := strings.CutPrefix(name, home+"/"); inHome {
			return tree.Path(rest), false
		}
		if name == "" || filepath.IsAbs(name) {
			return name, strings.HasPrefix(name, r.Standard+"/")
		}
		name = filepath.Clean(name)
		if place, ok := r.inProject(name); ok {
			return tree.Path(place), false
		}
		if moduleVersion.MatchString(name) {
			// The cache of modules spells a capital letter as "!" and the small one.
			escape := func(letter string) string { return "!" + strings.ToLower(letter) }
			return filepath.Join(r.Cache, capital.ReplaceAllStringFunc(name, escape)), false
		}
		if _, err := os.Stat(tree.Path(name)); err == nil {
			// A file that was named on the command line belongs to no module.
			return tree.Path(name), false
		}
		return filepath.Join(r.Standard, name), true
	}
}

// modulesOf lists the paths of the modules that a program was built from.
func modulesOf(info *buildinfo.BuildInfo) []string {
	paths := []string{info.Main.Path}
	for _, dependency := range info.Deps {
		paths = append(paths, dependency.Path)
	}
	return paths
}

//go:build linux

package golang

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/cmdline"
)

var (
	mainPackage  = regexp.MustCompile(`(?ms)^package main\b.*^func main\(\)`)
	neverBuilt   = regexp.MustCompile(`(?m)^//(go:build| \+build) (ignore|tools|generate|mage)\b`)
	majorVersion = regexp.MustCompile(`(/|\.)v\d+$`)
	// ignoredName matches the folders and files that the go command leaves out of "./...".
	ignoredName = regexp.MustCompile(`^([._].*|testdata|vendor|node_modules)$|_test\.go$`)
	// aside matches the folders of programs that are for a project's developers.
	aside = regexp.MustCompile(`(^|/)(internal|examples?|tools?|scripts?|hack|tests?|utils?|docs?|gen\w*)(/|$)`)
)

// Guess returns the command that builds the likeliest program of a module, and that program's path.
// The command is empty if the module has none, or is only a part of a project in C or C++.
func Guess(root fs.FS) (command string, binaries []string) {
	// If go.mod cannot be read, the program is chosen without the module's name.
	text, _ := fs.ReadFile(root, "go.mod")
	module := path.Base(majorVersion.ReplaceAllString(ModulePath(text), ""))
	folders := programFolders(root)
	if folders == nil {
		return "", nil
	}
	best := slices.MinFunc(folders, func(a, b string) int {
		return cmp.Or(cmp.Compare(rankOf(a, module), rankOf(b, module)), len(a)-len(b))
	})
	if rankOf(best, module) > inCmd && hasCBuild(root) {
		return "", nil
	}
	name, target := path.Base(best), "./"+best
	if best == "." {
		name, target = module, "."
	}
	binary := path.Join("bin", name)
	return cmdline.Join([]string{Command, "build", "-o", binary, target}), []string{binary}
}

// A rank orders the folders of a module's programs, from the likeliest main program to the least likely.
type rank int

const (
	namedAsModule rank = iota
	startsAsModule
	inCmd
	elsewhere
	forDevelopers
)

func rankOf(folder, module string) rank {
	isInCmd := strings.HasPrefix(folder, "cmd/")
	switch {
	case aside.MatchString(folder) && !isInCmd:
		return forDevelopers
	case folder == ".", path.Base(folder) == module:
		return namedAsModule
	case strings.HasPrefix(path.Base(folder), module):
		return startsAsModule
	case isInCmd:
		return inCmd
	}
	return elsewhere
}

func hasCBuild(root fs.FS) bool {
	markers := []string{"CMakeLists.txt", "meson.build", "configure", "configure.ac"}
	return slices.ContainsFunc(markers, func(name string) bool { return exists(root, name) })
}

func exists(root fs.FS, name string) bool {
	_, err := fs.Stat(root, name)
	return err == nil
}

// programFolders lists the folders of the module at root that hold a package main.
func programFolders(root fs.FS) (folders []string) {
	// What cannot be read holds no program that could be built.
	_ = fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fs.SkipDir
		case name == ".":
			// The module's own folder is always searched.
		case entry.IsDir():
			isOtherModule := exists(root, path.Join(name, "go.mod"))
			if isOtherModule || ignoredName.MatchString(entry.Name()) {
				return fs.SkipDir
			}
		case path.Ext(name) == ".go" && !ignoredName.MatchString(entry.Name()):
			if text, _ := fs.ReadFile(root, name); mainPackage.Match(text) && !neverBuilt.Match(text) {
				folders = append(folders, path.Dir(name))
			}
		}
		return nil
	})
	return folders
}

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

// Guess gives the command that builds the likeliest program of a module, and that program's path.
// The command is empty if the module has none, or is only a part of a project in C or C++.
func Guess(root fs.FS) (command string, binaries []string) {
	// Without its text, the module only has no name to go by.
	text, _ := fs.ReadFile(root, "go.mod")
	module := path.Base(majorVersion.ReplaceAllString(ModulePath(text), ""))
	rank := func(folder string) int {
		switch {
		case aside.MatchString(folder) && !strings.HasPrefix(folder, "cmd/"):
			return 4
		case folder == ".", path.Base(folder) == module:
			return 0
		case strings.HasPrefix(path.Base(folder), module):
			return 1
		case strings.HasPrefix(folder, "cmd/"):
			return 2
		}
		return 3
	}
	folders := programFolders(root)
	if folders == nil {
		return "", nil
	}
	best := slices.MinFunc(folders, func(a, b string) int { return cmp.Or(rank(a)-rank(b), len(a)-len(b)) })
	if rank(best) > 2 && hasCBuild(root) {
		return "", nil
	}
	name, target := path.Base(best), "./"+best
	if best == "." {
		name, target = module, "."
	}
	binary := path.Join("bin", name)
	return cmdline.Join([]string{Command, "build", "-o", binary, target}), []string{binary}
}

func hasCBuild(root fs.FS) bool {
	return slices.ContainsFunc(
		[]string{"CMakeLists.txt", "meson.build", "configure", "configure.ac"},
		func(name string) bool {
			_, err := fs.Stat(root, name)
			return err == nil
		},
	)
}

// programFolders lists those of the module at root that hold a package main.
func programFolders(root fs.FS) (folders []string) {
	// What cannot be read holds no program that could be built.
	_ = fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fs.SkipDir
		case name == ".":
		case entry.IsDir():
			if _, errModule := fs.Stat(
				root,
				path.Join(name, "go.mod"),
			); errModule == nil ||
				ignoredName.MatchString(entry.Name()) {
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

//go:build linux

package workload

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
)

// A Program is one build of a workload.
type Program struct {
	// Path is where the cache holds the executable.
	Path string
	// Emulator is the command that runs the executable. It is empty for a native program.
	Emulator []string
	// Variables are the environment variables of the program's flag set. SetupVariables are the ones among them
	// that the workload's setup mentions. Programs can share a sandbox only if their SetupVariables are equal.
	Variables, SetupVariables matrix.Variables

	// The next four fields are set only for a program that lies in the workload's folder, as a project's does.

	// Name is the executable's path in the folder.
	Name string
	// Files holds what else its build made, by path in the folder.
	Files map[string]File
	// Libraries names the shared libraries among Files.
	Libraries []string
	// Home is the folder in which the program was built. The program may hold that path, as in a run path.
	Home string

	// Trains says that the program is run for its profile, so its sandbox must record which files it uses.
	Trains bool

	// The last two fields are set when the cost of a training build is measured.

	// Profiling returns the variables that make the program write its profile beneath a folder.
	Profiling func(dir string) []string
	// Sampling is the event with which a profiler would interrupt the program.
	Sampling *launch.Event
}

// A File is a product of a build. Either Path is its place in the cache, or Link is its target as a symbolic link.
type File struct {
	Path, Link string
	// Code marks programs and libraries, which nothing writes to.
	Code bool
}

// Environment returns env with a library search path that finds the program's own libraries, beneath dir, first.
func (p Program) Environment(dir string, env []string) []string {
	var path []string
	for _, library := range p.Libraries {
		folder := filepath.Join(dir, filepath.Dir(library))
		if !slices.Contains(path, folder) {
			path = append(path, folder)
		}
	}
	if path == nil {
		return env
	}
	return WithEnv(env, elfinfo.SearchPath(append(path, elfinfo.Searched(env)...)))
}

// ownLibraryNamed returns the path in the folder of the program's own library that has a base name, if it has one.
func (p Program) ownLibraryNamed(base string) (name string, found bool) {
	for name, file := range p.Files {
		// A link stands for its library under the name that programs ask for.
		target := filepath.Join(filepath.Dir(name), file.Link)
		isLibrary := slices.Contains(p.Libraries, name) || slices.Contains(p.Libraries, target)
		if isLibrary && filepath.Base(name) == base {
			return name, true
		}
	}
	return "", false
}

// Images returns the paths of the executable and of its own libraries.
func (p Program) Images() []string {
	paths := []string{p.Path}
	for _, library := range p.Libraries {
		paths = append(paths, p.Files[library].Path)
	}
	return paths
}

// Identity returns a digest of all that can make p behave differently from another build of its workload. Image is
// the digest of its executable and its own libraries. Two programs with equal variables load the same other
// libraries, so those need no digest.
func (p Program) Identity(image string) string {
	parts := []string{image, strings.Join(p.Emulator, "\x00")}
	// Any library or child process may read a variable, so none is known to be without effect.
	return string(cache.NewKey(append(parts, slices.Sorted(slices.Values(p.Variables))...)...))
}

// Package kit holds what it takes to repeat a build without optbench: pieces of
// shell, and the files that they read. Drivers and stages each add their part,
// and package export makes a script of them.
//
// The pieces may call the functions of export's common.sh.
package kit

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The folders of a kit.
const (
	// ProfilesDir holds what stages feed to the tools.
	ProfilesDir = "profiles"
	// SupportDir holds the scripts that build.sh uses.
	SupportDir = "support"
)

// A Kit is a build, taken apart for a script.
type Kit struct {
	// Dir is where its files are gathered.
	Dir string
	// Compiler is the family and version, as in "gcc 12.2.0".
	Compiler string
	Tools    []Tool
	// Landmark is a file by which the script knows that it is in the right folder.
	Landmark string
	// Program is where the build leaves the program, as the user knows it. Images begins with its real file.
	Program string
	Images  []Image

	// Variables holds NAME=value for each of the flag set's variables that the build gets, as words of the script.
	Variables []string

	// Build defines the function build, which compiles and links. It is empty for a prebuilt program.
	Build string
	// Finish holds the commands that then rewrite the images.
	Finish []string
	// Profiled says that the build fits only the code that it was trained on.
	Profiled bool
	Training Training
	// Settings holds files that give the same flags to the project's build system, the best first.
	Settings []Settings

	// Home, unless empty, is the folder in which the images were built, and which they may name.
	Home string
	// Instrumented says that the images name the files that they write their profiles to.
	Instrumented bool
	// Outside lists the words that name a place on this machine, and were left as they are.
	Outside []string

	err error
}

// A Tool is a program that the script must find.
type Tool struct {
	// Variable is the script's variable for the tool's path. Path is the tool's path on this machine.
	// The script requires the Version, unless that is empty.
	Variable, Path, Version string
	Need                    Need
}

// A Need says when a script cannot do without a tool.
type Need int

// The needs.
const (
	Always Need = iota
	// IfCalled is for a tool that a project may never call.
	IfCalled
	ToTrain
)

// An Image is the program, or one of its own libraries.
type Image struct {
	// Name is its path in the build's folder.
	Name string
	// Linked is the file that optbench had before any rewriting, and Final the one that it measures.
	Linked, Final string
}

// Training is how to collect the profiles anew.
type Training struct {
	// Obstacle names a stage whose profile standard tools cannot make. If it is set, the other fields are not used.
	Obstacle string
	// Functions defines what the commands call.
	Functions []string
	// BeforeBuild runs before the final build, and BeforeFinish between that and the rewriting.
	BeforeBuild, BeforeFinish []string
}

// Possible reports whether there is something to train, and a way to.
func (t Training) Possible() bool {
	return t.Obstacle == "" && len(t.BeforeBuild)+len(t.BeforeFinish) > 0
}

// Settings give a build system the compiler and flags, in a file of its own kind.
type Settings struct {
	System, File string
	// Wrapped says that they name the kit's wrapper as the compiler, and leave the flags to it.
	Wrapped bool
	// Text returns the file, for a kit in dir. Its comments start with "#".
	Text func(dir string) string
	// Use returns the lines of shell that build with the file at path.
	Use func(path string) []string
}

// Tool returns the script's variable for the program at path. If the kit has a tool of that name already,
// its path, version and need stay as they are.
func (k *Kit) Tool(name, path, version string, need Need) string {
	variable := "SHIP_" + strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(name))
	if !slices.ContainsFunc(k.Tools, func(t Tool) bool { return t.Variable == variable }) {
		k.Tools = append(k.Tools, Tool{variable, path, version, need})
	}
	return Var(variable)
}

// PathOf returns the path on this machine of the tool that a [Var] refers to, or "".
func (k *Kit) PathOf(reference string) string {
	for _, t := range k.Tools {
		if Var(t.Variable) == reference {
			return t.Path
		}
	}
	return ""
}

// Err returns the failures of Write and Copy so far.
func (k *Kit) Err() error { return k.err }

// Write adds a file. A file that starts with "#!" is made executable.
func (k *Kit) Write(name, text string) {
	mode := fs.FileMode(0o666)
	if strings.HasPrefix(text, "#!") {
		mode = 0o777
	}
	k.write(name, []byte(text), mode)
}

func (k *Kit) write(name string, data []byte, mode fs.FileMode) {
	path := filepath.Join(k.Dir, name)
	k.err = errors.Join(k.err, os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, data, mode))
}

// Copy adds a copy of a file, or of a folder's files.
func (k *Kit) Copy(name, from string) {
	err := filepath.Walk(from, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		k.write(name+path[len(from):], data, info.Mode().Perm()|0o666)
		return err
	})
	k.err = errors.Join(k.err, err)
}

// Has reports whether the kit has a file or folder.
func (k *Kit) Has(name string) bool {
	_, err := os.Stat(filepath.Join(k.Dir, name))
	return err == nil
}

package scaffold

import (
	"io/fs"
	"os"
	"path"
	"slices"
)

// A Starter writes the first matrix of a language that has a build tool of its own.
type Starter struct {
	// System names the build tool, and Marker the file at the top of a project that it builds.
	System, Marker string
	Compiler       string
	// FlagSets holds the lines of YAML that follow the flag set project, each indented by two spaces. They may end
	// with the key baseline.
	FlagSets string
	// Guess reads a project, and runs nothing. It returns the build command and the programs that the command seems
	// to make, the likeliest first. An empty command leaves the folder to other languages.
	Guess func(root fs.FS) (command string, binaries []string)
}

// draft returns nil unless dir holds a project in the starter's language.
func (s *Starter) draft(dir string) *Draft {
	root := os.DirFS(dir)
	if _, err := fs.Stat(root, s.Marker); err != nil {
		return nil
	}
	command, binaries := s.Guess(root)
	if command == "" {
		return nil
	}
	p := &project{name: path.Base(dir), system: s.System, command: command}
	for _, binary := range binaries {
		p.targets = append(p.targets, target{binary: binary})
	}
	slices.SortStableFunc(p.targets, func(a, b target) int { return p.compare(a.binary, b.binary) })
	return &Draft{Workloads: p.workloads(), compilers: []string{s.Compiler}, flagSets: s.FlagSets, project: p}
}

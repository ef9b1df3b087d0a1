//go:build linux

package cargo

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A manifest is what a Cargo.toml says of programs.
type manifest struct {
	Package struct {
		Name string
		// Autobins, unless false, makes programs of the sources at the usual paths.
		Autobins *bool
	}
	Bin       []binTarget
	Workspace struct{ Members []string }
}

type binTarget struct {
	Name, Path string
	Features   []string `toml:"required-features"`
}

// Guess reads a project's manifests. It returns a command that builds its programs,
// and their paths. The command is empty if the project has no program.
func Guess(root fs.FS) (command string, binaries []string) {
	command = "cargo build --release"
	top, err := readManifest(root, ".")
	if err != nil {
		// cargo will say what is wrong with it.
		return command, nil
	}
	programs := top.programs(root, ".")
	if programs == nil {
		for _, pattern := range top.Workspace.Members {
			dirs, _ := fs.Glob(root, path.Clean(pattern))
			for _, dir := range dirs {
				member, _ := readManifest(root, dir)
				programs = append(programs, member.programs(root, dir)...)
			}
		}
		command += " --workspace"
	}
	if programs == nil {
		return "", nil
	}
	if features := programs[0].Features; features != nil {
		command += " --features " + strings.Join(features, ",")
	}
	for _, program := range programs {
		binaries = append(binaries, "target/release/"+program.Name)
	}
	return command, binaries
}

func readManifest(root fs.FS, dir string) (m manifest, err error) {
	text, err := fs.ReadFile(root, path.Join(dir, manifestName))
	if err != nil {
		return m, err
	}
	err = toml.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &m)
	return m, err
}

// programs lists the programs that the package in dir declares, followed by the programs that cargo finds by their
// paths.
func (m manifest) programs(root fs.FS, dir string) []binTarget {
	programs := slices.Clone(m.Bin)
	add := func(name, source string) {
		isDeclared := func(b binTarget) bool { return b.Name == name || path.Clean(b.Path) == source }
		if _, err := fs.Stat(root, path.Join(dir, source)); err == nil && !slices.ContainsFunc(programs, isDeclared) {
			programs = append(programs, binTarget{Name: name})
		}
	}
	if m.Package.Name == "" || m.Package.Autobins != nil && !*m.Package.Autobins {
		return programs
	}
	add(m.Package.Name, "src/main.rs")
	entries, _ := fs.ReadDir(root, path.Join(dir, "src/bin"))
	for _, entry := range entries {
		if name, isSource := strings.CutSuffix(entry.Name(), ".rs"); isSource {
			add(name, "src/bin/"+entry.Name())
		} else if entry.IsDir() {
			add(name, "src/bin/"+name+"/main.rs")
		}
	}
	return programs
}

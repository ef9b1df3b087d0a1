package elfinfo

import (
	"context"
	"debug/elf"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// loadedLibrary matches a line of the loader's --list, and captures the library's path.
var loadedLibrary = regexp.MustCompile(`(?m)^\s*(?:.* => )?(.*/.*) \(0x[0-9a-f]+\)$`)

// Libraries asks the dynamic loader which shared libraries the file at path loads when it starts in dir with env.
// It returns none for a file that the loader cannot load, such as a script or a static program.
func Libraries(ctx context.Context, path, dir string, env []string) []string {
	loader, dynamic := interpreter(path)
	if loader == "" && dynamic {
		// A shared library names no loader, so the host's own is used.
		loader, _ = interpreter("/bin/sh")
	}
	if loader == "" {
		return nil
	}
	// If a library is missing, the loader fails, and what it has listed still counts.
	out, _ := listCommand(ctx, loader, path, dir, env).Output()
	return listedLibraries(out)
}

// listCommand has a loader list the libraries of a file without running it.
func listCommand(ctx context.Context, loader, path, dir string, env []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, loader, "--list", path)
	cmd.Dir = dir
	cmd.Env = env
	return cmd
}

func listedLibraries(listing []byte) (libraries []string) {
	for _, match := range loadedLibrary.FindAllSubmatch(listing, -1) {
		libraries = append(libraries, string(match[1]))
	}
	return libraries
}

const searchVariable = "LD_LIBRARY_PATH="

// Searched returns the folders in the LD_LIBRARY_PATH of env.
func Searched(env []string) (folders []string) {
	for _, setting := range env {
		if list, ok := strings.CutPrefix(setting, searchVariable); ok {
			folders = filepath.SplitList(list)
		}
	}
	return folders
}

// SearchPath returns a setting of LD_LIBRARY_PATH to folders.
func SearchPath(folders []string) string { return searchVariable + strings.Join(folders, ":") }

// interpreter returns the loader that a file names, if any, and whether the file is linked dynamically.
func interpreter(path string) (loader string, dynamic bool) {
	f, err := elf.Open(path)
	if err != nil {
		return "", false
	}
	defer f.Close()
	for _, p := range f.Progs {
		if p.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(p.Open())
			return strings.TrimRight(string(name), "\x00"), true
		}
	}
	needed, _ := f.ImportedLibraries()
	return "", len(needed) > 0
}

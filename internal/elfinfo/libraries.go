package elfinfo

import (
	"context"
	"debug/elf"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var loadedLibrary = regexp.MustCompile(`(?m)^\s*(?:.* => )?(.*/.*) \(0x[0-9a-f]+\)$`)

// Libraries lists the shared libraries that the file at path loads when it
// starts in dir with env, by asking the dynamic loader. A file that this host
// cannot load, such as a script or a static program, has none.
func Libraries(ctx context.Context, path, dir string, env []string) (libraries []string) {
	loader, dynamic := interpreter(path)
	if loader == "" && dynamic {
		// A plugin names no loader.
		loader, _ = interpreter("/bin/sh")
	}
	if loader == "" {
		return nil
	}
	cmd := exec.CommandContext(ctx, loader, "--list", path)
	cmd.Dir, cmd.Env = dir, env
	out, _ := cmd.Output()
	for _, match := range loadedLibrary.FindAllSubmatch(out, -1) {
		libraries = append(libraries, string(match[1]))
	}
	return libraries
}

// LibrariesAt is [Libraries] for a file that will run from the folder origin.
func LibrariesAt(ctx context.Context, path, origin, dir string, env []string) []string {
	var folders []string
	if f, err := elf.Open(path); err == nil {
		rpath, _ := f.DynString(elf.DT_RPATH)
		runpath, _ := f.DynString(elf.DT_RUNPATH)
		folders = slices.Concat(rpath, runpath)
		_ = f.Close()
	}
	search := strings.NewReplacer("$ORIGIN", origin, "${ORIGIN}", origin).
		Replace(SearchPath(append(Searched(env), folders...)))
	return Libraries(ctx, path, dir, append(slices.Clip(env), search))
}

const searchVariable = "LD_LIBRARY_PATH="

// Searched lists the folders that env has the loader search first.
func Searched(env []string) (folders []string) {
	for _, setting := range env {
		if list, ok := strings.CutPrefix(setting, searchVariable); ok {
			folders = filepath.SplitList(list)
		}
	}
	return folders
}

// SearchPath gives the setting that has the loader search folders first.
func SearchPath(folders []string) string { return searchVariable + strings.Join(folders, ":") }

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

package elfinfo

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// CheckDynamic refuses a program into which no library can be preloaded.
func CheckDynamic(path string) error {
	if loader, _ := interpreter(path); loader == "" {
		return errors.New("the program is linked statically")
	}
	return nil
}

// HasGNULoader reports whether a program is started by glibc's loader, which obeys LD_DEBUG. That of musl does not.
func HasGNULoader(path string) bool {
	loader, _ := interpreter(path)
	return loader != "" && !strings.Contains(loader, "musl")
}

var ignoredPreload = regexp.MustCompile(
	`ERROR: ld\.so: object '(.*)' from LD_PRELOAD cannot be preloaded \((.*)\): ignored`)

// IgnoredPreload finds in a process's messages a library that glibc's loader could not preload, and the reason.
func IgnoredPreload(messages string) (entry, why string, found bool) {
	match := ignoredPreload.FindStringSubmatch(messages)
	if match == nil {
		return "", "", false
	}
	return match[1], match[2], true
}

// CheckPreload asks the dynamic loader whether the program at path, started in dir
// with env, would get the library that one entry of LD_PRELOAD names.
func CheckPreload(ctx context.Context, path, entry, dir string, env []string) error {
	loader, _ := interpreter(path)
	cmd := exec.CommandContext(ctx, loader, "--list", path)
	cmd.Dir, cmd.Env = dir, append(slices.Clip(env), "LD_PRELOAD="+entry)
	// What it printed says more than its status does.
	out, _ := cmd.CombinedOutput()
	if _, why, found := IgnoredPreload(string(out)); found {
		return errors.New(why)
	}
	for _, match := range loadedLibrary.FindAllStringSubmatch(string(out), -1) {
		if isEntry(match[1], entry, dir) {
			return nil
		}
	}
	return errors.New("the loader does not list it among the program's libraries")
}

// isEntry reports whether the loader took a library for an entry of LD_PRELOAD.
func isEntry(library, entry, dir string) bool {
	if !strings.Contains(entry, "/") || strings.Contains(entry, "$") {
		// The loader chose the folder.
		return filepath.Base(library) == filepath.Base(entry)
	}
	stat := func(path string) os.FileInfo {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		info, _ := os.Stat(path)
		return info
	}
	return os.SameFile(stat(library), stat(entry))
}

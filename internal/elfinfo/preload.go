package elfinfo

import (
	"context"
	"errors"
	"os"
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

// HasGNULoader reports whether a program is started by glibc's loader, which obeys LD_DEBUG. musl's does not.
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
	env = append(slices.Clip(env), "LD_PRELOAD="+entry)
	// The loader's output says more than its exit status does.
	out, _ := listCommand(ctx, loader, path, dir, env).CombinedOutput()
	if _, why, found := IgnoredPreload(string(out)); found {
		return errors.New(why)
	}
	for _, library := range listedLibraries(out) {
		if isEntry(library, entry, dir) {
			return nil
		}
	}
	return errors.New("the loader does not list it among the program's libraries")
}

// isEntry reports whether a library that the loader listed is the one that an entry of LD_PRELOAD names.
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

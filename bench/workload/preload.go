//go:build linux

package workload

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
)

// The loader runs a program without any library that it cannot preload. So an
// allocator that is missing would be measured as exactly as fast as the default one.

// preloadSeparators divide the entries of LD_PRELOAD. The loader has no way to escape them.
const preloadSeparators = " :"

func splitPreloads(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(preloadSeparators, r) })
}

// askedPreloads lists the entries of LD_PRELOAD in p's environment, without those that are only inherited.
func askedPreloads(p Program, env []string) []string {
	list, _ := matrix.Variables(env).Lookup(matrix.Preload)
	if _, isSet := p.Variables.Lookup(matrix.Preload); isSet {
		return splitPreloads(list)
	}
	inherited := splitPreloads(os.Getenv(matrix.Preload))
	return slices.DeleteFunc(splitPreloads(list), func(entry string) bool { return slices.Contains(inherited, entry) })
}

// anchorPreloads makes relative paths in LD_PRELOAD absolute, so that they hold in a command that changes its folder.
func anchorPreloads(env []string, dir string) []string {
	list, isSet := matrix.Variables(env).Lookup(matrix.Preload)
	if !isSet || strings.ContainsAny(dir, preloadSeparators+"$") {
		return env
	}
	entries := splitPreloads(list)
	for i, entry := range entries {
		// The loader searches for a bare name, and expands $ORIGIN itself.
		if strings.Contains(entry, "/") && !filepath.IsAbs(entry) && !strings.HasPrefix(entry, "$") {
			entries[i] = filepath.Join(dir, entry)
		}
	}
	return WithEnv(env, matrix.Preload+"="+strings.Join(entries, ":"))
}

// preloadPastWrapper keeps the preloads out of a profiler, and gives them to the command that it runs.
func preloadPastWrapper(p Program, spec *launch.Spec) {
	if len(askedPreloads(p, spec.Env)) == 0 {
		return
	}
	list, _ := matrix.Variables(spec.Env).Lookup(matrix.Preload)
	spec.Env = WithEnv(spec.Env, matrix.Preload+"="+os.Getenv(matrix.Preload))
	// A shell sets the variable, since env would take a program with "=" in its path for another setting.
	script := "export " + matrix.Preload + `="$0"; exec "$@"`
	spec.Args = slices.Concat([]string{"/bin/sh", "-c", script, list}, spec.Args)
}

// loaderLogs is the folder in which glibc's loader writes a file for each process.
const loaderLogs = "loader"

// watchPreloads readies the command that runs p. Once p has started, loaded says whether it got its preloads.
func (s *Sandbox) watchPreloads(ctx context.Context, p Program, spec *launch.Spec) (loaded func() error, err error) {
	env, entries := spec.Env, askedPreloads(p, spec.Env)
	isEmulated := len(p.Emulator) > 0
	switch {
	case len(entries) == 0 && len(p.Variables) > 0:
		// A script may set LD_PRELOAD from a variable. Only the loader's complaint shows that.
		return s.loaderComplaint, nil
	case len(entries) == 0:
		return func() error { return nil }, nil
	}
	// A script between us and the program may drop the variable, as `env -i` and sudo do.
	isLogged := (spec.Args[0] != s.bin || isEmulated) && elfinfo.HasGNULoader(p.Path)
	if isLogged {
		if err := errors.Join(os.RemoveAll(s.path(loaderLogs)), os.Mkdir(s.path(loaderLogs), 0o777)); err != nil {
			return nil, err
		}
		spec.Env = WithEnv(spec.Env, "LD_DEBUG=files", "LD_DEBUG_OUTPUT="+filepath.Join(s.path(loaderLogs), "log"))
	}
	return func() error {
		for _, entry := range entries {
			err := elfinfo.CheckDynamic(p.Path)
			if err == nil && !isEmulated {
				err = elfinfo.CheckPreload(ctx, s.bin, entry, s.files.Dir, env)
			}
			if err == nil && isLogged && !s.loggedPreload(p, entry) {
				err = errors.New("the program ran without it; the command must pass its environment on to $BIN")
			}
			if err != nil {
				return s.notPreloaded(entry, err)
			}
		}
		return nil
	}, nil
}

func (s *Sandbox) notPreloaded(entry string, why error) error {
	name := strings.Replace(entry, s.files.Dir+"/", "./", 1)
	return fmt.Errorf("%s: %s was not loaded: %w", matrix.Preload, name, why)
}

// loggedPreload reports whether the loader's logs show that a process of p got a library.
func (s *Sandbox) loggedPreload(p Program, entry string) bool {
	file := `file=` + regexp.QuoteMeta(entry) + ` \[0\];  `
	mapped := regexp.MustCompile(file + `needed by (.*) \[0\]\n.*` + file + `generating link map`)
	executable, _ := os.Stat(s.executable(p))
	logs, _ := os.ReadDir(s.path(loaderLogs))
	for _, log := range logs {
		text, _ := os.ReadFile(filepath.Join(s.path(loaderLogs), log.Name()))
		for _, match := range mapped.FindAllSubmatch(text, -1) {
			// The loader names a program by its first argument, which may be a link to it.
			name := string(match[1])
			called, _ := os.Stat(s.files.path(name))
			if filepath.Base(name) == filepath.Base(s.executable(p)) || os.SameFile(called, executable) {
				return true
			}
		}
	}
	return false
}

// loaderComplaint finds a library that the loader ignored, in what the last execution printed.
func (s *Sandbox) loaderComplaint() error {
	log := s.path("stderr")
	if s.w.Serve != nil {
		log = s.path("server")
	}
	if entry, why, found := elfinfo.IgnoredPreload(tail(log)); found {
		return s.notPreloaded(entry, errors.New(why))
	}
	return nil
}

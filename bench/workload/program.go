//go:build linux

package workload

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
)

// A Program is one build of a workload.
type Program struct {
	// Path is where the cache holds the executable.
	Path string
	// Emulator runs it, unless empty.
	Emulator []string
	// Variables are those of its flag set, and SetupVariables those of them that the workload's
	// setup names. Programs can share a sandbox only if they agree on the latter.
	Variables, SetupVariables matrix.Variables

	// The rest is for a program that has a place in the workload's folder.

	// Name is that place.
	Name string
	// Files holds what else its build made, by path in the folder.
	Files map[string]File
	// Libraries names the shared libraries among Files.
	Libraries []string
	// Home is where it was built, which it may have remembered.
	Home string

	// Trains says that it is run for its profile, so that its sandbox must see what it uses.
	Trains bool

	// A training build is measured with the variables that make it write its
	// profile beneath a folder, or under the event that samples it.
	Profiling func(dir string) []string
	Sampling  *launch.Event
}

// A File is a product of a build: one in the cache, or a symbolic link.
type File struct {
	Path, Link string
	// Code marks programs and libraries, which nothing writes to.
	Code bool
}

// Environment puts the program's own libraries, beneath dir, before any others.
func (p Program) Environment(dir string, env []string) []string {
	var path []string
	for _, library := range p.Libraries {
		if folder := filepath.Join(dir, filepath.Dir(library)); !slices.Contains(path, folder) {
			path = append(path, folder)
		}
	}
	if path == nil {
		return env
	}
	return WithEnv(env, elfinfo.SearchPath(append(path, elfinfo.Searched(env)...)))
}

// Larger programs are linked into place rather than copied.
const maxCopiedProgram = 32 << 20

// install puts p at $BIN, and its files and variables in place of the last program's.
//
// Each execution gets new copies of what it loads, because where a file lies in
// physical memory makes a small but steady difference to its speed.
func (s *Sandbox) install(p Program) error {
	if _, err := s.files.privatePath(p.Name); err != nil {
		return err
	}
	if err := s.adopt(p); err != nil {
		return err
	}
	s.displaced[p.Name] = true
	for name := range s.installed {
		if _, kept := p.Files[name]; !kept {
			if err := s.files.Remove(name); err != nil {
				return err
			}
		}
	}
	for name, file := range p.Files {
		s.displaced[name] = true
		loaded := slices.Contains(p.Libraries, name)
		if !loaded && s.installed[name] == file {
			continue
		}
		path, err := s.files.privatePath(name)
		if err != nil {
			return err
		}
		if err := file.install(path, loaded); err != nil {
			return err
		}
	}
	s.installed = p.Files
	// Another revision's sandbox may have taken the link since.
	if target, _ := os.Readlink(p.Home); p.Home != "" && target != s.files.Dir {
		if !slices.Contains(s.homes, p.Home) {
			s.homes = append(s.homes, p.Home)
		}
		if err := (File{Link: s.files.Dir}).install(p.Home, false); err != nil {
			return err
		}
	}
	if err := (File{Path: p.Path, Code: true}).install(s.executable(p), true); err != nil || len(p.Emulator) == 0 {
		return err
	}
	// As a script, $BIN is emulated however a command comes to call it.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	script := fmt.Sprintf("#!/bin/sh\nexec %s \"$@\"\n", cmdline.Join(append(slices.Clip(p.Emulator), s.executable(p))))
	return errors.Join(os.RemoveAll(s.bin), os.WriteFile(s.bin, []byte(script), 0o755))
}

// executable is where p itself lies once installed.
func (s *Sandbox) executable(p Program) string {
	if len(p.Emulator) > 0 {
		return s.bin + ".emulated"
	}
	return s.bin
}

func (f File) install(at string, loaded bool) error {
	if err := os.Remove(at); errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(at), 0o777); err != nil {
			return err
		}
	} else if err != nil {
		return err
	}
	if f.Link != "" {
		return os.Symlink(f.Link, at)
	}
	if info, err := os.Stat(f.Path); err == nil && f.Code && (!loaded || info.Size() > maxCopiedProgram) {
		// A shared cache is on another file system, and may be another user's.
		if os.Link(f.Path, at) == nil {
			return nil
		}
	}
	// A child forked meanwhile would hold the file open, and exec would refuse it.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return CopyFile(f.Path, at)
}

// checkLibraries makes sure that the installed p loads its own build of each
// library that it has one of. An RPATH, unlike a RUNPATH, could prevent that.
func (s *Sandbox) checkLibraries(ctx context.Context, p Program, env []string) error {
	if len(p.Libraries) == 0 {
		return nil
	}
	for _, loaded := range elfinfo.Libraries(ctx, s.bin, s.files.Dir, env) {
		target, err := filepath.EvalSymlinks(s.files.path(loaded))
		if err != nil || slices.Contains(p.Libraries, strings.TrimPrefix(target, s.files.Dir+"/")) {
			continue
		}
		for name, file := range p.Files {
			// A link stands for its library under the name that programs ask for.
			own := slices.Contains(p.Libraries, name) ||
				slices.Contains(p.Libraries, filepath.Join(filepath.Dir(name), file.Link))
			if own && filepath.Base(name) == filepath.Base(loaded) {
				return fmt.Errorf(
					"the program loads %s, not the %s that was built; link it with -Wl,--enable-new-dtags",
					loaded,
					name,
				)
			}
		}
	}
	return nil
}

// Images gives the paths of the executable and of its own libraries.
func (p Program) Images() []string {
	paths := []string{p.Path}
	for _, library := range p.Libraries {
		paths = append(paths, p.Files[library].Path)
	}
	return paths
}

// Identity digests all that can set p apart at run time from another build of its workload. Image
// digests what it loads of its own. With equal variables, two programs also load equal libraries from elsewhere.
func (p Program) Identity(image string) string {
	parts := []string{image, strings.Join(p.Emulator, "\x00")}
	// Any library or child process may read a variable, so none is known to be without effect.
	return string(cache.NewKey(append(parts, slices.Sorted(slices.Values(p.Variables))...)...))
}

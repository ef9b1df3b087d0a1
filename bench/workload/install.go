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

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
)

// An installer puts one program after another in a sandbox, each at the same path.
type installer struct {
	area *workArea

	// bin is the value of $BIN. It is empty until a program is installed.
	bin string
	// variables belong to the installed program, and env is made from them and bin.
	variables matrix.Variables
	env       environments

	// installed holds the files of the installed program, by path in the folder.
	installed map[string]File
	// everInstalled holds the paths of all executables and files that were installed in this copy.
	everInstalled map[string]bool
	// homeLinks lists the links that lead from the programs' build folders to the copy.
	homeLinks []string
}

// installFirst installs p in a fresh copy of the workload's folder.
func (in *installer) installFirst(p Program) error {
	in.installed = nil
	in.everInstalled = map[string]bool{}
	if p.Name == "" {
		// The program lies amid links to the folder's files, so that $ORIGIN finds them.
		folder := filepath.Dir(in.binOf(p))
		if err := os.Mkdir(folder, 0o777); err != nil {
			return err
		}
		if err := linkEntries(in.area.files.Dir, folder); err != nil {
			return err
		}
	}
	return in.install(p)
}

// install puts p at $BIN, and its files and variables in place of the last program's.
//
// Each execution gets new copies of what it loads, because where a file lies in
// physical memory makes a small but steady difference to its speed.
func (in *installer) install(p Program) error {
	// This call replaces any link on the way that would lead the program out of the copy.
	if _, err := in.area.files.privatePath(p.Name); err != nil {
		return err
	}
	if err := in.setEnvironments(p); err != nil {
		return err
	}
	in.everInstalled[p.Name] = true
	if err := in.replaceFiles(p); err != nil {
		return err
	}
	if err := in.linkHome(p.Home); err != nil {
		return err
	}
	executable := File{Path: p.Path, Code: true}
	if err := executable.install(in.executable(p), true); err != nil {
		return err
	}
	if len(p.Emulator) > 0 {
		return in.writeEmulatorScript(p)
	}
	return nil
}

// replaceFiles replaces the files of the last program's build with the files of p's.
func (in *installer) replaceFiles(p Program) error {
	for name := range in.installed {
		if _, kept := p.Files[name]; kept {
			continue
		}
		if err := in.area.files.Remove(name); err != nil {
			return err
		}
	}
	for name, file := range p.Files {
		in.everInstalled[name] = true
		loaded := slices.Contains(p.Libraries, name)
		if !loaded && in.installed[name] == file {
			continue
		}
		path, err := in.area.files.privatePath(name)
		if err != nil {
			return err
		}
		if err := file.install(path, loaded); err != nil {
			return err
		}
	}
	in.installed = p.Files
	return nil
}

// linkHome makes a program's build folder a link to the copy, so that the paths which it remembers work.
func (in *installer) linkHome(home string) error {
	if home == "" {
		return nil
	}
	// Another revision's sandbox may have taken the link since the last execution.
	target, _ := os.Readlink(home)
	if target == in.area.files.Dir {
		return nil
	}
	if !slices.Contains(in.homeLinks, home) {
		in.homeLinks = append(in.homeLinks, home)
	}
	return File{Link: in.area.files.Dir}.install(home, false)
}

func (in *installer) removeHomeLinks() {
	for _, link := range in.homeLinks {
		_ = os.Remove(link)
	}
}

// writeEmulatorScript makes $BIN a script, so that p is emulated however a command calls it.
func (in *installer) writeEmulatorScript(p Program) error {
	command := cmdline.Join(append(slices.Clip(p.Emulator), in.executable(p)))
	script := fmt.Sprintf("#!/bin/sh\nexec %s \"$@\"\n", command)
	if err := os.RemoveAll(in.bin); err != nil {
		return err
	}
	defer holdOffForks()()
	return os.WriteFile(in.bin, []byte(script), 0o755)
}

// holdOffForks keeps this process from forking until release is called. A child that was forked while an
// executable was being written would hold the file open, and exec would then refuse it.
func holdOffForks() (release func()) {
	syscall.ForkLock.RLock()
	return syscall.ForkLock.RUnlock
}

// binOf returns the value that $BIN has for p.
func (in *installer) binOf(p Program) string {
	if p.Name == "" {
		// The program lies beside the folder, so that it is not among its own inputs.
		return filepath.Join(filepath.Dir(in.area.files.Dir), ".optbench-bin", "program")
	}
	return filepath.Join(in.area.files.Dir, p.Name)
}

// executable returns the path of the installed p. That is $BIN, unless $BIN is an emulator's script.
func (in *installer) executable(p Program) string {
	if len(p.Emulator) > 0 {
		return in.bin + ".emulated"
	}
	return in.bin
}

// checkLibraries makes sure that the installed p loads the libraries that were built with it, and not
// others of the same names. An RPATH, unlike a RUNPATH, could prevent that.
func (in *installer) checkLibraries(ctx context.Context, p Program, env []string) error {
	if len(p.Libraries) == 0 {
		return nil
	}
	files := in.area.files
	for _, loaded := range elfinfo.Libraries(ctx, in.bin, files.Dir, env) {
		target, err := filepath.EvalSymlinks(files.path(loaded))
		if err != nil || slices.Contains(p.Libraries, strings.TrimPrefix(target, files.Dir+"/")) {
			continue
		}
		if own, found := p.ownLibraryNamed(filepath.Base(loaded)); found {
			const remedy = "link it with -Wl,--enable-new-dtags"
			return fmt.Errorf("the program loads %s, not the %s that was built; %s", loaded, own, remedy)
		}
	}
	return nil
}

// maxCopiedProgram is the size above which a program or a library is hard-linked into place, and not copied.
const maxCopiedProgram = 32 << 20

// install puts f at a path, in place of any file there. Loaded says that f is the executable or its library.
func (f File) install(at string, loaded bool) error {
	err := os.Remove(at)
	if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(filepath.Dir(at), 0o777)
	}
	if err != nil {
		return err
	}
	if f.Link != "" {
		return os.Symlink(f.Link, at)
	}
	// A hard link may fail, since a shared cache is on another file system and may be another user's.
	if f.mayBeLinked(loaded) && os.Link(f.Path, at) == nil {
		return nil
	}
	defer holdOffForks()()
	return CopyFile(f.Path, at)
}

// mayBeLinked reports whether a hard link to the cache's file can serve in place of a copy.
func (f File) mayBeLinked(loaded bool) bool {
	info, err := os.Stat(f.Path)
	if err != nil || !f.Code {
		return false
	}
	return !loaded || info.Size() > maxCopiedProgram
}

//go:build linux

package workload

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/internal/filekind"
)

// NamesHome reports whether the program, or a file that its build made for it, holds the path of its Home, as in a
// run path or a script. A file that cannot be read is assumed to hold the path.
func (p Program) NamesHome() bool {
	// A build may also name the folders beside its own.
	home := filepath.Dir(p.Home)
	for name, file := range p.Files {
		if file.Link != "" && strings.Contains(file.Link, home) {
			return true
		}
		if file.Link == "" && !servesTheBuild(name) && mayHold(file.Path, home) {
			return true
		}
	}
	return mayHold(p.Path, home)
}

// buildRecords names the files in which build systems keep their own state.
var buildRecords = []string{"CMakeCache.txt", "compile_commands.json", "config.log", ".ninja_deps", ".ninja_log"}

// servesTheBuild reports whether a file is of a kind that only the build reads, and not the program.
func servesTheBuild(name string) bool {
	kind := filekind.ByName(name)
	return kind == filekind.BuildFile || kind == filekind.Source || slices.Contains(buildRecords, filepath.Base(name))
}

// mayHold reports whether a file contains a text, or cannot be read.
func mayHold(path, text string) bool {
	f, err := os.Open(path)
	if err != nil {
		return true
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return true
	}
	if info.Size() == 0 {
		return false
	}
	content, err := unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return true
	}
	defer func() { _ = unix.Munmap(content) }()
	return bytes.Contains(content, []byte(text))
}

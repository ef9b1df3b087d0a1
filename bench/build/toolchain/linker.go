//go:build linux

package toolchain

import (
	"context"
	"os/exec"
	"path/filepath"
)

// A LinkerName is what follows -fuse-ld=.
type LinkerName string

// The linkers.
const (
	BFD  LinkerName = "bfd"
	Gold LinkerName = "gold"
	LLD  LinkerName = "lld"
	Mold LinkerName = "mold"
)

// A Linker links a cell. The zero value is the driver's default.
type Linker struct {
	Name  LinkerName
	Flags []string
	// Chosen says that the user, or an earlier stage, has settled on it.
	Chosen bool
}

// FindLinker returns the flags that choose a linker, or says how to install it.
func (t *Toolchain) FindLinker(ctx context.Context, name LinkerName) (Linker, error) {
	l := Linker{Name: name, Flags: []string{"-fuse-ld=" + string(name)}, Chosen: true}
	program := "ld." + string(name)
	if name == LLD && t.Family == Clang {
		path, err := t.Tool(ctx, program)
		l.Flags = append(l.Flags, "--ld-path="+path)
		return l, err
	}
	if t.Program(ctx, "", program, t.Flags) != "" {
		return l, nil
	}
	if dir := versionedFolderOf(program); dir != "" {
		l.Flags = append(l.Flags, "-B"+dir+"/")
		return l, nil
	}
	pkg := string(name)
	if name == BFD || name == Gold {
		pkg = "binutils"
	}
	return l, Skip("%s is not installed; install the package %s", program, pkg)
}

// versionedFolderOf returns the folder that has a program under its plain name, or "". Debian puts only
// a link such as ld.lld-19 on PATH, which leads to such a folder.
func versionedFolderOf(program string) string {
	path, err := FindProgram(program)
	if err != nil {
		return ""
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return ""
	}
	dir := filepath.Dir(target)
	if _, err := exec.LookPath(filepath.Join(dir, program)); err != nil {
		return ""
	}
	return dir
}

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

// FindLinker gives the flags that choose a linker, or says how to install it.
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
	// Debian names lld by its version, in a folder of its own.
	if path, err := FindProgram(program); err == nil {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			if _, err := exec.LookPath(filepath.Join(filepath.Dir(target), program)); err == nil {
				l.Flags = append(l.Flags, "-B"+filepath.Dir(target)+"/")
				return l, nil
			}
		}
	}
	pkg := string(name)
	if name == BFD || name == Gold {
		pkg = "binutils"
	}
	return l, Skip("%s is not installed; install the package %s", program, pkg)
}

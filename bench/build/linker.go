//go:build linux

package build

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/elfinfo"
)

// A linkerName is what follows -fuse-ld=.
type linkerName string

// The linkers.
const (
	bfd  linkerName = "bfd"
	gold linkerName = "gold"
	lld  linkerName = "lld"
	mold linkerName = "mold"
)

var linkerNames = []string{string(bfd), string(gold), string(lld), string(mold)}

// A linker links a cell. The zero value is the driver's default.
type linker struct {
	name  linkerName
	flags []string
	// chosen says that the user, or an earlier stage, has settled on it.
	chosen bool
}

func init() {
	for _, name := range linkerNames {
		register(definition{
			name: name, rank: 1, excludes: linkerNames,
			spelledBy: func(flag string) bool { return flag == "-fuse-ld="+name },
			create:    plain(func(string) stage { return linkerChoice(name) }),
		})
	}
}

// linkerChoice is the stage that names a linker.
type linkerChoice linkerName

func (s linkerChoice) require(ctx context.Context, j *job, r *recipe) (err error) {
	r.linker, err = j.findLinker(ctx, linkerName(s))
	return err
}

func (s linkerChoice) prove(_ context.Context, j *job, a *artifact) (string, error) {
	mark, err := elfinfo.Linker(j.unstripped(a).binary)
	switch {
	case err != nil:
		return "", err
	case mark == "" && linkerName(s) == bfd:
		return "no other linker's mark is in the binary", nil
	case !strings.Contains(strings.ToLower(mark), string(s)):
		return "", fmt.Errorf(
			"the binary is marked as linked by %q; a compiler wrapper or another flag overrode the linker",
			mark,
		)
	}
	return "linked by " + mark, nil
}

func (j *job) findLinker(ctx context.Context, name linkerName) (linker, error) {
	l := linker{name: name, flags: []string{"-fuse-ld=" + string(name)}, chosen: true}
	program := "ld." + string(name)
	if name == lld && j.tc.Family == Clang {
		path, err := j.tool(ctx, program)
		l.flags = append(l.flags, "--ld-path="+path)
		return l, err
	}
	if j.tc.program(ctx, "", program, j.tc.Flags) != "" {
		return l, nil
	}
	// Debian names lld by its version, in a folder of its own.
	if path, err := findDriver(program); err == nil {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			if _, err := exec.LookPath(filepath.Join(filepath.Dir(target), program)); err == nil {
				l.flags = append(l.flags, "-B"+filepath.Dir(target)+"/")
				return l, nil
			}
		}
	}
	pkg := string(name)
	if name == bfd || name == gold {
		pkg = "binutils"
	}
	return l, skip("%s is not installed; install the package %s", program, pkg)
}

// needLinker keeps the cell's linker if it is among the able ones, and
// otherwise adds the first of them that is installed, as [job.add] would.
func (j *job) needLinker(ctx context.Context, r *recipe, able ...linkerName) error {
	if j.tc.Family == GCC && j.stage("lto") != nil {
		able = slices.DeleteFunc(able, func(name linkerName) bool { return name == lld })
	}
	switch {
	case slices.Contains(able, r.linker.name):
		r.linker.chosen = true
		return nil
	case len(able) == 0:
		return skip("it needs lld, which cannot read gcc's IR")
	case r.linker.chosen:
		return skip("%s cannot do this; use +%s", r.linker.name, able[0])
	}
	var errs []error
	for _, name := range able {
		l, err := j.findLinker(ctx, name)
		if err == nil {
			r.linker, j.current.added = l, append(j.current.added, l.flags[0])
			return nil
		}
		errs = append(errs, err)
	}
	return errs[0]
}

//go:build linux

package toolchain

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/matrix"
)

// CheckDistinct refuses cells that compare a compiler with itself under another name, since such a comparison
// can show only noise.
func CheckDistinct(ctx context.Context, cells []matrix.Cell) error {
	seen := map[matrix.Variant]bool{}
	for _, cell := range cells {
		a, b := cell.Variant, cell.Baseline
		onlyCompilerDiffers := a.Compiler != b.Compiler && a.FlagSet == b.FlagSet
		if seen[a] || !onlyCompilerDiffers || !slices.Equal(a.Compiler.Exec, b.Compiler.Exec) {
			continue
		}
		seen[a] = true
		ours, errOurs := Find(ctx, a.Compiler)
		theirs, errTheirs := Find(ctx, b.Compiler)
		if errOurs != nil || errTheirs != nil {
			// The error is reported when the cell is built.
			continue
		}
		plan := ours.canonicalPlan(ctx, a.FlagSet)
		if plan != "" && plan == theirs.canonicalPlan(ctx, b.FlagSet) {
			return fmt.Errorf("%s and %s are the same compiler: %s and %s run the same programs of %s in the same way",
				ours.Name, theirs.Name, ours.Driver, theirs.Driver, ours.Release())
		}
	}
	return nil
}

var scratchFile = regexp.MustCompile(`/scratch\d+/[^\s"']*`)

// canonicalPlan returns the commands that the drivers would run to build a program, in a form that does not
// depend on the names of the drivers and their folders. It returns "" if a driver does not print its commands.
func (t *Toolchain) canonicalPlan(ctx context.Context, set *matrix.FlagSet) string {
	dir, err := os.MkdirTemp("", "scratch")
	if err != nil {
		return ""
	}
	defer func() { _ = os.RemoveAll(dir) }()
	var words []string
	for _, driver := range t.namedDrivers() {
		args := slices.Concat([]string{driver}, t.Flags, set.Flags, []string{"-###", "-x", "c", os.DevNull})
		text, err := Ask(ctx, dir, append(Environment(), "TMPDIR="+dir), args...)
		if err != nil {
			return ""
		}
		for line := range strings.Lines(scratchFile.ReplaceAllString(text, "/scratch")) {
			// The driver indents its commands, and none of its other lines.
			if strings.HasPrefix(line, " ") {
				words = append(words, resolveLinks(cmdline.ResponseWords(strings.ReplaceAll(line, dir, "")))...)
			}
		}
	}
	return cmdline.Join(words)
}

// resolveLinks replaces a command's program, absolute paths and library folders by their real paths.
func resolveLinks(command []string) (resolved []string) {
	for i, word := range command {
		if i == 0 {
			word, _ = exec.LookPath(word)
		}
		path, isLibrary := strings.CutPrefix(word, "-L")
		target, err := filepath.EvalSymlinks(path)
		if err == nil && (filepath.IsAbs(path) || isLibrary) {
			word = target
		}
		resolved = append(resolved, word)
	}
	return resolved
}

// namedDrivers lists the drivers that the user named. A driver that was inferred from the C driver's name is
// left out, since a wrapper script may have no such sibling.
func (t *Toolchain) namedDrivers() []string {
	drivers := []string{t.Driver}
	if t.CXX != "" && t.CXXDriver != "" {
		drivers = append(drivers, t.CXXDriver)
	}
	if t.FC != "" && t.FortranDriver != "" {
		drivers = append(drivers, t.FortranDriver)
	}
	return drivers
}

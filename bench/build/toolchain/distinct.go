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

// CheckDistinct refuses cells that set a compiler against itself under another
// name, since nothing could ever come of that.
func CheckDistinct(ctx context.Context, cells []matrix.Cell) error {
	seen := map[matrix.Variant]bool{}
	for _, cell := range cells {
		a, b := cell.Variant, cell.Baseline
		if seen[a] || a.Compiler == b.Compiler || a.FlagSet != b.FlagSet ||
			!slices.Equal(a.Compiler.Exec, b.Compiler.Exec) {
			continue
		}
		seen[a] = true
		ours, errOurs := Find(ctx, a.Compiler)
		theirs, errTheirs := Find(ctx, b.Compiler)
		if errOurs != nil || errTheirs != nil {
			// Their cells will say so.
			continue
		}
		if conduct := ours.conduct(ctx, a.FlagSet); conduct != "" && conduct == theirs.conduct(ctx, b.FlagSet) {
			return fmt.Errorf(
				"%s and %s are the same compiler: %s and %s run the same programs of %s in the same way",
				ours.Name,
				theirs.Name,
				ours.Driver,
				theirs.Driver,
				ours.Release(),
			)
		}
	}
	return nil
}

var scratchFile = regexp.MustCompile(`/scratch\d+/[^\s"']*`)

// conduct gives what the drivers would run to build a program, whatever names
// they and their folders go by, or "" if they will not say.
func (t *Toolchain) conduct(ctx context.Context, set *matrix.FlagSet) string {
	dir, err := os.MkdirTemp("", "scratch")
	if err != nil {
		return ""
	}
	defer func() { _ = os.RemoveAll(dir) }()
	var words []string
	for _, driver := range t.namedDrivers() {
		text, err := Ask(
			ctx,
			dir,
			append(Environment(), "TMPDIR="+dir),
			slices.Concat([]string{driver}, t.Flags, set.Flags, []string{"-###", "-x", "c", os.DevNull})...)
		if err != nil {
			return ""
		}
		for line := range strings.Lines(scratchFile.ReplaceAllString(text, "/scratch")) {
			for i, word := range cmdline.ResponseWords(strings.ReplaceAll(line, dir, "")) {
				if !strings.HasPrefix(line, " ") {
					break
				} else if i == 0 {
					word, _ = exec.LookPath(word)
				}
				path, isLibrary := strings.CutPrefix(word, "-L")
				if target, err := filepath.EvalSymlinks(path); err == nil && (filepath.IsAbs(path) || isLibrary) {
					word = target
				}
				words = append(words, word)
			}
		}
	}
	return cmdline.Join(words)
}

// namedDrivers leaves out those that are only inferred from the C driver, since a wrapper may lack them.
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

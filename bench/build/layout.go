//go:build linux

package build

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/optbench/optbench/bench/build/relink"
	profiles "github.com/optbench/optbench/internal/profile"
	"github.com/optbench/optbench/matrix"
)

// padSource is an object that comes first in each link of a layout that must be
// rebuilt. Garbage collection spares its sections, since a note refers to them.
const padSource = `.section ` + profiles.PadSection + `,"ax"
1: .skip %d
.section .rodata,"a"
2: .skip %d
.section .optbench.pad,"aw",%%note
.balign 4
.long 0, 8, 0, 1b - ., 2b - .
.section .note.GNU-stack,"",%%progbits
`

var targetFlag = regexp.MustCompile(`^(-m(32|x32|64)$|-mabi=|-mfloat-abi=|--target=)`)

// targetFlags gives the cell's flags that all objects of a link must agree on.
func (j *job) targetFlags() []string {
	return slices.DeleteFunc(
		slices.Concat(j.cell.Workload.CFlags, j.cell.FlagSet.Flags),
		func(flag string) bool { return !targetFlag.MatchString(flag) },
	)
}

// addPad gives the final link the padding that shifts the job's code, if it has a shift.
func (j *job) addPad(ctx context.Context, r *recipe) error {
	if j.shift == 0 {
		return nil
	}
	source := filepath.Join(j.out, fmt.Sprintf("pad-%d.s", j.shift))
	pad := source[:len(source)-1] + "o"
	// Constants come before the code in some linkers, and must not move it within its cache line.
	const lineSize = 64
	text := fmt.Sprintf(padSource, j.shift, j.shift/8/lineSize*lineSize)
	args := slices.Concat([]string{j.tc.Driver}, j.tc.Flags, j.targetFlags(), []string{"-c", source, "-o", pad})
	_, err := derive(j, inputs{words: append(args, text), files: args[:1]}, []string{pad}, func() (bool, error) {
		if err := os.WriteFile(j.tree.Path(source), []byte(text), 0o666); err != nil {
			return false, err
		}
		_, _, err := j.run(ctx, args...)
		return true, err
	})
	if err != nil {
		return fmt.Errorf("assembling padding: %w", err)
	}
	r.pad = []string{pad}
	return nil
}

// Layout rebuilds a cell under a layout. The plain one is 0.
func (b *Builder) Layout(ctx context.Context, cell matrix.Cell, number int) (Product, error) {
	if number == 0 {
		return b.Build(ctx, cell)
	}
	return b.build(ctx, &job{Builder: b, cell: cell, shift: relink.Layout{Number: number - 1}.Shift()})
}

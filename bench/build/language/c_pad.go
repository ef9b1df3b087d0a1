//go:build linux

package language

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cc"
	profiles "github.com/optbench/optbench/internal/profile"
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

// assemblePad gives the object that shifts a cell's code by some bytes.
func assemblePad(ctx context.Context, c *driver.Cell, shift uint64) ([]string, error) {
	// All objects of a link must agree on these.
	target := slices.DeleteFunc(
		slices.Concat(c.Workload.CFlags, c.FlagSet.Flags),
		func(flag string) bool { return !targetFlag.MatchString(flag) },
	)
	// Constants come before the code in some linkers, and must not move it within its cache line.
	const lineSize = 64
	text := fmt.Sprintf(padSource, shift, shift/8/lineSize*lineSize)
	object, err := cc.CompileText(
		ctx,
		c,
		slices.Concat(c.Toolchain.Flags, target),
		fmt.Sprintf("pad-%d.s", shift),
		text,
	)
	return []string{object}, err
}

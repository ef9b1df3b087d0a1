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

// assemblePad returns the object that shifts a cell's code by some bytes.
func assemblePad(ctx context.Context, c *driver.Cell, shift uint64) ([]string, error) {
	flags := slices.Clone(c.Toolchain.Flags)
	for _, flag := range slices.Concat(c.Workload.CFlags, c.FlagSet.Flags) {
		// All the objects of a link must be for the same target.
		if targetFlag.MatchString(flag) {
			flags = append(flags, flag)
		}
	}
	// Constants move an eighth as far as code does. Some linkers put them before the code, so they
	// move by whole cache lines, which leaves the code's offset within its line as it is.
	const lineSize, constantsShare = 64, 8
	constantsShift := shift / constantsShare / lineSize * lineSize
	text := fmt.Sprintf(padSource, shift, constantsShift)
	object, err := cc.CompileText(ctx, c, flags, fmt.Sprintf("pad-%d.s", shift), text)
	return []string{object}, err
}

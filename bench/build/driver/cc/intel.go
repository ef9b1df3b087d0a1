//go:build linux

package cc

import (
	"fmt"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/toolchain"
)

// NoteReorderedMath adds a note to the report if icx was free to reorder floating-point arithmetic.
func NoteReorderedMath(c *driver.Cell, objects []driver.Object) {
	count := 0
	for _, o := range objects {
		if o.ReordersMath {
			count++
		}
	}
	if count == 0 {
		return
	}
	where := ""
	if count < len(objects) {
		where = fmt.Sprintf(" in %d of %d objects", count, len(objects))
	}
	c.Ledger.Note("icx may reorder floating-point arithmetic" + where + ", which gcc and clang do only when asked; " +
		toolchain.StrictMath + " stops that")
}

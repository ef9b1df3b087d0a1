//go:build linux

package bench

import (
	"fmt"

	"github.com/optbench/optbench/matrix"
)

// withGaps adds a possible cause to a failure, if files were missing from the copy of its revision. Err may be nil.
func withGaps(err error, r *matrix.Revision) error {
	if err == nil || r.FirstGap() == "" {
		return err
	}
	return fmt.Errorf("%w; the cause may be that %s", err, r.FirstGap())
}

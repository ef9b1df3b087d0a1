//go:build linux

package bench

import (
	"fmt"

	"github.com/optbench/optbench/matrix"
)

// withGaps adds to the failure of a revision's build or program that the revision was not whole. Err may be nil.
func withGaps(err error, r *matrix.Revision) error {
	if err == nil || r.FirstGap() == "" {
		return err
	}
	return fmt.Errorf("%w; the cause may be that %s", err, r.FirstGap())
}

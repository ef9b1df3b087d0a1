//go:build linux

package stage

import (
	"os"
	"testing"

	"github.com/optbench/optbench/bench/build/driver"
)

// The log is that of icx 2025.3.2. Since the training, one function was changed and one was added.
func TestICXsReportOfAProfileIsCounted(t *testing.T) {
	log, err := os.ReadFile("testdata/icx-profile-use.txt")
	want := driver.ProfileUse{Functions: 3, Matched: 1, Stale: 1}
	if got := intelUse(string(log)); err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

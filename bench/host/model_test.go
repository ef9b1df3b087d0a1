//go:build linux

package host

import (
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
)

func TestAModelIsToldByItsFeaturesAndNotByItsClockOrCount(t *testing.T) {
	model := func(cpuinfo string) string {
		root := t.TempDir()
		testenv.Write(t, root, map[string]string{"proc/cpuinfo": cpuinfo})
		return (&Machine{root: root}).fullModel()
	}
	const core = "processor\t: 0\nmodel name\t: Virtual CPU\ncpu MHz\t\t: 2100.3\nflags\t\t: sse2 avx2\n\n"
	if model(core) != model(core+strings.NewReplacer(": 0", ": 1", "2100.3", "800").Replace(core)) {
		t.Error("a larger host of the same model differs")
	}
	if model(core) == model(strings.Replace(core, "avx2", "avx2 avx512f", 1)) ||
		model("CPU part\t: 0xd0c\n") == model("CPU part\t: 0xd40\n") {
		t.Error("two models are taken for one")
	}
}

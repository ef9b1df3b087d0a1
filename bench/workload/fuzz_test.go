//go:build linux

package workload

import (
	"math"
	"regexp"
	"testing"

	"github.com/optbench/optbench/matrix"
)

func FuzzProgramOutput(f *testing.F) {
	f.Add("sort took 1,234.5 ms\nsort took 2e3 ms\n", "sort took 1234.6 ms")
	pattern := matrix.MetricPattern{
		Name:    "t",
		Pattern: regexp.MustCompile(`(\w*) took (\S+)`),
		Row:     1,
		Value:   2,
		Unit:    "ms",
	}
	f.Fuzz(func(t *testing.T, output, other string) {
		readings, _ := find(pattern, output)
		for _, r := range readings {
			if x := r.Value.Value; !(x >= 0) || math.IsInf(x, 0) {
				t.Errorf("%s is %v", r.Name, x)
			}
		}
		if nearlyEqual(output, other, 1e-3) != nearlyEqual(other, output, 1e-3) {
			t.Error("the order of two outputs decides whether they agree")
		}
	})
}

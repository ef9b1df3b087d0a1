//go:build linux

package cc

import (
	"strings"
	"testing"
)

func FuzzRemarks(f *testing.F) {
	f.Add("a.c:3:5: optimized: loop vectorized using 16 byte vectors")
	f.Add("a.c:9:1: remark: 'f' inlined into 'main' with (cost=1) [-Rpass=inline]")
	f.Fuzz(func(t *testing.T, log string) {
		if remark, ok := parseRemark(log); ok && !strings.Contains(log, remark.File) {
			t.Errorf("a remark on %q", remark.File)
		}
	})
}

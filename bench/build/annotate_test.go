//go:build linux

package build

import (
	"slices"
	"testing"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/results"
)

func TestAnAnnotatedBuildHasTheSameCodeAndItsRemarks(t *testing.T) {
	forEachCompiler(t, func(t *testing.T, cc string) {
		p := newProject(t, cc, map[string]string{"main.c": `float a[4096], b[4096];
			static int twice(int x) { return 2 * x; }
			int main(int argc, char **argv) {
				for (int i = 0; i < 2048 * twice(argc); i++)
					a[i] += b[i];
				return a[argc] != 0;
			}`})
		for _, flags := range []string{"-O3 +strip", "-O3 +lto +pgo", "-O3 +bolt"} {
			t.Run(flags, func(t *testing.T) {
				p.t, p.annotated = t, false
				if flags == "-O3 +bolt" {
					needBolt(t, 19)
				}
				plain := p.build(flags)
				p.annotated = true
				// The second comes from the cache.
				for range 2 {
					got := p.build(flags)
					info, err := elfinfo.Read(got.Program.Path)
					if err != nil || !info.HasSection(".debug_line") ||
						elfinfo.CodeDigest(got.Program.Path) != elfinfo.CodeDigest(plain.Program.Path) {
						t.Errorf("it has other code, or no lines: %v", err)
					}
					if !slices.ContainsFunc(got.Remarks, func(r driver.Remark) bool {
						return r.Kind == results.VectorisedLoop && r.Done && r.File == p.dir+"/main.c" && r.Line == 4
					}) || !slices.ContainsFunc(got.Remarks, func(r driver.Remark) bool { return r.Kind == results.InlinedCall && r.Done && r.Callee == "twice" }) {
						t.Errorf("remarks: %+v", got.Remarks)
					}
				}
			})
		}
	})
}

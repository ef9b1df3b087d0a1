package profile

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func FuzzPerfScript(f *testing.F) {
	const start = "7 PERF_RECORD_MMAP2 7/7: [0x1000(0x1000) @ 0x2000 <ab>]: r-xp /a\n8 PERF_RECORD_FORK(8:8):(7:7)\n"
	f.Add(start + "8 1010 0x1010/0x1020/P/-/-/0 0x1030/0x1000/P/-/-/0\n8 PERF_RECORD_COMM exec: a:8/8\n")
	f.Add(start + "7\n\t1010 (/a)\n\t2020 (/a)\n 0x1010(/a)/0x1020(/a)/P/-/-/0\n")
	f.Fuzz(func(t *testing.T, script string) {
		var flat, stacks Recording
		// The only error is a line that is too long, and the samples before it still count.
		_ = flat.ReadScript(strings.NewReader(script), ParseBuildIDs(script))
		_ = stacks.ReadStacks(strings.NewReader(script), nil)
		for _, file := range flat.Files {
			if file.Count > flat.Count {
				t.Errorf("%s has %d samples of %d", file.Path, file.Count, flat.Count)
			}
		}
	})
}

// Whatever edges are read must be read alike after they have been written again.
func FuzzFdata(f *testing.F) {
	f.Add("boltedcollection\n1 main 1a 1 f\\ g/1 0 0 12\n0 [unknown] 0 1 main 0 0 1\n4 a 0 4 b 0 1\n")
	escape := strings.NewReplacer(" ", `\ `, `\`, `\\`)
	spell := func(s Site) string {
		// The backslash in the suffix has the line split at spaces only, whatever else the name holds.
		return fmt.Sprintf(`1 %s/\1 %x`, escape.Replace(s.Function), s.Offset)
	}
	f.Fuzz(func(t *testing.T, text string) {
		edges, _ := ParseFdata(text)
		var written strings.Builder
		for _, e := range edges {
			fmt.Fprintf(&written, "%s %s 0 %d\n", spell(e.From), spell(e.To), e.Count)
		}
		if again, err := ParseFdata(written.String()); err != nil || !slices.Equal(again, edges) {
			t.Errorf("%v is read again as %v, %v", edges, again, err)
		}
	})
}

func FuzzBlockMap(f *testing.F) {
	const seed = `[{"BBAddrMap":[{"Function":{"At":16,"BB Ranges":[{"BB Entries":[{"ID":0,"Offset":0,"Size":4}]}]}}]}]`
	f.Add([]byte(seed))
	f.Fuzz(func(t *testing.T, text []byte) {
		functions, _ := ParseBlockMap(text)
		for address, blocks := range functions {
			if len(blocks) == 0 {
				t.Errorf("the function at %#x has no entry block", address)
			}
		}
	})
}

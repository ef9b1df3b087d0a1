package profile

import (
	"strings"
	"testing"
)

func FuzzPerfScript(f *testing.F) {
	const start = "7 PERF_RECORD_MMAP2 7/7: [0x1000(0x1000) @ 0x2000 <ab>]: r-xp /a\n8 PERF_RECORD_FORK(8:8):(7:7)\n"
	f.Add(start + "8 1010 0x1010/0x1020/P/-/-/0 0x1030/0x1000/P/-/-/0\n8 PERF_RECORD_COMM exec: a:8/8\n")
	f.Add(start + "7\n\t1010 (/a)\n\t2020 (/a)\n 0x1010(/a)/0x1020(/a)/P/-/-/0\n")
	f.Fuzz(func(t *testing.T, script string) {
		var flat, stacks Recording
		_, _ = flat.ReadScript(
			strings.NewReader(script),
			ParseBuildIDs(script),
		), stacks.ReadStacks(
			strings.NewReader(script),
			nil,
		)
		for _, file := range flat.Files {
			if file.Count > flat.Count {
				t.Errorf("%s has %d samples of %d", file.Path, file.Count, flat.Count)
			}
		}
	})
}

func FuzzFdata(f *testing.F) {
	f.Add("boltedcollection\n1 main 1a 1 f\\ g/1 0 0 12\n0 [unknown] 0 1 main 0 0 1\n4 a 0 4 b 0 1\n")
	f.Fuzz(func(t *testing.T, text string) {
		if edges, _ := ParseFdata(text); len(edges) > 1+strings.Count(text, "\n") {
			t.Errorf("%d edges, which is more than one a line", len(edges))
		}
	})
}

func FuzzBlockMap(f *testing.F) {
	f.Add(
		[]byte(`[{"BBAddrMap":[{"Function":{"At":16,"BB Ranges":[{"BB Entries":[{"ID":0,"Offset":0,"Size":4}]}]}}]}]`),
	)
	f.Fuzz(func(t *testing.T, text []byte) {
		functions, _ := ParseBlockMap(text)
		for address, blocks := range functions {
			if len(blocks) == 0 {
				t.Errorf("the function at %#x has no entry block", address)
			}
		}
	})
}

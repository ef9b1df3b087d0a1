//go:build linux

package launch

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestThinningKeepsEvenlySpacedSamplesAndAllOtherRecords(t *testing.T) {
	const samples, most = 1000, 100
	th := thinning{most: most}
	records := []record{{kind: unix.PERF_RECORD_MMAP}}
	for i := range uint64(samples) {
		records = th.add(records, record{kind: unix.PERF_RECORD_SAMPLE, time: i + 1})
	}
	weight := uint64(1) << th.halvings
	if kept := len(records) - 1; records[0].kind != unix.PERF_RECORD_MMAP || kept != samples/16 || weight != 16 {
		t.Fatalf("%d samples are kept, each for %d, after a record of kind %d", kept, weight, records[0].kind)
	}
	for i, r := range records[1:] {
		if want := uint64(i+1) * weight; r.time != want {
			t.Fatalf("sample %d is that of time %d, want %d", i, r.time, want)
		}
	}
}

package profile

import (
	"maps"
	"reflect"
	"strings"
	"testing"
)

func readScript(t *testing.T, script string, ids map[string]string) (Recording, map[string]*Samples) {
	t.Helper()
	var r Recording
	if err := r.ReadScript(strings.NewReader(script), ids); err != nil {
		t.Fatal(err)
	}
	files := map[string]*Samples{}
	for _, file := range r.Files {
		files[file.Path] = file
	}
	return r, files
}

func TestEachProcessHasItsOwnAddresses(t *testing.T) {
	r, files := readScript(t, `Warning: something
   10 PERF_RECORD_MMAP2 10/10: [0x5000(0x1000) @ 0x1000 fe:00 1 0]: r-xp /my app
   10 PERF_RECORD_MMAP2 10/10: [0x7000(0x1000) @ 0 <abcd>]: r-xp /lib.so (deleted)
   10 PERF_RECORD_MMAP2 10/10: [0x5000(0x1000) @ 0 fe:00 1 0]: rw-p /data
   20 PERF_RECORD_MMAP2 20/20: [0x7000(0x1000) @ 0x1000 fe:00 1 0]: r-xp /my app
   10 5010
   10 7010
   20 7010
   10 PERF_RECORD_FORK(10:12):(10:10)
   10 PERF_RECORD_FORK(11:11):(10:12)
   11 5010
   11 PERF_RECORD_COMM exec: other:11/11
   11 5010
   10 5020
`, ParseBuildIDs("1234 /my app\n"))
	app, lib := files["/my app"], files["/lib.so"]
	if want := map[uint64]uint64{0x1010: 3, 0x1020: 1}; !maps.Equal(app.Addresses, want) || app.BuildID != "1234" {
		t.Errorf("the program has %+v, want %v", app, want)
	}
	if lib.Addresses[0x10] != 1 || lib.BuildID != "abcd" || r.Count != 6 {
		t.Errorf("the library has %+v, of %d samples", lib, r.Count)
	}
}

func TestBranchRecordsGiveRangesAndBranches(t *testing.T) {
	_, files := readScript(t, `1 PERF_RECORD_MMAP2 1/1: [0x5000(0x1000) @ 0 fe:00 1 0]: r-xp /app
1 5044 0x5030/0x5040/P/-/-/0  0x5018/0x5020/M/-/-/3/COND/-  0x9000/0x5010/P/-/-/0
`, nil)
	app := files["/app"]
	if want := map[Jump]uint64{{0x20, 0x30}: 1, {0x10, 0x18}: 1}; !maps.Equal(app.Ranges, want) {
		t.Errorf("ranges %v, want %v", app.Ranges, want)
	}
	if want := map[Jump]uint64{{0x30, 0x40}: 1, {0x18, 0x20}: 1, {Outside, 0x10}: 1}; !maps.Equal(app.Branches, want) {
		t.Errorf("branches %v, want %v", app.Branches, want)
	}
}

func TestFramesMayBeOffsetsOrAddresses(t *testing.T) {
	const records = " 0x5030(/my (1) app)/0x5040(/my (1) app)/P/-/-/0  0x9000([unknown])/0x5010(/my (1) app)/P/-/-/0\n\n"
	var r Recording
	err := r.ReadStacks(strings.NewReader("1 PERF_RECORD_MMAP2 1/1: [0x5000(0x1000) @ 0 fe:00 1 0]: r-xp /my (1) app\n"+
		"1 \n\t  44 (/my (1) app)\n\t  80 (/libc.so.6)\n"+records+
		"1 \n\t5044 (/my (1) app)\n\t9080 (/libc.so.6)\n"+records), nil)
	want := stackSample{[]uint64{0x44, Outside}, []Jump{{0x30, 0x40}, {Outside, 0x10}}}
	if got := r.Files[0].stacks; err != nil || !reflect.DeepEqual(got, []stackSample{want, want}) {
		t.Errorf("got %x, %v; want %x twice", got, err, want)
	}
}

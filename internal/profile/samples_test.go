package profile

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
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

// largeProgram is what perf 6.1 printed of a program with 5 MB of code that is not position-independent, with
// branch records added. Its hot loop is at the address 0x8c5c52, and so at the offset 0x4c5c52.
const largeProgram = `25856 PERF_RECORD_COMM exec: h:25856/25856
25856 PERF_RECORD_MMAP2 25856/25856: [0x401000(0x4c5000) @ 0x1000 fe:00 10000609 2716009475]: r-xp /tmp/h
25856 
	          %x (/tmp/h)
	          %x (/tmp/h)
 0x8c5c6a(/tmp/h)/0x8c5c4b(/tmp/h)/P/-/-/0

25856 
	          %[2]x (/tmp/h)
 0x7f79929a2000([unknown])/0x7f79929a2100([unknown])/P/-/-/0

`

func TestFramesThatCouldBeOffsetsOrAddressesAreReadByTheBranchRecords(t *testing.T) {
	// As an offset, the leaf is also a valid address. As an address, its caller is also a valid offset.
	const leaf, caller, base = 0x4c5c52, 0x1040, 0x400000
	for printed, shift := range map[string]uint64{"offsets": 0, "addresses": base} {
		var r Recording
		err := r.ReadStacks(strings.NewReader(fmt.Sprintf(largeProgram, leaf+shift, caller+shift)), nil)
		if err != nil || len(r.Files[0].stacks) != 2 {
			t.Fatalf("%s: %+v, %v", printed, r.Files, err)
		}
		if got := r.Files[0].stacks; !slices.Equal(got[0].frames, []uint64{leaf, caller}) ||
			got[1].frames[0] != caller {
			t.Errorf("%s: got %x", printed, got)
		}
	}
}

func TestOnlyUnfilteredBranchRecordsCountAsTakenBranches(t *testing.T) {
	// The attributes are those that perf 6.1 sets for each option of perf record.
	event := func(sampled, branches string) string {
		line := "cycles: size: 128, { sample_period, sample_freq }: 4000, sample_type: IP|TID|TIME|" + sampled +
			", read_format: ID|LOST, disabled: 1, inherit: 1, bpf_event: 1"
		if branches != "" {
			line += ", branch_sample_type: " + branches
		}
		return line + "\n"
	}
	for _, test := range []struct {
		options, events string
		want            Contents
	}{
		{"", event("PERIOD", ""), Contents{}},
		{"-g", event("CALLCHAIN|PERIOD", ""), Contents{Stacks: true}},
		{"-b", event("PERIOD|BRANCH_STACK", "ANY"), Contents{Branches: true}},
		{"-j any,u -g", event("CALLCHAIN|PERIOD|BRANCH_STACK", "USER|ANY"), Contents{Branches: true, Stacks: true}},
		{"-j any_call,u", event("PERIOD|BRANCH_STACK", "USER|ANY_CALL"), Contents{}},
		{
			"--call-graph lbr",
			event("CALLCHAIN|PERIOD|BRANCH_STACK", "USER|CALL_STACK|NO_FLAGS|NO_CYCLES|HW_INDEX"),
			Contents{Stacks: true},
		},
		{"two events", event("BRANCH_STACK", "ANY") + event("BRANCH_STACK", "COND"), Contents{}},
		{"-b -a", event("BRANCH_STACK", "ANY") + event("CPU|PERIOD", ""), Contents{Branches: true}},
	} {
		if got := ParseEvents(test.events); got != test.want {
			t.Errorf("%s: got %+v, want %+v", test.options, got, test.want)
		}
	}
}

//go:build linux

package launch

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/internal/testenv"
)

func wantEvent(t *testing.T, root, name string, cpu int, want Event) {
	t.Helper()
	want.Name = name
	if got, err := parseEvent(root, name, cpu); err != nil || got != want {
		t.Errorf("%s on CPU %d: %+v, %v; want %+v", name, cpu, got, err, want)
	}
}

// bigLITTLE returns the PMUs of a processor whose CPUs 0 to 3 are Cortex-A55, and 4 to 7 Cortex-A76.
func bigLITTLE(t *testing.T) (root string) {
	files := map[string]string{
		"armv8_cortex_a55/type": "7\n", "armv8_cortex_a55/cpus": "0-3\n",
		"armv8_cortex_a76/type": "8\n", "armv8_cortex_a76/cpus": "4-7\n",
		"armv8_cortex_a76/events/l2d_tlb": "event=0x002f\n",
		"arm_dsu_0/type":                  "9\n", "arm_dsu_0/cpumask": "0\n",
		"arm_dsu_0/events/l1d_cache_refill": "config=0x99\n", "arm_dsu_0/events/memory_error": "config=0x1a\n",
	}
	for _, pmu := range []string{"armv8_cortex_a55", "armv8_cortex_a76"} {
		files[pmu+"/format/event"] = "config:0-15\n"
		for name, number := range map[string]string{
			"cpu_cycles": "11", "inst_retired": "08", "br_retired": "21", "br_mis_pred": "10",
			"l1d_cache_refill": "03", "l1i_cache_refill": "01", "l1i_tlb_refill": "02",
		} {
			files[pmu+"/events/"+name] = "event=0x00" + number + "\n"
		}
	}
	root = t.TempDir()
	testenv.Write(t, root, files)
	return root
}

func TestNamedEventsAreThoseOfTheChosenCore(t *testing.T) {
	root := bigLITTLE(t)
	for cpu, kind := range map[int]uint32{1: 7, 6: 8} {
		wantEvent(t, root, "l1d_cache_refill", cpu, Event{Type: kind, Config: [3]uint64{3}})
		wantEvent(t, root, "cpu/event=0x21/", cpu, Event{Type: kind, Config: [3]uint64{0x21}})
		wantEvent(t, root, "memory_error", cpu, Event{Type: 9, Config: [3]uint64{0x1a}})
	}
	wantEvent(t, root, "l2d_tlb", 6, Event{Type: 8, Config: [3]uint64{0x2f}})
}

func TestAnEventOfAnotherKindOfCoreSaysWhereToPin(t *testing.T) {
	root := bigLITTLE(t)
	for _, name := range []string{"l2d_tlb", "cpu/l2d_tlb/", "armv8_cortex_a76/event=3/"} {
		_, err := parseEvent(root, name, 1)
		if !errors.Is(err, ErrOtherCore) || !strings.Contains(err.Error(), "within CPUs 4-7") {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := parseEvent(root, "cpu/nope/", 1); err == nil || errors.Is(err, ErrOtherCore) {
		t.Errorf("an event that no core has: %v", err)
	}
}

func TestTheNameCPUStandsForTheOnlyCorePMU(t *testing.T) {
	root := t.TempDir()
	testenv.Write(t, root, map[string]string{
		"armv8_pmuv3_0/type": "10\n", "armv8_pmuv3_0/cpus": "0-63\n", "armv8_pmuv3_0/format/event": "config:0-15\n",
	})
	wantEvent(t, root, "cpu/event=0x21/", 5, Event{Type: 10, Config: [3]uint64{0x21}})
	wantEvent(t, root, "instructions", 5, Event{Config: [3]uint64{unix.PERF_COUNT_HW_INSTRUCTIONS}})
	if _, err := parseEvent(t.TempDir(), "cpu/event=0x21/", 0); !errors.Is(err, ErrNoPMU) {
		t.Errorf("a machine without PMUs: %v", err)
	}
}

func TestGenericEventsAreCountedOnBigLITTLEBeforeLinux66(t *testing.T) {
	// Such a kernel knows no generic event with a PMU in its high bits. This user may count only user space.
	oldKernel := func(e Event) error {
		switch {
		case !e.UserOnly:
			return unix.EACCES
		case e.Config[0]>>32 != 0:
			return unix.ENOENT
		}
		return nil
	}
	root, numbers := bigLITTLE(t), []uint64{0x11, 0x08, 0x21, 0x10, 0x03, 0x01, 0x02}
	for i, name := range DefaultEvents {
		e, err := parseEvent(root, name, 6)
		if err != nil {
			t.Fatal(err)
		}
		want := Event{Name: name, Type: 8, Config: [3]uint64{numbers[i]}, UserOnly: true}
		if got, err := e.usableForm(oldKernel); err != nil || got != want {
			t.Errorf("%s: %+v, %v; want %+v", name, got, err, want)
		}
		if got, err := e.usableForm(func(Event) error { return nil }); err != nil || got.Config[0]>>32 != 8 {
			t.Errorf("%s on a newer kernel: %+v, %v", name, got, err)
		}
	}
}

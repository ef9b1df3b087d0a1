//go:build linux

package launch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// open starts a counter on the calling thread.
func (e Event) open(bits uint64) (int, error) {
	attr := e.attributes(bits)
	return unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
}

func (e Event) attributes(bits uint64) unix.PerfEventAttr {
	attr := unix.PerfEventAttr{
		Type: e.Type, Config: e.Config[0], Ext1: e.Config[1], Ext2: e.Config[2], Bits: bits,
		Sample:      e.Period,
		Read_format: unix.PERF_FORMAT_TOTAL_TIME_ENABLED | unix.PERF_FORMAT_TOTAL_TIME_RUNNING,
	}
	attr.Size = uint32(unsafe.Sizeof(attr))
	if e.UserOnly {
		attr.Bits |= unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv
	}
	return attr
}

// counters holds a descriptor for each event, or -1.
type counters []int

// openCounters opens events that stay off in the calling thread. The processes
// that it forks inherit copies, which exec turns on and exit adds up here.
func openCounters(events []Event) counters {
	return openAll(events, unix.PerfBitDisabled|unix.PerfBitInherit|unix.PerfBitEnableOnExec)
}

func openAll(events []Event, bits uint64) counters {
	fds := make(counters, len(events))
	for i, e := range events {
		fds[i], _ = e.open(bits)
	}
	return fds
}

// A counterValue is what the kernel returns for a counter that was opened with [Event.attributes].
type counterValue struct {
	Count uint64
	// Enabled is how long the event was switched on, and Running how long it had a hardware counter.
	Enabled, Running uint64
}

// read returns the count of each event, or NaN for an event that was not counted.
func (c counters) read() []float64 {
	counts := make([]float64, len(c))
	for i, fd := range c {
		counts[i] = readCounter(fd)
	}
	return counts
}

// readCounter returns NaN for an event that shared its hardware counter for more than a moment,
// since scaling such a count up would invent much of it.
func readCounter(fd int) float64 {
	const leastRunningShare = 0.99
	var value counterValue
	buffer := make([]byte, unsafe.Sizeof(value))
	n, err := unix.Read(fd, buffer)
	if err != nil {
		return math.NaN()
	}
	if _, err := binary.Decode(buffer[:n], binary.NativeEndian, &value); err != nil {
		return math.NaN()
	}
	enabled, running := float64(value.Enabled), float64(value.Running)
	if running == 0 || running < leastRunningShare*enabled {
		return math.NaN()
	}
	return math.Round(float64(value.Count) * enabled / running)
}

func (c counters) close() {
	for _, fd := range c {
		_ = unix.Close(fd)
	}
}

// Probe returns e in the form that this user may count, or an error that
// gives the cause and the remedy.
func (e Event) Probe() (Event, error) {
	e, err := e.usableForm(func(e Event) error {
		fd, err := e.open(unix.PerfBitDisabled)
		if err != nil {
			return err
		}
		return unix.Close(fd)
	})
	if err != nil {
		return e, explain(err)
	}
	return e, nil
}

// usableForm returns the first form of e that try can open.
func (e Event) usableForm(try func(Event) error) (Event, error) {
	form, err := e.permittedForm(try)
	if err != nil && e.Native != (NativeEvent{}) {
		e.Type = e.Native.Type
		e.Config = e.Native.Config
		e.Native = NativeEvent{}
		return e.permittedForm(try)
	}
	return form, err
}

// permittedForm leaves out the kernel if this user may not count it.
func (e Event) permittedForm(try func(Event) error) (Event, error) {
	err := try(e)
	if errors.Is(err, unix.EACCES) && !e.UserOnly && !e.inKernel() {
		e.UserOnly = true
		// EINVAL means that the event cannot leave out the kernel, so the lack of permission is the real cause.
		if userErr := try(e); !errors.Is(userErr, unix.EINVAL) {
			err = userErr
		}
	}
	return e, err
}

// inKernel reports whether e would read 0 with the kernel left out.
func (e Event) inKernel() bool {
	return e.Type == unix.PERF_TYPE_SOFTWARE &&
		(e.Config[0] == unix.PERF_COUNT_SW_CONTEXT_SWITCHES || e.Config[0] == unix.PERF_COUNT_SW_CPU_MIGRATIONS)
}

// explain converts an error of perf_event_open to its cause and its remedy.
func explain(err error) error {
	switch {
	case errors.Is(err, unix.EACCES):
		level, _ := os.ReadFile("/proc/sys/kernel/perf_event_paranoid")
		return fmt.Errorf("kernel.perf_event_paranoid is %s; lower it with `sysctl kernel.perf_event_paranoid=1`",
			strings.TrimSpace(string(level)))
	case errors.Is(err, unix.EPERM), errors.Is(err, unix.ENOSYS):
		return errors.New("perf_event_open is blocked; give the container CAP_PERFMON")
	case len(corePMUs(pmuRoot)) == 0:
		return errors.New("this machine exposes no PMU; use bare metal, or turn on the VM's virtual PMU")
	}
	return fmt.Errorf("this CPU does not count it (%w); `perf list` shows what it does", err)
}

// Schedule splits events into sets that the hardware of cpus can count at
// once, so that rounds can take turns and no count has to be scaled.
func Schedule(events []Event, cpus []int) [][]Event {
	sets := make(chan [][]Event)
	go func() {
		// The thread is pinned, so it stays locked and ends with the goroutine.
		runtime.LockOSThread()
		_ = new(server).pin(cpus)
		sets <- pack(events, countTogether)
	}()
	return <-sets
}

// countTogether reports whether the hardware counts all the events at once. It counts them for a moment, because
// the kernel may open a set of events and then never run it.
func countTogether(events []Event) bool {
	c := openAll(events, 0)
	defer c.close()
	for start := time.Now(); time.Since(start) < time.Millisecond; {
		continue
	}
	return !slices.ContainsFunc(c.read(), math.IsNaN)
}

// pack puts each event in the first set that still fits with it.
func pack(events []Event, fits func([]Event) bool) (sets [][]Event) {
	for _, e := range events {
		i := slices.IndexFunc(sets, func(set []Event) bool { return fits(append(slices.Clip(set), e)) })
		if i < 0 {
			i = len(sets)
			sets = append(sets, nil)
		}
		sets[i] = append(sets[i], e)
	}
	return sets
}

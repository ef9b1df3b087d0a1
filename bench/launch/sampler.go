//go:build linux

package launch

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Profile holds the samples that a timer took of a process and its descendants.
type Profile struct {
	Samples []Sample
	// Spaces holds the code that processes had mapped, oldest first.
	Spaces [][]Mapping
	// Lost counts the samples that found the buffer full.
	Lost int
	// Weight is how many periods each sample stands for. It is 1 unless [Spec.MostSamples] was reached.
	Weight int
	// UserOnly says that time in the kernel gave no samples.
	UserOnly bool
}

// A Mapping is a piece of a file in a process's memory.
type Mapping struct {
	Start, Size, Offset uint64
	Path                string
}

// Locate returns the file that an address of a process is in, and the offset there.
func Locate(space []Mapping, address uint64) (path string, offset uint64, ok bool) {
	for _, m := range slices.Backward(space) {
		if address-m.Start < m.Size {
			return m.Path, address - m.Start + m.Offset, true
		}
	}
	return "", 0, false
}

// A Sample is the state of a thread in user space.
type Sample struct {
	// Space indexes the profile's Spaces.
	Space int
	// Process and Thread are the kernel's IDs, which are equal for a main thread.
	Process, Thread uint32
	// Skipped counts the periods that the thread spent in the kernel since its last
	// sample. It is 0 unless the profile is UserOnly.
	Skipped int
	// InKernel says that the kernel was working for the thread. PC is 0 if the thread had no state in user space.
	InKernel bool
	// PC, SP and FP are the instruction, stack and frame pointers, and LR the link register.
	PC, SP, FP, LR uint64
	// Stack is the memory from SP up, as far as it was copied.
	Stack []byte
}

const (
	stackCopy = 16 << 10
	// A ring must hold what arrives between two drains. An ordinary user may
	// always lock leastRing for each CPU.
	mostRing, leastRing = 4 << 20, 512 << 10
	drainPeriod         = 2 * time.Millisecond
)

// sampledRegisters is the mask, as in asm/perf_regs.h, of FP, any LR, SP and PC,
// which arrive in that order. It is 0 where stacks cannot be followed.
var sampledRegisters = map[string]uint64{"amd64": 0b111 << 6, "arm64": 0b1111 << 29}[runtime.GOARCH]

// A sampler has a ring for each CPU, since the kernel refuses one ring for an
// inherited event on all of them.
type sampler struct {
	fds      counters
	rings    [][]byte
	records  []record
	period   time.Duration
	userOnly bool
	thinning thinning
}

// A thinning keeps an even share of the samples of a long execution, each of which holds a copy of a stack.
type thinning struct {
	// most is the number of samples to keep, or 0 for no limit. One in 1<<halvings of the seen samples is kept.
	most, seen, halvings int
}

// add takes one more record, unless it is a sample that is thinned out.
func (t *thinning) add(records []record, r record) []record {
	if r.kind != unix.PERF_RECORD_SAMPLE {
		return append(records, r)
	}
	t.seen++
	if t.seen%(1<<t.halvings) != 0 {
		return records
	}
	records = append(records, r)
	if t.most == 0 || t.seen>>t.halvings <= t.most {
		return records
	}
	t.halvings++
	samples := 0
	return slices.DeleteFunc(records, func(r record) bool {
		if r.kind != unix.PERF_RECORD_SAMPLE {
			return false
		}
		samples++
		return samples%2 == 1
	})
}

// A record is a message from the kernel's ring buffer. Its body lacks the header.
type record struct {
	kind uint32
	misc uint16
	time uint64
	body []byte
}

func timerEvent() Event {
	return Event{Name: "cpu-clock", Type: unix.PERF_TYPE_SOFTWARE, Config: [3]uint64{unix.PERF_COUNT_SW_CPU_CLOCK}}
}

// CanSample returns an error with the cause and the remedy if [Spec.SamplePeriod] cannot work here.
func CanSample() error {
	_, err := timerEvent().Probe()
	return err
}

// openSampler samples what the calling thread forks, from its exec on.
func openSampler(period time.Duration) (*sampler, error) {
	var cpus unix.CPUSet
	event, err := timerEvent().Probe()
	if err != nil {
		return nil, err
	}
	if err := unix.SchedGetaffinity(0, &cpus); err != nil {
		return nil, err
	}
	attr := event.attributes(unix.PerfBitDisabled | unix.PerfBitInherit | unix.PerfBitEnableOnExec |
		unix.PerfBitMmap | unix.PerfBitComm | unix.PerfBitCommExec | unix.PerfBitTask | unix.PerfBitSampleIDAll)
	attr.Sample = uint64(period)
	attr.Sample_type = unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME
	if sampledRegisters != 0 {
		attr.Sample_type |= unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER
		attr.Sample_regs_user = sampledRegisters
		attr.Sample_stack_user = stackCopy
	}
	if event.UserOnly {
		// Neither a wait for the CPU nor time in the kernel has samples. Records of switches tell them apart.
		attr.Bits |= unix.PerfBitContextSwitch
	}
	for size := mostRing; size >= leastRing; size /= 2 {
		s := &sampler{period: period, userOnly: event.UserOnly}
		err = s.addRings(&attr, &cpus, size)
		if err == nil {
			return s, nil
		}
		s.close()
	}
	return nil, fmt.Errorf("sampling: %w; raise kernel.perf_event_mlock_kb, or stop other profilers", err)
}

func (s *sampler) addRings(attr *unix.PerfEventAttr, cpus *unix.CPUSet, size int) error {
	for cpu := 0; len(s.rings) < cpus.Count(); cpu++ {
		if !cpus.IsSet(cpu) {
			continue
		}
		if err := s.addRing(attr, cpu, size); err != nil {
			return err
		}
	}
	return nil
}

func (s *sampler) addRing(attr *unix.PerfEventAttr, cpu, size int) error {
	fd, err := unix.PerfEventOpen(attr, 0, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return err
	}
	s.fds = append(s.fds, fd)
	ring, err := unix.Mmap(fd, 0, os.Getpagesize()+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err == nil {
		s.rings = append(s.rings, ring)
	}
	return err
}

func (s *sampler) close() {
	for _, ring := range s.rings {
		_ = unix.Munmap(ring)
	}
	s.fds.close()
}

// follow empties the rings until the returned function is called.
func (s *sampler) follow() (finish func() *Profile) {
	done := make(chan struct{})
	finished := make(chan *Profile)
	go func() {
		tick := time.Tick(drainPeriod)
		for {
			select {
			case <-tick:
				s.drain()
			case <-done:
				s.drain()
				finished <- s.profile()
				return
			}
		}
	}()
	return func() *Profile {
		close(done)
		defer s.close()
		return <-finished
	}
}

var native = binary.NativeEndian

// drain moves the waiting records from the rings to s.records.
func (s *sampler) drain() {
	var whole []byte
	for _, ring := range s.rings {
		page := (*unix.PerfEventMmapPage)(unsafe.Pointer(&ring[0]))
		data := ring[os.Getpagesize():]
		head := atomic.LoadUint64(&page.Data_head)
		tail := page.Data_tail
		for tail < head {
			// A record may wrap around the end of the ring, but never within its header.
			rest := data[tail%uint64(len(data)):]
			size := int(native.Uint16(rest[headerSizeAt:]))
			beforeEnd := min(size, len(rest))
			whole = append(whole[:0], rest[:beforeEnd]...)
			whole = append(whole, data[:size-beforeEnd]...)
			s.records = s.thinning.add(s.records, parseRecord(whole))
			tail += uint64(size)
		}
		atomic.StoreUint64(&page.Data_tail, tail)
	}
}

// These are the offsets of the fields in struct perf_event_header, and its length.
const headerMiscAt, headerSizeAt, headerLength = 4, 6, 8

// parseRecord copies a record, so that the caller may use its buffer again.
func parseRecord(whole []byte) record {
	r := record{kind: native.Uint32(whole), misc: native.Uint16(whole[headerMiscAt:])}
	body := whole[headerLength:]
	if r.kind == unix.PERF_RECORD_SAMPLE {
		r.time = native.Uint64(body[sampleTimeAt:])
		body = withoutUnusedStack(body)
	} else {
		// Every other record ends with its time.
		r.time = native.Uint64(body[len(body)-8:])
	}
	r.body = bytes.Clone(body)
	return r
}

// These are offsets in a sample's body, which starts with the sampled address. The kind of its registers
// is 0 if none follow. After the registers come the size of the room for the stack, that room, and the
// number of its bytes that were filled.
const (
	sampleProcessAt = 8
	sampleThreadAt  = 12
	sampleTimeAt    = 16
	registerKindAt  = 24
	registersAt     = 32
)

func hasRegisters(body []byte) bool {
	return len(body) >= registersAt && native.Uint64(body[registerKindAt:]) != unix.PERF_SAMPLE_REGS_ABI_NONE
}

// stackAt returns the offset of the stack in a sample's body, or the body's length if it has no stack.
func stackAt(body []byte) int {
	if !hasRegisters(body) {
		return len(body)
	}
	return registersAt + 8*bits.OnesCount64(sampledRegisters) + 8
}

func withoutUnusedStack(body []byte) []byte {
	if at := stackAt(body); at < len(body) {
		return body[:at+int(native.Uint64(body[len(body)-8:]))]
	}
	return body
}

func decodeSample(r record) Sample {
	s := Sample{InKernel: r.misc&unix.PERF_RECORD_MISC_CPUMODE_MASK != unix.PERF_RECORD_MISC_USER}
	s.Process = native.Uint32(r.body[sampleProcessAt:])
	s.Thread = native.Uint32(r.body[sampleThreadAt:])
	count := bits.OnesCount64(sampledRegisters)
	if count == 0 || !hasRegisters(r.body) {
		if !s.InKernel {
			s.PC = native.Uint64(r.body)
		}
		return s
	}
	register := func(i int) uint64 { return native.Uint64(r.body[registersAt+8*i:]) }
	s.FP = register(0)
	s.SP = register(count - 2)
	s.PC = register(count - 1)
	s.Stack = r.body[stackAt(r.body):]
	if count > 3 {
		s.LR = register(1)
	}
	return s
}

// threadClocks measures, by thread, the CPU time from one sample to the next.
type threadClocks map[uint32]threadClock

type threadClock struct {
	// since is when the thread was last sampled or given a CPU. Ran is its CPU time between its last sample and
	// then.
	since uint64
	ran   time.Duration
}

func (clocks threadClocks) switched(thread uint32, r record) {
	ran := clocks[thread].ran
	if r.misc&unix.PERF_RECORD_MISC_SWITCH_OUT != 0 {
		ran = clocks.lap(thread, r.time)
	}
	clocks[thread] = threadClock{r.time, ran}
}

// lap returns a running thread's CPU time since its last lap.
func (clocks threadClocks) lap(thread uint32, now uint64) time.Duration {
	clock, known := clocks[thread]
	clocks[thread] = threadClock{since: now}
	if !known {
		return 0
	}
	return clock.ran + time.Duration(now-clock.since)
}

// profile replays the records of all CPUs in order, to know what each process
// had mapped at each of its samples.
func (s *sampler) profile() *Profile {
	slices.SortStableFunc(s.records, func(a, b record) int { return cmp.Compare(a.time, b.time) })
	// Space 0 is empty. A process has it just after exec.
	p := &Profile{Spaces: [][]Mapping{nil}, UserOnly: s.userOnly, Weight: 1 << s.thinning.halvings}
	spaces := map[uint32]int{}
	clocks := threadClocks{}
	for _, r := range s.records {
		word := func(i int) uint64 { return native.Uint64(r.body[8*i:]) }
		// Except in a sample and a count of lost samples, the body starts with the ID of the process.
		// The second ID is the parent's in a fork, and the thread's in a switch.
		pid := native.Uint32(r.body)
		secondID := native.Uint32(r.body[4:])
		switch r.kind {
		case unix.PERF_RECORD_SAMPLE:
			sample := decodeSample(r)
			sample.Space = spaces[sample.Process]
			if s.userOnly {
				periods := (clocks.lap(sample.Thread, r.time) + s.period/2) / s.period
				sample.Skipped = max(0, int(periods)-1)
			}
			p.Samples = append(p.Samples, sample)
		case unix.PERF_RECORD_MMAP:
			const pathAt = 32
			path := unix.ByteSliceToString(r.body[pathAt:])
			mapping := Mapping{Start: word(1), Size: word(2), Offset: word(3), Path: path}
			p.Spaces = append(p.Spaces, append(slices.Clip(p.Spaces[spaces[pid]]), mapping))
			spaces[pid] = len(p.Spaces) - 1
		case unix.PERF_RECORD_FORK:
			spaces[pid] = spaces[secondID]
		case unix.PERF_RECORD_COMM:
			if r.misc&unix.PERF_RECORD_MISC_COMM_EXEC != 0 {
				delete(spaces, pid)
			}
		case unix.PERF_RECORD_SWITCH:
			clocks.switched(secondID, r)
		case unix.PERF_RECORD_LOST:
			p.Lost += int(word(1))
		}
	}
	return p
}

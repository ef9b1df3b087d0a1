//go:build linux

package launch

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/internal/cpulist"
	"github.com/optbench/optbench/internal/suggest"
)

const pmuRoot = "/sys/bus/event_source/devices"

// An Event is something that perf_event_open can count.
type Event struct {
	Name     string
	Type     uint32
	Config   [3]uint64 // config, config1 and config2
	UserOnly bool
	// Period, unless 0, interrupts the program after every so many events, as a
	// profiler would. The samples go nowhere.
	Period uint64
	// Native, unless zero, is the same event for a kernel that refuses this spelling. See [Event.Probe].
	Native NativeEvent
}

// A NativeEvent is an event in the terms of one PMU.
type NativeEvent struct {
	Type   uint32
	Config [3]uint64
}

// DefaultEvents names what is counted unless the user chooses.
var DefaultEvents = []string{
	"cycles", "instructions", "branches", "branch-misses", "cache-misses", "L1-icache-load-misses", "iTLB-load-misses",
}

// ErrNoPMU marks a well-formed event whose PMU this machine lacks.
var ErrNoPMU = errors.New("this machine has no such PMU")

// These tables give perf's names for the generic events. Each is in the order of its enum in linux/perf_event.h.
var (
	hardwareEvents = [][]string{
		{"cycles", "cpu-cycles"}, {"instructions"}, {"cache-references"}, {"cache-misses"},
		{"branches", "branch-instructions"}, {"branch-misses"}, {"bus-cycles"},
		{"stalled-cycles-frontend"}, {"stalled-cycles-backend"}, {"ref-cycles"},
	}
	softwareEvents = [][]string{
		{"cpu-clock"}, {"task-clock"}, {"page-faults", "faults"}, {"context-switches", "cs"},
		{"cpu-migrations", "migrations"}, {"minor-faults"}, {"major-faults"},
		{"alignment-faults"}, {"emulation-faults"},
	}
	caches = []string{"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"}
	// cacheOperations names the accesses and the misses of each operation.
	cacheOperations = [][2]string{
		{"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"},
	}
)

// genericEvents returns the events that perf knows on any CPU, by their names.
func genericEvents() map[string]Event {
	events := map[string]Event{}
	add := func(kind uint32, config int, names ...string) {
		for _, name := range names {
			events[name] = Event{Type: kind, Config: [3]uint64{uint64(config)}}
		}
	}
	for id, names := range hardwareEvents {
		add(unix.PERF_TYPE_HARDWARE, id, names...)
	}
	for id, names := range softwareEvents {
		add(unix.PERF_TYPE_SOFTWARE, id, names...)
	}
	for id, cache := range caches {
		for operation, names := range cacheOperations {
			for result, name := range names {
				// The cache, the operation and the result take one byte each.
				add(unix.PERF_TYPE_HW_CACHE, id|operation<<8|result<<16, cache+"-"+name)
			}
		}
	}
	return events
}

// ParseEvent reads an event as perf spells it: "cycles", "r01c4", "msr/tsc/"
// or "cpu/event=0xc4,umask=0x20/", with ":u" for user space alone. On a hybrid
// processor, cpu chooses the kind of core.
func ParseEvent(name string, cpu int) (Event, error) { return parseEvent(pmuRoot, name, cpu) }

func parseEvent(root, name string, cpu int) (Event, error) {
	text, userOnly := strings.CutSuffix(name, ":u")
	if strings.HasSuffix(text, "/u") {
		text = strings.TrimSuffix(text, "u")
		userOnly = true
	}
	e, err := lookUpEvent(root, text, cpu)
	e.Name = name
	e.UserOnly = userOnly
	return e, err
}

func lookUpEvent(root, text string, cpu int) (Event, error) {
	c := coreOf(root, cpu)
	if pmu, terms, ok := strings.Cut(text, "/"); ok {
		return eventOfPMU(c, filepath.Join(root, pmu), strings.TrimSuffix(terms, "/"))
	}
	hybrid := c.hybridType()
	generic := genericEvents()
	if e, ok := generic[text]; ok {
		if e.Type != unix.PERF_TYPE_SOFTWARE && hybrid != 0 {
			// The upper half of a generic event's config names its PMU.
			e.Config[0] |= uint64(hybrid) << 32
			e.Native = c.native(text)
		}
		return e, nil
	}
	if digits, ok := strings.CutPrefix(text, "r"); ok {
		if config, err := strconv.ParseUint(strings.TrimPrefix(digits, "0x"), 16, 64); err == nil {
			return Event{Type: max(hybrid, unix.PERF_TYPE_RAW), Config: [3]uint64{config}}, nil
		}
	}
	return listedEvent(root, c, text)
}

// listedEvent returns the event that a PMU lists under a name in sysfs.
func listedEvent(root string, c core, text string) (Event, error) {
	// listing holds the folders of the PMUs that list it.
	var listing []string
	found, _ := filepath.Glob(filepath.Join(root, "*", "events", text))
	for _, file := range found {
		listing = append(listing, filepath.Dir(filepath.Dir(file)))
	}
	isOfCore := func(dir string) bool { return dir == c.pmu || slices.Contains(c.others, dir) }
	switch {
	case slices.ContainsFunc(listing, isOfCore):
		return c.event(text)
	case len(listing) == 1:
		return pmuEvent(listing[0], text)
	case len(listing) > 1:
		return Event{}, fmt.Errorf("several PMUs count %s; name one, as in %s/%[1]s/", text, filepath.Base(listing[0]))
	}
	return Event{}, fmt.Errorf("%s; give a CPU's own events by number, as rNNNN or cpu/event=N,umask=N/",
		suggest.Unknown("event", text, slices.Sorted(maps.Keys(genericEvents()))))
}

// eventOfPMU reads an event that names the PMU in dir. The name cpu stands for the core's own, whatever that is called.
func eventOfPMU(c core, dir, terms string) (Event, error) {
	if filepath.Base(dir) == "cpu" && c.pmu != "" {
		return c.event(terms)
	}
	e, err := pmuEvent(dir, terms)
	if err == nil && slices.Contains(c.others, dir) {
		return Event{}, c.countedElsewhere(dir)
	}
	return e, err
}

// pmuType returns the number by which the kernel knows the PMU in dir.
func pmuType(dir string) (uint32, error) {
	kind, err := strconv.ParseUint(readLine(dir, "type"), 10, 32)
	if err != nil || dir == "" {
		return 0, fmt.Errorf("%w: %s; `perf list` shows what it counts", ErrNoPMU, filepath.Base(dir))
	}
	return uint32(kind), nil
}

// pmuEvent assembles an event from the terms that the PMU in dir describes.
func pmuEvent(dir, terms string) (Event, error) {
	kind, err := pmuType(dir)
	if err != nil {
		return Event{}, err
	}
	e := Event{Type: kind}
	for queue := strings.Split(terms, ","); len(queue) > 0; queue = queue[1:] {
		term, value, hasValue := strings.Cut(queue[0], "=")
		if alias := readLine(dir, "events", term); alias != "" && !hasValue {
			queue = append(queue, strings.Split(alias, ",")...)
			continue
		}
		if !hasValue {
			value = "1"
		}
		if err := e.setTerm(dir, term, value); err != nil {
			return Event{}, fmt.Errorf("event %s/%s/: %w", filepath.Base(dir), terms, err)
		}
	}
	return e, nil
}

// setTerm spreads a value over the bits that its format gives, such as
// "config:0-7,32-35".
func (e *Event) setTerm(dir, term, text string) error {
	words := []string{"config", "config1", "config2"}
	format := readLine(dir, "format", term)
	if slices.Contains(words, term) {
		format = term + ":0-63"
	}
	word, ranges, _ := strings.Cut(format, ":")
	index := slices.Index(words, word)
	bits, err := cpulist.Parse(ranges)
	if index < 0 || err != nil {
		return fmt.Errorf("the PMU has no event or term %q", term)
	}
	value, err := strconv.ParseUint(text, 0, len(bits))
	if err != nil {
		return fmt.Errorf("%s takes a number of %d bits, not %q", term, len(bits), text)
	}
	for i, bit := range bits {
		e.Config[index] |= (value >> i & 1) << bit
	}
	return nil
}

// readLine returns a sysfs file's value, or "" if there is none.
func readLine(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(path...))
	return strings.TrimSpace(string(text))
}

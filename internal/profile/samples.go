// Package profile turns samples and traces into the files that compilers and
// linkers read.
package profile

import (
	"bufio"
	"cmp"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Jump is an ordered pair of places in a file.
type Jump struct{ From, To uint64 }

// Outside stands for a place in another file.
const Outside = math.MaxUint64

// Samples holds the samples that fell in one executable or library. Places are offsets in its file, so they do not
// depend on where a process loaded it.
type Samples struct {
	// Path is the file's name when it ran. BuildID is empty if unknown.
	Path, BuildID string
	// Count is the sum of Addresses.
	Count     uint64
	Addresses map[uint64]uint64
	// Ranges counts the stretches of code that ran straight through, both ends included. Branches counts the jumps that
	// were taken. Both are empty without branch records.
	Ranges, Branches map[Jump]uint64
	// stacks holds the call stacks whose innermost frame is in this file. Only ReadStacks adds them.
	stacks []stackSample
}

// A Recording holds the samples of any number of perf.data files.
type Recording struct {
	// Count includes samples in no file.
	Count uint64
	Files []*Samples
}

// ScriptOptions make `perf script` print what ReadScript reads.
func ScriptOptions(branches bool) []string {
	fields := "pid,ip"
	if branches {
		fields += ",brstack"
	}
	return []string{"--show-mmap-events", "--show-task-events", "--hide-call-graph", "-F", fields}
}

// ParseBuildIDs reads the output of `perf buildid-list`, and returns IDs by path.
func ParseBuildIDs(text string) map[string]string {
	ids := map[string]string{}
	for line := range strings.Lines(text) {
		if id, path, ok := strings.Cut(strings.TrimSpace(line), " "); ok {
			ids[strings.TrimSpace(path)] = id
		}
	}
	return ids
}

type mapping struct {
	start, size, offset uint64
	file                *Samples
}

// An addressSpace lists a process's mappings, oldest first.
type addressSpace []mapping

func (s addressSpace) find(address uint64) (*Samples, uint64) {
	for _, m := range slices.Backward(s) {
		if address-m.start < m.size {
			return m.file, address - m.start + m.offset
		}
	}
	return nil, Outside
}

var (
	mmapEvent = regexp.MustCompile(
		`^PERF_RECORD_MMAP2? (-?\d+)/-?\d+: \[(\w+)\((\w+)\) @ (\w+)(?: <(\w+)>)?[^\]]*\]: (\S+) (.*)`,
	)
	forkEvent = regexp.MustCompile(`^PERF_RECORD_FORK\((\d+):\d+\):\((\d+):`)
	execEvent = regexp.MustCompile(`^PERF_RECORD_COMM exec: .*:(\d+)/\d+$`)
)

// processes maps a process ID, as perf prints it, to the process's mappings.
type processes map[string]addressSpace

// follow reads the output of `perf script`, and keeps track of each process's mappings.
// It passes every line that is not an event to other.
func (r *Recording) follow(script io.Reader, ids map[string]string, other func(line string, all processes)) error {
	const longestLine = 1 << 20
	all := processes{}
	lines := bufio.NewScanner(script)
	lines.Buffer(nil, longestLine)
	for lines.Scan() {
		_, event, _ := strings.Cut(strings.TrimSpace(lines.Text()), " ")
		if strings.HasPrefix(event, "PERF_RECORD_") {
			r.applyEvent(event, ids, all)
		} else {
			other(lines.Text(), all)
		}
	}
	return lines.Err()
}

// applyEvent updates the mappings after an mmap, a fork or an exec. It ignores other events.
func (r *Recording) applyEvent(event string, ids map[string]string, all processes) {
	if m := mmapEvent.FindStringSubmatch(event); m != nil {
		pid, start, size, offset, buildID, protection, path := m[1], m[2], m[3], m[4], m[5], m[6], m[7]
		if !strings.Contains(protection, "x") {
			return
		}
		file := r.file(strings.TrimSuffix(path, " (deleted)"), cmp.Or(buildID, ids[path]))
		all[pid] = append(all[pid], mapping{hexadecimal(start), hexadecimal(size), hexadecimal(offset), file})
	} else if m := forkEvent.FindStringSubmatch(event); m != nil {
		child, parent := m[1], m[2]
		all[child] = slices.Clone(all[parent])
	} else if m := execEvent.FindStringSubmatch(event); m != nil {
		delete(all, m[1])
	}
}

// ReadScript adds one perf.data file, as printed under ScriptOptions. ids holds
// the build IDs that its mmap events lack. Lines of other kinds are ignored.
func (r *Recording) ReadScript(script io.Reader, ids map[string]string) error {
	return r.follow(script, ids, func(line string, all processes) {
		if fields := strings.Fields(line); len(fields) > 1 && isPID(fields[0]) {
			r.addSample(all[fields[0]], fields[1:])
		}
	})
}

func isPID(text string) bool {
	_, err := strconv.Atoi(text)
	return err == nil
}

// branchRecord returns the addresses of a record such as 0x10/0x20/P/-/-/0.
func branchRecord(text string) Jump {
	from, rest, _ := strings.Cut(text, "/")
	to, _, _ := strings.Cut(rest, "/")
	return Jump{hexadecimal(from), hexadecimal(to)}
}

// hexadecimal returns Outside for anything but a number.
func hexadecimal(text string) uint64 {
	n, err := strconv.ParseUint(strings.TrimPrefix(text, "0x"), 16, 64)
	if err != nil {
		return Outside
	}
	return n
}

func (r *Recording) file(path, id string) *Samples {
	for _, s := range r.Files {
		if s.BuildID == id && s.Path == path {
			return s
		}
	}
	s := &Samples{
		Path:      path,
		BuildID:   id,
		Addresses: map[uint64]uint64{},
		Ranges:    map[Jump]uint64{},
		Branches:  map[Jump]uint64{},
	}
	r.Files = append(r.Files, s)
	return s
}

// addSample takes an address, then branch records from the newest to the oldest.
func (r *Recording) addSample(space addressSpace, fields []string) {
	if hexadecimal(fields[0]) == Outside {
		return
	}
	r.Count++
	if file, offset := space.find(hexadecimal(fields[0])); file != nil {
		file.Count++
		file.Addresses[offset]++
	}
	// The code ran straight from each branch's target to the source of the next newer branch.
	var newerFile *Samples
	var newerFrom uint64
	for _, record := range fields[1:] {
		branch := branchRecord(record)
		fromFile, from := space.find(branch.From)
		if file, to := space.find(branch.To); file != nil {
			if file == newerFile && to <= newerFrom {
				file.Ranges[Jump{to, newerFrom}]++
			}
			if file == fromFile {
				file.Branches[Jump{from, to}]++
			} else {
				file.Branches[Jump{Outside, to}]++
			}
		}
		newerFile, newerFrom = fromFile, from
	}
}

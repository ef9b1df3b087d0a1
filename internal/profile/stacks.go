package profile

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A stackSample is a call stack, leaf first, and the branches that led to it,
// newest first. Places are offsets in the leaf's file, or Outside.
type stackSample struct {
	frames   []uint64
	branches []Jump
}

// StackOptions make `perf script` print what ReadStacks reads.
func StackOptions() []string {
	// Without --no-inline, a newer perf adds a frame for each inlined call, which names no file.
	return []string{"--show-mmap-events", "--show-task-events", "--no-inline", "-F", "pid,ip,dso,brstack"}
}

var (
	frameLine = regexp.MustCompile(`^\t\s*([0-9a-f]+) \((.*)\)$`)
	// namedBranch is a branch record with a file's name after each address.
	namedBranch = regexp.MustCompile(`(0x[0-9a-f]+) ?(?:\(.*?\))?/(0x[0-9a-f]+)`)
)

// A printedSample is a stackSample as perf printed it, with the mappings that its process had then.
type printedSample struct {
	space    addressSpace
	frames   []printedFrame
	branches []Jump
}

// A printedFrame is a place in a file. Some versions of perf, such as 6.1, print its offset, and others its address.
type printedFrame struct {
	place uint64
	path  string
}

// ReadStacks is ReadScript for samples with both call stacks and branch
// records, as printed under StackOptions.
func (r *Recording) ReadStacks(script io.Reader, ids map[string]string) error {
	var samples []printedSample
	var next printedSample
	err := r.follow(script, ids, func(line string, all processes) {
		if pid := strings.TrimSpace(line); isPID(pid) {
			next = printedSample{space: all[pid]}
			r.Count++
		} else if m := frameLine.FindStringSubmatch(line); m != nil {
			next.frames = append(next.frames, printedFrame{hexadecimal(m[1]), m[2]})
		} else if records := namedBranch.FindAllStringSubmatch(line, -1); records != nil && next.frames != nil {
			for _, m := range records {
				next.branches = append(next.branches, Jump{hexadecimal(m[1]), hexadecimal(m[2])})
			}
			samples = append(samples, next)
			next = printedSample{}
		}
	})
	asOffsets := printsOffsets(samples)
	for _, sample := range samples {
		sample.addToLeaf(asOffsets)
	}
	return err
}

// addToLeaf adds a sample to the file of its first frame, if that is known.
func (s printedSample) addToLeaf(asOffsets bool) {
	leaf, _ := s.space.findFrame(s.frames[0], asOffsets)
	if leaf == nil {
		return
	}
	var sample stackSample
	for _, frame := range s.frames {
		file, offset := s.space.findFrame(frame, asOffsets)
		if file != leaf {
			offset = Outside
		}
		sample.frames = append(sample.frames, offset)
	}
	for _, b := range s.branches {
		sample.branches = append(sample.branches, Jump{s.space.within(leaf, b.From), s.space.within(leaf, b.To)})
	}
	leaf.Count++
	leaf.Addresses[sample.frames[0]]++
	leaf.stacks = append(leaf.stacks, sample)
}

// printsOffsets reports whether the frames of one script are offsets. In a large program that is not
// position-independent, a number can be read either way. But branch records are always addresses, and a
// sample falls just after the target of its newest one, so each sample votes for the nearer reading.
func printsOffsets(samples []printedSample) bool {
	votes := 0
	for _, s := range samples {
		file, target := s.space.find(s.branches[0].To)
		if file == nil || file.Path != s.frames[0].path {
			continue
		}
		// A reading that is impossible is Outside, and so the farther one.
		distance := func(offset uint64) uint64 { return max(offset, target) - min(offset, target) }
		_, ifAddress := s.space.atAddress(s.frames[0])
		_, ifOffset := s.space.atOffset(s.frames[0])
		votes += cmp.Compare(distance(ifAddress), distance(ifOffset))
	}
	return votes > 0
}

// findFrame is like find, for a frame. If the frame's place could be an address or an offset, asOffset decides.
func (s addressSpace) findFrame(frame printedFrame, asOffset bool) (*Samples, uint64) {
	first, second := s.atAddress, s.atOffset
	if asOffset {
		first, second = second, first
	}
	if file, offset := first(frame); file != nil {
		return file, offset
	}
	return second(frame)
}

func (s addressSpace) atAddress(frame printedFrame) (*Samples, uint64) {
	if file, offset := s.find(frame.place); file != nil && file.Path == frame.path {
		return file, offset
	}
	return nil, Outside
}

func (s addressSpace) atOffset(frame printedFrame) (*Samples, uint64) {
	for _, m := range slices.Backward(s) {
		if m.file.Path == frame.path && frame.place-m.offset < m.size {
			return m.file, frame.place
		}
	}
	return nil, Outside
}

func (s addressSpace) within(file *Samples, address uint64) uint64 {
	if found, offset := s.find(address); found == file {
		return offset
	}
	return Outside
}

// Trace returns the stacks of the binary at path as a script for llvm-profgen, at link-time addresses. The script that
// perf prints will not do, because llvm-profgen keeps one load address for all processes, and reads every frame as
// an address.
func Trace(path string, files ...*Samples) ([]byte, error) {
	s, err := newSymbolizer(path)
	if err != nil {
		return nil, err
	}
	// To llvm-profgen, any address that is not code is in another binary.
	const notCode = 1
	address := func(offset uint64) uint64 {
		if a := s.address(offset); a != Outside {
			return a
		}
		return notCode
	}
	counts := map[string]int{}
	for _, file := range files {
		for _, sample := range file.stacks {
			var text strings.Builder
			for _, frame := range sample.frames {
				fmt.Fprintf(&text, "\t%x\n", address(frame))
			}
			for _, b := range sample.branches {
				fmt.Fprintf(&text, " %#x/%#x/P/-/-/0", address(b.From), address(b.To))
			}
			counts[text.String()]++
		}
	}
	var out bytes.Buffer
	for _, text := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&out, "%d\n%s\n", counts[text], text)
	}
	return out.Bytes(), nil
}

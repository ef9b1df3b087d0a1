package profile

import (
	"bytes"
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
	return []string{"--show-mmap-events", "--show-task-events", "-F", "pid,ip,dso,brstack"}
}

var (
	frameLine = regexp.MustCompile(`^\t\s*([0-9a-f]+) \((.*)\)$`)
	// namedBranch is a branch record with a file's name after each address.
	namedBranch = regexp.MustCompile(`(0x[0-9a-f]+) ?(?:\(.*?\))?/(0x[0-9a-f]+)`)
)

// ReadStacks is ReadScript for samples with both call stacks and branch
// records, as printed under StackOptions.
func (r *Recording) ReadStacks(script io.Reader, ids map[string]string) error {
	var space addressSpace
	var leaf *Samples
	var frames []uint64
	return r.follow(script, ids, func(line string, processes map[string]addressSpace) {
		if pid := strings.TrimSpace(line); isPID(pid) {
			space, leaf, frames = processes[pid], nil, nil
			r.Count++
		} else if m := frameLine.FindStringSubmatch(line); m != nil {
			file, offset := space.findFrame(hexadecimal(m[1]), m[2])
			if frames == nil {
				leaf = file
			} else if file != leaf {
				offset = Outside
			}
			frames = append(frames, offset)
		} else if records := namedBranch.FindAllStringSubmatch(line, -1); records != nil && leaf != nil {
			sample := stackSample{frames: frames}
			for _, m := range records {
				sample.branches = append(
					sample.branches,
					Jump{space.within(leaf, hexadecimal(m[1])), space.within(leaf, hexadecimal(m[2]))},
				)
			}
			leaf.Count++
			leaf.Addresses[frames[0]]++
			leaf.stacks = append(leaf.stacks, sample)
		}
	})
}

// findFrame is find for a frame, which some versions of perf, such as 6.1,
// print as an offset in the named file, and others as an address.
func (s addressSpace) findFrame(place uint64, path string) (*Samples, uint64) {
	if file, offset := s.find(place); file != nil && file.Path == path {
		return file, offset
	}
	for _, m := range slices.Backward(s) {
		if m.file.Path == path && place-m.offset < m.size {
			return m.file, place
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

// Trace gives the stacks of the binary at path as a script for llvm-profgen, at
// link-time addresses. perf's own will not do: llvm-profgen keeps one load
// address for all processes, and takes every frame for an address.
func Trace(path string, files ...*Samples) ([]byte, error) {
	s, err := newSymbolizer(path)
	if err != nil {
		return nil, err
	}
	// To llvm-profgen, any address that is not code is in another binary.
	address := func(offset uint64) uint64 {
		if a := s.address(offset); a != Outside {
			return a
		}
		return 1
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

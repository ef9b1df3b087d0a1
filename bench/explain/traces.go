//go:build linux

package explain

import (
	"cmp"
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/profile"
	"github.com/optbench/optbench/results"
)

// Names of time that is in no function.
const (
	kernel       = "[kernel]"
	libraryStubs = "[calls into libraries]"
	lostCallers  = "[callers unknown]"
	unknownCode  = "[unknown]"
)

// An image is a file whose code ran.
type image struct {
	number int
	// path is where the cache holds it, if own says that the build made it.
	path string
	own  bool
	// Binary is nil if it cannot be read.
	*profile.Binary
	// anonymous names its code that has no symbol.
	anonymous string
}

// A function is one of the source, as both builds know it.
type function struct {
	name string
	results.Place
}

// A frame is a function on a stack.
type frame struct {
	function
	// at is the line that it has reached, and site the loop around that.
	at   results.Place
	site site
	// own is false for the code of libraries, templates of the standard one included.
	own, inlined bool
	// phase and sharesTimer are what [timing.at] says of the place that it has reached.
	phase       phase
	sharesTimer bool
	code
}

// code is a place in an image.
type code struct {
	image   *image
	address uint64
}

// A trace is a stack that was sampled, outermost frame first.
type trace struct {
	frames []*frame
	// owner indexes the frame that is charged with the time: the innermost of
	// the workload's own, or else the first.
	owner int
	// cut says that outer frames are missing.
	cut bool
	// phase is timed, paused, untimed or unknown.
	phase phase
	// time is the seconds of all executions together.
	time float64
}

// image opens a file that a process has mapped, which must still be in place.
func (s *side) image(path string) *image {
	if im := s.images[path]; im != nil {
		return im
	}
	im := &image{number: len(s.images), path: path, anonymous: "[" + strings.Trim(filepath.Base(path), "[]") + "]"}
	s.images[path] = im
	if strings.HasPrefix(path, s.workspace) {
		longest := 0
		for name, cached := range built(s.annotated.Program) {
			if strings.HasSuffix(path, "/"+name) && len(name) > longest {
				im.path, im.own, longest = cached, true, len(name)
			}
		}
	}
	var err error
	if im.Binary, err = profile.OpenBinary(im.path, im.own && !s.symbolsOnly); err != nil && im.own {
		s.unreadable = err
		im.Binary, _ = profile.OpenBinary(im.path, false)
	}
	return im
}

func (s *side) locate(space []launch.Mapping, pc uint64) code {
	path, offset, ok := launch.Locate(space, pc)
	if !ok {
		return code{}
	}
	c := code{image: s.image(path)}
	if c.image.Binary != nil {
		c.address = c.image.Address(offset)
	}
	return c
}

const maxDepth = 256

// unwind gives a sample's code, and then each call that led there.
func (s *side) unwind(sample launch.Sample, space []launch.Mapping) (chain []code, cut bool) {
	t := profile.Thread{PC: sample.PC, SP: sample.SP, FP: sample.FP, LR: sample.LR}
	t.Stack, t.Base = sample.Stack, sample.SP
	for pc := t.PC; len(chain) < maxDepth; pc = t.PC - 1 { // A return address lies after its call.
		c := s.locate(space, pc)
		if c.image == nil {
			break
		}
		chain = append(chain, c)
		if c.image.Binary == nil {
			break
		}
		if step := c.image.Return(&t, c.address); step != profile.Returned {
			// The loader's entry point has no table to say that it is one.
			return chain, step == profile.Lost && !strings.HasPrefix(filepath.Base(c.image.path), "ld-")
		}
	}
	return chain, true
}

// trace gives the one record of a chain of calls.
func (s *side) trace(chain []code, cut, inKernel bool) *trace {
	var key []byte
	for _, c := range chain {
		key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(c.image.number)), c.address)
	}
	id := traceID{string(key), cut, inKernel}
	if t := s.traces[id]; t != nil {
		return t
	}
	t := &trace{cut: cut && len(chain) > 0}
	s.traces[id] = t
	for _, c := range slices.Backward(chain) {
		t.frames = append(t.frames, s.framesAt(c)...)
	}
	if inKernel {
		t.frames = append(t.frames, &frame{function: function{name: kernel}})
	}
	if first := slices.IndexFunc(t.frames, func(f *frame) bool { return f.own }); first >= 0 {
		// What starts a program or a thread is the same for all.
		t.frames = t.frames[first:]
		t.cut = t.cut && t.frames[0].name != "main"
	} else if len(chain) > 0 {
		t.frames = slices.Insert(t.frames, 0, &frame{function: function{name: chain[len(chain)-1].image.anonymous}})
	} else if !inKernel {
		t.frames = []*frame{{function: function{name: unknownCode}}}
	}
	for i, f := range t.frames {
		if f.own {
			t.owner = i
		}
	}
	t.phase = phaseOf(t.frames, cut || len(chain) == 0)
	return t
}

// phaseOf gives that of a stack. One that is cut may lack the frame that would say.
func phaseOf(frames []*frame, cut bool) phase {
	result := elsewhere
	for _, f := range frames {
		result = max(result, f.phase)
	}
	switch {
	case result != elsewhere:
		return result
	case cut:
		return unknown
	}
	return untimed
}

type traceID struct {
	chain         string
	cut, inKernel bool
}

// framesAt gives the function that holds some code, then each one inlined there.
func (s *side) framesAt(c code) []*frame {
	if frames, known := s.frames[c]; known {
		return frames
	}
	var frames []*frame
	im := c.image
	if im.Binary != nil {
		for _, f := range im.Frames(c.address) {
			home, file, isStandard := s.filesOf(f)
			// Amid debug information, what has none was linked in from a library.
			own := im.own && (file != "" || home != "" || !im.HasSource() && f.Function.Name != "_start") &&
				!isStandard
			added := &frame{
				function: function{f.Function.Name, s.sources.place(home, f.Function.Line)},
				own:      own,
				inlined:  f.Inlined,
				code:     c,
			}
			if f.Line > 0 {
				added.at, added.site = s.sources.place(file, f.Line), s.sources.site(file, f.Line)
				added.phase, added.sharesTimer = s.sources.file(file).timing().at(position{f.Line, f.Column})
			} else if own {
				added.phase = unknown
			}
			frames = append(frames, added)
		}
	}
	if frames == nil {
		frames = []*frame{{function: function{name: im.anonymous}, code: c}}
		if im.Binary != nil && im.IsStub(c.address) {
			frames[0].name = libraryStubs
		}
	}
	s.frames[c] = frames
	return frames
}

// filesOf names the file that defines a frame's function, and the one that it has reached. It
// also reports whether the function belongs to a standard library.
func (s *side) filesOf(f profile.Frame) (home, file string, isStandard bool) {
	home, file = f.Function.File, f.File
	if locate := s.annotated.LocateSource; locate != nil {
		// Go records no file for the definition of a function that it has inlined.
		home, isStandard = locate(cmp.Or(home, file))
		file, _ = locate(file)
	}
	home, file = s.sources.name(home), s.sources.name(file)
	return home, file, isStandard || libraryHeader.MatchString(cmp.Or(home, file))
}

// callee names the library function that the owner is in, or is empty.
func (t *trace) callee() string {
	if t.owner+1 == len(t.frames) {
		return ""
	}
	if owner := t.frames[t.owner]; !owner.own {
		// Of another program, the function at work says more than its entry point.
		return t.frames[len(t.frames)-1].name
	}
	return t.frames[t.owner+1].name
}

// built gives the cached programs and libraries of a build, by their place in the folder.
func built(p workload.Program) map[string]string {
	paths := map[string]string{cmp.Or(p.Name, "program"): p.Path}
	for name, file := range p.Files {
		if file.Code {
			paths[name] = file.Path
		}
	}
	return paths
}

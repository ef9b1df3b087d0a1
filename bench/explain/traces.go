//go:build linux

package explain

import (
	"cmp"
	"encoding/binary"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/explain/source"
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

// libraryHeader matches the files of the standard library, of intrinsics and of Google Benchmark.
var libraryHeader = regexp.MustCompile(
	`/include/c\+\+/|/lib(64)?/(gcc(-cross)?|clang)/|^/usr/include/(.*/)?bits/|(^|/)include/benchmark/\w+\.h$`,
)

// An image is a program or a shared library whose code ran.
type image struct {
	number int
	// own says that the build made the file. Its path is then that of the copy in the cache.
	path string
	own  bool
	// Binary is nil if it cannot be read.
	*profile.Binary
	// anonymous names its code that has no symbol.
	anonymous string
}

// A function is a function of the source, with the place of its definition.
type function struct {
	name string
	results.Place
}

// A frame is a function on a stack.
type frame struct {
	function
	// at is the line that the function has reached, and site is the loop around that line.
	at   results.Place
	site source.Site
	// own is false for the code of libraries, including the templates of the standard library.
	own     bool
	inlined bool
	// phase and sharesTimer are what [source.Files.PhaseAt] says about the line.
	phase       source.Phase
	sharesTimer bool
	code
}

// code is an address in an image.
type code struct {
	image   *image
	address uint64
}

// A trace is a stack that was sampled, outermost frame first.
type trace struct {
	frames []*frame
	// owner is the index of the frame that is charged with the time. That is the innermost frame of the workload's own
	// code, or else the outermost frame.
	owner int
	// cut says that outer frames are missing.
	cut bool
	// phase is never Elsewhere.
	phase source.Phase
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
				im.path = cached
				im.own = true
				longest = len(name)
			}
		}
	}
	var err error
	im.Binary, err = profile.OpenBinary(im.path, im.own && !s.symbolsOnly)
	if err != nil && im.own {
		s.unreadable = err
		// If even the symbols cannot be read, the image's code stays anonymous.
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

// unwind returns a sample's code, and then each call that led there. It reports whether outer calls are missing.
func (s *side) unwind(sample launch.Sample, space []launch.Mapping) (chain []code, cut bool) {
	t := profile.Thread{PC: sample.PC, SP: sample.SP, FP: sample.FP, LR: sample.LR}
	t.Stack = sample.Stack
	t.Base = sample.SP
	pc := t.PC
	for len(chain) < maxDepth {
		c := s.locate(space, pc)
		if c.image == nil {
			break
		}
		chain = append(chain, c)
		if c.image.Binary == nil {
			break
		}
		if step := c.image.Return(&t, c.address); step != profile.Returned {
			// The loader's entry point has no unwind table that marks it as the outermost frame.
			inLoader := strings.HasPrefix(filepath.Base(c.image.path), "ld-")
			return chain, step == profile.Lost && !inLoader
		}
		// A return address lies just after its call.
		pc = t.PC - 1
	}
	return chain, true
}

// kernelTrace returns the trace for time in the kernel whose callers are unknown.
func (s *side) kernelTrace() *trace { return s.trace(nil, false, true) }

// anyFrame reports whether a frame of any sampled stack fits.
func (s *side) anyFrame(fits func(*frame) bool) bool {
	for _, t := range s.traces {
		if slices.ContainsFunc(t.frames, fits) {
			return true
		}
	}
	return false
}

// trace returns the trace of a chain of calls. Equal chains share one trace.
func (s *side) trace(chain []code, cut, inKernel bool) *trace {
	var key []byte
	for _, c := range chain {
		key = binary.AppendUvarint(key, uint64(c.image.number))
		key = binary.AppendUvarint(key, c.address)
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
		// The frames that start a program or a thread are the same in every stack, so they are dropped.
		t.frames = t.frames[first:]
		t.cut = t.cut && t.frames[0].name != "main"
	} else if len(chain) > 0 {
		// A stack without any of the workload's code is charged to the image of its outermost frame.
		outermost := chain[len(chain)-1].image
		t.frames = slices.Insert(t.frames, 0, &frame{function: function{name: outermost.anonymous}})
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

// phaseOf returns the phase of a stack. A stack that is cut may lack the frame that would decide it.
func phaseOf(frames []*frame, cut bool) source.Phase {
	result := source.Elsewhere
	for _, f := range frames {
		result = max(result, f.phase)
	}
	switch {
	case result != source.Elsewhere:
		return result
	case cut:
		return source.Unknown
	}
	return source.Untimed
}

type traceID struct {
	chain         string
	cut, inKernel bool
}

// framesAt returns the function that holds some code, and then each function that is inlined there.
func (s *side) framesAt(c code) []*frame {
	if frames, known := s.frames[c]; known {
		return frames
	}
	var frames []*frame
	im := c.image
	if im.Binary != nil {
		for _, f := range im.Frames(c.address) {
			frames = append(frames, s.newFrame(f, c))
		}
	}
	if frames == nil {
		name := im.anonymous
		if im.Binary != nil && im.IsStub(c.address) {
			name = libraryStubs
		}
		frames = []*frame{{function: function{name: name}, code: c}}
	}
	s.frames[c] = frames
	return frames
}

func (s *side) newFrame(f profile.Frame, c code) *frame {
	definedIn, file, isStandard := s.filesOf(f)
	// In an image with debug information, a function that has none was linked in from a library.
	// In an image without it, every function except the entry point counts as the workload's.
	hasFile := file != "" || definedIn != ""
	presumedOwn := !c.image.HasSource() && f.Function.Name != "_start"
	added := &frame{
		function: function{f.Function.Name, s.sources.Place(definedIn, f.Function.Line)},
		own:      c.image.own && !isStandard && (hasFile || presumedOwn),
		inlined:  f.Inlined,
		code:     c,
	}
	if f.Line > 0 {
		added.at = s.sources.Place(file, f.Line)
		added.site = s.sources.Site(file, f.Line)
		added.phase, added.sharesTimer = s.sources.PhaseAt(file, f.Line, f.Column)
	} else if added.own {
		added.phase = source.Unknown
	}
	return added
}

// filesOf names the file that defines a frame's function, and the file of the line that the frame has reached.
// It also reports whether the function belongs to a standard library.
func (s *side) filesOf(f profile.Frame) (definedIn, file string, isStandard bool) {
	definedIn = f.Function.File
	file = f.File
	if locate := s.annotated.LocateSource; locate != nil {
		// Go records no file for the definition of a function that it has inlined.
		definedIn, isStandard = locate(cmp.Or(definedIn, file))
		file, _ = locate(file)
	}
	definedIn = s.sources.Name(definedIn)
	file = s.sources.Name(file)
	return definedIn, file, isStandard || libraryHeader.MatchString(cmp.Or(definedIn, file))
}

// callee names the library function that the owner has called. It returns "" if the owner itself is running.
func (t *trace) callee() string {
	if t.owner+1 == len(t.frames) {
		return ""
	}
	if owner := t.frames[t.owner]; !owner.own {
		// In another program's stack, the innermost function says more than the entry point.
		return t.frames[len(t.frames)-1].name
	}
	return t.frames[t.owner+1].name
}

// built maps the names of a build's programs and libraries in the sandbox to their paths in the cache.
func built(p workload.Program) map[string]string {
	paths := map[string]string{cmp.Or(p.Name, "program"): p.Path}
	for name, file := range p.Files {
		if file.Code {
			paths[name] = file.Path
		}
	}
	return paths
}

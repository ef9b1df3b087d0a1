package profile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	pprof "github.com/google/pprof/profile"
)

// A GoProgram is a linked Go program with debug information.
type GoProgram struct{ binary *Binary }

// OpenGoProgram reads the program at path. The error is [ErrNoLines] if it was linked with -w or -s.
func OpenGoProgram(path string) (*GoProgram, error) {
	b, err := OpenBinary(path, true)
	if err != nil {
		return nil, err
	}
	if !b.HasSource() {
		return nil, ErrNoLines
	}
	return &GoProgram{b}, nil
}

// frames returns the function that holds an address, then each one inlined there.
//
// It leaves out wrappers, as Go's own profiler does. An interface call of a method with a value receiver
// goes through a wrapper with a pointer receiver. Given that as the callee, the compiler would
// devirtualise the call for the pointer type, which the interface never holds.
func (p *GoProgram) frames(address uint64) []frame {
	frames := p.binary.source.stack(address)
	last := len(frames) - 1
	var kept []frame
	for i, f := range frames {
		// The compiler writes wrappers itself, so they are declared on no line.
		isWrapper := f.line == 0
		if !isWrapper || i == last && isGeneratedWork(f.name) {
			kept = append(kept, f)
		}
	}
	return kept
}

// isGeneratedWork reports whether a function that the compiler wrote compares or hashes values, and so wraps nothing.
func isGeneratedWork(name string) bool { return hasAnyPrefix(name, "type:.eq.", "type:.hash.") }

// stackSwitches are the functions whose callers lie on another stack, or are no callers at all.
var stackSwitches = []string{
	"runtime.systemstack", "runtime.mcall", "runtime.morestack", "runtime.asmcgocall", "runtime.sigtramp",
	"runtime.asyncPreempt", "runtime.goexit",
}

// maxGoStack is the most physical frames that a sample keeps.
const maxGoStack = 32

// A GoProfile collects samples of a Go program, and writes them as the CPU profile that `go build -pgo` reads.
type GoProfile struct {
	program *GoProgram
	period  time.Duration
	// stacks counts the samples by their addresses, leaf first, as varints.
	stacks map[string]int64
}

// NewProfile starts a profile whose samples each stand for a period of CPU time.
func (p *GoProgram) NewProfile(period time.Duration) *GoProfile {
	return &GoProfile{program: p, period: period, stacks: map[string]int64{}}
}

// Add records a sample that stands for so many periods. The function locate turns an address of the sampled process
// into an offset in the program's file, and returns false for an address in any other file.
func (g *GoProfile) Add(t Thread, periods int, locate func(pc uint64) (offset uint64, ok bool)) {
	b := g.program.binary
	var stack []byte
	pc := t.PC
	for range maxGoStack {
		offset, ok := locate(pc)
		address := b.Address(offset)
		symbol, isCode := b.Symbol(address)
		if !ok || !isCode {
			break
		}
		stack = binary.AppendUvarint(stack, address)
		if hasAnyPrefix(symbol.Name, stackSwitches...) || b.Return(&t, address) != Returned {
			break
		}
		// A return address lies after its call.
		pc = t.PC - 1
	}
	if stack != nil {
		g.stacks[string(stack)] += int64(periods)
	}
}

// Write returns the profile in pprof's format.
func (g *GoProfile) Write(w io.Writer) error {
	b := pprofBuilder{
		program:   g.program,
		locations: map[uint64]*pprof.Location{},
		functions: map[declaration]*pprof.Function{},
	}
	b.SampleType = []*pprof.ValueType{{Type: "samples", Unit: "count"}, {Type: "cpu", Unit: "nanoseconds"}}
	b.PeriodType = b.SampleType[1]
	b.Period = int64(g.period)
	// Viewers would otherwise look for the binary, to add names that are already here.
	b.Mapping = []*pprof.Mapping{
		{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true},
	}
	for _, stack := range slices.Sorted(maps.Keys(g.stacks)) {
		count := g.stacks[stack]
		sample := &pprof.Sample{Value: []int64{count, count * b.Period}}
		for rest := []byte(stack); len(rest) > 0; {
			address, size := binary.Uvarint(rest)
			rest = rest[size:]
			if l := b.location(address); l != nil {
				sample.Location = append(sample.Location, l)
			}
		}
		if sample.Location != nil {
			b.Sample = append(b.Sample, sample)
		}
	}
	if len(b.Sample) == 0 {
		return errors.New("no sample fell in the program's code")
	}
	if err := b.CheckValid(); err != nil {
		return fmt.Errorf("making the profile: %w", err)
	}
	return b.Write(w)
}

// A pprofBuilder numbers the locations and functions of a profile.
type pprofBuilder struct {
	pprof.Profile
	program   *GoProgram
	locations map[uint64]*pprof.Location
	functions map[declaration]*pprof.Function
}

// location returns nil for code that has no source, or is only a wrapper.
func (b *pprofBuilder) location(address uint64) *pprof.Location {
	l, known := b.locations[address]
	if known {
		return l
	}
	if frames := b.program.frames(address); frames != nil {
		l = &pprof.Location{ID: uint64(len(b.Location) + 1), Mapping: b.Mapping[0], Address: address}
		// The format lists the innermost function first.
		for _, f := range slices.Backward(frames) {
			l.Line = append(l.Line, pprof.Line{Function: b.function(f), Line: int64(f.at.line)})
		}
		b.Location = append(b.Location, l)
	}
	b.locations[address] = l
	return l
}

// function returns a frame's function with its start line, from which the compiler counts to find a call.
func (b *pprofBuilder) function(f frame) *pprof.Function {
	function := b.functions[f.declaration]
	if function == nil {
		function = &pprof.Function{
			ID: uint64(len(b.Function) + 1), Name: f.name, SystemName: f.name,
			Filename: f.at.file, StartLine: int64(f.line),
		}
		b.functions[f.declaration] = function
		b.Function = append(b.Function, function)
	}
	return function
}

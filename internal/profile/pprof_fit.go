package profile

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	pprof "github.com/google/pprof/profile"
)

// A goLine is a line of a Go function, as the compiler matches it with a profile.
type goLine struct {
	function string
	// offset counts from the line on which the function starts, so that edits above it do not matter.
	offset int
}

// A goCall is a call of a function from a line.
type goCall struct {
	from   goLine
	callee string
}

// A weighedStack holds the lines of some samples, innermost first.
type weighedStack struct {
	lines  []goLine
	weight int64
	// seen counts the lines that belong to the two innermost physical frames, which are all that the compiler reads.
	seen int
}

// A CPUProfile is a file for `go build -pgo`, from any profiler.
type CPUProfile struct {
	stacks  []weighedStack
	samples int64
}

// ReadCPUProfile refuses a file that cannot guide the Go compiler. The compiler
// itself accepts one that has no samples, and says nothing.
func ReadCPUProfile(path string) (*CPUProfile, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(data) == 0 {
		return nil, errors.New("it is empty")
	}
	parsed, err := pprof.ParseData(data)
	if err != nil {
		return nil, errors.New("it is not in pprof's format, or is cut short")
	}
	if len(parsed.Sample) == 0 {
		return nil, errors.New("it has no samples")
	}
	column := slices.IndexFunc(parsed.SampleType, func(t *pprof.ValueType) bool {
		return t.Type == "samples" && t.Unit == "count" || t.Type == "cpu" && t.Unit == "nanoseconds"
	})
	if column < 0 {
		return nil, fmt.Errorf("it is a profile of %s, and not of CPU time", parsed.SampleType[0].Type)
	}
	if !slices.ContainsFunc(parsed.Function, func(f *pprof.Function) bool { return f.StartLine != 0 }) {
		return nil, errors.New("it lacks the start lines of functions, which Go records since version 1.20")
	}
	p := new(CPUProfile)
	for _, sample := range parsed.Sample {
		if s := stackOf(sample, column); s.weight > 0 {
			p.stacks = append(p.stacks, s)
		}
		if parsed.SampleType[column].Unit == "count" {
			p.samples += sample.Value[column]
		}
	}
	if len(p.calls()) == 0 {
		return nil, errors.New("its samples show no calls")
	}
	return p, nil
}

func stackOf(sample *pprof.Sample, column int) weighedStack {
	s := weighedStack{weight: sample.Value[column]}
	for i, location := range sample.Location {
		for _, line := range location.Line {
			s.lines = append(s.lines, goLine{line.Function.Name, int(line.Line - line.Function.StartLine)})
		}
		if i < 2 {
			s.seen = len(s.lines)
		}
	}
	return s
}

// calls returns the edges of the call graph that the compiler makes of the profile.
func (p *CPUProfile) calls() map[goCall]bool {
	calls := map[goCall]bool{}
	for _, s := range p.stacks {
		for i := 1; i < s.seen; i++ {
			calls[goCall{s.lines[i], s.lines[i-1].function}] = true
		}
	}
	return calls
}

// Samples returns the number of samples. It is 0 if the profile records only their time.
func (p *CPUProfile) Samples() int64 { return p.samples }

// A GoFit says how well a profile matches a program.
type GoFit struct {
	// Own is the weight of the samples that have a function from outside the standard library on their stack.
	// Matched is the part of it for which the program has the innermost such function, with code on that line.
	//
	// The other samples prove nothing, since all Go programs share the runtime and many share the rest.
	Own, Matched int64
}

// Percent is the share of the own samples that matched, rounded down.
func (f GoFit) Percent() int {
	if f.Own == 0 {
		return 0
	}
	return int(100 * (float64(f.Matched) / float64(f.Own)))
}

// Fit compares the profile with a program, which was built from the modules that have the given paths.
func (p *CPUProfile) Fit(program *GoProgram, modules []string) (fit GoFit) {
	has := program.lines()
	for _, s := range p.stacks {
		i := slices.IndexFunc(s.lines, func(l goLine) bool { return !isStandard(l.function, modules) })
		if i < 0 {
			continue
		}
		fit.Own += s.weight
		if has[s.lines[i]] {
			fit.Matched += s.weight
		}
	}
	return fit
}

// isStandard reports whether a function is in the standard library. As for the go command, that is so
// if its import path has no dot in its first element, and belongs to no module.
func isStandard(function string, modules []string) bool {
	// Type arguments hold import paths too.
	name, _, _ := strings.Cut(function, "[")
	for _, module := range modules {
		if module != "" && hasAnyPrefix(name, module+".", module+"/") {
			return false
		}
	}
	first, _, hasSlash := strings.Cut(name, "/")
	if hasSlash {
		return !strings.Contains(first, ".")
	}
	return !strings.HasPrefix(name, "main.")
}

// lines returns the lines that have code in the program.
func (p *GoProgram) lines() map[goLine]bool {
	lines := map[goLine]bool{}
	s := p.binary.source
	for _, e := range s.extents {
		for i := max(e.rowsAfter(e.start)-1, 0); i < len(e.rows) && e.rows[i].address < e.end; i++ {
			for _, f := range s.stack(max(e.rows[i].address, e.start)) {
				lines[goLine{f.name, f.at.line - f.line}] = true
			}
		}
	}
	return lines
}

// inlinedCalls returns the calls that the compiler inlined anywhere in the program.
func (p *GoProgram) inlinedCalls() map[goCall]bool {
	calls := map[goCall]bool{}
	s := p.binary.source
	var visit func(caller *scope)
	visit = func(caller *scope) {
		d := s.declaration(caller.entry)
		for _, callee := range caller.inlined {
			calls[goCall{goLine{d.name, callee.call.line - d.line}, s.declaration(callee.entry).name}] = true
			visit(callee)
		}
	}
	for _, e := range s.extents {
		visit(e.function)
	}
	return calls
}

// NewlyInlined counts the profile's calls that are inlined in the guided program, but not in the plain one.
func (p *CPUProfile) NewlyInlined(plain, guided *GoProgram) (count int) {
	before, after := plain.inlinedCalls(), guided.inlinedCalls()
	for call := range p.calls() {
		if after[call] && !before[call] {
			count++
		}
	}
	return count
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

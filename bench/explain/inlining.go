//go:build linux

package explain

import (
	"github.com/optbench/optbench/internal/profile"
	"github.com/optbench/optbench/results"
)

// A callAt is a call of the named function from one line.
type callAt struct {
	line   results.Place
	callee string
}

// inlinedCalls returns the calls that the debug information shows to be inlined
// into the sampled functions.
//
// Samples and remarks can both miss such a call. Some processors never take a
// timer interrupt at certain instructions, and with LTO, GCC reports inlining
// without a file or line.
func (s *side) inlinedCalls() map[callAt]bool {
	// Many addresses share a call, so each one's file is looked up only afterwards, and once.
	recorded := map[callAt]bool{}
	for b := range s.sampledBodies() {
		for address := b.Address; address < b.Address+b.Size; address++ {
			frames := b.image.Frames(address)
			for i := 1; i < len(frames); i++ {
				caller, callee := frames[i-1], frames[i]
				recorded[callAt{results.Place{File: caller.File, Line: caller.Line}, callee.Function.Name}] = true
			}
		}
	}
	calls := map[callAt]bool{}
	for c := range recorded {
		_, file, _ := s.filesOf(profile.Frame{File: c.line.File})
		c.line = s.sources.Place(file, c.line.Line)
		calls[c] = true
	}
	return calls
}

// sampledBodies returns the workload's own machine functions that were on a sampled stack.
func (s *side) sampledBodies() map[body]bool {
	bodies := map[body]bool{}
	for _, t := range s.traces {
		for _, f := range t.frames {
			if !f.own {
				continue
			}
			if symbol, ok := f.image.Symbol(f.address); ok {
				bodies[body{f.image, symbol}] = true
			}
		}
	}
	return bodies
}

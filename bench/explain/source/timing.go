//go:build linux

package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/optbench/optbench/results"
)

// A Phase says whether Google Benchmark's timer runs at some place in the source.
type Phase int

// The phases. A stack has the greatest phase of any of its frames.
const (
	// Elsewhere is outside every function that has a timing loop, so the callers decide.
	Elsewhere Phase = iota
	// Unknown means that too little was recorded about the place or the stack.
	Unknown
	// Untimed is in a function that has a timing loop, but outside the loop.
	Untimed
	// Timed is in a timing loop.
	Timed
	// Paused is in a timing loop, between PauseTiming and ResumeTiming.
	Paused
)

// PhaseAt returns the phase of a place, whose column is 0 if it is unknown. It also reports whether the benchmark
// function around the place lets other code stop the timer.
func (s *Files) PhaseAt(name string, line, column int) (phase Phase, sharesTimer bool) {
	return s.file(name).timing().at(position{line, column})
}

// UntrackedPause finds a call of PauseTiming that PhaseAt does not account for. A call in a macro always counts.
// Any other call counts only if timerShared says that a sampled benchmark lets other code stop its timer.
func (s *Files) UntrackedPause(timerShared bool) (at results.Place, found bool) {
	for _, name := range s.mentioning(pauseCall) {
		t := s.file(name).timing()
		switch {
		case t.macroPause > 0:
			return results.Place{File: name, Line: t.macroPause}, true
		case t.hiddenPause > 0 && timerShared:
			return results.Place{File: name, Line: t.hiddenPause}, true
		}
	}
	return results.Place{}, false
}

// A position is a place in a source file. Its column is 0 if unknown.
type position struct{ line, column int }

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.line, q.line), cmp.Compare(p.column, q.column))
}

// A region is the source from one token up to and including another.
type region struct{ first, last position }

func (r region) holds(p position) bool { return r.first.compare(p) <= 0 && p.compare(r.last) <= 0 }

// splitsLine reports whether the region begins or ends on a line.
func (r region) splitsLine(line int) bool { return r.first.line == line || r.last.line == line }

func anyHolds(regions []region, p position) bool {
	return slices.ContainsFunc(regions, func(r region) bool { return r.holds(p) })
}

// A benchmarkFunction is a function that takes a benchmark::State.
type benchmarkFunction struct {
	body region
	// loops holds the timing loops, and pauses the parts of them in which the timer is stopped.
	loops, pauses []region
	// sharesTimer says that code other than pauses could stop the timer while a loop runs.
	sharesTimer bool
}

// timing is what a source file does with Google Benchmark's timer.
type timing struct {
	functions []benchmarkFunction
	// hiddenPause is the line of the first call of PauseTiming whose ResumeTiming was not found, or 0.
	hiddenPause int
	// macroPause is the line of the first macro that calls PauseTiming, or 0.
	macroPause int
}

// at returns the phase of a place, and whether a function around it shares the timer.
func (t timing) at(p position) (result Phase, sharesTimer bool) {
	for _, f := range t.functions {
		splits := func(r region) bool { return r.splitsLine(p.line) }
		if p.column == 0 && slices.ContainsFunc(slices.Concat(f.loops, f.pauses), splits) {
			return Unknown, f.sharesTimer
		}
		if !f.body.holds(p) {
			continue
		}
		sharesTimer = sharesTimer || f.sharesTimer
		switch {
		case anyHolds(f.pauses, p):
			result = Paused
		case anyHolds(f.loops, p):
			result = max(result, Timed)
		case f.loops != nil:
			result = max(result, Untimed)
		}
	}
	return result, sharesTimer
}

const pauseCall, resumeCall = "PauseTiming", "ResumeTiming"

// findTiming reads C++ source.
func findTiming(source string) (t timing) {
	if !strings.Contains(source, "benchmark") && !strings.Contains(source, pauseCall) {
		return t
	}
	r := timingReader{statements: newStatements(source), understood: map[int]bool{}}
	for i := range r.tokens {
		if open, ok := r.bodyWithState(i); ok {
			t.functions = append(t.functions, r.function(r.tokens[i].text, open))
		}
	}
	for i, token := range r.tokens {
		if r.isHiddenPause(i) {
			t.hiddenPause = cmp.Or(t.hiddenPause, token.line)
		}
	}
	for _, at := range lexeme.FindAllStringIndex(source, -1) {
		text := source[at[0]:at[1]]
		if text[0] == '#' && strings.Contains(text, pauseCall) {
			t.macroPause = cmp.Or(t.macroPause, 1+strings.Count(source[:at[0]], "\n"))
		}
	}
	return t
}

type timingReader struct {
	statements
	// understood marks the calls of PauseTiming that begin a pause.
	understood map[int]bool
}

func (r timingReader) region(first, last int) region {
	return region{r.tokens[first].position, r.tokens[min(last, len(r.tokens)-1)].position}
}

func (r timingReader) callsMethod(i int, name string) bool {
	return r.is(i, name) && r.isAny(i-1, ".", "->")
}

func (r timingReader) isHiddenPause(i int) bool {
	return r.callsMethod(i, pauseCall) && !r.understood[i]
}

// bodyWithState finds the body of the function whose benchmark::State is the parameter named at i.
func (r timingReader) bodyWithState(i int) (open int, ok bool) {
	isState := r.is(i-2, "State") && (!r.is(i-3, "::") || r.is(i-4, "benchmark"))
	isGeneric := r.is(i-2, "auto") && r.is(i, "state")
	isReferenceParameter := r.is(i-1, "&") && r.isAny(i+1, ")", ",")
	if !isReferenceParameter || !isState && !isGeneric {
		return 0, false
	}
	for open = i; open < len(r.tokens) && !r.is(open, ";"); open++ {
		if r.is(open, "{") {
			return open, true
		}
	}
	return 0, false
}

// function reads the body that opens at an index.
func (r timingReader) function(state string, open int) benchmarkFunction {
	end := r.afterGroup(open)
	f := benchmarkFunction{body: r.region(open, end-1)}
	// What is done with the state after the last loop cannot stop its timer.
	lastTimed := end
	for i := open; i < end; i++ {
		if r.startsTimingLoop(i, state) {
			lastTimed = min(r.end(i), len(r.tokens))
			f.loops = append(f.loops, r.region(i, lastTimed-1))
			f.pauses = append(f.pauses, r.pauses(i, lastTimed)...)
		}
	}
	for i := open; i < lastTimed; i++ {
		passesState := r.is(i, state) && !r.is(i+1, ".") && !r.is(i-1, ":")
		if passesState || r.isHiddenPause(i) {
			f.sharesTimer = true
		}
	}
	return f
}

// startsTimingLoop knows `for (auto _ : state)` and `while (state.KeepRunning())`.
func (r timingReader) startsTimingLoop(i int, state string) bool {
	if !r.isAny(i, "for", "while") || !r.is(i+1, "(") {
		return false
	}
	end := r.afterGroup(i + 1)
	for j := i; j < end; j++ {
		if r.callsMethod(j, "KeepRunning") || r.callsMethod(j, "KeepRunningBatch") {
			return true
		}
	}
	return r.is(end-3, ":") && r.is(end-2, state)
}

// pauses returns the pauses within a loop. A pause begins after the call of PauseTiming and includes the call of
// ResumeTiming, since about half of each call is timed.
func (r timingReader) pauses(start, end int) (pauses []region) {
	for i := start; i < end; i++ {
		if !r.callsMethod(i, pauseCall) || !r.startsStatement(i-2) {
			continue
		}
		first := r.end(i)
		for j := first; j < end && !r.is(j, "}"); j = r.end(j) {
			if r.callsMethod(j+2, resumeCall) {
				r.understood[i] = true
				pauses = append(pauses, r.region(first, r.end(j)-1))
				break
			}
		}
	}
	return pauses
}

// startsStatement reports whether the token at i begins a statement that runs whenever its block does.
func (r timingReader) startsStatement(i int) bool { return r.isAny(i-1, ";", "{", "}") }

//go:build linux

package explain

import (
	"cmp"
	"slices"
	"strings"
)

// A phase says whether Google Benchmark's timer runs at some place in the source.
type phase int

const (
	// elsewhere is a place in no function with a timing loop, so its callers decide.
	elsewhere phase = iota
	// unknown is a place, or a stack, of which too little was recorded.
	unknown
	untimed
	timed
	paused
)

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

// A benchmarkFunction is one that takes a benchmark::State.
type benchmarkFunction struct {
	body region
	// loops are those that the state times, and pauses the parts of them that it does not.
	loops, pauses []region
	// sharesTimer says that code other than pauses could stop the timer while a loop runs.
	sharesTimer bool
}

// timing is what a source file does with Google Benchmark's timer.
type timing struct {
	functions []benchmarkFunction
	// hiddenPause and macroPause are lines, or 0. They are those of a call of
	// PauseTiming whose extent cannot be read off a loop, and of one in a macro.
	hiddenPause, macroPause int
}

// at gives the phase of a place, and whether a function around it shares the timer.
func (t timing) at(p position) (result phase, sharesTimer bool) {
	for _, f := range t.functions {
		splits := func(r region) bool { return r.splitsLine(p.line) }
		if p.column == 0 && slices.ContainsFunc(slices.Concat(f.loops, f.pauses), splits) {
			return unknown, f.sharesTimer
		}
		if !f.body.holds(p) {
			continue
		}
		sharesTimer = sharesTimer || f.sharesTimer
		switch {
		case anyHolds(f.pauses, p):
			result = paused
		case anyHolds(f.loops, p):
			result = max(result, timed)
		case f.loops != nil:
			result = max(result, untimed)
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
		if r.callsMethod(i, pauseCall) && !r.understood[i] {
			t.hiddenPause = cmp.Or(t.hiddenPause, token.line)
		}
	}
	for _, at := range lexeme.FindAllStringIndex(source, -1) {
		if text := source[at[0]:at[1]]; text[0] == '#' && strings.Contains(text, pauseCall) {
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
	return r.is(i, name) && (r.is(i-1, ".") || r.is(i-1, "->"))
}

// bodyWithState finds the body of the function whose benchmark::State is the parameter named at i.
func (r timingReader) bodyWithState(i int) (open int, ok bool) {
	isState := r.is(i-2, "State") && (!r.is(i-3, "::") || r.is(i-4, "benchmark"))
	isGeneric := r.is(i-2, "auto") && r.is(i, "state")
	if !r.is(i-1, "&") || !isState && !isGeneric || !r.is(i+1, ")") && !r.is(i+1, ",") {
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
		handsOn := r.is(i, state) && !r.is(i+1, ".") && !r.is(i-1, ":")
		f.sharesTimer = f.sharesTimer || handsOn || r.callsMethod(i, pauseCall) && !r.understood[i]
	}
	return f
}

// startsTimingLoop knows `for (auto _ : state)` and `while (state.KeepRunning())`.
func (r timingReader) startsTimingLoop(i int, state string) bool {
	if !r.is(i, "for") && !r.is(i, "while") || !r.is(i+1, "(") {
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

// pauses gives those of a loop. A pause begins after its call and includes the
// call that resumes, since about half of each call is timed.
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

// startsStatement reports whether i begins one that runs whenever its block does.
func (r timingReader) startsStatement(i int) bool {
	return r.is(i-1, ";") || r.is(i-1, "{") || r.is(i-1, "}")
}

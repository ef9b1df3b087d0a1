package race

import (
	"context"
	"slices"
	"time"

	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/stats"
)

// A Linker gives the contenders of a table other link layouts. It is only called
// between rounds. What it links lasts until the end of the visit.
type Linker interface {
	// Link makes the layouts of some numbers for each contender, and returns the
	// mean time of one link. It leaves out a contender that cannot be linked again,
	// and records the failure of one whose link fails.
	Link(ctx context.Context, numbers map[*Contender][]int) map[*Contender]time.Duration
}

const (
	// MaxLayouts is the most layouts that a contender gets, unless the table fixes the count.
	MaxLayouts = 256
	// fewLayouts is enough for a stratified mean among 200 comparisons.
	fewLayouts = 32
	// leastAllowance is what layouts may cost, even where a build costs less.
	leastAllowance = 10 * time.Second
)

// A layoutSet is the layouts of one contender. Each planned round has a new layout
// while links are affordable. After that the rounds reuse the layouts in turn.
type layoutSet struct {
	// limit is how many there may be. It doubles until it is final, so that one
	// contender's count divides another's.
	limit int
	final bool
	// each is the time of one link, and spent is the time of all links beyond the first four.
	each, spent time.Duration
	linked      map[int]bool
	// unlinkable says that the contender cannot be linked again.
	unlinkable bool
}

// An allowance is what the layouts of one contender may cost.
type allowance struct {
	// build limits the layouts beyond the first four, and budget limits the layouts beyond fewLayouts.
	build, budget time.Duration
}

// reach raises the limit until it covers a planned round, or the allowance is used up.
func (s *layoutSet) reach(number int, a allowance) {
	for !s.final && number >= s.limit {
		cost := s.spent + time.Duration(s.limit)*s.each
		overBudget := s.limit >= fewLayouts && cost > a.budget
		s.final = 2*s.limit > MaxLayouts || cost > a.build || overBudget
		if !s.final {
			s.limit *= 2
		}
	}
}

// lacking lists the layouts that are still to be linked for count rounds from a
// number on. It stops at a limit that is not final.
func (s *layoutSet) lacking(number, count int) (layouts []int) {
	end := number + min(count, s.limit)
	if !s.final {
		end = min(end, s.limit)
	}
	for n := number; n < end; n++ {
		if !s.linked[n%s.limit] {
			layouts = append(layouts, n%s.limit)
		}
	}
	return layouts
}

// layouts links the layouts that a table's rounds need, and records how many each contender has.
type layouts struct {
	table *LiveTable
	sink  Sink
	sets  map[*Contender]*layoutSet
}

func newLayouts(t *LiveTable, sink Sink) *layouts {
	return &layouts{t, sink, map[*Contender]*layoutSet{}}
}

// setOf returns a contender's layouts. If the contender already has rounds, the set continues from its record.
func (l *layouts) setOf(c *Contender) *layoutSet {
	if s := l.sets[c]; s != nil {
		return s
	}
	s := &layoutSet{limit: stats.Offsets, linked: map[int]bool{}}
	l.sets[c] = s
	switch {
	case l.table.Layouts > 0:
		s.limit, s.final = l.table.Layouts, true
	case c.Cell.Layouts > 1 && l.plannedUpTo(c) > c.Cell.Layouts:
		// The rounds have begun to reuse the layouts.
		s.limit, s.final = c.Cell.Layouts, true
	}
	return s
}

// plannedUpTo counts the planned rounds up to the last in which c ran.
func (l *layouts) plannedUpTo(c *Contender) (count int) {
	for i := range l.table.Record.Rounds {
		if c.Cell.Ran(i) {
			count = max(count, l.table.Record.PlannedRound(i)+1)
		}
	}
	return count
}

// lacking lists the layouts that the group lacks for count planned rounds from a
// number on. It returns nil if the first of these rounds has all its layouts.
func (l *layouts) lacking(g group, number, count int) map[*Contender][]int {
	// Builds that are all alike stay alike under each layout.
	if l.table.Linker == nil || l.table.allAlike() {
		return nil
	}
	numbers := map[*Contender][]int{}
	urgent := false
	for _, c := range g {
		s := l.setOf(c)
		// Someone who gave the rounds seconds does not want to wait minutes for links.
		budget := l.table.Budget / 2 / time.Duration(len(g))
		s.reach(number, allowance{build: max(c.BuildTime, leastAllowance), budget: budget})
		if lacking := s.lacking(number, count); !s.unlinkable && lacking != nil {
			numbers[c] = lacking
			urgent = urgent || !s.linked[number%s.limit]
		}
	}
	if !urgent {
		return nil
	}
	return numbers
}

// prepareAll links the layouts of count planned rounds from a number on, even where that takes several batches.
func (l *layouts) prepareAll(ctx context.Context, g group, number, count int) {
	for n := 0; n < count && ctx.Err() == nil; n++ {
		l.prepare(ctx, g.alive(), number+n, count-n)
	}
}

// prepare makes sure that the group has the layouts of a planned round. If any is
// lacking, it links the layouts of up to count rounds in one batch.
func (l *layouts) prepare(ctx context.Context, g group, number, count int) {
	numbers := l.lacking(g, number, count)
	if numbers == nil {
		return
	}
	costs := l.table.Linker.Link(ctx, numbers)
	if ctx.Err() != nil {
		return
	}
	for _, c := range g {
		if each, linked := costs[c]; linked {
			l.add(c, numbers[c], each)
		} else if numbers[c] != nil {
			l.setOf(c).unlinkable = true
		}
	}
}

func (l *layouts) add(c *Contender, numbers []int, each time.Duration) {
	s := l.setOf(c)
	s.each = each
	for _, number := range numbers {
		s.linked[number] = true
		if number >= stats.Offsets {
			s.spent += each
		}
	}
	l.record(c, max(c.Cell.Layouts, slices.Max(numbers)+1))
}

// record stores a contender's count of layouts. A single layout is stored as 0.
func (l *layouts) record(c *Contender, count int) {
	if count == 1 {
		count = 0
	}
	if count == c.Cell.Layouts {
		return
	}
	c.Cell.Layouts = count
	l.sink.Cell(c.Cell)
	most := slices.MaxFunc(l.table.Contenders, func(a, b *Contender) int { return a.Cell.Layouts - b.Cell.Layouts })
	if w := l.table.Record; w.Layouts != most.Cell.Layouts {
		w.Layouts = most.Cell.Layouts
		l.sink.Table(w)
	}
}

// of returns a contender's layout in a planned round.
func (l *layouts) of(c *Contender, number int) int {
	if s := l.sets[c]; s != nil && !s.unlinkable {
		return number % s.limit
	}
	return AsBuilt
}

// finish ends a visit. Layouts that were linked and never ran do not count.
func (l *layouts) finish() {
	for _, c := range l.table.Contenders {
		if s := l.sets[c]; s != nil {
			clear(s.linked)
			l.record(c, min(c.Cell.Layouts, l.plannedUpTo(c)))
		}
	}
}

// usedUp reports whether any of the variants has had its last new layout.
func (l *layouts) usedUp(variants ...string) bool {
	return slices.ContainsFunc(l.table.Contenders, func(c *Contender) bool {
		if !slices.Contains(variants, c.Cell.Variant) {
			return false
		}
		s := l.setOf(c)
		return s.final && l.table.Record.Planned() >= s.limit
	})
}

// lastRoundUnder returns the last planned round in which two variants were compared under a layout.
func (l *layouts) lastRoundUnder(layout int, variant, against string) int {
	w := l.table.Record
	count := results.SharedLayouts(w.Cell(variant), w.Cell(against))
	if l.usedUp(variant, against) {
		return layout + (w.Planned()-1-layout)/count*count
	}
	return layout
}

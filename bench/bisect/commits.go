//go:build linux

package bisect

import (
	"context"
	"errors"
	"math/bits"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/revision"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/git"
	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// A Range holds the commits to search, and says how to prepare each one.
type Range struct {
	Source    *revision.Source
	Cells     []matrix.Cell
	Good, Bad string
	// Build, unless it is zero, runs at the top of each commit's files.
	Build cmdline.Command
	// Settings holds whatever else a resumed search must have in common with this one.
	Settings []string
}

type commitSearch struct {
	*prober
	Range
	checkouts *checkouts
	journal   *journal
}

// Commits finds the commit that brought in a change.
// If ctx ends first, a later call with the same arguments continues from the probes that were finished.
func Commits(ctx context.Context, o Options, r Range) (*results.Bisection, error) {
	path, err := r.Source.Path(ctx, r.Good, r.Bad)
	if err != nil {
		return nil, err
	}
	if len(path) < 2 {
		return nil, errors.New("--good and --bad are the same commit")
	}
	checkouts, err := newCheckouts(ctx, o, r)
	if err != nil {
		return nil, Failure{err}
	}
	defer func() { _ = checkouts.workspace.Remove() }()
	// There is a probe for each halving, one for the two ends, and one that confirms the culprit.
	steps := bits.Len(uint(len(path))) + 2
	s := &commitSearch{&prober{Options: o, steps: steps}, r, checkouts, openJournal(ctx, o, r)}
	if s.journal.Lead != nil {
		o.Progress.Log("resuming an interrupted search after " + phrase.Plural(1+len(s.journal.Probes), "probe"))
	} else if err := s.measureEnds(ctx); err != nil {
		return nil, err
	}
	if l := *s.journal.Lead; s.follow(l, git.Short(s.Bad), git.Short(s.Good)) {
		s.Cells = slices.DeleteFunc(slices.Clone(s.Cells), func(c matrix.Cell) bool { return !l.isOf(c) })
		if err := s.narrow(ctx, path, l.Probe); err != nil {
			return nil, err
		}
	}
	return &s.Bisection, s.journal.end()
}

// measureEnds chooses the lead, and saves it in the journal.
func (s *commitSearch) measureEnds(ctx context.Context) error {
	cells, err := s.checkouts.pair(ctx, s.Cells, s.Bad, s.Good)
	if err != nil {
		return s.endNotReady(err)
	}
	l, err := s.chooseLead(ctx, cells)
	if err != nil {
		return err
	}
	s.journal.Lead = &l
	return s.journal.save()
}

// narrow searches a path of commits, whose ends differ by the probe whole.
func (s *commitSearch) narrow(ctx context.Context, path []git.Commit, whole results.Probe) error {
	last := len(path) - 1
	spans, err := search(last, func(i int) (results.Sign, error) {
		probe, err := s.compare(ctx, toSearch, path[i], path[0].ID, reaches(0.5, whole.Ratio))
		return probe.Sign, err
	})
	if err != nil {
		return err
	}
	// A probe can be wrong, and a change can be spread over many commits. So a span counts only once its own ends have
	// been compared. If they do not differ enough, ever wider spans are tried, up to the whole path.
	for back := 0; ; back = 2*back + 1 {
		tried := spans[max(0, len(spans)-1-back)]
		step := whole
		if tried.steps() < last {
			step, err = s.compare(ctx, toConfirm, path[tried.last], path[tried.first].ID, causes(whole.Ratio))
			if err != nil {
				return err
			}
		}
		if step.Sign == results.Shows {
			return s.conclude(ctx, path[tried.first:tried.last+1], step, whole)
		}
	}
}

func nameOf(c git.Commit) results.CommitName {
	return results.CommitName{Hash: git.Short(c.ID), Subject: c.Subject}
}

// conclude records a path whose ends are confirmed to differ by step.
func (s *commitSearch) conclude(ctx context.Context, path []git.Commit, step, whole results.Probe) error {
	from, to := path[0], path[len(path)-1]
	step.Of, step.Vs, step.Note = git.Short(to.ID), git.Short(from.ID), ""
	s.Step = step
	s.noteIfPartial(step, whole)
	if len(path) == 2 {
		s.Ending = results.CommitFound
		s.Culprits = []string{to.ID}
		s.Commit = nameOf(to)
		return s.enterMerge(ctx, from, to, step)
	}
	s.Ending = s.whyOnlyARange(path)
	s.Culprits = nil
	for _, c := range path[1:] {
		s.Suspects = append(s.Suspects, c.ID)
	}
	return nil
}

// noteIfPartial adds a note if a step clearly makes only a part of the whole change.
func (s *commitSearch) noteIfPartial(step, whole results.Probe) {
	share := shareOf(step.Ratio, whole.Ratio)
	atMost := max(shareOf(step.Lo, whole.Ratio), shareOf(step.Hi, whole.Ratio))
	if share < 0.8 && atMost < 0.9 {
		s.note(results.BisectionNote{
			Kind: results.PartOfChange, Share: share, Whole: whole.Ratio, From: step.Vs, To: step.Of,
		})
	}
}

func (s *commitSearch) whyOnlyARange(path []git.Commit) results.BisectionEnding {
	allBroken := true
	for _, c := range path[1 : len(path)-1] {
		i := slices.IndexFunc(s.Probes, func(p results.Probe) bool { return p.Of == git.Short(c.ID) })
		allBroken = allBroken && i >= 0 && s.Probes[i].Sign == results.Broken
	}
	switch {
	case allBroken:
		return results.RangeBroken
	case slices.ContainsFunc(s.Probes, func(p results.Probe) bool { return p.Sign == results.Unclear }):
		return results.RangeUnresolved
	}
	return results.RangeSpread
}

// enterMerge looks for the change on the branches that a merge brought in. It does nothing for another commit.
func (s *commitSearch) enterMerge(ctx context.Context, parent, merge git.Commit, step results.Probe) error {
	for _, tip := range merge.Parents {
		if tip == parent.ID {
			continue
		}
		branch, ends, err := s.judgeBranch(ctx, parent.ID, tip, step)
		switch {
		case err != nil:
			return err
		case ends.Sign == results.Shows:
			s.note(results.BisectionNote{Kind: results.CameWithMerge, Commit: nameOf(merge)})
			return s.narrow(ctx, branch, ends)
		case ends.Sign != results.Lacks:
			s.Ending = results.BranchUnjudged
			s.Culprits = nil
			s.Suspects = []string{merge.ID}
			return nil
		}
	}
	if len(merge.Parents) > 1 {
		s.note(results.BisectionNote{Kind: results.OnlyTogether})
	}
	return nil
}

// judgeBranch compares a branch's tip with its fork point, because the branch lacks what the main line gained since.
// It returns the branch's commits, and whether they make the change of step.
func (s *commitSearch) judgeBranch(
	ctx context.Context, mainLine, tip string, step results.Probe,
) (branch []git.Commit, ends results.Probe, err error) {
	fork, unreachable := s.Source.Resolve(ctx, mainLine+"..."+tip)
	if unreachable == nil {
		branch, unreachable = s.Source.Path(ctx, fork, tip)
	}
	switch {
	case unreachable != nil:
		ends.Sign = results.Broken
	case len(branch) < 2:
		ends.Sign = results.Lacks
	default:
		ends, err = s.compare(ctx, toConfirm, branch[len(branch)-1], fork, causes(step.Ratio))
	}
	return branch, ends, err
}

// A purpose tells apart probes of the same two commits, since a confirmation must not reuse a search's rounds.
type purpose string

const (
	toSearch  purpose = "probe"
	toConfirm purpose = "confirm"
)

// compare compares two commits, unless the journal holds that probe already.
func (s *commitSearch) compare(
	ctx context.Context, why purpose, of git.Commit, vs string, judge criterion,
) (results.Probe, error) {
	key := strings.Join([]string{string(why), of.ID, vs}, " ")
	if probe, known := s.journal.Probes[key]; known {
		return s.record(probe), nil
	}
	probe, err := s.measurePair(ctx, of, vs, judge)
	if err != nil {
		return probe, err
	}
	probe.Of, probe.Vs = git.Short(of.ID), git.Short(vs)
	s.journal.Probes[key] = probe
	return s.record(probe), s.journal.save()
}

func (s *commitSearch) measurePair(
	ctx context.Context,
	of git.Commit,
	vs string,
	judge criterion,
) (results.Probe, error) {
	cells, notReady := s.checkouts.pair(ctx, s.Cells, of.ID, vs)
	if notReady != nil {
		return results.Probe{Sign: results.Broken, Note: notReady.Error()}, ctx.Err()
	}
	run, err := s.measure(ctx, cells, judge)
	if err != nil {
		return results.Probe{}, err
	}
	probe := s.outcome(run, judge)
	if probe.Note == "" {
		probe.Note = of.Subject
	}
	return probe, nil
}

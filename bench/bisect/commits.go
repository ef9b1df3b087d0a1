//go:build linux

package bisect

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/revision"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/git"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

// A Range is the commits to search, and how to make each ready.
type Range struct {
	Source    *revision.Source
	Cells     []matrix.Cell
	Good, Bad string
	// Build, unless zero, runs at the top of each commit's files.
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

// leastShare is the part of a change that a commit must make to be called its cause.
const leastShare = 1.0 / 3

// Commits finds the commit at which a change came in. If ctx ends first, the
// same call later goes on from the probes that were finished.
func Commits(ctx context.Context, o Options, r Range) (*results.Bisection, error) {
	path, err := r.Source.Path(ctx, r.Good, r.Bad)
	if err != nil {
		return nil, err
	} else if len(path) < 2 {
		return nil, errors.New("--good and --bad are the same commit")
	}
	s := &commitSearch{prober: &prober{Options: o, steps: bits.Len(uint(len(path))) + 2}, Range: r}
	if s.checkouts, err = newCheckouts(ctx, o, r); err != nil {
		return nil, Failure{err}
	}
	defer func() { _ = s.checkouts.workspace.Remove() }()
	if s.journal = openJournal(ctx, o, r); s.journal.Lead != nil {
		o.Progress.Log(
			fmt.Sprintf("resuming an interrupted search after %s", compare.Plural(1+len(s.journal.Probes), "probe")),
		)
	}
	if err := s.run(ctx, path); err != nil {
		return nil, err
	}
	return &s.Bisection, s.journal.end()
}

func (s *commitSearch) run(ctx context.Context, path []git.Commit) error {
	if s.journal.Lead == nil {
		cells, err := s.checkouts.pair(ctx, s.Cells, s.Bad, s.Good)
		if err != nil {
			return s.endNotReady(err)
		}
		l, err := s.choose(ctx, cells)
		if err != nil {
			return err
		}
		l.Variant = strings.TrimSuffix(l.Variant, "@"+git.Short(s.Bad))
		for i, other := range l.Others {
			l.Others[i] = strings.Replace(other, "@"+git.Short(s.Bad), "", 1)
		}
		s.journal.Lead = &l
		if err := s.journal.save(); err != nil {
			return err
		}
	}
	l := *s.journal.Lead
	if !s.follow(l, git.Short(s.Bad), git.Short(s.Good)) {
		return nil
	}
	s.Cells = slices.DeleteFunc(slices.Clone(s.Cells), func(c matrix.Cell) bool {
		return c.Variant.String() != l.Variant ||
			!slices.ContainsFunc(c.Rows, func(row matrix.Row) bool { return row.Name == l.Row })
	})
	return s.narrow(ctx, path, l.Probe)
}

// narrow searches a path whose ends differ by whole.
func (s *commitSearch) narrow(ctx context.Context, path []git.Commit, whole results.Probe) error {
	ranges, err := search(len(path)-1, func(i int) (results.Sign, error) {
		probe, err := s.compare(ctx, "probe", path[i], path[0].ID, reaches(0.5, whole.Ratio))
		return probe.Sign, err
	})
	if err != nil {
		return err
	}
	// A probe can be wrong, and a change can be spread thin. So a range counts only
	// once its own ends have been set against each other.
	for back := 0; ; back = 2*back + 1 {
		r := ranges[max(0, len(ranges)-1-back)]
		step := whole
		if r[1]-r[0] < len(path)-1 {
			if step, err = s.compare(ctx, "confirm", path[r[1]], path[r[0]].ID, confirms(whole.Ratio)); err != nil {
				return err
			}
		}
		if step.Sign == results.Shows {
			return s.conclude(ctx, path[r[0]:r[1]+1], step, whole)
		}
	}
}

// confirms is the test of a step that makes enough of a change, and is one in its own right.
func confirms(change float64) test {
	return func(c *compare.Change) results.Sign {
		sign := reaches(leastShare, change)(c)
		if own := differs(c); sign == results.Shows && own != results.Shows {
			return own
		}
		return sign
	}
}

// conclude words what is known of a path whose ends are confirmed to differ by step.
func (s *commitSearch) conclude(ctx context.Context, path []git.Commit, step, whole results.Probe) error {
	from, to := path[0], path[len(path)-1]
	effect := fmt.Sprintf("the %s of %s on %s by %s", s.Unit.Label(), s.Variant, s.Workload, describe(step))
	s.setBesideNet(step, from.ID, to.ID)
	s.noteShare(step, whole, from.ID, to.ID)
	if len(path) > 2 {
		s.Culprits, s.Suspects = nil, nil
		for _, c := range path[1:] {
			s.Suspects = append(s.Suspects, c.ID)
		}
		s.Summary = fmt.Sprintf(
			"No one commit was confirmed. The %d in %s..%s changed %s; %s.",
			len(path)-1,
			git.Short(from.ID),
			git.Short(to.ID),
			effect,
			s.whyRange(path),
		)
		return nil
	}
	s.Culprits = []string{to.ID}
	s.Summary = fmt.Sprintf("Commit %s, “%s”, changed %s against its parent.", git.Short(to.ID), to.Subject, effect)
	return s.enterMerge(ctx, from, to, step)
}

func (s *commitSearch) whyRange(path []git.Commit) string {
	signs := map[results.Sign]int{}
	for _, c := range path[1 : len(path)-1] {
		if i := slices.IndexFunc(s.Probes, func(p results.Probe) bool { return p.Of == git.Short(c.ID) }); i >= 0 {
			signs[s.Probes[i].Sign]++
		}
	}
	switch between := len(path) - 2; {
	case signs[results.Broken] == between:
		return "those between do not build or run"
	case signs[results.Unclear] > 0 || slices.ContainsFunc(s.Probes, func(p results.Probe) bool { return p.Sign == results.Unclear }):
		return "a larger budget would narrow that"
	}
	return "the change may be spread over several"
}

// enterMerge looks for the change on the branches that a merge brought in. Each
// is judged against its own fork point, since it lacks what the main line gained.
func (s *commitSearch) enterMerge(ctx context.Context, parent, merge git.Commit, step results.Probe) error {
	note := ""
	for _, tip := range merge.Parents {
		if tip == parent.ID {
			continue
		}
		fork, err := s.Source.Resolve(ctx, parent.ID+"..."+tip)
		var branch []git.Commit
		if err == nil {
			branch, err = s.Source.Path(ctx, fork, tip)
		}
		ends := results.Probe{Sign: results.Lacks}
		if err != nil {
			ends.Sign = results.Broken
		} else if len(branch) > 1 {
			if ends, err = s.compare(ctx, "confirm", branch[len(branch)-1], fork, confirms(step.Ratio)); err != nil {
				return err
			}
		}
		switch {
		case ends.Sign == results.Shows:
			s.Notes = append(
				s.Notes,
				fmt.Sprintf("it came in with the merge %s, “%s”", git.Short(merge.ID), merge.Subject),
			)
			return s.narrow(ctx, branch, ends)
		case ends.Sign != results.Lacks:
			s.Culprits, s.Suspects = nil, []string{merge.ID}
			s.Summary = fmt.Sprintf(
				"No one commit was confirmed. The change of %s came in with the merge %s, “%s”, whose branch could not be judged by itself.",
				describe(step),
				git.Short(merge.ID),
				merge.Subject,
			)
			return nil
		}
		note = "it is a merge, and its branch lacks the change by itself: the two sides do this only together"
	}
	if note != "" {
		s.Notes = append(s.Notes, note)
	}
	return nil
}

// compare sets a commit against another, unless the journal has done so for this purpose.
func (s *commitSearch) compare(
	ctx context.Context,
	purpose string,
	of git.Commit,
	vs string,
	t test,
) (results.Probe, error) {
	key := strings.Join([]string{purpose, of.ID, vs}, " ")
	probe, known := s.journal.Probes[key]
	if !known {
		if cells, err := s.checkouts.pair(ctx, s.Cells, of.ID, vs); ctx.Err() != nil {
			return probe, ctx.Err()
		} else if err != nil {
			probe = results.Probe{Sign: results.Broken, Note: err.Error()}
		} else if run, err := s.measure(ctx, cells, t); err != nil {
			return probe, err
		} else if probe = s.outcome(run, t); probe.Note == "" {
			probe.Note = of.Subject
		}
		probe.Of, probe.Vs = git.Short(of.ID), git.Short(vs)
		s.journal.Probes[key] = probe
		if err := s.journal.save(); err != nil {
			return probe, err
		}
	}
	return s.record(probe), nil
}

//go:build linux

package bisect

import (
	"cmp"
	"context"
	"math"

	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A role is a build's part in the final measurement of a search of flags.
type role string

// The roles, in the order in which their builds are declared.
const (
	// vsBuild and ofBuild are the two sides as the user gave them.
	vsBuild role = "vs"
	ofBuild role = "of"
	// noneBuild, culpritBuild and allBuild have none of the differences, only the culprits, and all of them.
	noneBuild    role = "none"
	culpritBuild role = "culprits"
	allBuild     role = "all"
	// adviceBuild has the flags that the report recommends.
	adviceBuild role = "advice"
)

var roles = []role{vsBuild, ofBuild, noneBuild, culpritBuild, allBuild, adviceBuild}

// A finalRun holds the builds of all roles, measured in the same rounds.
type finalRun struct {
	// table is nil if all builds have the same code.
	table *results.Table
	unit  results.Unit
	// variants names each role's cell. Roles with the same code share a cell, and one that did not build has none.
	variants map[role]string
}

// compare returns the change between two roles. Its ratio is 0 if either did not build or run.
func (r finalRun) compare(of, vs role) results.Probe {
	if r.variants[of] == r.variants[vs] && r.variants[of] != "" {
		return probeOfSameCode(differs)
	}
	if r.table == nil {
		return results.Probe{}
	}
	if c := compare.Against(r.table, r.table.Cell(r.variants[of]), r.variants[vs], r.unit); c != nil {
		return probeOf(c, differs)
	}
	return results.Probe{}
}

// measureRoles measures each distinct build once, all in the same rounds.
func (s *flagSearch) measureRoles(ctx context.Context, builds map[role][]option) (finalRun, error) {
	final := finalRun{unit: s.Unit, variants: map[role]string{}}
	reference := s.cellWith(string(vsBuild), builds[vsBuild])
	var cells []matrix.Cell
	byDigest := map[string]string{}
	for _, r := range roles {
		cell := reference
		if r != vsBuild {
			cell = s.cellWith(string(r), builds[r])
		}
		digests, err := s.digests(ctx, cell, reference)
		if err != nil {
			continue
		}
		if byDigest[digests[0]] == "" {
			byDigest[digests[0]] = cell.Variant.String()
			cell.Baseline = reference.Variant
			cells = append(cells, cell)
		}
		final.variants[r] = byDigest[digests[0]]
	}
	run, err := s.measure(ctx, cells, preciseBeside(s.lead.Ratio))
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return final, err
	}
	if all := s.readings(run); len(all) > 0 {
		final.table = all[0].table
	}
	return final, nil
}

// preciseBeside returns the criterion for a comparison that is known precisely enough to give its share of a change.
func preciseBeside(whole float64) criterion {
	return func(c *compare.Change) results.Sign {
		width := c.Ratio.HalfWidth() / math.Abs(math.Log(whole))
		if width <= 0.15 || width <= 0.4 && c.N >= stats.MostTailRounds {
			return results.Shows
		}
		return results.Unclear
	}
}

// conclude measures the culprits afresh, and records the answer. complete is as [minimise] returned it.
func (s *flagSearch) conclude(ctx context.Context, culprits []int, complete bool) error {
	advice := s.advice(culprits, s.lead.Worse)
	final, err := s.measureRoles(ctx, map[role][]option{
		vsBuild:      s.vs,
		ofBuild:      s.of,
		noneBuild:    s.build(nil),
		culpritBuild: s.build(culprits),
		allBuild:     s.build(s.all()),
		adviceBuild:  advice,
	})
	if err != nil {
		return err
	}
	ofCulprits := final.compare(culpritBuild, noneBuild)
	ofAllFlags := final.compare(allBuild, noneBuild)
	total := final.compare(ofBuild, vsBuild)
	culpritsPart, flagsPart := shareOf(ofCulprits.Ratio, total.Ratio), shareOf(ofAllFlags.Ratio, total.Ratio)

	allMeasured := ofCulprits.Lo > 0 && ofAllFlags.Lo > 0 && total.Lo > 0
	sameDirection := s.lead.Ratio > 1 && ofCulprits.Lo > 1 || s.lead.Ratio < 1 && ofCulprits.Hi < 1
	confirmed := allMeasured && sameDirection && culpritsPart >= leastShare
	ofCulprits.Of, ofCulprits.Vs = string(results.TheCulprits), results.NoDifferences
	ofCulprits.Note = "measured afresh"
	ofCulprits.Sign = results.Unclear
	if confirmed {
		ofCulprits.Sign = results.Shows
	}
	s.record(ofCulprits)
	if !confirmed || !complete {
		s.Ending = results.FlagsSpread
		s.Suspects = s.names(culprits)
		return nil
	}
	s.Ending = results.FlagsFound
	s.Culprits = s.names(culprits)
	s.Step = ofCulprits
	s.Total = total
	s.Shares = []results.Share{
		{Cause: results.TheCulprits, Share: culpritsPart},
		{Cause: results.OtherFlags, Share: flagsPart - culpritsPart},
		{Cause: results.NoFlag, Share: 1 - flagsPart},
	}
	againstOf, againstVs := final.compare(adviceBuild, ofBuild), final.compare(adviceBuild, vsBuild)
	if againstOf.Ratio == 0 || againstVs.Ratio == 0 {
		s.note(results.BisectionNote{Kind: results.AdviceBroken})
		return nil
	}
	s.Advice = &results.FlagAdvice{Flags: spell(advice), AgainstOf: againstOf, AgainstVs: againstVs}
	return nil
}

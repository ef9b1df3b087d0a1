//go:build linux

package bisect

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

// A role is a build's part in the final measurement.
type role string

// The two sides; no difference, the culprits and all of them; and the advice.
const (
	vsBuild      role = "vs"
	ofBuild      role = "of"
	noneBuild    role = "none"
	culpritBuild role = "culprits"
	allBuild     role = "all"
	adviceBuild  role = "advice"
)

// measureAll puts builds in the same rounds, each distinct one once, and gives
// what compares any two of them.
func (s *flagSearch) measureAll(
	ctx context.Context,
	builds map[role][]option,
	whole results.Probe,
) (between func(of, vs role) results.Probe, err error) {
	var cells []matrix.Cell
	variants, byCode := map[role]string{}, map[string]string{}
	reference := s.variant(string(vsBuild), builds[vsBuild])
	for _, r := range []role{vsBuild, ofBuild, noneBuild, culpritBuild, allBuild, adviceBuild} {
		cell := reference
		if r != vsBuild {
			cell = s.variant(string(r), builds[r])
		}
		code, err := s.images(ctx, cell, reference)
		if err != nil {
			continue
		}
		if byCode[code[0]] == "" {
			byCode[code[0]], cell.Baseline = cell.Variant.String(), reference.Variant
			cells = append(cells, cell)
		}
		variants[r] = byCode[code[0]]
	}
	// Shares of the whole need each part to be known to a fraction of it.
	run, err := s.measure(ctx, cells, func(c *compare.Change) results.Sign {
		part := c.Ratio.HalfWidth() / math.Abs(math.Log(whole.Ratio))
		if part <= 0.15 || part <= 0.4 && c.N >= stats.MostTailRounds {
			return results.Shows
		}
		return results.Unclear
	})
	return func(of, vs role) (probe results.Probe) {
		if variants[of] == variants[vs] && variants[of] != "" {
			return probeOf(&compare.Change{Comparison: stats.Identical(0)}, differs)
		}
		if all := s.readings(run); len(all) > 0 {
			if c := compare.Against(all[0].table, all[0].table.Cell(variants[of]), variants[vs], s.Unit); c != nil {
				probe = probeOf(c, differs)
			}
		}
		return probe
	}, cmp.Or(ctx.Err(), err)
}

// conclude measures the answer afresh.
func (s *flagSearch) conclude(ctx context.Context, culprits []int, complete bool, whole results.Probe) error {
	advice := s.advice(culprits, s.worse)
	between, err := s.measureAll(ctx, map[role][]option{
		vsBuild:      s.vs,
		ofBuild:      s.of,
		noneBuild:    s.build(nil),
		culpritBuild: s.build(culprits),
		allBuild:     s.build(s.except(nil)),
		adviceBuild:  advice,
	}, whole)
	if err != nil {
		return err
	}
	names := s.names(culprits)
	own, total, reach := between(culpritBuild, noneBuild), between(ofBuild, vsBuild), between(allBuild, noneBuild)
	share := func(p results.Probe) float64 { return math.Log(p.Ratio) / math.Log(total.Ratio) }
	measured := own.Lo > 0 && total.Lo > 0 && reach.Lo > 0
	sameWay := (own.Lo-1)*(whole.Ratio-1) > 0 && (own.Hi-1)*(whole.Ratio-1) > 0
	confirmed := measured && sameWay && share(own) >= leastShare
	own.Of, own.Vs, own.Sign, own.Note = "the culprits", "none", results.Unclear, "measured afresh"
	if confirmed {
		own.Sign = results.Shows
	}
	s.record(own)
	if !confirmed || !complete {
		s.Suspects = names
		s.Summary = fmt.Sprintf("No small set of flags was confirmed to account for the %s on %s. "+
			"It may be spread over many; the search had come to %s.", describe(whole), s.Workload, compare.List(names))
		return nil
	}
	s.Culprits = names
	s.Shares = []results.Share{
		{Cause: "the culprits", Share: share(own)},
		{Cause: "the other flags", Share: share(reach) - share(own)},
		{Cause: "no flag", Share: 1 - share(reach)},
	}
	subject := names[0] + " changes"
	if len(names) > 1 {
		subject = strings.Join(names, " and ") + " together change"
	}
	s.Summary = fmt.Sprintf("%s the %s of %s by %s, which is about %.0f%% of the %s between %s and %s.",
		subject, s.Unit.Label(), s.Workload, describe(own),
		100*share(own), compare.Percent(total.Ratio), s.Variant, s.cell.Baseline)
	s.advise(advice, between(adviceBuild, ofBuild), between(adviceBuild, vsBuild))
	return nil
}

// advise gives the flags to use, with what they measured against each side.
func (s *flagSearch) advise(flags []option, againstOf, againstVs results.Probe) {
	if againstOf.Ratio == 0 || againstVs.Ratio == 0 {
		s.Notes = append(s.Notes, "the flags that would follow from this do not build or run")
		return
	}
	s.Line = spell(flags)
	s.Advice = fmt.Sprintf("Measured afresh, these flags are %s in %s against %s, and %s against %s:",
		describe(againstOf), s.Unit.Label(), s.Variant, describe(againstVs), s.cell.Baseline)
}

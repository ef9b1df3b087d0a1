//go:build linux

package bisect

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
	"github.com/optbench/optbench/stats"
)

type flagSearch struct {
	*prober
	*space
	// cell is the side in question, whose compiler has had its flags taken out.
	cell  matrix.Cell
	worse bool
	// known holds what was measured, by the two sides' code.
	known map[[2]string]*compare.Change
}

const (
	// enough is the share of a change that culprits must make.
	enough = 0.75
	// mostCulprits is where a change counts as spread over many flags.
	mostCulprits = 6
)

// Flags finds the fewest differences between two flag sets that account for a
// change. Each of cells that is not a baseline is set against its own.
func Flags(ctx context.Context, o Options, cells []matrix.Cell) (*results.Bisection, error) {
	for _, c := range cells {
		if a, b := c.Compiler, c.Baseline.Compiler; a.CC != b.CC || !slices.Equal(a.Exec, b.Exec) {
			return nil, fmt.Errorf("%s and %s have different compilers, so no flag tells them apart; "+
				"`optbench explain` compares those", c.Variant, c.Baseline)
		}
	}
	s := &flagSearch{prober: &prober{Options: o, steps: 12}, known: map[[2]string]*compare.Change{}}
	l, err := s.choose(ctx, cells)
	if err != nil {
		return nil, err
	}
	s.cell = cells[slices.IndexFunc(cells, l.isOf)]
	s.worse = l.Worse
	if !s.follow(l, l.Variant, s.cell.Baseline.String()) {
		return &s.Bisection, nil
	}
	s.space, s.cell.Compiler = newSpace(optionsOf(s.cell.Variant), optionsOf(s.cell.Baseline)), new(*s.cell.Compiler)
	s.cell.Compiler.Flags = nil
	t, err := s.Builder.Toolchain(ctx, s.cell.Compiler)
	if err == nil && t.Family == toolchain.GCC {
		err = s.expandLevels(ctx, t, s.cell.Workload)
	}
	if err != nil {
		return nil, Failure{err}
	}
	if err := s.run(ctx, l.Probe, t); err != nil {
		return nil, err
	}
	return &s.Bisection, nil
}

func (s *flagSearch) run(ctx context.Context, whole results.Probe, t *toolchain.Toolchain) error {
	all, reach := s.except(nil), whole
	if s.level != nil {
		var err error
		if reach, err = s.try(ctx, all, confirms(whole.Ratio)); err != nil {
			return err
		} else if reach.Sign != results.Shows {
			return s.blameLevel(reach, whole)
		}
	}
	if len(all) == 0 {
		s.Summary = "The two have the same flags in another order, and no one flag is to blame."
		return nil
	}
	shows := func(chosen []int) (results.Sign, error) {
		probe, err := s.try(ctx, chosen, reaches(enough, reach.Ratio))
		return probe.Sign, err
	}
	culprits, complete, err := minimise(all, shows)
	// Others may each do the same, and then taking these out would cure nothing.
	for s.worse && complete && err == nil && len(culprits) < len(all) {
		var sign results.Sign
		if sign, err = shows(s.except(culprits)); sign != results.Shows {
			break
		}
		var more []int
		more, complete, err = minimise(s.except(culprits), shows)
		s.Notes = append(s.Notes, compare.List(s.names(more))+" would do it without the others")
		culprits = append(culprits, more...)
	}
	if err != nil {
		return err
	}
	// icx cannot write its IR, which the search of passes needs.
	hasPasses := t.Family == toolchain.Clang && !t.Intel
	if err := s.conclude(ctx, culprits, complete, whole); err != nil || s.Culprits == nil || !hasPasses {
		return err
	}
	return s.findPass(ctx, culprits, whole)
}

func (s *flagSearch) blameLevel(reach, whole results.Probe) error {
	switch reach.Sign {
	case results.Broken:
		return Failure{errors.New("the level cannot be taken apart: " + reach.Note)}
	case results.Unclear:
		s.Summary = "No flag was confirmed: the budget ran out before gcc's single flags were shown to matter."
	default:
		_, of, _ := newSpace(s.of, s.vs).levels(s.cell.Workload)
		s.Culprits = []string{of.String()}
		s.Summary = fmt.Sprintf("No single flag accounts for the %s on %s: all %d together make %s. "+
			"The rest is what gcc ties to the level %s itself.",
			describe(whole), s.Workload, len(s.differences), describe(reach), of)
		share := math.Log(reach.Ratio) / math.Log(whole.Ratio)
		s.Shares = []results.Share{{Cause: "all flags", Share: share}, {Cause: "no flag", Share: 1 - share}}
	}
	return nil
}

// minimise finds a small subset that shows what all of the candidates do. Each
// search for the shortest prefix that does so yields one member, so members
// that matter only together are all found.
func minimise(candidates []int, shows func([]int) (results.Sign, error)) (found []int, complete bool, err error) {
	for len(found) < mostCulprits {
		ranges, err := search(len(candidates), func(n int) (results.Sign, error) {
			return shows(slices.Concat(found, candidates[:n]))
		})
		if err != nil {
			return nil, false, err
		}
		r := ranges[len(ranges)-1]
		found = append(found, candidates[r[0]:r[1]]...)
		candidates = candidates[:r[0]]
		if len(candidates) == 0 {
			return found, len(found) <= mostCulprits, nil
		}
		if sign, err := shows(found); err != nil || sign == results.Shows {
			return found, len(found) <= mostCulprits, err
		}
	}
	return found, false, nil
}

// variant makes a cell of the search.
func (s *flagSearch) variant(name string, options []option) matrix.Cell {
	cell := s.cell
	cell.FlagSet = flagSet(name, options)
	return cell
}

// try sets the build with the chosen differences against that with none.
func (s *flagSearch) try(ctx context.Context, chosen []int, t test) (results.Probe, error) {
	label := compare.Plural(len(chosen), "difference")
	if len(chosen) <= 2 {
		label = strings.Join(s.names(chosen), " ")
	}
	return s.compare(ctx, label, "none", s.variant("probe", s.build(chosen)), s.variant("reference", s.build(nil)), t)
}

// compare measures a cell against another, unless their code has been before.
func (s *flagSearch) compare(
	ctx context.Context,
	ofLabel, vsLabel string,
	of, vs matrix.Cell,
	t test,
) (probe results.Probe, err error) {
	code, err := s.images(ctx, of, vs)
	known := s.known[code]
	switch {
	case ctx.Err() != nil:
		return probe, ctx.Err()
	case err != nil:
		probe = results.Probe{Sign: results.Broken, Note: err.Error()}
	case code[0] == code[1]:
		probe = probeOf(&compare.Change{Comparison: stats.Identical(0)}, t)
		probe.Note = "the same code, so not measured"
	case known != nil && t(known) != results.Unclear:
		probe = probeOf(known, t)
		probe.Note = "the code of an earlier probe, so not measured again"
	default:
		of.Baseline, vs.Baseline = vs.Variant, vs.Variant
		run, err := s.measure(ctx, []matrix.Cell{vs, of}, t)
		if err != nil {
			return probe, err
		}
		if probe = s.outcome(run, t); probe.Sign != results.Broken {
			s.known[code] = s.readings(run)[0].change
		}
	}
	probe.Of, probe.Vs = ofLabel, vsLabel
	return s.record(probe), nil
}

// images builds two cells, and digests what each has that the metric could tell.
func (s *flagSearch) images(ctx context.Context, of, vs matrix.Cell) (code [2]string, err error) {
	defer s.Builder.Close()
	for i, cell := range []matrix.Cell{of, vs} {
		var product build.Product
		err := s.Locked(ctx, host.Building, func(ctx context.Context) (err error) {
			product, err = s.Builder.Build(ctx, cell)
			return err
		})
		if err != nil {
			return code, err
		}
		if code[i] = product.Program.Identity(product.Info.Image); s.Unit == results.FileSize {
			code[i] = fmt.Sprint(code[i], product.Info.FileSize)
		} else if s.Unit.OfBuild() && !s.Unit.Exact() {
			code[i] = fmt.Sprint(product.Commands, cell.FlagSet.Exceptions)
		}
	}
	return code, nil
}

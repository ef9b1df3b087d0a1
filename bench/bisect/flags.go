//go:build linux

package bisect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
	"github.com/optbench/optbench/results/compare"
)

type flagSearch struct {
	*prober
	*space
	// cell is the side given as --of. Its compiler's own flags have been moved into the space.
	cell matrix.Cell
	// measured holds earlier comparisons, by the digests of the two builds.
	measured map[[2]string]*compare.Change
}

const (
	// culpritsShare is the part of a change that the culprits must make together.
	culpritsShare = 0.75
	// flagProbes is about how many probes a search of flags takes.
	flagProbes = 12
)

// Flags finds the fewest differences between two flag sets that account for a change.
// Each of the cells that is not a baseline is compared with its own baseline.
func Flags(ctx context.Context, o Options, cells []matrix.Cell) (*results.Bisection, error) {
	for _, c := range cells {
		if a, b := c.Compiler, c.Baseline.Compiler; a.CC != b.CC || !slices.Equal(a.Exec, b.Exec) {
			return nil, fmt.Errorf("%s and %s have different compilers, so no flag tells them apart; "+
				"`optbench explain` compares those", c.Variant, c.Baseline)
		}
	}
	s := &flagSearch{prober: &prober{Options: o, steps: flagProbes}, measured: map[[2]string]*compare.Change{}}
	l, err := s.chooseLead(ctx, cells)
	if err != nil {
		return nil, err
	}
	s.cell = cells[slices.IndexFunc(cells, l.isOf)]
	if !s.follow(l, l.Variant, s.cell.Baseline.String()) {
		return &s.Bisection, nil
	}
	s.space = newSpace(optionsOf(s.cell.Variant), optionsOf(s.cell.Baseline))
	s.cell.Compiler = new(*s.cell.Compiler)
	s.cell.Compiler.Flags = nil
	t, err := s.Builder.Toolchain(ctx, s.cell.Compiler)
	if err == nil && t.Family == toolchain.GCC {
		err = s.expandLevels(ctx, t, s.cell.Workload)
	}
	if err != nil {
		return nil, Failure{err}
	}
	if err := s.run(ctx, t); err != nil {
		return nil, err
	}
	return &s.Bisection, nil
}

func (s *flagSearch) run(ctx context.Context, t *toolchain.Toolchain) error {
	// gcc ties some of a level's effect to no flag, so all the flags together may make less than the whole change.
	ofAllFlags := s.lead.Probe
	if s.level != nil {
		var err error
		ofAllFlags, err = s.try(ctx, s.all(), causes(s.lead.Ratio))
		if err != nil {
			return err
		}
		if ofAllFlags.Sign != results.Shows {
			return s.blameLevel(ofAllFlags)
		}
	}
	if len(s.differences) == 0 {
		s.Ending = results.FlagsReordered
		return nil
	}
	culprits, complete, err := s.findCulprits(ctx, reaches(culpritsShare, ofAllFlags.Ratio))
	if err != nil {
		return err
	}
	if err := s.conclude(ctx, culprits, complete); err != nil {
		return err
	}
	// The search of passes needs the compiler's IR, which icx cannot write.
	if s.Ending == results.FlagsFound && t.Family == toolchain.Clang && !t.Intel {
		return s.findPass(ctx, culprits)
	}
	return nil
}

// findCulprits returns the positions of the differences that meet the criterion together.
func (s *flagSearch) findCulprits(ctx context.Context, judge criterion) (culprits []int, complete bool, err error) {
	shows := func(chosen []int) (results.Sign, error) {
		probe, err := s.try(ctx, chosen, judge)
		return probe.Sign, err
	}
	culprits, complete, err = minimise(s.all(), shows)
	if err != nil {
		return nil, false, err
	}
	// Other flags may cause the same regression by themselves. Removing only the first culprits would then cure nothing.
	for s.lead.Worse && complete && len(culprits) < len(s.differences) {
		rest := s.except(culprits)
		if sign, err := shows(rest); err != nil || sign != results.Shows {
			return culprits, complete, err
		}
		var more []int
		more, complete, err = minimise(rest, shows)
		if err != nil {
			return nil, false, err
		}
		s.note(results.BisectionNote{Kind: results.AlsoSufficient, Names: s.names(more)})
		culprits = append(culprits, more...)
	}
	return culprits, complete, nil
}

// blameLevel ends a search in which all the flags of gcc's level were not shown to make the change.
func (s *flagSearch) blameLevel(ofAllFlags results.Probe) error {
	switch ofAllFlags.Sign {
	case results.Broken:
		return Failure{errors.New("the level cannot be taken apart: " + ofAllFlags.Note)}
	case results.Unclear:
		s.Ending = results.LevelUnresolved
	default:
		_, level, _ := newSpace(s.of, s.vs).levels(s.cell.Workload)
		share := shareOf(ofAllFlags.Ratio, s.lead.Ratio)
		s.Ending = results.LevelFound
		s.Culprits = []string{level.String()}
		s.Step = ofAllFlags
		s.LevelFlags = len(s.differences)
		s.Shares = []results.Share{{Cause: results.AllFlags, Share: share}, {Cause: results.NoFlag, Share: 1 - share}}
	}
	return nil
}

// cellWith returns the search's cell with another flag set.
func (s *flagSearch) cellWith(name string, options []option) matrix.Cell {
	cell := s.cell
	cell.FlagSet = flagSet(name, options)
	return cell
}

// A namedCell is one side of a probe, with the name that the report gives it.
type namedCell struct {
	name string
	matrix.Cell
}

// try compares the build that has the chosen differences with the build that has none.
func (s *flagSearch) try(ctx context.Context, chosen []int, judge criterion) (results.Probe, error) {
	name := phrase.Plural(len(chosen), "difference")
	if len(chosen) <= 2 {
		name = strings.Join(s.names(chosen), " ")
	}
	of := namedCell{name, s.cellWith("probe", s.build(chosen))}
	vs := namedCell{results.NoDifferences, s.cellWith("reference", s.build(nil))}
	return s.compare(ctx, of, vs, judge)
}

// compare measures one cell against another, unless their code is the same or has been compared before.
func (s *flagSearch) compare(ctx context.Context, of, vs namedCell, judge criterion) (probe results.Probe, err error) {
	digests, notBuilt := s.digests(ctx, of.Cell, vs.Cell)
	earlier := s.measured[digests]
	switch {
	case ctx.Err() != nil:
		return probe, ctx.Err()
	case notBuilt != nil:
		probe = results.Probe{Sign: results.Broken, Note: notBuilt.Error()}
	case digests[0] == digests[1]:
		probe = probeOfSameCode(judge)
		probe.Note = "the same code, so not measured"
	case earlier != nil && judge(earlier) != results.Unclear:
		probe = probeOf(earlier, judge)
		probe.Note = "the code of an earlier probe, so not measured again"
	default:
		of.Baseline, vs.Baseline = vs.Variant, vs.Variant
		run, err := s.measure(ctx, []matrix.Cell{vs.Cell, of.Cell}, judge)
		if err != nil {
			return probe, err
		}
		probe = s.outcome(run, judge)
		if probe.Sign != results.Broken {
			s.measured[digests] = s.readings(run)[0].change
		}
	}
	probe.Of, probe.Vs = of.name, vs.name
	return s.record(probe), nil
}

// digests builds two cells. Their digests are equal if the search's metric cannot tell the builds apart.
func (s *flagSearch) digests(ctx context.Context, of, vs matrix.Cell) (digests [2]string, err error) {
	defer s.Builder.Close()
	for i, cell := range []matrix.Cell{of, vs} {
		var product build.Product
		err := s.Locked(ctx, host.Building, func(ctx context.Context) (err error) {
			product, err = s.Builder.Build(ctx, cell)
			return err
		})
		if err != nil {
			return digests, err
		}
		code := product.Program.Identity(product.Info.Image)
		switch {
		case s.Unit == results.FileSize:
			digests[i] = fmt.Sprint(code, product.Info.FileSize)
		case s.Unit.OfBuild() && !s.Unit.Exact():
			// The cost of a build depends on its commands, even if they make the same code.
			digests[i] = fmt.Sprint(product.Commands, cell.FlagSet.Exceptions)
		default:
			digests[i] = code
		}
	}
	return digests, nil
}

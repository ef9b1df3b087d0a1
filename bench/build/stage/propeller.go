//go:build linux

package stage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/cmdline"
	profiles "github.com/optbench/optbench/internal/profile"
)

func init() {
	register(definition{
		name:     "propeller",
		phase:    orderingCode,
		rank:     10,
		traits:   ordersFunctions,
		excludes: rewritesCode | avoidsLLD,
		only:     toolchain.Clang,
		create:   withoutArguments[propeller],
	})
}

// propeller has the compiler and linker lay out basic blocks. The mechanism is
// Propeller's; the layout is our own, from edges that BOLT counts.
type propeller struct {
	bolt    boltTools
	readobj string
	layout  profiles.BlockOrder
}

func (s *propeller) require(ctx context.Context, c *cell, r *draft) (err error) {
	if obstacle := thisBoltHost().instrumentingObstacle(c.Toolchain.Major, r.Flags); obstacle != "" {
		return toolchain.Skip("%s, so BOLT cannot count its edges; use +bolt=sample", obstacle)
	}
	if err := checkBlockSections(ctx, c.Toolchain); err != nil {
		return err
	}
	if s.bolt, err = findBolt(ctx, c, *r.Recipe, 0, instrumentationRuntime); err != nil {
		return err
	}
	if s.readobj, err = c.Toolchain.Tool(ctx, "llvm-readobj"); err != nil {
		return err
	}
	// The cluster file knows a function only by its name.
	r.add("-ffunction-sections", "-funique-internal-linkage-names")
	r.RelativePaths = true
	addFixedAddresses(r)
	return c.needLinker(ctx, r, toolchain.LLD)
}

// checkBlockSections asks clang whether it can give basic blocks their own sections, which depends on its target.
func checkBlockSections(ctx context.Context, t *toolchain.Toolchain) error {
	accepts := func(flags ...string) bool {
		args := slices.Concat([]string{t.Driver}, t.Flags, flags, []string{"-fsyntax-only", "-xc", os.DevNull})
		_, err := t.Once(cmdline.Join(args), func() (string, error) { return toolchain.Query(ctx, args...) })
		return err == nil
	}
	// A compiler that fails without the option too has another problem, which the build will report.
	if !accepts("-fbasic-block-sections=list="+os.DevNull) && accepts() {
		const format = "clang %d has no basic-block sections for this target; on arm64, use clang 19 or later"
		return toolchain.Skip(format, t.Major)
	}
	return nil
}

func buildWithBlockMap(ctx context.Context, c *cell, r driver.Recipe) (*driver.Artifact, error) {
	mapped, err := c.Make(ctx, withBlockMap(r, c.Toolchain.Major))
	if err != nil {
		return nil, fmt.Errorf("build with a map of blocks: %w", err)
	}
	return mapped, nil
}

func (s *propeller) buildForTraining(ctx context.Context, c *cell, r driver.Recipe) (trainingBuild, error) {
	mapped, err := buildWithBlockMap(ctx, c, r)
	if err != nil {
		return trainingBuild{}, err
	}
	return s.bolt.instrumentToMeasure(ctx, c, mapped, mapped.Images(), nil)
}

func (s *propeller) feed(ctx context.Context, c *cell, r *driver.Recipe) error {
	mapped, err := buildWithBlockMap(ctx, c, *r)
	if err != nil {
		return err
	}
	fdata, err := s.bolt.countEdges(ctx, c, mapped, mapped.Images(), nil)
	if err != nil {
		return err
	}
	for i, im := range mapped.Images() {
		if err := s.addImage(ctx, c, im, fdata[i]); err != nil {
			return fmt.Errorf("%s: %w", im.Name, err)
		}
	}
	clusters := filepath.Join(c.Out, "clusters.txt")
	symbols := filepath.Join(c.Out, "order.txt")
	r.Compile = slices.Concat(r.Compile, []string{"-fbasic-block-sections=list=" + clusters})
	r.Link = slices.Concat(r.Link, []string{"-Wl,--lto-basic-block-sections=" + clusters, orderBySymbols + symbols})
	return c.Do(step.Step{Inputs: fdata, Outputs: []string{clusters, symbols}}, func() error {
		if len(s.layout) == 0 {
			return errors.New("no edge of the profile is in a function with a map of blocks; " +
				"a compiler wrapper or another flag dropped the map")
		}
		return errors.Join(c.Write(clusters, s.layout.ClusterFile()), c.Write(symbols, s.layout.Order().SymbolFile()))
	})
}

// addImage lays out the functions of one image by its profile.
func (s *propeller) addImage(ctx context.Context, c *cell, im driver.Image, fdata string) error {
	copied := filepath.Join(c.Out, "in", im.Name)
	args := []string{s.readobj, "--bb-addr-map", "--elf-output-style=JSON", copied}
	return c.Do(step.Step{Argv: args, Inputs: []string{copied}}, func() error {
		if err := c.Place(im.Path, copied); err != nil {
			return err
		}
		in := step.Inputs{Words: args, Files: append(c.WithLibraries(ctx, s.readobj), copied, fdata)}
		part, err := step.Derive(c.Folder, in, nil, func() (profiles.BlockOrder, error) {
			return layOut(ctx, c, args, im.Path, fdata)
		})
		s.layout = s.layout.Merge(part)
		return err
	})
}

// withBlockMap returns the recipe of the build in which edges are counted. Only its compiled code must equal the
// final build's, so it is linked as BOLT needs: dynamically, and without folding identical functions.
func withBlockMap(r driver.Recipe, major int) driver.Recipe {
	option := "basic-block-address-map"
	const firstWithAddressMap = 19
	if major < firstWithAddressMap {
		option = "basic-block-sections=labels"
	}
	isStatic := func(flag string) bool { return flag == "-static" || flag == "-static-pie" }
	r.Flags = slices.DeleteFunc(slices.Clone(r.Flags), isStatic)
	r.Compile = slices.Concat(r.Compile, []string{"-f" + option})
	r.Link = slices.DeleteFunc(slices.Clone(r.Link), isStatic)
	r.Link = append(r.Link, "-Wl,--lto-"+option, emitRelocations, "-Wl,--icf=none")
	return r
}

// layOut computes the layout of one binary, from its map of blocks and its counted edges.
func layOut(ctx context.Context, c *cell, readobj []string, binary, fdata string) (profiles.BlockOrder, error) {
	// The folder's Run would mix the tool's warnings into its JSON.
	cmd := exec.CommandContext(ctx, readobj[0], readobj[1:]...)
	cmd.Dir = c.Tree.Dir
	cmd.Env = c.Env()
	printed, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("llvm-readobj: %w", err)
	}
	blocks, errBlocks := profiles.ParseBlockMap(printed)
	text, errText := os.ReadFile(c.Path(fdata))
	edges, errEdges := profiles.ParseFdata(string(text))
	code, errCode := profiles.ReadCodeMap(binary)
	if err := errors.Join(errBlocks, errText, errEdges, errCode); err != nil {
		return nil, err
	}
	return profiles.NewLayout(edges, blocks, code), nil
}

func (s *propeller) prove(_ context.Context, _ *cell, a *driver.Artifact) (string, error) {
	code, err := codeMaps(a.Unstripped())
	if err != nil {
		return "", err
	}
	placed, err := checkOrder(s.layout.Order(), code)
	if err != nil {
		return "", err
	}
	reordered, toSplit := 0, 0
	for _, c := range s.layout {
		if c.Reordered {
			reordered++
		}
		if c.Split {
			toSplit++
		}
	}
	split := slices.Concat(code...).Count(s.layout.ColdParts())
	if toSplit > 0 && split == 0 {
		return "", fmt.Errorf("none of %d functions has its cold part; the compiler ignored the cluster file", toSplit)
	}
	return fmt.Sprintf("own layout from counted edges: %d of %d hot functions lie in call-graph order, "+
		"%d of %d split as planned, %d with a new block order",
		placed.InOrder, placed.Found, split, toSplit, reordered), nil
}

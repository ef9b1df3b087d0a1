//go:build linux

package build

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	profiles "github.com/optbench/optbench/internal/profile"
)

func init() {
	register(definition{
		name: "propeller", rank: 60, only: Clang, trains: true,
		excludes: []string{"bolt", string(bfd), string(gold), string(mold)},
		create:   plain(func(string) stage { return new(propeller) }),
	})
}

// propeller has the compiler and linker lay out basic blocks. The mechanism is
// Propeller's; the layout is our own, from edges that BOLT counts.
type propeller struct {
	bolt    boltTools
	readobj string
	layout  profiles.Layout
}

func (s *propeller) require(ctx context.Context, j *job, r *recipe) (err error) {
	if s.bolt, err = findBolt(ctx, j, *r, 0, instrumentationRuntime); err != nil {
		return err
	}
	if s.readobj, err = j.tool(ctx, "llvm-readobj"); err != nil {
		return err
	}
	// The cluster file knows a function only by its name.
	j.add(r, "-ffunction-sections", "-funique-internal-linkage-names")
	addFixedAddresses(j, r)
	return j.needLinker(ctx, r, lld)
}

func (s *propeller) feed(ctx context.Context, j *job, r *recipe) error {
	mapped, err := j.make(ctx, withBlockMap(*r, j.tc.Major))
	if err != nil {
		return fmt.Errorf("build with a map of blocks: %w", err)
	}
	fdata, err := s.bolt.countEdges(ctx, j, mapped, mapped.images(), nil)
	if err != nil {
		return err
	}
	clusters, symbols := filepath.Join(j.out, "clusters.txt"), filepath.Join(j.out, "order.txt")
	r.compile = slices.Concat(r.compile, []string{"-fbasic-block-sections=list=" + clusters})
	r.link = slices.Concat(r.link, []string{"-Wl,--lto-basic-block-sections=" + clusters, orderBySymbols + symbols})
	for i, im := range mapped.images() {
		copied := filepath.Join(j.out, "in", im.name)
		args := []string{s.readobj, "--bb-addr-map", "--elf-output-style=JSON", copied}
		if j.list(args...); j.dry {
			continue
		}
		if err := j.place(im.path, copied); err != nil {
			return err
		}
		in := inputs{words: args, files: append(j.withLibraries(ctx, s.readobj), copied, fdata[i])}
		part, err := derive(
			j,
			in,
			nil,
			func() (profiles.Layout, error) { return layOut(ctx, j, args, im.path, fdata[i]) },
		)
		if err != nil {
			return fmt.Errorf("%s: %w", im.name, err)
		}
		s.layout = s.layout.Merge(part)
	}
	switch {
	case j.dry:
		return nil
	case len(s.layout) == 0:
		return errors.New(
			"no edge of the profile is in a function with a map of blocks; a compiler wrapper or another flag dropped the map",
		)
	}
	return errors.Join(
		os.WriteFile(j.tree.Path(clusters), []byte(s.layout.ClusterFile()), 0o666),
		os.WriteFile(j.tree.Path(symbols), []byte(s.layout.Order().SymbolFile()), 0o666))
}

// withBlockMap gives the recipe of the build to count in. Its code is that of
// the final one, so it may be linked as BOLT needs: dynamically, and unfolded.
func withBlockMap(r recipe, major int) recipe {
	option := "basic-block-address-map"
	if major < 19 {
		option = "basic-block-sections=labels"
	}
	isStatic := func(flag string) bool { return flag == "-static" || flag == "-static-pie" }
	r.flags = slices.DeleteFunc(slices.Clone(r.flags), isStatic)
	r.compile = slices.Concat(r.compile, []string{"-f" + option})
	r.link = append(
		slices.DeleteFunc(slices.Clone(r.link), isStatic),
		"-Wl,--lto-"+option,
		emitRelocations,
		"-Wl,--icf=none",
	)
	return r
}

func layOut(ctx context.Context, j *job, readobj []string, binary, fdata string) (profiles.Layout, error) {
	// Its warnings must stay out of the JSON.
	cmd := exec.CommandContext(ctx, readobj[0], readobj[1:]...)
	cmd.Dir, cmd.Env = j.tree.Dir, j.env()
	printed, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("llvm-readobj: %w", err)
	}
	blocks, errBlocks := profiles.ParseBlockMap(printed)
	text, errText := os.ReadFile(j.tree.Path(fdata))
	edges, errEdges := profiles.ParseFdata(string(text))
	code, errCode := profiles.ReadCodeMap(binary)
	if err := errors.Join(errBlocks, errText, errEdges, errCode); err != nil {
		return nil, err
	}
	return profiles.NewLayout(edges, blocks, code), nil
}

func (s *propeller) prove(_ context.Context, j *job, a *artifact) (string, error) {
	code, err := codeMaps(j.unstripped(a))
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
	return fmt.Sprintf(
		"own layout from counted edges: %d of %d hot functions lie in call-graph order, %d of %d split as planned, %d with a new block order",
		placed.InOrder,
		placed.Found,
		split,
		toSplit,
		reordered,
	), nil
}

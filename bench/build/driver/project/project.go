//go:build linux

// Package project is the driver of a workload that has a build command. It stands
// in for the compiler, and proves that the program was made by it.
package project

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cc"
	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/wrapper"
)

// projectFacts is what the cache keeps with the products of a project's build.
type projectFacts struct {
	Cost                step.Cost
	LinkTime            time.Duration
	LinkPlan, LinkTrace string
	Objects             []projectObject
	// Binary is the program, which libtool may have put beside the one named.
	Binary    string
	Links     map[string]string
	Code      []string
	Libraries []string
	// Records holds the link of the program, under "", and of each library.
	Records map[string]relink.Record
	Notes   []string
	Remarks []driver.Remark `json:",omitempty"`
}

type projectObject struct {
	// Name is the object's path in the folder.
	Source, Name string
	Traits       driver.Traits
}

// A Driver runs the workload's own build command, with the compiler wrapped.
// The whole build is one cached step.
type Driver struct {
	cell     *driver.Cell
	cc       *cc.Compiler
	mentions func() mentions
}

// New returns the driver of a cell.
func New(c *driver.Cell) *Driver {
	read := sync.OnceValue(func() mentions { return readMentions(c.Tree) })
	return &Driver{cell: c, cc: cc.New(c), mentions: read}
}

// Make builds the project by a recipe.
func (d *Driver) Make(ctx context.Context, r driver.Recipe) (*driver.Artifact, error) {
	c, w := d.cell, d.cell.Workload
	flags := slices.Concat(r.Project, r.ProjectCXX, r.Flags, r.Compile, r.Libs, r.Link, r.Linker.Flags)
	if r.Profile != nil {
		flags = append(flags, r.Profile.Options(c, driver.Object{})...)
	}
	s := step.Step{
		Compiler: append([]string{c.Toolchain.Driver}, flags...),
		Script:   w.Build.String(),
		Outputs:  []string{w.Binary},
	}
	a := &driver.Artifact{Binary: w.Binary, Name: w.Binary}
	err := c.Do(s, func() error {
		r = r.With("-ffile-prefix-map=" + c.Home() + "=" + w.Dir)
		in, err := d.projectInputs(ctx, r, flags)
		if err != nil {
			return err
		}
		defer func() { _ = cache.RemoveAll(c.Home()) }()
		entry, hit, err := step.Discover(
			c.Folder,
			in,
			func() (step.Discovery[projectFacts], error) { return d.buildWhole(ctx, r) },
		)
		if err != nil {
			return err
		}
		c.Account(entry.Facts.Cost, !hit)
		for _, note := range entry.Facts.Notes {
			c.Note(note)
		}
		a = artifactOf(entry)
		return nil
	})
	return a, err
}

// buildWhole builds again without each old product that the build would not remake.
// A rule with no prerequisites remakes its target only if that is missing.
func (d *Driver) buildWhole(ctx context.Context, r driver.Recipe) (step.Discovery[projectFacts], error) {
	found, first := d.runProject(ctx, r, nil)
	var removed []string
	for err := first; err != nil; {
		old, ok := errors.AsType[*leftover](err)
		if !ok || slices.Contains(removed, old.name) {
			return found, first
		}
		removed = append(removed, old.name)
		found, err = d.runProject(ctx, r, removed)
	}
	return found, nil
}

func artifactOf(entry cache.Entry[projectFacts]) *driver.Artifact {
	f := entry.Facts
	a := &driver.Artifact{
		Binary: entry.Path(f.Binary), Name: f.Binary, Files: map[string]workload.File{}, Libraries: f.Libraries,
		LinkPlan: f.LinkPlan, LinkTrace: f.LinkTrace, LinkTime: f.LinkTime, Remarks: f.Remarks,
		Links: f.Records, Kept: entry.Path,
	}
	for name := range entry.Files {
		if name != f.Binary && !relink.IsKept(name) {
			a.Files[name] = workload.File{Path: entry.Path(name), Code: slices.Contains(f.Code, name)}
		}
	}
	for name, target := range f.Links {
		a.Files[name] = workload.File{Link: target}
	}
	for _, o := range f.Objects {
		a.Objects = append(a.Objects, driver.Object{Source: o.Source, Name: o.Name, Traits: o.Traits})
	}
	return a
}

// wrapperVariables lead a build, and its command line, to the wrapped tools.
var wrapperVariables = []string{"CC=cc", "CXX=c++", "AR=ar", "RANLIB=ranlib", "NM=nm"}

var buildTools = []string{"make", "cmake", "ninja", "meson", "pkg-config"}

// projectInputs gives what is known beforehand to bear on the build.
func (d *Driver) projectInputs(ctx context.Context, r driver.Recipe, flags []string) (step.Inputs, error) {
	c := d.cell
	w := c.Workload
	tree, err := c.TreeDigest()
	if err != nil {
		return step.Inputs{}, err
	}
	in := step.Inputs{
		Words: slices.Concat(
			[]string{
				string(tree),
				w.Build.String(),
				w.Binary,
				c.Home(),
				fmt.Sprint(c.FlagSet.Project, r.KeepSymbols, r.RelativePaths, r.Pad),
			},
			flags,
		),
	}
	// Its build files may say -march=native, or run a probe of the processor.
	in.Words = append(in.Words, c.Pool.CPU)
	steps := map[string][]string{
		".c": driver.ForLanguage(slices.Concat([]string{c.Toolchain.Driver}, r.Project, r.Flags, r.Compile), false),
		".o": slices.Concat([]string{c.Toolchain.Driver}, r.Flags, r.Libs, r.Link, r.Linker.Flags),
	}
	if c.Toolchain.CXXDriver != "" {
		steps[".cc"] = driver.ForLanguage(
			slices.Concat([]string{c.Toolchain.CXXDriver}, r.Project, r.ProjectCXX, r.Flags, r.Compile),
			true,
		)
	}
	for _, ext := range slices.Sorted(maps.Keys(steps)) {
		p, err := d.cc.Plan(ctx, steps[ext], ext)
		if err != nil {
			return step.Inputs{}, err
		}
		in = in.And(p.Inputs)
		// A newly installed header or library can change what configure finds.
		in.Folders = append(in.Folders, driver.OptionValues(p.Args, "-L")...)
	}
	in.Folders = append(in.Folders, "/usr/include", "/usr/local/include", "/usr/local/lib")

	env := toolchain.Environment()
	call, err := w.Build.Expand(c.Tree.Dir, slices.Concat(env, wrapperVariables, []string{"BUILD=.", "JOBS=1"}))
	if err != nil {
		return step.Inputs{}, err
	}
	return in.And(
		mentioned(
			ctx,
			c,
			d.mentions(),
			slices.Concat(buildTools, call.Words, slices.Sorted(maps.Values(wrappedTools(ctx, c.Toolchain)))),
		),
	), nil
}

// wrappedTools gives the compiler's own ar, ranlib and nm, which can read its IR.
func wrappedTools(ctx context.Context, t *toolchain.Toolchain) map[string]string {
	tools := map[string]string{}
	ar, _ := t.Archiver(ctx)
	dir, name := filepath.Split(ar)
	if i := strings.LastIndex(name, "ar"); i >= 0 {
		for _, tool := range []string{"ar", "ranlib", "nm"} {
			if path, err := exec.LookPath(dir + name[:i] + tool + name[i+len("ar"):]); err == nil {
				tools[tool], tools["gcc-"+tool], tools["llvm-"+tool] = path, path, path
			}
		}
	}
	return tools
}

// compilerNames lists the names by which a project might call a compiler.
func compilerNames() []string {
	names := []string{"cc", "c++", "gcc", "g++", "clang", "clang++"}
	for _, name := range names[2:] {
		names = append(names, toolchain.Versioned(name)...)
	}
	return names
}

// errBypassed marks a build that used another compiler than the wrapper.
var errBypassed = errors.New("the build must call the compiler as $CC, $CXX, cc, gcc or clang")

// runProject builds once, in a copy that lacks the binary and the removed files.
func (d *Driver) runProject(
	ctx context.Context,
	r driver.Recipe,
	removed []string,
) (found step.Discovery[projectFacts], err error) {
	c := d.cell
	w, home := c.Workload, c.Home()
	if err := errors.Join(cache.RemoveAll(home), c.Tree.CopyAlone(ctx, home)); err != nil {
		return found, err
	}
	before, err := ageOldBuild(w.Dir, home, append(slices.Clip(removed), w.Binary))
	if err != nil {
		return found, err
	}
	keeper, err := cc.NewKeeper(c, filepath.Dir(c.Out))
	if err != nil {
		return found, err
	}
	ic := &interceptor{
		keeper:   keeper,
		cell:     c,
		cc:       d.cc,
		r:        r,
		tools:    wrappedTools(ctx, c.Toolchain),
		objects:  map[cache.Key][]driver.Object{},
		read:     map[string]bool{},
		searched: map[string]bool{},
	}
	if skipping, err := exec.LookPath("true"); err == nil && (r.KeepSymbols || r.Annotated) {
		// Stages read symbols, as with -s.
		ic.tools["strip"] = skipping
	}
	handle := func(c *wrapper.Call) { ic.handle(ctx, c) }
	server, err := wrapper.Serve(slices.AppendSeq(compilerNames(), maps.Keys(ic.tools)), os.Getenv("PATH"), handle)
	if err != nil {
		return found, fmt.Errorf("wrapping the compiler: %w", err)
	}
	env := workload.WithEnv(
		c.Env(),
		slices.Concat(
			server.Env(),
			wrapperVariables,
			workload.DiscardProfiles(filepath.Join(c.Tmp(), "discarded")),
			[]string{
				"BUILD=" + home, "PWD=" + home, "JOBS=" + strconv.Itoa(c.Pool.Jobs()),
				// A make that started optbench must not pass its own settings on.
				"MAKEFLAGS=", "MAKELEVEL=", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(home),
			},
		)...)
	call, err := w.Build.Expand(home, env)
	if err == nil {
		found.Facts.Cost, _, err = c.RunIn(ctx, home, workload.WithEnv(env, call.Env...), call.Args)
	}
	server.Close()
	if err != nil {
		return found, fmt.Errorf("`%s`: %w", w.Build, err)
	}
	if found.Products, err = gatherProducts(home, before, w.Binary, &found.Facts); err != nil {
		return found, err
	}
	if err := ic.audit(before, &found.Facts); err != nil {
		return found, err
	}
	for _, record := range found.Facts.Records {
		maps.Copy(found.Products, keeper.Files(record))
	}
	found.Read = ic.reads()
	if dropped := slices.Compact(slices.Sorted(slices.Values(ic.dropped))); len(dropped) > 0 {
		found.Facts.Notes = append(found.Facts.Notes, "the flag set replaces the project's own "+cmdline.Join(dropped))
	}
	return found, nil
}

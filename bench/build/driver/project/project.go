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
	"time"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cc"
	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/wrapper"
	"github.com/optbench/optbench/matrix"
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
	// Replaced holds the project's own flags that the flag set overrode.
	Replaced  []string
	Contested driver.OwnFlags
	// Exemptions is the policy that fits the program's objects.
	Exemptions exemptionPolicy
	Notes      []string
	Remarks    []driver.Remark `json:",omitempty"`
}

type projectObject struct {
	// Name is the object's path in the folder.
	Source, Name string
	Traits       driver.Traits
}

// A Driver runs the workload's own build command, with the compiler wrapped.
// The whole build is one cached step.
type Driver struct {
	cell *driver.Cell
	cc   *cc.Compiler
	// exemptions is the policy of the cell's last build, or nil before the first.
	exemptions exemptionPolicy
}

// New returns the driver of a cell.
func New(c *driver.Cell) *Driver {
	return &Driver{cell: c, cc: cc.New(c)}
}

// Make builds the project by a recipe.
func (d *Driver) Make(ctx context.Context, r driver.Recipe) (*driver.Artifact, error) {
	c, w := d.cell, d.cell.Workload
	flags := slices.Concat(r.AllOwn(), r.Flags, r.Compile, r.Libs, r.Link, r.Linker.Flags)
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
		d.exemptions = entry.Facts.Exemptions
		for _, note := range entry.Facts.Notes {
			c.Note(note)
		}
		if replaced := entry.Facts.Replaced; len(replaced) > 0 {
			c.Note("the flag set replaces the project's own " + cmdline.Join(replaced))
		}
		maps.Copy(c.Contested, entry.Facts.Contested)
		a = artifactOf(entry)
		return nil
	})
	return a, err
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

// projectInputs gives what is known beforehand to bear on the build.
func (d *Driver) projectInputs(ctx context.Context, r driver.Recipe, flags []string) (step.Inputs, error) {
	c := d.cell
	w := c.Workload
	how := fmt.Sprint(c.FlagSet.Project, r.KeepSymbols, r.RelativePaths, r.Pad, makesOwnFiles(w), w.Shared, exemptions)
	in := step.Inputs{Words: slices.Concat([]string{w.Build.String(), w.Binary, c.Home(), how}, flags), Files: r.Pad}
	in.Suffices = func(seen workload.Observation) bool { return d.wantedData(seen) == nil }
	// Its build files may say -march=native, or run a probe of the processor.
	in.Words = append(in.Words, c.Pool.CPU)
	steps := map[string][]string{
		".o": slices.Concat([]string{c.Toolchain.Driver}, r.Flags, r.Libs, r.Link, r.Linker.Flags),
	}
	for _, ext := range []string{".c", ".cc", ".f90"} {
		language := matrix.LanguageOf(ext)
		if compiler, err := c.Toolchain.CompilerOf(language); err == nil {
			command := slices.Concat([]string{compiler}, r.Own(language), r.Flags, r.Compile)
			steps[ext] = driver.ForLanguage(command, language)
		}
	}
	for _, ext := range slices.Sorted(maps.Keys(steps)) {
		p, err := d.cc.Plan(ctx, steps[ext], ext)
		if err != nil {
			return step.Inputs{}, err
		}
		in = in.And(p.Inputs)
	}
	// The interceptor runs these itself, in place of those that the build asks for.
	in.Words = append(in.Words, slices.Sorted(maps.Values(wrappedTools(ctx, c.Toolchain)))...)
	return in, nil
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

// compilerNames lists the names by which a project might call a compiler, or a launcher that cannot be switched off.
func compilerNames(t *toolchain.Toolchain) []string {
	names := []string{"cc", "c++", "gcc", "g++", "clang", "clang++"}
	for _, name := range names[2:] {
		names = append(names, toolchain.Versioned(name)...)
	}
	return slices.Concat(names, fortranNames(t), []string{sccache})
}

// errBypassed marks a build that used another compiler than the wrapper.
var errBypassed = errors.New("the build must call the compiler as $CC, $CXX, $FC, cc, gcc, gfortran or clang")

// runProject builds once, in a fresh copy.
func (d *Driver) runProject(ctx context.Context, r driver.Recipe, v view) (a attempt) {
	c := d.cell
	observer := c.Observer()
	h, err := newHome(ctx, c, v, observer)
	if err != nil {
		return attempt{err: err}
	}
	ic, err := d.newInterceptor(ctx, r, v.exemptions)
	if err != nil {
		return attempt{err: err}
	}
	handle := func(c *wrapper.Call) { ic.handle(ctx, c) }
	path := h.toCopy.Text(os.Getenv("PATH"))
	server, err := wrapper.Serve(slices.AppendSeq(compilerNames(c.Toolchain), maps.Keys(ic.tools)), path, handle)
	if err != nil {
		return attempt{err: fmt.Errorf("wrapping the compiler: %w", err)}
	}
	tool, err := d.buildCommand(h, server, observer)
	if err == nil {
		a.Facts.Cost, _, err = c.RunTool(ctx, tool)
	}
	server.Close()
	if err := checkLaunchers(observer, server); err != nil {
		return attempt{err: err}
	}
	a.exempting = ic.exempting
	a.Seen = c.Observation(observer, h.Copy, server.Paths()...)
	if v.ownOnly {
		a.Seen.OwnOnly, a.Seen.Lent, a.Seen.Made = true, v.lent, h.made(observer)
	}
	if err != nil {
		ic.showCommand(err)
		a.err = fmt.Errorf("`%s`: %w", c.Workload.Build, err)
	} else {
		a.Products, a.err = gatherProducts(h.Dir, h.before, c.Workload.Binary, &a.Facts)
	}
	if a.err != nil {
		a.incomplete, a.missed = true, h.missed(observer, a.Seen)
		return a
	}
	a.Vocabulary = step.Vocabulary(h.ownScripts(observer))
	a.err = ic.account(h.before, &a.Discovery)
	return a
}

func (d *Driver) newInterceptor(ctx context.Context, r driver.Recipe, policy exemptionPolicy) (*interceptor, error) {
	c := d.cell
	keeper, err := cc.NewKeeper(c, filepath.Dir(c.Out))
	ic := &interceptor{
		keeper:  keeper,
		cell:    c,
		cc:      d.cc,
		r:       r,
		tools:   wrappedTools(ctx, c.Toolchain),
		objects: map[cache.Key][]compiledObject{},

		contested: driver.OwnFlags{},
		exempting: newExemptionLog(policy),
	}
	if skipping, err := exec.LookPath("true"); err == nil && (r.KeepSymbols || r.Annotated) {
		// Stages read symbols, as with -s.
		ic.tools["strip"] = skipping
	}
	return ic, err
}

// buildCommand readies the workload's command to run in a home. The observer may be nil.
func (d *Driver) buildCommand(h *home, server *wrapper.Server, observer *trace.Observer) (step.Tool, error) {
	c := d.cell
	own := []string{
		"BUILD=" + h.Dir, "JOBS=" + strconv.Itoa(c.Pool.Jobs()),
		// A make that started optbench must not pass its own settings on.
		"MAKEFLAGS=", "MAKELEVEL=", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(h.Dir),
	}
	own = append(own, fortranVariables(c.Toolchain)...)
	discard := workload.DiscardProfiles(filepath.Join(c.Tmp(), "discarded"))
	env := workload.WithEnv(c.EnvIn(h.Dir), slices.Concat(server.Env(), wrapperVariables, discard, own)...)
	readDir := os.ReadDir
	if observer != nil {
		readDir = observer.ReadDir
	}
	call, err := c.Workload.Build.ExpandWith(h.Dir, env, readDir)
	// A script cannot take a path that needs quotes. What it then does in the checkout is seen.
	if !c.Workload.Build.NeedsShell() || cmdline.Join([]string{h.Dir}) == h.Dir {
		call.Args, call.Env = h.toCopy.All(call.Args), h.toCopy.All(call.Env)
	}
	tool := step.Tool{Args: call.Args, Dir: h.Dir, Env: workload.WithEnv(env, call.Env...), Observer: observer}
	for _, words := range [][]string{tool.Args, tool.Env} {
		for i, word := range words {
			words[i] = withLauncherByName(word)
		}
	}
	return tool, err
}

// account audits a build that has made its program, and completes what is known of it.
func (ic *interceptor) account(before map[string]time.Time, found *step.Discovery[projectFacts]) error {
	if err := ic.audit(before, &found.Facts); err != nil {
		return err
	}
	for _, record := range found.Facts.Records {
		maps.Copy(found.Products, ic.keeper.Files(record))
	}
	found.Files = slices.Compact(slices.Sorted(slices.Values(ic.profiles)))
	found.Facts.Contested = ic.contested
	found.Facts.Replaced = slices.Compact(slices.Sorted(slices.Values(ic.dropped)))
	return nil
}

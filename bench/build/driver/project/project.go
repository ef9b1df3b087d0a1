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

// Facts is what the cache keeps with the products of a project's build.
type Facts struct {
	Cost                step.Cost
	LinkTime            time.Duration
	LinkPlan, LinkTrace string
	Objects             []Object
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
	// Unproven is that of the [driver.Artifact].
	Unproven bool
	Notes    []string
	Remarks  []driver.Remark `json:",omitempty"`
}

// An Object is a compiled source, as the cache keeps it.
type Object struct {
	// Name is the object's path in the folder.
	Source, Name string
	Traits       driver.Traits
}

// A Runner runs the workload's own build command, with its compiler wrapped.
// The whole build is one cached step.
type Runner struct {
	cell    *driver.Cell
	tooling Tooling
	// exemptions is the policy of the cell's last build, or nil before the first.
	exemptions exemptionPolicy
	// exempting is the log of the present attempt. A stand-in that grants no exemptions leaves it empty.
	exempting *exemptionLog
}

// NewRunner returns the runner of a cell, for the driver of any language to build with.
func NewRunner(c *driver.Cell, t Tooling) *Runner { return &Runner{cell: c, tooling: t} }

// A Driver builds a project with gcc or clang. It is its own [Tooling].
type Driver struct {
	*Runner
	cc *cc.Compiler
	// MayBypass accepts a build that uses another compiler than the wrapper, as unproven.
	MayBypass bool
}

// New returns the driver of a cell.
func New(c *driver.Cell) *Driver {
	d := &Driver{cc: cc.New(c)}
	d.Runner = NewRunner(c, d)
	return d
}

// Make builds the project by a recipe.
func (d *Runner) Make(ctx context.Context, r driver.Recipe) (*driver.Artifact, error) {
	c, w := d.cell, d.cell.Workload
	s := step.Step{
		Compiler: d.tooling.Compiler(r),
		Script:   w.Build.String(),
		Outputs:  []string{w.Binary},
	}
	a := &driver.Artifact{Binary: w.Binary, Name: w.Binary}
	err := c.Do(s, func() error {
		in, err := d.projectInputs(ctx, r)
		if err != nil {
			return err
		}
		defer func() { _ = cache.RemoveAll(c.Home()) }()
		entry, hit, err := step.Discover(
			c.Folder,
			in,
			func() (step.Discovery[Facts], error) { return d.buildWhole(ctx, r) },
		)
		if err != nil {
			return err
		}
		c.Ledger.Account(entry.Facts.Cost, !hit)
		d.exemptions = entry.Facts.Exemptions
		for _, note := range entry.Facts.Notes {
			c.Ledger.Note(note)
		}
		if replaced := entry.Facts.Replaced; len(replaced) > 0 {
			c.Ledger.Note("the flag set replaces the project's own " + cmdline.Join(replaced))
		}
		maps.Copy(c.Contested, entry.Facts.Contested)
		a = artifactOf(entry)
		cc.NoteReorderedMath(c, a.Objects)
		return nil
	})
	return a, err
}

func artifactOf(entry cache.Entry[Facts]) *driver.Artifact {
	f := entry.Facts
	a := &driver.Artifact{
		Binary: entry.Path(f.Binary), Name: f.Binary, Files: map[string]workload.File{}, Libraries: f.Libraries,
		LinkPlan: f.LinkPlan, LinkTrace: f.LinkTrace, LinkTime: f.LinkTime, Remarks: f.Remarks,
		Links: f.Records, Kept: entry.Path, Unproven: f.Unproven,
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
func (d *Runner) projectInputs(ctx context.Context, r driver.Recipe) (step.Inputs, error) {
	c := d.cell
	w := c.Workload
	how := fmt.Sprint(c.FlagSet.Project, r.KeepSymbols, r.RelativePaths, r.Pad, makesOwnFiles(w), w.Shared, exemptions)
	in := step.Inputs{Words: slices.Concat([]string{w.Build.String(), w.Binary, c.Home(), how}, d.tooling.Compiler(r))}
	in.Suffices = func(seen workload.Observation) bool { return d.wantedData(seen) == nil }
	// Its build files may say -march=native, or run a probe of the processor.
	in.Words = append(in.Words, c.Pool.CPU)
	more, err := d.tooling.Inputs(ctx, r)
	return in.And(more), err
}

// Compiler implements [Tooling].
func (d *Driver) Compiler(r driver.Recipe) []string {
	c := d.cell
	flags := slices.Concat(r.AllOwn(), r.Flags, r.Compile, r.Libs, r.Link, r.Linker.Flags)
	if r.Profile != nil {
		flags = append(flags, r.Profile.Options(c, driver.Object{})...)
	}
	return append([]string{c.Toolchain.Driver}, flags...)
}

// withUsersPaths makes a program name the user's folder, and not the copy in which it is built.
func (d *Driver) withUsersPaths(r driver.Recipe) driver.Recipe {
	return r.With("-ffile-prefix-map=" + d.cell.Home() + "=" + d.cell.Workload.Dir)
}

// Inputs implements [Tooling].
func (d *Driver) Inputs(ctx context.Context, r driver.Recipe) (step.Inputs, error) {
	c := d.cell
	r = d.withUsersPaths(r)
	in := step.Inputs{Files: r.Pad}
	if d.MayBypass {
		in.Words = []string{"may bypass"}
	}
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
	if _, err := exec.LookPath(toolchain.ICX); err == nil || t.Intel {
		names = append(names, toolchain.ICX, toolchain.ICPX)
	}
	return slices.Concat(names, fortranNames(t), []string{sccache})
}

// errBypassed marks a build that used another compiler than the wrapper.
var errBypassed = errors.New("the build must call the compiler as $CC, $CXX, $FC, cc, gcc, gfortran or clang")

// runProject builds once, in a fresh copy.
func (d *Runner) runProject(ctx context.Context, r driver.Recipe, v view) (a attempt) {
	c := d.cell
	observer := c.Tracing.Observer()
	h, err := newHome(ctx, c, d.tooling, v, observer)
	if err != nil {
		return attempt{err: err}
	}
	d.exempting = newExemptionLog(v.exemptions)
	standIn, err := d.tooling.Start(ctx, r)
	if err != nil {
		return attempt{err: err}
	}
	handle := func(c *wrapper.Call) { standIn.Handle(ctx, c) }
	path := h.path()
	server, err := wrapper.Serve(standIn.Tools(), path, handle)
	if err != nil {
		return attempt{err: fmt.Errorf("wrapping the compiler: %w", err)}
	}
	tool, err := d.buildCommand(h, standIn, server, observer)
	if err == nil {
		a.Facts.Cost, _, err = c.RunTool(ctx, tool)
	}
	server.Close()
	if err := checkLaunchers(observer, server); err != nil {
		return attempt{err: err}
	}
	a.exempting = d.exempting
	a.Seen = c.Tracing.Observation(observer, h.Copy, slices.Concat(server.Paths(), standIn.Scratch())...)
	if v.ownOnly {
		a.Seen.OwnOnly, a.Seen.Lent, a.Seen.Made = true, v.lent, h.made(observer)
	}
	if err != nil {
		if shower, ok := standIn.(commandShower); ok {
			shower.showCommand(err)
		}
		a.err = fmt.Errorf("`%s`: %w", c.Workload.Build, err)
	} else {
		a.Products, a.err = gatherProducts(h.Dir, h.before, c.Workload.Binary, &a.Facts)
	}
	if a.err != nil {
		a.incomplete, a.missed = true, h.missed(observer, a.Seen)
		return a
	}
	a.Vocabulary = step.Vocabulary(h.ownScripts(observer))
	a.err = standIn.Account(h.before, &a.Discovery)
	return a
}

// IsStale implements [Tooling]. The runner itself knows the folders of CMake and Meson.
func (d *Driver) IsStale(string, bool) bool { return false }

// Start implements [Tooling].
func (d *Driver) Start(ctx context.Context, r driver.Recipe) (StandIn, error) {
	c := d.cell
	r = d.withUsersPaths(r)
	keeper, err := cc.NewKeeper(c, filepath.Dir(c.Out))
	ic := &interceptor{
		keeper:  keeper,
		cell:    c,
		cc:      d.cc,
		r:       r,
		tools:   wrappedTools(ctx, c.Toolchain),
		objects: map[cache.Key][]compiledObject{},

		contested: driver.OwnFlags{},
		exempting: d.exempting,
	}
	if d.MayBypass {
		// It has no tools of its own to prepare.
		ic.unwrapped, _ = noStandIn{cell: c}.Start(ctx, r)
	}
	if skipping, err := exec.LookPath("true"); err == nil && (r.KeepSymbols || r.Annotated) {
		// Stages read symbols, as with -s.
		ic.tools["strip"] = skipping
	}
	return ic, err
}

// buildCommand readies the workload's command to run in a home. The observer may be nil.
func (d *Runner) buildCommand(
	h *home,
	standIn StandIn,
	server *wrapper.Server,
	observer *trace.Observer,
) (step.Tool, error) {
	c := d.cell
	makeFlags, _ := c.Workload.Variables.Lookup("MAKEFLAGS")
	own := []string{
		"BUILD=" + h.Dir, "JOBS=" + strconv.Itoa(c.Pool.Jobs()),
		// A make that started optbench must not pass its own settings on.
		"MAKEFLAGS=" + makeFlags, "MAKELEVEL=", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(h.Dir),
	}
	discard := workload.DiscardProfiles(filepath.Join(c.Tmp(), "discarded"))
	env := workload.WithEnv(c.EnvIn(h.Dir), slices.Concat(server.Env(), discard, own)...)
	env = standIn.Env(env, server)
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

// Tools implements [StandIn].
func (ic *interceptor) Tools() []string {
	return slices.AppendSeq(compilerNames(ic.cell.Toolchain), maps.Keys(ic.tools))
}

// Env implements [StandIn].
func (ic *interceptor) Env(env []string, _ *wrapper.Server) []string {
	return workload.WithEnv(env, slices.Concat(wrapperVariables, fortranVariables(ic.cell.Toolchain))...)
}

// Scratch implements [StandIn].
func (ic *interceptor) Scratch() []string { return nil }

// Account implements [StandIn].
func (ic *interceptor) Account(before map[string]time.Time, found *step.Discovery[Facts]) error {
	unaudited := found.Facts
	if err := ic.audit(before, &found.Facts); errors.Is(err, errBypassed) && ic.unwrapped != nil {
		found.Facts = unaudited
		return ic.unwrapped.Account(before, found)
	} else if err != nil {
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

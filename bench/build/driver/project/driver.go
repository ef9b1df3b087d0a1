//go:build linux

package project

import (
	"context"
	"errors"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cc"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/wrapper"
	"github.com/optbench/optbench/matrix"
)

// A Driver builds a project with gcc or clang. It is its own [Tooling].
type Driver struct {
	*Runner
	cc *cc.Compiler
	// MayBypass accepts a build that calls a compiler other than the wrapper. Its program is marked as unproven.
	MayBypass bool
}

// New returns the driver of a cell.
func New(c *driver.Cell) *Driver {
	d := &Driver{cc: cc.New(c)}
	d.Runner = NewRunner(c, d)
	return d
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
	// The interceptor runs these tools in place of the ones that the build asks for.
	in.Words = append(in.Words, slices.Sorted(maps.Values(wrappedTools(ctx, c.Toolchain)))...)
	return in, nil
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
		// The error is ignored, because this stand-in has nothing to prepare.
		ic.unwrapped, _ = noStandIn{cell: c}.Start(ctx, r)
	}
	if skipping, err := exec.LookPath("true"); err == nil && (r.KeepSymbols || r.Annotated) {
		// Stages read symbols, so a call of strip must do nothing.
		ic.tools["strip"] = skipping
	}
	return ic, err
}

// wrapperVariables lead a build, and its command line, to the wrapped tools.
var wrapperVariables = []string{"CC=cc", "CXX=c++", "AR=ar", "RANLIB=ranlib", "NM=nm"}

// wrappedTools returns the compiler's own ar, ranlib and nm, which can read its IR.
func wrappedTools(ctx context.Context, t *toolchain.Toolchain) map[string]string {
	tools := map[string]string{}
	ar, _ := t.Archiver(ctx)
	dir, name := filepath.Split(ar)
	if i := strings.LastIndex(name, "ar"); i >= 0 {
		for _, tool := range []string{"ar", "ranlib", "nm"} {
			if path, err := exec.LookPath(dir + name[:i] + tool + name[i+len("ar"):]); err == nil {
				for _, prefix := range []string{"", "gcc-", "llvm-"} {
					tools[prefix+tool] = path
				}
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
	err := ic.audit(before, &found.Facts)
	if errors.Is(err, errBypassed) && ic.unwrapped != nil {
		found.Facts = unaudited
		return ic.unwrapped.Account(before, found)
	}
	if err != nil {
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

//go:build linux

package project

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cc"
	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/wrapper"
	"github.com/optbench/optbench/matrix"
)

// An interceptor answers a project's calls of the compiler with the cell's
// compiler and flags, and keeps account of what they made.
type interceptor struct {
	// unwrapped, unless nil, accounts for a build that bypassed the interceptor.
	unwrapped StandIn

	cell *driver.Cell
	cc   *cc.Compiler
	r    driver.Recipe
	// tools holds the real path of each wrapped tool other than the compilers.
	tools  map[string]string
	keeper *relink.Keeper

	mu      sync.Mutex
	objects map[cache.Key][]compiledObject // by content
	links   []link
	// profiles holds the profile files that the compiler was given.
	profiles  []string
	dropped   []string
	contested driver.OwnFlags
	exempting *exemptionLog
	// failed holds the commands that failed, in order.
	failed         []failedCall
	lastCallFailed bool
}

// A compiledObject is an object that the wrapper compiled.
type compiledObject struct {
	driver.Object
	// asked holds the flags of the exemptions that the project asked for. kept holds the ones that overrode the
	// cell's flags.
	asked, kept []string
}

// A link is one call of the linker.
type link struct {
	cc.Linked
	output, dir string
	// code is the digest of the code that the link made.
	code string
	time time.Duration
}

// Handle implements [StandIn].
func (ic *interceptor) Handle(ctx context.Context, c *wrapper.Call) {
	if tool, ok := ic.tools[c.Tool]; ok {
		c.Exec(append([]string{tool}, c.Args...))
		return
	}
	if c.Tool == sccache {
		bypassLauncher(c)
		return
	}
	language := languageOfTool(c.Tool)
	compiler, err := ic.cell.Toolchain.CompilerOf(language)
	if err != nil {
		c.Exit(1, "error: "+err.Error()+"\n")
		return
	}
	call := parseInvocation(c.Dir, c.Args)
	if isProbe(c, call) {
		c.Exec(slices.Concat([]string{compiler}, c.Args, probeFlags(ic.r, call, language)))
		return
	}
	log, err := ic.build(ctx, c, compiler, call)
	Finish(c, log, err)
}

// runOther runs a call that makes neither an object nor a program, and returns its errors.
func (ic *interceptor) runOther(c *wrapper.Call, compiler string) (log string, err error) {
	language := languageOfTool(c.Tool)
	flags, _ := ic.exempt("", expandResponseFiles(c.Dir, c.Args, 0), ic.cellFlags(language, nil), language)
	args := append([]string{compiler}, flags...)
	// CMake has Ninja preprocess Fortran in a call of its own, whose output names the source.
	if language == matrix.Fortran {
		if args, err = withRelativePaths(ic.cell, c.Dir, args); err != nil {
			return "", err
		}
	}
	return ic.resultOf(c, args, c.RunForOutput(LogFile(ic.cell), args))
}

// cellFlags returns the cell's flags for a call in a language, followed by more.
func (ic *interceptor) cellFlags(language matrix.Language, more []string) []string {
	return slices.Concat(ic.r.Own(language), ic.r.Flags, more)
}

// exempt is like merge, for a call that reads sources and so may keep exemptions. It also returns the flags of the
// exemptions that were kept.
func (ic *interceptor) exempt(file string, theirs, ours []string, language matrix.Language) (flags, kept []string) {
	ic.mu.Lock()
	for _, x := range exemptionsAtStake(theirs, ours) {
		if ic.exempting.decide(x) {
			theirs, _ = x.setting().Remove(theirs)
			ours = x.grant(ours)
			kept = append(kept, x.flag)
		}
	}
	ic.mu.Unlock()
	return ic.merge(file, theirs, ours, language), kept
}

// merge returns the flags for a call that makes file: the project's flags without the overridden ones, followed by
// ours.
func (ic *interceptor) merge(file string, theirs, ours []string, language matrix.Language) []string {
	contested := driver.Contested(theirs, ours, ic.cell.FlagSet.Project)
	theirs, dropped := driver.Overridden(ours, ic.cell.FlagSet.Project).Remove(theirs)
	ic.mu.Lock()
	if name, inside := strings.CutPrefix(file, ic.cell.Home()+"/"); inside {
		ic.contested[name] = contested
	}
	ic.dropped = append(ic.dropped, dropped...)
	ic.mu.Unlock()
	for _, rule := range rulesOf(ic.r, ours) {
		theirs, ours = rule.apply(theirs, ours)
	}
	return slices.Concat(theirs, driver.ForLanguage(ours, language))
}

// build compiles each source separately, so that each object has its own evidence, and then links unless the call has
// -c. It returns the output that the build should see.
func (ic *interceptor) build(
	ctx context.Context,
	c *wrapper.Call,
	compiler string,
	call invocation,
) (log string, err error) {
	if call.other {
		return ic.runOther(c, compiler)
	}
	program := cmp.Or(call.output, defaultProgram)
	words := slices.Clone(ic.r.Pad)
	sources := 0
	for _, a := range call.args {
		if a.language == matrix.NotSource {
			words = append(words, a.words...)
			continue
		}
		source := a.words[0]
		options := call.options()
		stem := strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))
		output := cmp.Or(call.output, stem+".o")
		if !call.compiles {
			sources++
			output = fmt.Sprintf("%s-%s-%d.o", program, stem, sources)
		}
		if !call.compiles && driver.HasPrefix(options, "-MD", "-MMD") && !driver.HasPrefix(options, "-MF") {
			// The list of dependencies is named after the program, not our object.
			options = append(options, "-MF", strings.TrimSuffix(program, filepath.Ext(program))+".d", "-MQ", program)
		}
		text, err := ic.compile(c, compiler, options, a, output)
		log += text
		if err != nil {
			return log, err
		}
		words = append(words, output)
	}
	if call.compiles {
		return log, nil
	}
	trace, err := ic.link(ctx, c, compiler, words, call.output)
	return log + cc.DropTrace(trace), err
}

// defaultProgram is what a link makes if it names no output.
const defaultProgram = "a.out"

// link runs one of the project's links, and returns what it printed.
func (ic *interceptor) link(
	ctx context.Context,
	c *wrapper.Call,
	compiler string,
	theirs []string,
	output string,
) (log string, err error) {
	l := link{output: driver.Within(c.Dir, cmp.Or(output, defaultProgram)), dir: c.Dir}
	language := languageOfTool(c.Tool)
	ours := ic.cellFlags(language, slices.Concat(ic.r.Libs, ic.r.Link, ic.r.Linker.Flags))
	flags := ic.merge(l.output, theirs, ours, language)
	how := cc.Linking{Dir: l.dir, Output: l.output, Keeper: ic.keeper}
	// Meson asks for the linker's version with no input, and gfortran then refuses to be given an output.
	if output != "" {
		flags = append(flags, "-o", output)
	}
	how.Args = slices.Concat([]string{compiler}, flags, []string{cc.TraceFlag})
	how.Plan = func(args []string) string { return c.Run(LogFile(ic.cell), args).Log }
	how.Run = func(env, args []string) (string, error) {
		args = ic.shorten(args)
		for _, setting := range env {
			args = append([]string{"/bin/sh", "-c", `export "$0" && exec "$@"`, setting}, args...)
		}
		outcome := c.Run(LogFile(ic.cell), args)
		l.time = outcome.Time
		return ic.resultOf(c, how.Args, outcome)
	}
	if l.Linked, err = ic.cc.Link(ctx, how); err != nil {
		return l.Trace, err
	}
	l.code = elfinfo.CodeDigest(l.output)
	ic.mu.Lock()
	defer ic.mu.Unlock()
	ic.links = append(ic.links, l)
	return l.Trace, nil
}

// compile makes one object, and returns the output that the build should see.
func (ic *interceptor) compile(
	c *wrapper.Call,
	compiler string,
	options []string,
	a argument,
	output string,
) (log string, err error) {
	o := driver.Object{Source: driver.Within(c.Dir, a.words[0]), Name: driver.Within(c.Dir, output)}
	how := cc.Compilation{Dir: c.Dir, Profile: cc.ProfileFor(ic.r, a.language), Annotated: ic.r.Annotated}
	ours := ic.r.Compile
	if how.Profile != nil {
		ours = slices.Concat(ours, how.Profile.Options(ic.cell, o), how.Profile.Reporting(ic.cell, o))
		ic.mu.Lock()
		ic.profiles = append(ic.profiles, how.Profile.File(ic.cell, o))
		ic.mu.Unlock()
	}
	language := driver.Dialect(a.language, languageOfTool(c.Tool))
	flags, kept := ic.exempt(o.Name, options, ic.cellFlags(language, ours), language)
	o.NoLTO = slices.Contains(kept, noLTO.flag)
	args := slices.Concat([]string{compiler}, flags, []string{"-c"})
	if a.forced != "" {
		args = append(args, "-x", a.forced)
	}
	args = append(args, a.words[0], "-o", output)
	// gfortran puts a source's path in the program's error messages, whatever the prefix maps say.
	if ic.r.RelativePaths || a.language == matrix.Fortran {
		if args, err = withRelativePaths(ic.cell, c.Dir, args); err != nil {
			return "", err
		}
	}
	var printed string
	how.Run = func() (_ string, err error) {
		printed, err = ic.resultOf(c, args, c.Run(LogFile(ic.cell), args))
		return printed, err
	}
	err = ic.cc.Compile(&o, how)
	// A profile's flags print a report that is not for the build.
	if err != nil || how.Profile == nil {
		log = printed
	}
	if ic.r.Annotated {
		log = cc.DropRemarks(log)
	}
	if err != nil {
		return log, err
	}
	if ic.cell.Toolchain.Intel {
		o.ReordersMath = toolchain.ReordersMath(c.Run(LogFile(ic.cell), append(args, "-###")).Log)
	}
	digest, err := ic.cell.Pool.Store.Digest(o.Name)
	if err != nil {
		return log, err
	}
	ic.mu.Lock()
	defer ic.mu.Unlock()
	ic.objects[digest] = append(ic.objects[digest], compiledObject{o, ic.exempting.compiled(options), kept})
	return log, nil
}

// maxCommand is the length above which a command goes through a response file.
const maxCommand = 128 << 10

// shorten moves the arguments of a long command into a response file, if it can.
func (ic *interceptor) shorten(args []string) []string {
	text := cmdline.ResponseFile(args[1:])
	if len(text) <= maxCommand {
		return args
	}
	file := LogFile(ic.cell)
	if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
		return args
	}
	return []string{args[0], "@" + file}
}

//go:build linux

package build

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/wrapper"
	"github.com/optbench/optbench/matrix"
)

// An interceptor answers a project's calls of the compiler with the cell's
// compiler and flags, and keeps account of what they made.
type interceptor struct {
	j *job
	r recipe
	// tools gives the real path of each wrapped tool that is no compiler.
	tools  map[string]string
	keeper *relink.Keeper

	mu      sync.Mutex
	objects map[cache.Key][]object // by content
	links   []link
	// read holds sources, headers and profiles; searched, the folders of -I and -L.
	read, searched map[string]bool
	dropped        []string
}

// A link is one call of the linker.
type link struct {
	output, dir, trace string
	// code digests what it made.
	code string
	args []string
	time time.Duration
	// plan is what the driver said that it would run, and inputs the files that the linker read.
	plan   string
	inputs []string
	record relink.Record
}

// A placer is a profile that must be put in place for each of a project's objects.
type placer interface {
	place(j *job, o object) error
}

func (ic *interceptor) handle(ctx context.Context, c *wrapper.Call) {
	if tool, ok := ic.tools[c.Tool]; ok {
		c.Exec(append([]string{tool}, c.Args...))
		return
	}
	isCXX, driver := strings.Contains(c.Tool, "++"), ic.j.tc.Driver
	if isCXX {
		var err error
		if driver, err = ic.j.tc.cxx(); err != nil {
			c.Exit(1, "error: "+err.Error()+"\n")
			return
		}
	}
	call := parseInvocation(c.Dir, c.Args)
	switch {
	case call.isProbe(c.Dir):
		// Stages would mislead a probe, and its runs would pollute the profile.
		ic.note(c.Dir, call.options())
		c.Exec(
			slices.Concat(
				[]string{driver},
				c.Args,
				forLanguage(slices.Concat(ic.r.project, ic.r.plain), isCXX),
				ic.probeLibraries(call),
			),
		)
	case call.other:
		c.Exec(slices.Concat([]string{driver}, ic.merge(expandResponseFiles(c.Dir, c.Args, 0), isCXX, nil)))
	default:
		if ok, log := ic.build(ctx, c, driver, call); ok {
			c.Exit(0, log)
		} else {
			c.Exit(1, log)
		}
	}
}

func (ic *interceptor) probeLibraries(call invocation) []string {
	if call.compiles || call.other {
		return nil
	}
	return ic.r.libs
}

// merge puts the cell's flags after the project's, less those that they replace.
func (ic *interceptor) merge(theirs []string, isCXX bool, step []string) []string {
	r := ic.r
	ours := slices.Concat(r.project, r.flags, step)
	if isCXX {
		ours = slices.Concat(r.project, r.projectCXX, r.flags, step)
	}
	theirs, dropped := overridden(theirs, ours, ic.j.cell.FlagSet.Project)
	ic.mu.Lock()
	ic.dropped = append(ic.dropped, dropped...)
	ic.mu.Unlock()
	without := func(flags []string, unwanted ...string) []string {
		return slices.DeleteFunc(flags, func(flag string) bool { return slices.Contains(unwanted, flag) })
	}
	switch {
	case slices.ContainsFunc(theirs, func(flag string) bool { return flag == "-shared" || strings.EqualFold(flag, "-fpic") }):
		// A library must stay position-independent, whatever the program is.
		ours = without(ours, "-fno-pie", "-fno-PIE")
		if slices.Contains(theirs, "-shared") {
			ours = without(ours, "-no-pie", "-static")
		}
	case slices.Contains(ours, "-no-pie"), slices.Contains(ours, "-static"):
		theirs = without(theirs, "-pie")
	}
	if r.linker.chosen {
		theirs = slices.DeleteFunc(theirs, func(flag string) bool { return strings.HasPrefix(flag, "-fuse-ld=") })
	} else if hasPrefix(theirs, "-fuse-ld=") {
		ours = without(ours, r.linker.flags...)
	}
	if len(ic.j.stages) > 0 || ic.j.cell.FlagSet.Control {
		// Stages read symbols, for their work or for its proof.
		theirs = without(theirs, "-s", "-Wl,-s", "-Wl,--strip-all")
	}
	if r.annotated {
		theirs = without(theirs, strippingFlags...)
	}
	if r.profile != nil {
		theirs = without(theirs, "-w")
	}
	return slices.Concat(theirs, forLanguage(ours, isCXX))
}

// build compiles each source by itself, so that each has its evidence, and
// then links unless told not to.
func (ic *interceptor) build(
	ctx context.Context,
	c *wrapper.Call,
	driver string,
	call invocation,
) (ok bool, log string) {
	ic.note(c.Dir, call.options())
	linked := slices.Clone(ic.r.pad)
	for _, a := range call.args {
		if a.language == matrix.NotSource {
			linked = append(linked, a.words...)
			continue
		}
		source := a.words[0]
		stem := strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))
		output := cmp.Or(call.output, stem+".o")
		if !call.compiles {
			output = cmp.Or(call.output, "a.out") + "-" + stem + "-" + string(cache.NewKey(source)[:6]) + ".o"
		}
		options := call.options()
		if program := cmp.Or(
			call.output,
			"a.out",
		); !call.compiles && hasPrefix(options, "-MD", "-MMD") &&
			!hasPrefix(options, "-MF") {
			// The list of dependencies is named after the program, not our object.
			options = append(options, "-MF", strings.TrimSuffix(program, filepath.Ext(program))+".d", "-MQ", program)
		}
		ok, text := ic.compile(c, driver, options, a, output)
		if log += text; !ok {
			return false, log
		}
		linked = append(linked, output)
	}
	if call.compiles {
		return true, log
	}
	outcome, err := ic.link(ctx, c, driver, linked, cmp.Or(call.output, "a.out"))
	if err != nil {
		return false, log + "error: " + err.Error() + "\n"
	}
	return outcome.OK, log + dropTrace(outcome.Log)
}

// link runs one of the project's links, and keeps what it read.
func (ic *interceptor) link(
	ctx context.Context,
	c *wrapper.Call,
	driver string,
	theirs []string,
	output string,
) (wrapper.Outcome, error) {
	l := link{output: within(c.Dir, output), dir: c.Dir}
	ours := slices.Concat(ic.r.libs, ic.r.link, ic.r.linker.flags)
	l.args = slices.Concat([]string{driver}, ic.merge(theirs, driver != ic.j.tc.Driver, ours))
	args := slices.Concat(l.args, []string{"-o", output, "-Wl,--trace"})
	l.plan = c.Run(ic.logFile(), append(slices.Clip(args), "-###")).Log
	recording, err := ic.j.startRecording(ctx, c.Dir, args, l.plan)
	if err != nil {
		return wrapper.Outcome{}, err
	}
	args = ic.shorten(slices.Concat(args, recording.flags))
	for _, setting := range recording.env {
		args = append([]string{"/bin/sh", "-c", `export "$0" && exec "$@"`, setting}, args...)
	}
	outcome := c.Run(ic.logFile(), args)
	if !outcome.OK {
		return outcome, nil
	}
	l.trace, l.time, l.code = outcome.Log, outcome.Time, elfinfo.CodeDigest(l.output)
	if l.inputs, err = ic.inputsOf(ctx, l); err != nil {
		return outcome, err
	}
	l.record = recording.finish(ic.keeper, l.dir, l.output, l.inputs)
	ic.mu.Lock()
	defer ic.mu.Unlock()
	ic.links = append(ic.links, l)
	return outcome, nil
}

var (
	includedHeader = regexp.MustCompile(`(?m)^\.+[!x]? (.*)\n`)
	guardAdvice    = regexp.MustCompile(`(?m)^Multiple include guards may be useful for:\n(?:\S+\n)*`)
)

func (ic *interceptor) compile(
	c *wrapper.Call,
	driver string,
	options []string,
	a argument,
	output string,
) (ok bool, log string) {
	j, profile := ic.j, ic.r.profile
	o := object{source: within(c.Dir, a.words[0]), name: within(c.Dir, output)}
	read := []string{o.source}
	step := ic.r.compile
	if a.language == matrix.Assembly {
		profile = nil
	}
	if profile != nil {
		step, read = slices.Concat(step, profile.flags(j, o)), append(read, profile.file(j, o))
		if p, ok := profile.(placer); ok {
			if err := p.place(j, o); err != nil {
				return false, "error: " + err.Error() + "\n"
			}
		}
	}
	args := slices.Concat(
		[]string{driver},
		ic.merge(options, a.language == matrix.CXX || driver != j.tc.Driver, step),
		[]string{"-H", "-c"},
	)
	if a.forced != "" {
		args = append(args, "-x", a.forced)
	}
	outcome := c.Run(ic.logFile(), append(args, a.words[0], "-o", output))
	for _, m := range includedHeader.FindAllStringSubmatch(outcome.Log, -1) {
		read = append(read, within(c.Dir, m[1]))
	}
	if !outcome.OK || profile == nil {
		log = guardAdvice.ReplaceAllString(includedHeader.ReplaceAllString(outcome.Log, ""), "")
	} else {
		var err error
		if o.use, err = profile.use(j, o, outcome.Log); err != nil {
			return false, "error: " + err.Error() + "\n"
		}
	}
	if o.remarks = j.remarks(ic.r, c.Dir, outcome.Log); ic.r.annotated {
		log = anyRemark.ReplaceAllString(log, "")
	}
	o.ir, o.hidden = holdsIR(o.name), countHidden(o.name)
	read = append(read, ic.unlisted(c, driver, options, o.source)...)
	digest, err := j.Store.Digest(o.name)
	if err != nil {
		return false, "error: " + err.Error() + "\n"
	}
	ic.mu.Lock()
	defer ic.mu.Unlock()
	for _, file := range read {
		ic.read[file] = true
	}
	if outcome.OK {
		ic.objects[digest] = append(ic.objects[digest], o)
	}
	return outcome.OK, log
}

// unlisted gives what a compile reads and -H does not list: headers that an
// option includes, and files that the assembler does.
func (ic *interceptor) unlisted(c *wrapper.Call, driver string, options []string, source string) (files []string) {
	text, _ := os.ReadFile(source)
	for _, m := range assemblerInput.FindAllSubmatch(text, -1) {
		files = append(files, searchPath(string(m[1]), OptionValues(options, "-I"))...)
	}
	if hasPrefix(options, "-include", "-imacros") {
		args := []string{
			driver,
			"-M",
			"-x",
			map[bool]string{false: "c", true: "c++"}[driver != ic.j.tc.Driver],
			os.DevNull,
		}
		for i, option := range options {
			if !strings.HasPrefix(option, "-M") && !strings.HasPrefix(option, "-Wp,-M") &&
				(i == 0 || !slices.Contains([]string{"-MF", "-MT", "-MQ", "-MJ"}, options[i-1])) {
				args = append(args, option)
			}
		}
		files = append(files, cmdline.ResponseWords(strings.ReplaceAll(c.Run(ic.logFile(), args).Log, "\\\n", " "))...)
	}
	for i, file := range files {
		files[i] = within(c.Dir, file)
	}
	return files
}

// note records the folders that a call searches.
func (ic *interceptor) note(dir string, options []string) {
	ic.mu.Lock()
	defer ic.mu.Unlock()
	for _, folder := range OptionValues(options, "-I", "-L", "-isystem", "-iquote", "-idirafter") {
		ic.searched[within(dir, folder)] = true
	}
}

// OptionValues gives the values of options, whether glued to them or not.
func OptionValues(args []string, options ...string) (values []string) {
	for i, arg := range args {
		for _, option := range options {
			if arg == option && i+1 < len(args) {
				values = append(values, args[i+1])
			} else if value, ok := strings.CutPrefix(arg, option); ok {
				values = append(values, value)
			}
		}
	}
	return values
}

func (ic *interceptor) logFile() string { return filepath.Join(ic.j.tmp(), rand.Text()+".log") }

// Longer commands go through a response file, as they may have come.
const maxCommand = 128 << 10

func (ic *interceptor) shorten(args []string) []string {
	text := cmdline.ResponseFile(args[1:])
	if file := ic.logFile(); len(text) > maxCommand && os.WriteFile(file, []byte(text), 0o666) == nil {
		return []string{args[0], "@" + file}
	}
	return args
}

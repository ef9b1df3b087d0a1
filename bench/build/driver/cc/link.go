//go:build linux

package cc

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/elfinfo"
)

// A Linking is one run of the compiler that links.
type Linking struct {
	// Dir is the folder in which the link runs. Output is the absolute path of the file that it makes.
	Dir, Output string
	// Args is the command, which must include [TraceFlag].
	Args []string
	// Keeper saves the files that the link reads.
	Keeper *relink.Keeper
	// Plan runs a command that only prints. Run runs the link, with some more variables. Both return all the output.
	Plan func(args []string) string
	Run  func(env, args []string) (log string, err error)
}

// TraceFlag has the linker name the files that it reads.
const TraceFlag = "-Wl,--trace"

// Linked describes a link that has run.
type Linked struct {
	// Plan is what the compiler said that it would run, and Trace what the link printed.
	Plan, Trace string
	// Inputs holds the absolute paths of the files that it read.
	Inputs []string
	Record relink.Record
}

// RecordFor returns the record from which layouts of the image at path are linked. If the build has changed the
// image since this link, a replay would lack that change, so the record holds only that obstacle.
func (l Linked) RecordFor(path string) relink.Record {
	loaded, _ := elfinfo.LoadedDigest(path)
	if l.Record.Obstacle == "" && loaded != l.Record.Loaded {
		return relink.Record{Obstacle: "the build changes it after linking it"}
	}
	return l.Record
}

// Link runs a link, and keeps what is needed to repeat it.
func (cc *Compiler) Link(ctx context.Context, how Linking) (l Linked, err error) {
	// If the compiler gives no plan, the link itself will say what is wrong.
	l.Plan = how.Plan(append(slices.Clip(how.Args), "-###"))
	recording, err := startRecording(ctx, cc.cell, how.Dir, how.Args, l.Plan)
	if err != nil {
		return l, err
	}
	if l.Trace, err = how.Run(recording.env, slices.Concat(how.Args, recording.flags)); err != nil {
		return l, err
	}
	if l.Inputs, err = inputsOf(ctx, cc.cell, how.Dir, how.Args, l.Trace); err != nil {
		return l, err
	}
	isOutput := func(path string) bool { return filepath.Clean(path) == filepath.Clean(how.Output) }
	l.Inputs = slices.DeleteFunc(l.Inputs, isOutput)
	l.Record = recording.finish(how.Keeper, how.Dir, how.Output, l.Inputs)
	return l, nil
}

// linkable matches the names of objects and libraries.
var linkable = regexp.MustCompile(`\.(o|obj|lo|a|so(\.[\d.]+)?)$`)

// inputsOf returns the files that a link read. gold's trace leaves out files that hold IR, so the arguments are
// searched too.
func inputsOf(ctx context.Context, c *driver.Cell, dir string, args []string, trace string) ([]string, error) {
	names := slices.DeleteFunc(slices.Clone(args[1:]), func(arg string) bool { return !linkable.MatchString(arg) })
	for _, library := range driver.OptionValues(args, "-l") {
		if strings.Contains(trace, "lib"+library+".") {
			continue
		}
		for _, folder := range driver.OptionValues(args, "-L") {
			archive := folder + "/lib" + library + ".a"
			if c.IsFile(driver.Within(dir, archive)) {
				names = append(names, archive)
				break
			}
		}
	}
	return filesRead(ctx, c, dir, trace+"\n"+strings.Join(names, "\n"))
}

// filesRead returns the files in the trace of a link that ran in dir. Linkers
// print "file", "archive(member)", "(archive)member" or "trace: file".
func filesRead(ctx context.Context, c *driver.Cell, dir, trace string) (files []string, err error) {
	resolve := func(file string) string {
		if filepath.IsAbs(file) {
			return file
		}
		return dir + "/" + file
	}
	for line := range strings.Lines(anyRemark.ReplaceAllString(trace, "")) {
		line = strings.TrimPrefix(strings.TrimSpace(line), "trace: ")
		for _, name := range append(strings.FieldsFunc(line, func(r rune) bool { return r == '(' || r == ')' }), line) {
			files = append(files, resolve(name))
		}
	}
	slices.Sort(files)
	files = slices.DeleteFunc(slices.Compact(files), func(file string) bool { return !c.IsFile(file) })
	for _, file := range files {
		// A thin archive holds only the names of its members.
		if elfinfo.HasPrefix(file, elfinfo.ThinArchiveMagic) {
			members, err := listMembers(ctx, c, file)
			if err != nil {
				return nil, err
			}
			files = append(files, members...)
		}
	}
	return files, nil
}

// listMembers lists an archive: by name, or by path if it is thin.
func listMembers(ctx context.Context, c *driver.Cell, archive string) ([]string, error) {
	ar, err := c.Toolchain.Archiver(ctx)
	if err != nil {
		return nil, err
	}
	text, err := toolchain.Ask(ctx, c.Tree.Dir, c.Env(), ar, "t", archive)
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }), err
}

var traceLine = regexp.MustCompile(`(?m)^(trace: .*|\S+)(\n|\z)`)

// DropTrace removes the names of files from the log of a link.
func DropTrace(log string) string { return traceLine.ReplaceAllString(log, "") }

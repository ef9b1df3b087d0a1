//go:build linux

package build

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
)

// linkFacts is what the cache keeps with a binary.
type linkFacts struct {
	Cost   Cost
	Trace  string
	Record relink.Record
}

func (j *job) link(ctx context.Context, r recipe, objects []object) (*artifact, error) {
	driver, project := j.tc.Driver, r.project
	if slices.ContainsFunc(objects, func(o object) bool { return matrix.LanguageOf(o.source) == matrix.CXX }) {
		driver, project = j.tc.CXXDriver, slices.Concat(project, r.projectCXX)
	}
	a := &artifact{binary: filepath.Join(j.out, "program"), objects: objects}
	// Flags follow the objects, or --as-needed would drop a -l among them.
	flags := slices.Concat(project, r.flags, r.libs, r.link, r.linker.flags)
	var names []string
	for _, o := range objects {
		names, a.remarks = append(names, o.name), append(a.remarks, o.remarks...)
	}
	args := slices.Concat(
		[]string{driver, "-o", a.binary},
		r.pad,
		names,
		flags,
		[]string{"-Wl,--trace"},
	)
	if j.list(args...); j.dry {
		return a, nil
	}
	p, err := j.plan(ctx, append([]string{driver}, flags...), ".o")
	if err == nil {
		p.files = append(p.files, r.pad...)
		err = j.runLink(ctx, p, args, a)
	}
	if err != nil {
		return nil, fmt.Errorf("linking: %w", err)
	}
	a.remarks = append(a.remarks, j.remarks(r, j.tree.Dir, a.linkTrace)...)
	return a, nil
}

// runLink fills in a.
func (j *job) runLink(ctx context.Context, p plan, args []string, a *artifact) error {
	in := inputs{words: slices.Concat(p.words, args), files: slices.Concat(p.files, libraryCandidates(p.args))}
	for _, o := range a.objects {
		in.words = append(in.words, string(o.digest))
	}
	entry, hit, err := discover(j, in, func() (step discovery[linkFacts], err error) {
		for _, o := range a.objects {
			if err := j.place(o.file, o.name); err != nil {
				return step, err
			}
		}
		keeper, err := j.newKeeper(j.tree.Root)
		if err != nil {
			return step, err
		}
		// If the driver gives no plan, the link itself will say what is wrong.
		planned, _ := ask(ctx, j.tree.Dir, j.env(), append(slices.Clip(args), "-###")...)
		recording, err := j.startRecording(ctx, j.tree.Dir, args, planned)
		if err != nil {
			return step, err
		}
		env := workload.WithEnv(j.env(), recording.env...)
		step.facts.Cost, step.facts.Trace, err = j.runIn(ctx, j.tree.Dir, env, slices.Concat(args, recording.flags))
		if err != nil {
			return step, withoutTrace(err)
		}
		if step.Files, err = j.filesRead(ctx, j.tree.Dir, step.facts.Trace); err != nil {
			return step, err
		}
		step.facts.Record = recording.finish(keeper, j.tree.Dir, j.tree.Path(a.binary), step.Files)
		step.products = keeper.Files(step.facts.Record)
		step.products[productFile] = a.binary
		step.Files = slices.DeleteFunc(step.Files, func(file string) bool { return strings.Contains(file, j.out) })
		step.Files = append(
			step.Files,
			j.scriptIncludes(slices.Concat(step.Files, p.files), OptionValues(p.args, "-L"))...)
		return step, nil
	})
	if err != nil {
		return err
	}
	j.account(entry.Facts.Cost, !hit)
	a.binary, a.linkPlan = entry.Path(productFile), p.text
	a.linkTrace, a.linkTime = entry.Facts.Trace, entry.Facts.Cost.Time
	a.links, a.kept = map[string]relink.Record{"": entry.Facts.Record}, entry.Path
	return nil
}

// libraryCandidates lists every place where a -l option could be found, so
// that a library newly put earlier on the path changes the key.
func libraryCandidates(args []string) (files []string) {
	dirs := OptionValues(args, "-L")
	var names []string
	for _, name := range OptionValues(args, "-l") {
		if file, ok := strings.CutPrefix(name, ":"); ok {
			names = append(names, file)
		} else {
			names = append(names, "lib"+name+".so", "lib"+name+".a")
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	// GNU ld also looks here, after the driver's folders.
	for _, dir := range append(dirs, "/usr/local/lib64", "/usr/local/lib") {
		for _, name := range names {
			files = append(files, dir+"/"+name)
		}
	}
	return files
}

// filesRead gives the files in the trace of a link that ran in dir. Linkers
// print "file", "archive(member)", "(archive)member" or "trace: file".
func (j *job) filesRead(ctx context.Context, dir, trace string) (files []string, err error) {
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
	files = slices.DeleteFunc(slices.Compact(files), func(file string) bool { return !j.isFile(file) })
	for _, file := range files {
		// A thin archive holds only the names of its members.
		if elfinfo.HasPrefix(file, "!<thin>") {
			members, err := j.members(ctx, file)
			if err != nil {
				return nil, err
			}
			files = append(files, members...)
		}
	}
	return files, nil
}

// members lists an archive: by name, or by path if it is thin.
func (j *job) members(ctx context.Context, archive string) ([]string, error) {
	ar, err := j.tc.Archiver(ctx)
	if err != nil {
		return nil, err
	}
	text, err := ask(ctx, j.tree.Dir, j.env(), ar, "t", archive)
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' }), err
}

// withoutTrace drops the names of files from the log of a failed link.
func withoutTrace(err error) error {
	if f, ok := errors.AsType[*workload.Failure](err); ok {
		f.Log = dropTrace(f.Log)
	}
	return err
}

var traceLine = regexp.MustCompile(`(?m)^(trace: .*|\S+)(\n|\z)`)

func dropTrace(log string) string { return traceLine.ReplaceAllString(log, "") }

// checkLinkedWith makes sure that the linker got an option, and nothing later undid it.
func checkLinkedWith(a *artifact, option, opposite string) error {
	if strings.LastIndex(a.linkPlan, option) <= strings.LastIndex(a.linkPlan, opposite) {
		return fmt.Errorf("the linker did not get %s; a compiler wrapper or another flag overrode it", option)
	}
	return nil
}

package build

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
)

// linkFacts is what the cache keeps with a binary.
type linkFacts struct {
	Cost  time.Duration
	Trace string
}

func (j *job) link(ctx context.Context, r recipe, objects []object) (*artifact, error) {
	driver, project := j.tc.Driver, r.project
	if slices.ContainsFunc(objects, func(o object) bool { return matrix.LanguageOf(o.source) == matrix.CXX }) {
		driver, project = j.tc.CXXDriver, slices.Concat(project, r.projectCXX)
	}
	a := &artifact{binary: filepath.Join(j.out, "program"), objects: objects}
	// Flags follow the objects, or --as-needed would drop a -l among them.
	flags := slices.Concat(project, r.flags, r.link)
	args := []string{driver, "-o", a.binary}
	for _, o := range objects {
		args = append(args, o.name)
	}
	args = slices.Concat(args, flags, []string{"-Wl,-t"})
	if j.list(args...); j.dry {
		return a, nil
	}
	p, err := j.plan(ctx, append([]string{driver}, flags...), ".o")
	if err == nil {
		err = j.runLink(ctx, p, args, a)
	}
	if err != nil {
		return nil, fmt.Errorf("linking: %w", err)
	}
	return a, nil
}

// runLink fills in a. Only a link shows which libraries it reads, so the cache
// first gives the list of the last such link, and their content completes the key.
func (j *job) runLink(ctx context.Context, p plan, args []string, a *artifact) error {
	in := inputs{words: slices.Concat(p.words, args), files: slices.Concat(p.files, libraryCandidates(p.args))}
	for _, o := range a.objects {
		in.words = append(in.words, string(o.digest))
	}
	listKey, err := j.key(in)
	if err != nil {
		return err
	}
	withRead := func(read []string) inputs {
		return inputs{words: []string{"read"}, files: read}.and(in)
	}
	var entry cache.Entry[linkFacts]
	list, hit := cache.Get[[]string](j.Store, listKey)
	if hit {
		key, err := j.key(withRead(list.Facts))
		if err != nil {
			return err
		}
		entry, hit = cache.Get[linkFacts](j.Store, key)
	}
	if !hit {
		for _, o := range a.objects {
			if err := j.place(o.file, o.name); err != nil {
				return err
			}
		}
		var facts linkFacts
		start := time.Now()
		if facts.Cost, facts.Trace, err = j.run(ctx, args...); err != nil {
			return withoutTrace(err)
		}
		read, err := j.filesRead(ctx, facts.Trace, start)
		if err != nil {
			return err
		}
		key, err := j.key(withRead(read))
		if err != nil {
			return err
		}
		if entry, err = store(j, withRead(read), key, facts, a.binary); err != nil {
			return err
		}
		if _, err := cache.Put(j.Store, listKey, read, nil); err != nil {
			return err
		}
	}
	j.account(entry.Facts.Cost, !hit)
	a.binary, a.linkPlan, a.linkTrace = entry.Path(productFile), p.text, entry.Facts.Trace
	return nil
}

// libraryCandidates lists every place where a -l option could be found, so
// that a library newly put earlier on the path changes the key.
func libraryCandidates(args []string) (files []string) {
	var dirs, names []string
	for i, arg := range args {
		if (arg == "-L" || arg == "-l") && i+1 < len(args) {
			arg += args[i+1]
		}
		if dir, ok := strings.CutPrefix(arg, "-L"); ok {
			dirs = append(dirs, dir)
		} else if name, ok := strings.CutPrefix(arg, "-l:"); ok {
			names = append(names, name)
		} else if name, ok := strings.CutPrefix(arg, "-l"); ok {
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

// filesRead picks the files out of the linker's trace, which linkers print as
// "file", "archive(member)", "(archive)member" or "trace: file".
func (j *job) filesRead(ctx context.Context, trace string, start time.Time) (files []string, err error) {
	for line := range strings.Lines(trace) {
		line = strings.TrimPrefix(strings.TrimSpace(line), "trace: ")
		files = append(files, line)
		files = append(files, strings.FieldsFunc(line, func(r rune) bool { return r == '(' || r == ')' })...)
	}
	slices.Sort(files)
	files = slices.DeleteFunc(slices.Compact(files), func(file string) bool { return strings.Contains(file, j.out) || !j.isFile(file) })
	for i, file := range files {
		if changedSince(j.tree.Path(file), start) {
			return nil, fmt.Errorf("%s changed during the build; run again", file)
		}
		// A thin archive holds only the names of its members.
		if elfinfo.HasPrefix(j.tree.Path(file), "!<thin>") {
			ar, err := j.tc.Archiver(ctx)
			if err != nil {
				return nil, err
			}
			members, err := ask(ctx, j.tree.Dir, j.env(), ar, "t", file)
			if err != nil {
				return nil, err
			}
			files = append(files, strings.Split(members, "\n")...)
		}
		files[i] = j.tree.Portable(file)
	}
	return files, nil
}

func changedSince(path string, t time.Time) bool {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return true
	}
	changed := time.Unix(stat.Ctim.Unix())
	// A time in the future is another machine's clock.
	return changed.After(t) && changed.Before(time.Now())
}

// withoutTrace drops the names of files from the log of a failed link.
func withoutTrace(err error) error {
	if f, ok := errors.AsType[*workload.Failure](err); ok {
		f.Log = strings.Join(slices.DeleteFunc(strings.Split(f.Log, "\n"), func(line string) bool { return !strings.Contains(line, " ") }), "\n")
	}
	return err
}

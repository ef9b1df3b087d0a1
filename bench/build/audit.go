package build

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
)

// audit proves that every object in a project's program and libraries got the
// cell's flags, and records what the build read outside its own folder.
func (ic *interceptor) audit(ctx context.Context, before map[string]time.Time, step *discovery[projectFacts]) error {
	j, facts := ic.j, &step.facts
	home := j.home() + "/"
	used := map[string]object{}
	var foreign []string
	for i, name := range append([]string{facts.Binary}, facts.Libraries...) {
		l, ok := ic.linkOf(home + name)
		if !ok {
			return fmt.Errorf("%s was not linked with the cell's flags: %w", name, errBypassed)
		}
		facts.LinkTime, facts.LinkTrace = facts.LinkTime+l.time, facts.LinkTrace+l.trace
		if i == 0 {
			facts.LinkPlan, _ = ask(ctx, l.dir, j.env(), append(l.args, "-###")...)
		}
		inputs, err := j.filesRead(ctx, l.dir, l.trace)
		if err != nil {
			return err
		}
		for _, input := range inputs {
			if input = filepath.Clean(input); !strings.HasPrefix(input, home) {
				continue
			}
			objects, strangers, err := ic.objectsIn(ctx, input)
			if err != nil {
				return err
			}
			for _, o := range objects {
				used[o.name] = o
			}
			if len(strangers) > 0 {
				if err := ic.excuse(input, strangers, before); err != nil {
					return err
				}
				foreign = append(foreign, strings.TrimPrefix(input, home))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(used)) {
		o := used[name]
		facts.Objects = append(facts.Objects, projectObject{strings.TrimPrefix(o.source, home), o.use, o.ir, o.hidden})
	}
	if len(used) == 0 {
		return fmt.Errorf("no object of %s was compiled with the cell's flags: %w", facts.Binary, errBypassed)
	}
	if foreign != nil {
		facts.Notes = append(facts.Notes, "linked as it is, without the flags: "+strings.Join(slices.Compact(foreign), ", "))
	} else {
		facts.Notes = append(facts.Notes, fmt.Sprintf("all %d objects were compiled with the flag set", len(used)))
	}
	return ic.recordReads(ctx, &step.read)
}

// linkOf finds the link that made a file, which the build may since have copied.
func (ic *interceptor) linkOf(path string) (link, bool) {
	image := func(path string) string { info, _ := elfinfo.Read(path); return info.Image }
	for _, same := range []func(link) bool{
		func(l link) bool { return l.output == path },
		func(l link) bool { return image(l.output) == image(path) },
		func(l link) bool {
			return !ic.j.isFile(l.output) && strings.Contains(filepath.Base(l.output), filepath.Base(path))
		},
	} {
		for _, l := range slices.Backward(ic.links) {
			if same(l) {
				return l, true
			}
		}
	}
	return link{}, false
}

// objectsIn gives the objects that we compiled in an object file or archive,
// and the names of any others.
func (ic *interceptor) objectsIn(ctx context.Context, path string) (objects []object, strangers []string, err error) {
	if o, ok := ic.objects[path]; ok {
		return []object{o}, nil, nil
	}
	names := []string{filepath.Base(path)}
	switch {
	case elfinfo.HasPrefix(path, "!<arch>"):
		if names, err = ic.j.members(ctx, path); err != nil {
			return nil, nil, err
		}
	case filepath.Ext(path) != ".o":
		return nil, nil, nil
	}
	// Archives and libtool keep only an object's name, or add to its front.
	byName := map[string][]object{}
	for _, o := range ic.objects {
		byName[filepath.Base(o.name)] = append(byName[filepath.Base(o.name)], o)
	}
	for _, name := range names {
		found := byName[name]
		if _, rest, ok := strings.Cut(name, "-"); found == nil && ok && strings.HasPrefix(name, "lt") {
			found = byName[rest]
		}
		if objects = append(objects, found...); found == nil {
			strangers = append(strangers, name)
		}
	}
	return objects, strangers, nil
}

// excuse allows objects that came with the project, or that no C compiler made.
func (ic *interceptor) excuse(input string, strangers []string, before map[string]time.Time) error {
	name := strings.TrimPrefix(input, ic.j.home()+"/")
	info, err := os.Stat(input)
	if err != nil {
		return err
	}
	for path := range before {
		language := matrix.LanguageOf(path)
		stem := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		if language != matrix.C && language != matrix.CXX || !slices.Contains(strangers, stem+".o") && !slices.Contains(strangers, filepath.Base(path)+".o") {
			continue
		}
		if info.ModTime().Equal(before[input]) {
			return fmt.Errorf("%s is left from an earlier build, and this one did not remake it; clean first, as in \"build: make clean all\"", name)
		}
		return fmt.Errorf("%s.o was not compiled with the cell's flags: %w", stem, errBypassed)
	}
	return nil
}

// recordReads lists the files beyond the project that any compile or link read,
// and the folders in which a new file could hide one.
func (ic *interceptor) recordReads(ctx context.Context, r *read) error {
	files, folders := ic.read, ic.searched
	for _, l := range ic.links {
		inputs, err := ic.j.filesRead(ctx, l.dir, l.trace)
		if err != nil {
			return err
		}
		for _, input := range inputs {
			files[input] = true
		}
	}
	own := func(path string) bool {
		return strings.HasPrefix(path+"/", ic.j.home()+"/") || strings.HasPrefix(path, ic.j.tmp())
	}
	for file := range files {
		if file != "" && !own(file) {
			if r.Files = append(r.Files, file); !strings.HasPrefix(file, ic.j.out) {
				folders[filepath.Dir(file)] = true
			}
		}
	}
	slices.Sort(r.Files)
	r.Folders = slices.DeleteFunc(slices.Sorted(maps.Keys(folders)), own)
	return nil
}

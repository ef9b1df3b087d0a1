//go:build linux

package project

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/build/driver/cc"
	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/secret"
	"github.com/optbench/optbench/matrix"
)

// An audit proves that every object in a project's program and libraries got
// the cell's flags. It knows objects and links by their content, since builds
// rename, archive and overwrite them.
type audit struct {
	*interceptor
	home string
	// before holds the files that the build started with, and their times.
	before map[string]time.Time
	facts  *Facts

	used map[string]compiledObject
	// foreign names the objects and libraries that came with the project, without their sources.
	foreign []string
}

// A leftover is a product of the user's own build that this one did not remake.
type leftover struct{ name string }

func (l *leftover) Error() string {
	return l.name + " is left from an earlier build, and this one did not remake it; " +
		"clean first, as in \"build: make clean all\""
}

// audit fills in the program's libraries and objects.
func (ic *interceptor) audit(before map[string]time.Time, facts *Facts) error {
	a := audit{
		interceptor: ic,
		home:        ic.cell.Home() + "/",
		before:      before,
		facts:       facts,
		used:        map[string]compiledObject{},
	}
	facts.Records = map[string]relink.Record{}
	if err := a.image(facts.Binary); err != nil {
		return err
	}
	for i := 0; i < len(facts.Libraries); i++ { //nolint:intrange // The list grows meanwhile.
		if err := a.image(facts.Libraries[i]); err != nil {
			return err
		}
	}
	var objects []compiledObject
	for _, name := range slices.Sorted(maps.Keys(a.used)) {
		o := a.used[name]
		objects = append(objects, o)
		facts.Objects = append(facts.Objects, Object{
			Source: strings.TrimPrefix(o.Source, a.home),
			Name:   strings.TrimPrefix(o.Name, a.home),
			Traits: o.Traits,
		})
		facts.Remarks = append(facts.Remarks, o.Remarks...)
	}
	slices.Sort(a.foreign)
	switch {
	case len(a.used) == 0:
		return fmt.Errorf("no object of %s was compiled with the cell's flags: %w", facts.Binary, errBypassed)
	case a.foreign != nil:
		names := strings.Join(slices.Compact(a.foreign), ", ")
		facts.Notes = append(facts.Notes, "linked as it is, without the flags: "+names)
	default:
		facts.Notes = append(facts.Notes, fmt.Sprintf("all %d objects were compiled with the flag set", len(a.used)))
	}
	facts.Exemptions = policyFor(objects)
	facts.Notes = append(facts.Notes, exemptionNotes(objects, a.home)...)
	return nil
}

// image audits the link that made the program or one of its libraries.
func (a *audit) image(name string) error {
	code := elfinfo.CodeDigest(a.home + name)
	var l link
	for _, candidate := range a.links {
		// Of several links with the same code, the last one wins. A link that wrote this very path is preferred.
		isPreferred := l.output != a.home+name || candidate.output == l.output
		if candidate.code == code && isPreferred {
			l = candidate
		}
	}
	if l.output == "" {
		if err := lacksFortran(a.cell.Toolchain, a.home+name); err != nil {
			return err
		}
		return fmt.Errorf("%s was not linked with the cell's flags: %w", name, errBypassed)
	}
	a.facts.LinkTime += l.time
	a.facts.LinkTrace += l.Trace
	if a.r.Annotated {
		a.facts.Remarks = append(a.facts.Remarks, cc.ReadRemarks(a.cell, l.dir, l.Trace)...)
	}
	library := name
	if name == a.facts.Binary {
		// The plan repeats the flags, and is kept in the cache.
		a.facts.LinkPlan = secret.Hide(l.Plan)
		library = ""
	}
	if err := a.inputs(l); err != nil {
		return err
	}
	a.facts.Records[library] = l.RecordFor(a.home + name)
	return nil
}

// inputs audits the files that a link read. If the build has removed a file since, its kept copy is audited.
func (a *audit) inputs(l link) error {
	copies := a.keeper.Files(l.Record)
	for _, input := range l.Inputs {
		path, err := filepath.EvalSymlinks(input)
		kept := copies[l.Record.Files[filepath.Clean(input)]]
		switch {
		case err == nil:
			err = a.input(path)
		case kept == "" || isLibrary(kept) || !strings.HasPrefix(filepath.Clean(input), a.home):
			continue
		default:
			err = a.members(filepath.Clean(input), kept)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isLibrary(path string) bool {
	linkage, err := elfinfo.ReadLinkage(path)
	return err == nil && linkage.Library
}

func (a *audit) input(path string) error {
	name, inside := strings.CutPrefix(path, a.home)
	if !inside {
		isUsers := strings.HasPrefix(path, a.cell.Workload.Dir+"/")
		isCached := strings.HasPrefix(path, a.cell.Pool.Store.Local+"/optbench-")
		if isUsers && !isCached {
			const format = "the build links %s from your own folder, not from its copy; make that path relative"
			return fmt.Errorf(format, path)
		}
		return nil
	}
	if isLibrary(path) {
		if !slices.Contains(a.facts.Code, name) {
			return a.checkForeign(path, elfinfo.Member{Name: name, Sources: elfinfo.SourcesOf(path)})
		}
		if !slices.Contains(a.facts.Libraries, name) {
			a.facts.Libraries = append(a.facts.Libraries, name)
		}
		return nil
	}
	return a.members(path, path)
}

// members audits the object or archive that was linked from path, and whose content is in file.
func (a *audit) members(path, file string) error {
	members, err := elfinfo.Members(file)
	if err != nil {
		return fmt.Errorf("%s: %w", strings.TrimPrefix(path, a.home), err)
	}
	for _, m := range members {
		if m.Name == file {
			m.Name = path
		}
		ours := a.objects[cache.Key(m.Digest)]
		if ours == nil && len(m.Sources) > 1 {
			ours = a.combined(m.Sources)
		}
		for _, o := range ours {
			a.used[o.Source] = o
		}
		if ours == nil {
			if err := a.checkForeign(path, m); err != nil {
				return err
			}
		}
	}
	return nil
}

// combined returns the objects that `ld -r` joined, or nil unless the wrapper compiled all of them.
func (a *audit) combined(sources []string) (objects []compiledObject) {
	for _, source := range sources {
		count := len(objects)
		for _, same := range a.objects {
			if filepath.Base(same[0].Source) == source {
				objects = append(objects, same[0])
			}
		}
		if len(objects) == count {
			return nil
		}
	}
	return objects
}

// checkForeign checks code that the wrapper did not compile. Such code is allowed only if it is in a language that
// the cell's compiler lacks, or if it came with the project and without its source.
func (a *audit) checkForeign(path string, m elfinfo.Member) error {
	name := strings.TrimPrefix(path, a.home)
	info, err := os.Stat(path)
	old := err == nil && info.ModTime().Equal(a.before[path])
	sources := slices.DeleteFunc(m.Sources, func(source string) bool {
		if isFortran(source) {
			return a.cell.Toolchain.FortranDriver == ""
		}
		language := languageOf(source)
		return language != matrix.C && language != matrix.CXX
	})
	hasSource := false
	for file := range a.before {
		hasSource = hasSource || slices.Contains(sources, filepath.Base(file))
	}
	couldCompile := len(sources) > 0 || m.Bitcode
	switch {
	case old && hasSource:
		return &leftover{name}
	case !old && couldCompile && (hasSource || !a.wasGiven(m)):
		return fmt.Errorf("%s was not compiled with the cell's flags: %w", filepath.Base(m.Name), errBypassed)
	}
	a.foreign = append(a.foreign, name)
	return nil
}

// wasGiven reports whether an object was among the files that the build started with, alone or in an archive.
func (a *audit) wasGiven(m elfinfo.Member) bool {
	isSame := func(old elfinfo.Member) bool { return old.Digest == m.Digest }
	for file := range a.before {
		if !compiled.MatchString(file) {
			continue
		}
		members, _ := elfinfo.Members(file)
		if slices.ContainsFunc(members, isSame) {
			return true
		}
	}
	return false
}

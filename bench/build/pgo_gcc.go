//go:build linux

package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Later runs add their counts to the files of earlier ones, so nothing is
// left to merge.
func gccTraining(j *job) training {
	// Our own objects have names of their own; a project's need their paths.
	strip, into := "1000", ""
	if j.isProject() {
		strip, into = "0", projectProfiles
	}
	return training{
		env:    func(dir string) []string { return []string{"GCOV_PREFIX=" + dir, "GCOV_PREFIX_STRIP=" + strip} },
		suffix: ".gcda", into: into,
	}
}

const projectProfiles = "gcda"

// A gccProfile is a .gcda file for each object.
type gccProfile struct {
	// auxNames is nil for our own profile, which lies beside the objects. For a
	// user's, it gives each source's object path in the build that made it, from
	// which GCC derived the IDs of static functions.
	auxNames map[string]string
	// supplied holds the user's files for a project, which keeps its object paths.
	supplied []string
}

// place puts the profile where GCC will look, before a project compiles o.
func (p gccProfile) place(j *job, o object) error {
	if file := p.file(j, o); j.isFile(file) {
		return j.place(file, besideObject(o))
	}
	return nil
}

func besideObject(o object) string { return strings.TrimSuffix(o.name, filepath.Ext(o.name)) + ".gcda" }

func suppliedDir(j *job) string { return filepath.Join(j.out, "supplied") }

func dumpFile(o object) string { return o.name + ".dump" }

func (p gccProfile) flags(j *job, o object) []string {
	flags := []string{"-fprofile-use"}
	if aux, ok := p.auxNames[o.source]; ok {
		flags = []string{
			"-fprofile-use=" + suppliedDir(j),
			"-fprofile-prefix-path=" + j.tree.Dir,
			"-dumpdir",
			"",
			"-dumpbase",
			aux,
		}
	}
	return append(
		flags,
		"-Wno-missing-profile",
		"-Wcoverage-mismatch",
		tolerateStale,
		"-fdump-ipa-profile="+dumpFile(o),
	)
}

func (p gccProfile) file(j *job, o object) string {
	aux, ok := p.auxNames[o.source]
	switch {
	case p.supplied != nil:
		// Objects may be called "a.o", "a.c.o" or "libx_la-a.o".
		file, _ := bestFit(strings.TrimSuffix(besideObject(o), ".gcda")+".o", p.supplied)
		return file
	case j.isProject():
		return filepath.Join(j.out, projectProfiles, besideObject(o))
	case !ok:
		return besideObject(o)
	case filepath.IsAbs(aux):
		return suppliedDir(j) + aux + ".gcda"
	}
	return filepath.Join(suppliedDir(j), strings.NewReplacer("/", "#", "..", "^").Replace(aux)+".gcda")
}

func (p gccProfile) use(j *job, o object, log string) (profileUse, error) {
	dump, err := os.ReadFile(j.tree.Path(dumpFile(o)))
	// A file with no functions gets no dump.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return profileUse{}, err
	}
	stale := map[string]bool{}
	for line := range strings.Lines(log) {
		if _, rest, ok := strings.Cut(line, "function '"); ok && strings.Contains(line, "coverage-mismatch]") {
			name, _, _ := strings.Cut(rest, "'")
			stale[name] = true
		}
	}
	return profileUse{
		Functions: bytes.Count(dump, []byte("\n;; Function ")),
		Matched:   bytes.Count(dump, []byte("Profile feedback for function is available")),
		Stale:     len(stale),
	}, os.RemoveAll(j.tree.Path(dumpFile(o)))
}

// suppliedGCCProfile pairs the .gcda files at root with the workload's sources.
// A file's place only hints at the object path that it was made under, so each
// reading of it is tried until all functions match.
func suppliedGCCProfile(ctx context.Context, j *job, r recipe, root string) (profile, error) {
	all, err := listGCDA(root)
	if err != nil || j.isProject() {
		return gccProfile{supplied: all}, err
	}
	if j.tc.Major < 11 {
		return nil, skip("a supplied profile needs gcc 11 or later; use bare -fprofile-use")
	}
	files, err := pairGCDA(all, j.cell.Workload.Sources)
	if err != nil {
		return nil, err
	}
	var best gccProfile
	most := -1
	listed := len(j.product.Commands)
	for _, auxName := range auxReadings(root, j.cell.Workload.Dir) {
		p := gccProfile{auxNames: map[string]string{}}
		for source, file := range files {
			p.auxNames[source] = auxName(file)
		}
		if j.dry {
			return p, nil
		}
		for source, file := range files {
			if err := j.place(file, p.file(j, object{source: source})); err != nil {
				return nil, err
			}
		}
		cost := j.product.Cost
		r.profile = p
		objects, err := j.compileAll(ctx, r)
		if err != nil {
			return nil, err
		}
		// Trials are no part of the build.
		j.product.Commands, j.product.Cost = j.product.Commands[:listed], cost
		use := totalUse(objects)
		if use.Matched > most {
			best, most = p, use.Matched
		}
		if use.Matched+use.Stale >= use.Functions {
			break
		}
	}
	return best, nil
}

// objectPath gives the object that a .gcda file is named after, less ".o".
// -fprofile-generate=DIR folds the whole path into the file's name.
func objectPath(file string) string {
	file = strings.TrimSuffix(file, ".gcda")
	if name := filepath.Base(file); strings.Contains(name, "#") {
		return strings.NewReplacer("#", "/", "^", "..").Replace(name)
	}
	return file
}

func auxReadings(root, dir string) []func(file string) string {
	beneath := func(base string) func(string) string {
		return func(file string) string { return strings.TrimPrefix(objectPath(file), base+"/") }
	}
	last := func(n int) func(string) string {
		return func(file string) string {
			parts := strings.Split(objectPath(file), "/")
			return filepath.Join(parts[max(0, len(parts)-n):]...)
		}
	}
	return []func(string) string{beneath(dir), beneath(root), last(1), last(2), last(3), objectPath}
}

func listGCDA(root string) (files []string, err error) {
	err = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".gcda") {
			files = append(files, path)
		}
		return err
	})
	if err == nil && files == nil {
		err = fmt.Errorf("%s holds no .gcda file; gcc cannot read clang's profiles", root)
	}
	return files, err
}

// pairGCDA gives each source's file, for those that have one.
func pairGCDA(all, sources []string) (map[string]string, error) {
	files := map[string]string{}
	for _, source := range sources {
		file, rival := bestFit(source, all)
		if rival != "" {
			return nil, fmt.Errorf("both %s and %s could be the profile of %s; keep one", file, rival, source)
		}
		if file != "" {
			files[source] = file
		}
	}
	return files, nil
}

// bestFit gives the file whose name fits a source best, and any that fits as well.
func bestFit(source string, files []string) (best, rival string) {
	most := 0
	for _, file := range files {
		if fit := nameFit(source, objectPath(file)); fit > most {
			best, rival, most = file, "", fit
		} else if fit == most && fit > 0 {
			rival = file
		}
	}
	return best, rival
}

// nameFit scores how well an object's path fits a source's; 0 is not at all.
// Objects are called "a", "a.c", or "program-a" if built in one step.
func nameFit(source, object string) int {
	ext := filepath.Ext(source)
	want, got := strings.Split(
		strings.TrimSuffix(source, ext),
		"/",
	), strings.Split(
		strings.TrimSuffix(object, ext),
		"/",
	)
	slices.Reverse(want)
	slices.Reverse(got)
	fit := 0
	for fit < min(len(want), len(got)) && want[fit] == got[fit] {
		fit++
	}
	if fit == 0 && strings.HasSuffix(got[0], "-"+want[0]) {
		return 1
	}
	return 2 * fit
}

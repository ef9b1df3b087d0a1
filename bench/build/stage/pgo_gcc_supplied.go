//go:build linux

package stage

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
)

// suppliedGCCProfile pairs the .gcda files at root with the workload's sources.
// A file's place only hints at the object path that it was made under, so each
// possible path is tried until all functions match.
func suppliedGCCProfile(ctx context.Context, c *cell, r driver.Recipe, root string) (driver.Profile, error) {
	all, err := listGCDA(root)
	if err != nil || c.Kind() == driver.Project {
		return gccProfile{supplied: all}, err
	}
	if c.Toolchain.Major < 11 {
		return nil, toolchain.Skip("a supplied profile needs gcc 11 or later; use bare -fprofile-use")
	}
	files, err := pairGCDA(all, c.Workload.Sources)
	if err != nil {
		return nil, err
	}
	var candidates []gccProfile
	for _, auxName := range auxNameGuesses(root, c.Workload.Dir) {
		p := gccProfile{auxNames: map[string]string{}}
		for source, file := range files {
			p.auxNames[source] = auxName(file)
		}
		candidates = append(candidates, p)
	}
	best := candidates[0]
	err = c.Do(step.Step{Inputs: all, Outputs: []string{suppliedDir(c.Cell)}}, func() error {
		return c.Ledger.Trial(func() (err error) {
			best, err = bestGCCProfile(ctx, c, r, candidates, files)
			return err
		})
	})
	return best, err
}

// bestGCCProfile compiles with each candidate, until one matches all functions.
// Files maps each source to its .gcda file.
func bestGCCProfile(
	ctx context.Context,
	c *cell,
	r driver.Recipe,
	candidates []gccProfile,
	files map[string]string,
) (best gccProfile, err error) {
	r.ObjectsOnly = true
	most := -1
	for _, p := range candidates {
		for source, file := range files {
			if err := c.Place(file, p.File(c.Cell, driver.Object{Source: source})); err != nil {
				return best, err
			}
		}
		r.Profile = p
		a, err := c.Make(ctx, r)
		if err != nil {
			return best, err
		}
		use := totalUse(a.Objects)
		if use.Matched > most {
			best = p
			most = use.Matched
		}
		if use.Matched+use.Stale >= use.Functions {
			break
		}
	}
	return best, nil
}

// objectPath returns the path of the object that a .gcda file is named after, without ".o".
// -fprofile-generate=DIR encodes the whole path in the file's name.
func objectPath(file string) string {
	file = strings.TrimSuffix(file, ".gcda")
	if name := filepath.Base(file); strings.Contains(name, "#") {
		return strings.NewReplacer("#", "/", "^", "..").Replace(name)
	}
	return file
}

// auxNameGuesses returns functions that each guess an object's path from the path of its .gcda file.
func auxNameGuesses(root, dir string) []func(file string) string {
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

// pairGCDA maps each source that has a .gcda file to that file.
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

// bestFit returns the file whose name fits a source best. Rival is another file that fits equally well, or "".
func bestFit(source string, files []string) (best, rival string) {
	most := 0
	for _, file := range files {
		switch fit := nameFit(source, objectPath(file)); {
		case fit > most:
			best, most = file, fit
			rival = ""
		case fit == most && fit > 0:
			rival = file
		}
	}
	return best, rival
}

// nameFit scores how well an object's path fits a source's; 0 is not at all.
// Objects are called "a", "a.c", or "program-a" if built in one step.
func nameFit(source, object string) int {
	ext := filepath.Ext(source)
	want := strings.Split(strings.TrimSuffix(source, ext), "/")
	got := strings.Split(strings.TrimSuffix(object, ext), "/")
	slices.Reverse(want)
	slices.Reverse(got)
	fit := 0
	for fit < min(len(want), len(got)) && want[fit] == got[fit] {
		fit++
	}
	if fit == 0 && strings.HasSuffix(got[0], "-"+want[0]) {
		return 1
	}
	// Each equal part of the paths counts for more than a match of the suffix alone.
	return 2 * fit
}

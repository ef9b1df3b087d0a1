//go:build linux

package stage

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	profiles "github.com/optbench/optbench/internal/profile"
)

// takeFinished puts the user's profile in place, and counts its functions.
func takeFinished(ctx context.Context, c *cell, path string) (functions int, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	name := filepath.Base(path)
	version, isGCOV := profiles.GCOVVersion(data)
	switch wanted, _ := profiles.GCCFormat(c.Toolchain.Major); {
	case len(data) == 0:
		// An empty file has no format. It is reported as empty below.
	case isGCOV != (c.Toolchain.Family == toolchain.GCC):
		return 0, fmt.Errorf("%s is neither a perf.data nor a sample profile for %s", name, c.Toolchain.Family)
	case isGCOV && version != wanted:
		return 0, fmt.Errorf(
			"%s has version %d, and gcc %d reads version %d; convert the samples again, or give the perf.data",
			name, version, c.Toolchain.Major, wanted,
		)
	}
	place := samplesPath(c.Out)
	err = c.Do(step.Step{Inputs: []string{path}, Outputs: []string{place}}, func() (err error) {
		switch {
		case len(data) == 0:
			// It has no functions.
		case isGCOV:
			functions, err = profiles.GCOVFunctions(data)
		default:
			functions, err = countLLVMFunctions(ctx, c, path)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if functions == 0 {
			return fmt.Errorf("the profile %s is empty", name)
		}
		return c.Write(place, string(data))
	})
	return functions, err
}

// countLLVMFunctions counts the functions of a sample profile in any of LLVM's formats.
func countLLVMFunctions(ctx context.Context, c *cell, path string) (int, error) {
	profdata, err := c.Toolchain.Tool(ctx, "llvm-profdata")
	if err != nil {
		return 0, err
	}
	in := step.Inputs{Words: []string{"count functions"}, Files: append(c.WithLibraries(ctx, profdata), path)}
	return step.Derive(c.Folder, in, nil, func() (int, error) {
		_, text, err := c.Run(ctx, profdata, "merge", "--sample", "--text", "-o", "-", path)
		return profiles.LLVMFunctions(text), err
	})
}

// recorded is files of samples, and the binaries that they were taken of.
type recorded struct {
	files  []string
	images []driver.Image
	// ids holds build IDs by path.
	ids map[string]string
}

// A sampledFile is an executable or library that a perf.data has samples of.
type sampledFile struct {
	Path, BuildID string
	Count         uint64
}

// survey describes a perf.data. Its files are in falling order of count.
type survey struct {
	Branches bool
	Files    []sampledFile
}

// identify finds the binaries that the user's perf.data was taken of, given our
// own build of them, and sets s to the kind of its samples.
func (s *sampler) identify(ctx context.Context, c *cell, data string, ours []driver.Image) (from recorded, err error) {
	in := step.Inputs{
		Words: []string{"survey 2", fmt.Sprint(s.stacks)},
		Files: append(c.WithLibraries(ctx, s.perf), data),
	}
	found, err := step.Derive(c.Folder, in, nil, func() (survey, error) { return s.survey(ctx, c, data) })
	if err != nil {
		return from, fmt.Errorf("%s: %w", filepath.Base(data), err)
	}
	s.branches = found.Branches
	from = recorded{files: []string{data}, ids: map[string]string{}}
	for _, im := range ours {
		file, ok := counterpart(found.Files, im)
		if !ok {
			continue
		}
		if im.Path, err = findSampled(file, im.Path, data); err != nil {
			return from, err
		}
		im.Name = filepath.Base(file.Path)
		from.images = append(from.images, im)
		from.ids[file.Path] = file.BuildID
	}
	if from.images == nil {
		err = fmt.Errorf("%s has no samples of any program", filepath.Base(data))
	}
	return from, err
}

func (s sampler) survey(ctx context.Context, c *cell, data string) (found survey, err error) {
	_, events, err := c.Run(ctx, s.perf, "evlist", "--force", "-v", "-i", data)
	if err != nil {
		return found, err
	}
	contents := profiles.ParseEvents(events)
	s.branches = contents.Branches
	if s.stacks && (!contents.Branches || !contents.Stacks) {
		return found, fmt.Errorf("it lacks %s; record it with -b --call-graph=fp, and no -j filter", s)
	}
	_, ids, err := c.Run(ctx, s.perf, "buildid-list", "--force", "-i", data)
	if err != nil {
		return found, err
	}
	r, err := s.read(ctx, c, profiles.ParseBuildIDs(ids), data)
	if err != nil {
		return found, err
	}
	found.Branches = s.branches
	for _, file := range r.Files {
		if file.Count > 0 {
			found.Files = append(found.Files, sampledFile{file.Path, file.BuildID, file.Count})
		}
	}
	slices.SortStableFunc(found.Files, func(a, b sampledFile) int { return cmp.Compare(b.Count, a.Count) })
	return found, nil
}

// counterpart picks the sampled file that im is a build of. A program may have
// run under any name, so the busiest one is the last resort.
func counterpart(files []sampledFile, im driver.Image) (sampledFile, bool) {
	id := profiles.BuildID(im.Path)
	for _, fits := range []func(sampledFile) bool{
		func(f sampledFile) bool { return profiles.SameBuildID(f.BuildID, id) },
		func(f sampledFile) bool { return filepath.Base(f.Path) == im.Name },
		func(f sampledFile) bool {
			isFile := filepath.IsAbs(f.Path) && f.Path != "//anon"
			isLibrary := strings.Contains(filepath.Base(f.Path), ".so")
			return im.Library == "" && isFile && !isLibrary
		},
	} {
		if i := slices.IndexFunc(files, fits); i >= 0 {
			return files[i], true
		}
	}
	return sampledFile{}, false
}

// findSampled looks for the very binary that was sampled: our own build, a file
// beside the samples, the place where it ran, and perf's cache.
func findSampled(file sampledFile, ours, data string) (string, error) {
	name := filepath.Base(file.Path)
	// In perf's cache, the first two digits of the ID name a folder.
	if len(file.BuildID) <= 2 {
		return "", fmt.Errorf("%s has no build ID for %s, so its addresses cannot be trusted; "+
			"link with -Wl,--build-id, and record without -B",
			filepath.Base(data), name)
	}
	places := []string{ours, filepath.Join(filepath.Dir(data), name), file.Path}
	if home, err := os.UserHomeDir(); err == nil {
		places = append(places, filepath.Join(home, ".debug", ".build-id", file.BuildID[:2], file.BuildID[2:], "elf"))
	}
	for _, path := range places {
		if profiles.SameBuildID(profiles.BuildID(path), file.BuildID) {
			return path, nil
		}
	}
	return "", fmt.Errorf(
		"%s was taken of another build of %s (build ID %s) than any here; put that binary, unstripped, beside it",
		filepath.Base(data), name, file.BuildID,
	)
}

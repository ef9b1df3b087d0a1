//go:build linux

package build

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/elfinfo"
)

// An artifact is a linked program.
type artifact struct {
	// binary is where the cache holds the executable.
	binary string
	// objects are those linked into it and its libraries.
	objects []object
	// linkPlan is what the driver said it would run to link, and linkTrace the
	// files that the linker then read.
	linkPlan, linkTrace string
	linkTime            time.Duration
	// links holds the record of each image's link, by its library, and kept
	// gives the path of a file that a record names.
	links map[string]relink.Record
	kept  func(name string) string
	// rewrites holds what was done to the images after they were linked, in order.
	rewrites []rewrite
	// An annotated artifact has remarks, and the plain one whose code it repeats.
	remarks []Remark
	plain   *artifact

	// A project's or prebuilt program has a place in the folder, and files
	// beside it; see [workload.Program].
	name      string
	files     map[string]workload.File
	libraries []string

	// The rest is set where the artifact is measured as it would be trained.
	inTraining bool
	profiling  func(dir string) []string
	sampling   *launch.Event
}

// An image is the executable of an artifact, or one of its own shared libraries.
type image struct {
	// library is its path in the folder, or empty for the executable.
	library string
	// name is its file's name when it runs, and path where the cache holds it.
	name, path string
}

// images lists the executable, then the libraries.
func (a *artifact) images() []image {
	images := []image{{name: "program", path: a.binary}}
	if a.name != "" {
		images[0].name = filepath.Base(a.name)
	}
	for _, library := range a.libraries {
		images = append(images, image{library, filepath.Base(library), a.files[library].Path})
	}
	return images
}

// current gives an image as it is now, after any rewriting.
func (a *artifact) current(old image) image {
	images := a.images()
	return images[slices.IndexFunc(images, func(im image) bool { return im.library == old.library })]
}

// clone gives a copy whose images can be replaced.
func (a *artifact) clone() *artifact {
	c := *a
	c.files, c.rewrites = maps.Clone(a.files), slices.Clone(a.rewrites)
	return &c
}

// replace puts the file at path in the place of an image.
func (a *artifact) replace(im image, path string) {
	if im.library == "" {
		a.binary = path
	} else {
		a.files[im.library] = workload.File{Path: path, Code: true}
	}
}

// A rewrite is a command that made one image from another. Each layout repeats it.
type rewrite struct {
	// library is that of the image, and input the file that the command read.
	library, input string
	command        func(in, out string) []string
	// shifting, unless nil, gives an option by which the command moves its code by some bytes.
	shifting func(bytes uint64) string
}

func (a *artifact) rewritesOf(im image) []rewrite {
	return slices.DeleteFunc(slices.Clone(a.rewrites), func(r rewrite) bool { return r.library != im.library })
}

// repeatable gives a command that outlives the job's folder, by copying the files there that it names.
func (j *job) repeatable(command func(in, out string) []string) (func(in, out string) []string, error) {
	var pairs []string
	for _, file := range j.filesNamed(command("", "")[1:], 0) {
		if !strings.HasPrefix(file, j.out) {
			continue
		}
		copied := filepath.Join(j.Workspace, rand.Text())
		if err := workload.CopyFile(j.tree.Path(file), copied); err != nil {
			return nil, err
		}
		pairs = append(pairs, file, copied)
	}
	replacer := strings.NewReplacer(pairs...)
	return func(in, out string) (args []string) {
		for _, arg := range command(in, out) {
			args = append(args, replacer.Replace(arg))
		}
		return args
	}, nil
}

func (j *job) program(a *artifact) workload.Program {
	p := workload.Program{
		Path:      a.binary,
		Emulator:  j.tc.Exec,
		Name:      a.name,
		Files:     a.files,
		Libraries: a.libraries,
		Profiling: a.profiling,
	}
	if a.sampling != nil {
		// The stage's proof has checked that it can be opened.
		event, _ := a.sampling.Probe()
		p.Sampling = &event
	}
	if j.isProject() {
		p.Home = j.home()
	}
	return p
}

// describe adds up the sizes of the images. Its Image covers all that the build
// made and the program could read.
func (a *artifact) describe() (total elfinfo.Info, err error) {
	parts := []string{fmt.Sprint(a.sampling)}
	for _, im := range a.images() {
		info, err := elfinfo.Read(im.path)
		if err != nil {
			return total, fmt.Errorf("%s: %w", im.name, err)
		}
		total.TextSize, total.FileSize = total.TextSize+info.TextSize, total.FileSize+info.FileSize
		parts = append(parts, info.Image)
	}
	for _, name := range slices.Sorted(maps.Keys(a.files)) {
		if file := a.files[name]; !slices.Contains(a.libraries, name) && !buildSystemFile.MatchString(name) {
			// The cache names a file by its digest.
			parts = append(parts, name, filepath.Base(file.Path), file.Link)
		}
	}
	total.Image = string(cache.NewKey(parts...))
	return total, nil
}

// transformed is what the cache keeps with a rewritten image.
type transformed struct {
	Cost Cost
	Log  string
}

// transform replaces an image of a with what a command makes of it, and gives
// all that the command printed. The tool, and any file that the command names,
// are in the cache key; others may be added.
func (j *job) transform(
	ctx context.Context,
	a *artifact,
	im image,
	command func(in, out string) []string,
	others ...string,
) (string, error) {
	from, to := filepath.Join(j.out, "in", im.name), filepath.Join(j.out, "rewritten")
	args := command(from, to)
	if j.list(args...); j.dry {
		return "", nil
	}
	if err := j.place(im.path, from); err != nil {
		return "", err
	}
	if err := os.RemoveAll(j.tree.Path(to)); err != nil {
		return "", err
	}
	in := inputs{words: args, files: slices.Concat(j.withLibraries(ctx, args[0]), j.filesNamed(args[1:], 0), others)}
	key, err := j.key(in)
	if err != nil {
		return "", err
	}
	entry, hit := lookUp[transformed](j, key)
	if !hit {
		var facts transformed
		if facts.Cost, facts.Log, err = j.run(ctx, args...); err != nil {
			return "", err
		}
		if entry, err = store(j, in, key, facts, to); err != nil {
			return "", err
		}
	}
	j.account(entry.Facts.Cost, !hit)
	if command, err = j.repeatable(command); err != nil {
		return "", err
	}
	a.rewrites = append(a.rewrites, rewrite{library: im.library, input: im.path, command: command})
	a.replace(im, entry.Path(productFile))
	return entry.Facts.Log, nil
}

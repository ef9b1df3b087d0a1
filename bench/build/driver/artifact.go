//go:build linux

package driver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/optbench/optbench/bench/build/relink"
	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/elfinfo"
)

// An Artifact is a linked program.
type Artifact struct {
	// Binary is where the cache holds the executable.
	Binary string
	// Objects are the objects that were linked into the executable and its libraries.
	Objects []Object
	// LinkPlan is the linker command that the compiler printed. LinkTrace lists the files that the linker read.
	LinkPlan, LinkTrace string
	LinkTime            time.Duration
	// Links holds the record of each image's link, by [Image.Library]. Kept returns the path of a file that a record
	// names.
	Links map[string]relink.Record
	Kept  func(name string) string
	// OpenLinker, unless nil, makes the layouts of the executable in place of its record. It may use the folder dir.
	OpenLinker func(ctx context.Context, dir string, run Runner) (Linker, error)
	// Rewrites holds what was done to the images after they were linked, in order.
	Rewrites []Rewrite
	// Remarks and Plain are set for an annotated artifact. Plain is the ordinary build, which should have the same
	// code.
	Remarks []Remark
	Plain   *Artifact
	// LocateSource is nil if the debug information names files by their paths.
	LocateSource SourceLocator
	// Incremental says that the compiler reused its own earlier work, so the build's cost cannot be compared.
	Incremental bool

	// Name, Files and Libraries are set for a project or a prebuilt program. They give its place in the workload's
	// folder, and the files beside it; see [workload.Program].
	Name      string
	Files     map[string]workload.File
	Libraries []string

	// Unproven says that the compiler was not wrapped, so nothing is known about how the program was built.
	Unproven bool

	// WithSymbols, unless nil, is the artifact as it was before it was stripped.
	WithSymbols *Artifact
	// StripTool, unless empty, is the only strip that can handle the images.
	StripTool string

	// Profiling and Sampling are set if the artifact is to be measured the way that it would be trained.
	Profiling func(dir string) []string
	Sampling  *launch.Event
}

// A Linker links an image again under a layout. It writes to the empty folder dir, and returns the image's path.
type Linker interface {
	Link(ctx context.Context, layout relink.Layout, dir string) (string, error)
}

// A Runner executes a tool in a folder.
type Runner func(ctx context.Context, dir string, command []string) error

// A SourceLocator returns the path of a file that the debug information names, and whether
// it belongs to the language's standard library.
type SourceLocator func(name string) (path string, isStandard bool)

// An Image is the executable of an artifact, or one of its own shared libraries.
type Image struct {
	// Library is the image's path in the workload's folder, or empty for the executable.
	Library string
	// Name is the image's file name when it runs. Path is where the cache holds it.
	Name, Path string
}

// Images lists the executable, then the libraries.
func (a *Artifact) Images() []Image {
	images := []Image{{Name: "program", Path: a.Binary}}
	if a.Name != "" {
		images[0].Name = filepath.Base(a.Name)
	}
	for _, library := range a.Libraries {
		images = append(images, Image{library, filepath.Base(library), a.Files[library].Path})
	}
	return images
}

// Paths lists the files of the images.
func (a *Artifact) Paths() (paths []string) {
	for _, im := range a.Images() {
		paths = append(paths, im.Path)
	}
	return paths
}

// Unstripped returns the artifact as it was before its symbols were removed.
func (a *Artifact) Unstripped() *Artifact { return cmp.Or(a.WithSymbols, a) }

// Current returns an image as it is now, after any rewriting.
func (a *Artifact) Current(old Image) Image {
	images := a.Images()
	return images[slices.IndexFunc(images, func(im Image) bool { return im.Library == old.Library })]
}

// Clone returns a copy whose images can be replaced.
func (a *Artifact) Clone() *Artifact {
	c := *a
	c.Files = maps.Clone(a.Files)
	c.Rewrites = slices.Clone(a.Rewrites)
	return &c
}

// Replace puts the file at path in the place of an image.
func (a *Artifact) Replace(im Image, path string) {
	if im.Library == "" {
		a.Binary = path
	} else {
		a.Files[im.Library] = workload.File{Path: path, Code: true}
	}
}

// A Rewrite is a command that made one image from another. Each layout repeats it.
type Rewrite struct {
	// Library is the image's [Image.Library]. Input is the file that the command read.
	Library, Input string
	// Command still works after the cell's folder is removed. Original is the same command with the folder's files.
	Command, Original func(in, out string) []string
	// Shifting, unless nil, returns an option by which the command moves its code by some bytes.
	Shifting func(bytes uint64) string
}

// RewritesOf returns the rewrites of one image, in order.
func (a *Artifact) RewritesOf(im Image) []Rewrite {
	return slices.DeleteFunc(slices.Clone(a.Rewrites), func(r Rewrite) bool { return r.Library != im.Library })
}

// buildSystemFile matches the products that differ between equal builds.
var buildSystemFile = regexp.MustCompile(
	`(^|/)(Makefile|libtool|config\.(log|status)|CMakeCache\.txt|\.ninja_\w+|compile_commands\.json)$|` +
		`\.(cmake|ninja|log|pc)$`,
)

// Describe adds up the sizes of the images. The result's Image is a digest of everything that the build made and that
// the program could read.
func (a *Artifact) Describe() (total elfinfo.Info, err error) {
	parts := []string{fmt.Sprint(a.Sampling)}
	for _, im := range a.Images() {
		info, err := elfinfo.Read(im.Path)
		if err != nil {
			return total, fmt.Errorf("%s: %w", im.Name, err)
		}
		total.TextSize += info.TextSize
		total.FileSize += info.FileSize
		parts = append(parts, info.Image)
	}
	for _, name := range slices.Sorted(maps.Keys(a.Files)) {
		if file := a.Files[name]; !slices.Contains(a.Libraries, name) && !buildSystemFile.MatchString(name) {
			// The cache names a file by its digest.
			parts = append(parts, name, filepath.Base(file.Path), file.Link)
		}
	}
	total.Image = string(cache.NewKey(parts...))
	return total, nil
}

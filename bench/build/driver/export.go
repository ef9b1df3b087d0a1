//go:build linux

package driver

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/kit"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/secret"
)

// An Exporter is a driver whose builds a script can repeat.
type Exporter interface {
	// Export is called first, with the final build. It records the program, its tools and any settings in the kit.
	Export(ctx context.Context, e *Export, r Recipe, a *Artifact) error
	// Script defines a shell function of that name, which builds by a recipe in the current folder.
	Script(ctx context.Context, e *Export, name string, r Recipe) (string, error)
	// CleanCopy makes a copy of the workload's folder in which nothing has been built. The caller must release it.
	CleanCopy(ctx context.Context) (dir string, release func(), err error)
}

// An Export is a kit that is being made of a cell, while its folder still has the build's files.
type Export struct {
	*kit.Kit
	Cell *Cell
	// Omit matches the flags that only serve as evidence.
	Omit Patterns
}

// ObjectProfiles is the folder, within a kit's profiles, for the profiles that a [Placer] puts beside objects. For a
// project they have their paths in the project's folder. Otherwise they have only their base names.
const ObjectProfiles = "gcda"

// Places reports whether a script must put files of [ObjectProfiles] in place for a recipe.
func (e *Export) Places(r Recipe) bool {
	_, places := r.Profile.(Placer)
	return places && e.Has(filepath.Join(kit.ProfilesDir, ObjectProfiles))
}

// CC returns the variable for the C compiler.
func (e *Export) CC() string {
	return e.Tool("cc", e.Cell.Toolchain.Driver, e.Cell.Toolchain.Version, kit.Always)
}

// CXX returns the variable for the C++ compiler.
func (e *Export) CXX(ctx context.Context, need kit.Need) string {
	path := e.Cell.Toolchain.CXXDriver
	if path == "" {
		return e.Tool("cxx", "c++", e.Cell.Toolchain.Version, need)
	}
	return e.Tool("cxx", path, versionOf(ctx, path), need)
}

// FC returns the variable for the Fortran compiler.
func (e *Export) FC(need kit.Need) string {
	return e.Tool("fc", e.Cell.Toolchain.FortranDriver, e.Cell.Toolchain.Version, need)
}

var (
	versionNumber = regexp.MustCompile(`\b\d+\.\d+\.\d+\b`)
	versionSuffix = regexp.MustCompile(`-[\d.]+$`)
)

func versionOf(ctx context.Context, program string) string {
	text, _ := toolchain.Ask(ctx, "", toolchain.Environment(), program, "--version")
	return versionNumber.FindString(text)
}

// Helper returns the script's variable for any other tool. The script checks the version of an LLVM tool, because
// each version of LLVM has its own formats for profiles and IR.
func (e *Export) Helper(ctx context.Context, path string, need kit.Need) string {
	name := versionSuffix.ReplaceAllString(filepath.Base(path), "")
	version := ""
	if strings.HasPrefix(name, "llvm-") || name == "ld.lld" {
		version = versionOf(ctx, path)
	}
	return e.Tool(name, path, version, need)
}

// Portable rewrites the words of one of the cell's commands for a script, and copies the files that they name into
// the kit.
func (e *Export) Portable(ctx context.Context, words ...[]string) []string {
	c := e.Cell
	portable, _ := e.Omit.Remove(slices.Concat(words...))
	for i, word := range portable {
		linker, choosesLinker := strings.CutPrefix(word, "--ld-path=")
		start, name, isOurs := strings.Cut(word, c.Out+"/")
		switch {
		case choosesLinker && filepath.IsAbs(linker):
			portable[i] = "--ld-path=" + e.Helper(ctx, linker, kit.Always)
		case isOurs:
			e.take(name)
			portable[i] = start + kit.Profiles + "/" + name
		case word == c.DebugPrefixMap():
			portable[i] = "-fdebug-prefix-map=" + kit.Root + "=" + c.Tree.Portable(c.Tree.Dir)
		default:
			portable[i] = strings.ReplaceAll(word, c.Tree.Dir, kit.Root)
		}
	}
	return portable
}

// take copies a file or folder from the cell's output folder to the kit's profiles, if it exists.
func (e *Export) take(name string) {
	from := e.Cell.Path(filepath.Join(e.Cell.Out, name))
	if exists(from) {
		e.Copy(filepath.Join(kit.ProfilesDir, name), from)
	}
}

// searchOption matches the start of a word that is a path which the compiler reads.
var searchOption = regexp.MustCompile(`^(|-I|-L|-isystem|-iquote|-idirafter|-include|@)$`)

// Rooted returns a recipe in which paths into the workload's folder lead into the script's folder instead. A flag
// whose change would alter the code stays as it is, and is listed in the kit.
func (e *Export) Rooted(r Recipe) Recipe {
	dir := e.Cell.Workload.Dir
	if dir == "" {
		return r
	}
	moved := false
	for _, flags := range []*[]string{&r.Project, &r.ProjectCXX, &r.ProjectFortran, &r.Libs, &r.Plain, &r.Flags} {
		*flags = slices.Clone(*flags)
		for i, flag := range *flags {
			option, rest, found := strings.Cut(flag, dir)
			namesDir := found && (rest == "" || rest[0] == '/')
			if !namesDir || strings.Contains(flag, e.Cell.Tree.Root) {
				continue
			}
			// A profile identifies a header's static functions by the header's path.
			if searchOption.MatchString(option) && !r.RelativePaths {
				(*flags)[i] = option + kit.Root + rest
				moved = true
			} else if !slices.Contains(e.Outside, flag) {
				e.Outside = append(e.Outside, flag)
			}
		}
	}
	if moved {
		return r.With(e.FilePrefixMap())
	}
	return r
}

// Redirected returns a user's command or variable, with the script's folder in place of the workload's.
func (e *Export) Redirected(text string) string {
	return workload.Redirect(e.Cell.Workload.Dir, kit.Root).Text(text)
}

// FilePrefixMap makes __FILE__ name the user's folder, as it did when measured.
func (e *Export) FilePrefixMap() string {
	return "-ffile-prefix-map=" + kit.Root + "=" + e.Cell.Workload.Dir
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// CopyTree is the [Exporter.CleanCopy] of a driver that leaves nothing in the workload's folder.
func (c *Cell) CopyTree(ctx context.Context) (dir string, release func(), err error) {
	root, err := os.MkdirTemp(c.Pool.Workspace, "clean")
	if err != nil {
		return "", nil, err
	}
	dir, err = c.Tree.CopyBeneath(ctx, root)
	// The error is ignored, because the whole workspace is removed at the end of the run.
	return dir, func() { _ = cache.RemoveAll(root) }, err
}

// Variable spells one of a flag set's NAME=value as a word of the script. A secret is left for the user to set.
func (e *Export) Variable(setting string) string {
	name, value, _ := strings.Cut(setting, "=")
	// A secret that came from the environment is replaced later, when the word is quoted.
	if secret.Among([]string{setting}) != nil && secret.Hide(value) == value {
		return name + "=" + kit.Var("{"+name+":?}")
	}
	return e.Redirected(setting)
}

// FlagsFile returns the path in a kit of the file that holds the flags of the script's build function of that name.
func FlagsFile(function string) string {
	return filepath.Join(kit.SupportDir, strings.Replace(function, "build", "flags", 1)+".sh")
}

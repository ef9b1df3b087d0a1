//go:build linux

package revision

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/matrix"
)

// What the user has built in the working tree is lent to every revision, which
// would hide any change to its sources.

func (s *Source) checkPrebuilt() error {
	for _, c := range s.cells {
		if w := c.Workload; w.Binary != "" && w.Build.IsZero() && s.Borrows(filepath.Join(w.Dir, w.Binary)) {
			return fmt.Errorf(
				"workload %q: %s is not in git, so no revision has one of its own; give the workload a build command",
				w.Name,
				w.Binary,
			)
		}
	}
	return nil
}

// Unseen checks that a comparison can see the files that changed. It is an
// error if it surely cannot, and a note if it may not.
func (s *Source) Unseen(changed []string) (notes []string, err error) {
	if s.Builds {
		return nil, nil
	}
	if !slices.ContainsFunc(
		s.cells,
		func(c matrix.Cell) bool { return c.Workload.Dir != "" && within(c.Workload.Dir, s.Root) },
	) {
		if used := s.used(); !slices.ContainsFunc(used, func(path string) bool { return !s.Borrows(path) }) {
			return nil, fmt.Errorf(
				"%s is not in git, so every revision would use today's; bisect takes the command that makes it as --build, "+
					"and a gate takes two compilers as --of and --vs",
				used[0],
			)
		}
	}
	note := func(text string) {
		if !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	seen := map[*matrix.Workload]bool{}
	for _, c := range s.cells {
		w := c.Workload
		if seen[w] || w.Dir == "" || w.Sources == nil {
			continue
		}
		seen[w] = true
		own := locateAll(w.Dir, w.Sources)
		if slices.ContainsFunc(changed, func(path string) bool { return !slices.Contains(own, path) }) {
			for _, path := range own {
				if withinAny(path, s.ignored) {
					note(
						"both sides compile today's " + s.name(
							path,
						) + ", which git ignores, so a change to what it is made from is not measured",
					)
					break
				}
			}
		}
		suspects := slices.DeleteFunc(
			slices.Clone(changed),
			func(path string) bool { return slices.Contains(own, path) || !mayBeCode(path) },
		)
		for _, library := range librariesOf(c) {
			if len(suspects) == 0 || !s.Borrows(library) {
				continue
			}
			// What is no object or archive has no members.
			members, _ := elfinfo.Members(library)
			for _, path := range suspects {
				if slices.ContainsFunc(
					members,
					func(m elfinfo.Member) bool { return slices.Contains(m.Sources, filepath.Base(path)) },
				) {
					return nil, fmt.Errorf(
						"workload %q: %s has changed, but both sides would link today's %s, which is not in git; "+
							"list the library's files under sources, or give the workload a build command",
						w.Name,
						s.name(path),
						s.name(library),
					)
				}
			}
			if members != nil {
				note(
					"both sides link today's " + s.name(
						library,
					) + ", which is not in git, so a change to its code is not measured",
				)
			}
		}
	}
	return notes, nil
}

func (s *Source) name(path string) string { return strings.TrimPrefix(path, s.Root+"/") }

// mayBeCode reports whether a changed path is a source, a header or a submodule.
func mayBeCode(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() || matrix.LanguageOf(path) != matrix.NotSource ||
		slices.Contains([]string{".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp"}, filepath.Ext(path))
}

func flagsOf(c matrix.Cell) []string {
	return slices.Concat(c.Compiler.Flags, c.FlagSet.Flags, c.Workload.CFlags, c.Workload.CXXFlags, c.Workload.Libs)
}

// librariesOf lists the paths at which a cell's flags may name a library.
func librariesOf(c matrix.Cell) []string {
	flags := flagsOf(c)
	paths := slices.DeleteFunc(slices.Clone(flags), func(word string) bool { return strings.HasPrefix(word, "-") })
	for _, dir := range driver.OptionValues(flags, "-L") {
		for _, name := range driver.OptionValues(flags, "-l") {
			paths = append(paths, dir+"/lib"+name+".so", dir+"/lib"+name+".a", dir+"/"+strings.TrimPrefix(name, ":"))
		}
	}
	return locateAll(c.Workload.Dir, paths)
}

// locateAll makes absolute the paths that are relative to dir.
func locateAll(dir string, paths []string) (located []string) {
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		located = append(located, filepath.Clean(path))
	}
	return located
}

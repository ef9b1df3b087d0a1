//go:build linux

package revision

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/filekind"
	"github.com/optbench/optbench/matrix"
)

// Compare finds what differs between two commits or, if the second is empty, a commit and the working tree.
func (s *Source) Compare(ctx context.Context, from, to string) (*matrix.RevisionDiff, error) {
	if err := s.checkTracked(); err != nil {
		return nil, err
	}
	changed, err := s.Changed(ctx, from, to)
	if err != nil {
		return nil, err
	}
	c := &matrix.RevisionDiff{Root: s.Root, Changed: matrix.NewPaths(changed), Ignored: s.ignored, Listed: s.listed()}
	for path := range s.untracked {
		if to == "" && isEdit(path) {
			c.Changed[path] = true
		}
	}
	named := s.named()
	var data []string
	for _, path := range slices.Sorted(maps.Keys(c.Changed)) {
		info, err := os.Stat(path)
		switch kind := filekind.Of(c.Name(path), path); {
		case named[path]:
			continue
		case kind.MakesCode(), err == nil && info.IsDir():
			c.Recipes = append(c.Recipes, path)
		case kind == filekind.Data:
			data = append(data, path)
		}
	}
	c.Recipes = append(c.Recipes, s.namedByRecipes(ctx, data)...)
	return c, nil
}

// named returns the files that the matrix accounts for: the matrix itself, and the inputs that its commands name.
func (s *Source) named() matrix.Paths {
	named := matrix.NewPaths(s.Inputs())
	named[filepath.Join(s.matrix.Dir, filepath.Base(s.matrix.Path))] = true
	return named
}

// listed returns the files that any workload lists under sources.
func (s *Source) listed() matrix.Paths {
	listed := matrix.Paths{}
	for _, w := range s.matrix.Workloads {
		for _, source := range w.Sources {
			listed[driver.Within(w.Dir, source)] = true
		}
	}
	return listed
}

// pipeline matches the files that tell a CI service what to run.
var pipeline = regexp.MustCompile(`/\.(github|gitlab|circleci|buildkite)/.*\.ya?ml$|/(\.gitlab-ci\.yml|Jenkinsfile)$`)

// namedByRecipes returns the data files whose names occur in a script, template, build file or CI pipeline.
// A generator may turn such a file into code.
func (s *Source) namedByRecipes(ctx context.Context, data []string) []string {
	if len(data) == 0 {
		return nil
	}
	tracked, err := s.Tracked(ctx)
	if err != nil {
		return data
	}
	mentioned := map[string]bool{}
	for _, path := range tracked {
		kind := filekind.ByName(path)
		isScript := filepath.Ext(path) == "" && elfinfo.HasPrefix(path, "#!")
		if kind.MakesCode() && kind != filekind.Source || isScript || pipeline.MatchString(path) {
			// A file that has been deleted from the working tree mentions nothing.
			text, _ := os.ReadFile(path)
			for name := range strings.FieldsFuncSeq(string(text), endsName) {
				mentioned[name] = true
			}
		}
	}
	return slices.DeleteFunc(data, func(path string) bool { return !mentioned[filepath.Base(path)] })
}

func endsName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-+", r)
}

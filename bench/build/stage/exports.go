//go:build linux

package stage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/elfinfo"
)

func init() {
	register(definition{name: "exports", phase: trimmingLink, rank: 20, excludes: linksStatically, create: newExports})
}

// exports keeps every symbol that is not listed out of the dynamic table.
type exports struct {
	file string
	// patterns is nil if the file is a version script already.
	patterns []string
	script   string
}

func newExports(r request) (stage, error) {
	file, err := r.file()
	if err == nil && file == "" {
		err = errors.New("needs its list, as in +exports=api.txt")
	}
	return &exports{file: file}, err
}

var (
	listComment   = regexp.MustCompile(`#.*|\x{feff}`)
	symbolPattern = regexp.MustCompile(`^[\w.$*?\[\]]+$`)
)

func (s *exports) require(_ context.Context, c *cell, _ *draft) error {
	file, err := c.locate(s.file)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	s.script = string(text)
	if isVersionScript := strings.Contains(s.script, "{"); isVersionScript {
		return nil
	}
	for i, line := range strings.Split(listComment.ReplaceAllString(s.script, ""), "\n") {
		for name := range strings.FieldsSeq(line) {
			s.patterns = append(s.patterns, name)
			if !symbolPattern.MatchString(name) {
				return fmt.Errorf("%s:%d: %q is no symbol; list one mangled name or pattern on each line",
					s.file, i+1, name)
			}
		}
	}
	if s.patterns == nil {
		return fmt.Errorf("%s lists no symbol", s.file)
	}
	s.script = fmt.Sprintf("{\nglobal:\n%s;\nlocal:\n*;\n};\n", strings.Join(s.patterns, ";\n"))
	return nil
}

func (s *exports) feed(_ context.Context, c *cell, r *driver.Recipe) error {
	script := filepath.Join(c.Out, "exports.map")
	// One list serves the program and each of its libraries.
	r.Link = append(r.Link, "-Wl,--version-script="+script)
	if r.Linker.Name == toolchain.LLD {
		r.Link = append(r.Link, "-Wl,--undefined-version")
	}
	return c.Do(step.Step{Outputs: []string{script}}, func() error { return c.Write(script, s.script) })
}

func (s *exports) prove(_ context.Context, _ *cell, a *driver.Artifact) (string, error) {
	if !strings.Contains(a.LinkPlan, "exports.map") {
		return "", errors.New("the linker did not get the list")
	}
	count := 0
	for _, im := range a.Images() {
		linkage, err := elfinfo.ReadLinkage(im.Path)
		if err != nil {
			return "", err
		}
		for _, symbol := range linkage.Exports {
			// A program also exports its copies of libraries' variables, which are not counted.
			if symbol.Library == "" {
				count++
			}
			if s.patterns != nil && !s.lists(symbol.Name) && im.Library != "" {
				return "", fmt.Errorf("%s still exports %s", im.Name, symbol.Name)
			}
		}
	}
	return fmt.Sprintf("symbols left exported: %d", count), nil
}

// lists reports whether any of the patterns matches a symbol.
func (s *exports) lists(symbol string) bool {
	return slices.ContainsFunc(s.patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, symbol)
		return matches
	})
}

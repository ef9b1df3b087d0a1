//go:build linux

package build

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

	"github.com/optbench/optbench/internal/elfinfo"
)

func init() {
	register(
		definition{name: "exports", rank: 21, excludes: []string{"static"}, create: func(r request) (stage, error) {
			file, err := r.file()
			if err == nil && file == "" {
				err = errors.New("needs its list, as in +exports=api.txt")
			}
			return &exports{file: file}, err
		}},
	)
}

// exports keeps all but the listed symbols out of the dynamic table.
type exports struct {
	file string
	// patterns is nil if the file is a version script already.
	patterns []string
	script   string
}

var (
	listComment   = regexp.MustCompile(`#.*|\x{feff}`)
	symbolPattern = regexp.MustCompile(`^[\w.$*?\[\]]+$`)
)

func (s *exports) require(_ context.Context, j *job, _ *recipe) error {
	file, err := j.locate(s.file)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(file)
	if s.script = string(text); err != nil || strings.Contains(s.script, "{") {
		return err
	}
	for i, line := range strings.Split(listComment.ReplaceAllString(s.script, ""), "\n") {
		for name := range strings.FieldsSeq(line) {
			if s.patterns = append(s.patterns, name); !symbolPattern.MatchString(name) {
				return fmt.Errorf(
					"%s:%d: %q is no symbol; list one mangled name or pattern on each line",
					s.file,
					i+1,
					name,
				)
			}
		}
	}
	if s.patterns == nil {
		return fmt.Errorf("%s lists no symbol", s.file)
	}
	s.script = fmt.Sprintf("{\nglobal:\n%s;\nlocal:\n*;\n};\n", strings.Join(s.patterns, ";\n"))
	return nil
}

func (s *exports) feed(_ context.Context, j *job, r *recipe) error {
	script := filepath.Join(j.out, "exports.map")
	// One list serves the program and each of its libraries.
	r.link = append(r.link, "-Wl,--version-script="+script)
	if r.linker.name == lld {
		r.link = append(r.link, "-Wl,--undefined-version")
	}
	if j.dry {
		return nil
	}
	return os.WriteFile(j.tree.Path(script), []byte(s.script), 0o666)
}

func (s *exports) prove(_ context.Context, _ *job, a *artifact) (string, error) {
	if !strings.Contains(a.linkPlan, "exports.map") {
		return "", errors.New("the linker did not get the list")
	}
	count := 0
	for _, im := range a.images() {
		linkage, err := elfinfo.ReadLinkage(im.path)
		if err != nil {
			return "", err
		}
		for _, symbol := range linkage.Exports {
			listed := slices.ContainsFunc(
				s.patterns,
				func(pattern string) bool { ok, _ := path.Match(pattern, symbol.Name); return ok },
			)
			// A program also exports its copies of libraries' variables.
			if symbol.Library == "" {
				count++
			}
			if s.patterns != nil && !listed && im.library != "" {
				return "", fmt.Errorf("%s still exports %s", im.name, symbol.Name)
			}
		}
	}
	return fmt.Sprintf("symbols left exported: %d", count), nil
}

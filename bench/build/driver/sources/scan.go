//go:build linux

package sources

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/bench/build/driver/cc"
	"github.com/optbench/optbench/bench/build/step"
	"github.com/optbench/optbench/internal/cache"
)

var lineMarker = regexp.MustCompile(`^#(?: \d+|pragma GCC pch_preprocess) ("(?:[^"\\]|\\.)*")`)

// scan preprocesses a source to learn what it depends on today. A remembered
// list of headers would miss a new one that hides another.
func scan(ctx context.Context, c *driver.Cell, p cc.Plan, o driver.Object) (step.Inputs, error) {
	output := filepath.Join(c.Tmp(), filepath.Base(o.Name)+".i")
	text, err := os.ReadFile(c.Path(o.Source))
	if err == nil && filepath.Ext(o.Source) != ".s" {
		// The last option names any precompiled header that GCC would prefer.
		if _, _, err := c.Run(
			ctx,
			slices.Concat(p.Driver, []string{"-w", "-E", o.Source, "-o", output, "-fpch-preprocess"})...); err != nil {
			return step.Inputs{}, err
		}
		defer func() { _ = os.Remove(c.Path(output)) }()
		text, err = os.ReadFile(c.Path(output))
	}
	if err != nil {
		return step.Inputs{}, err
	}
	in := step.Inputs{Words: []string{string(cache.NewKey(c.Tree.Portable(string(text))))}, Files: []string{o.Source}}
	for line := range bytes.Lines(text) {
		if line[0] != '#' {
			continue
		}
		if m := lineMarker.FindSubmatch(line); m != nil {
			if name, err := strconv.Unquote(string(m[1])); err == nil && name != in.Files[len(in.Files)-1] {
				in.Files = append(in.Files, name)
			}
		}
	}
	slices.Sort(in.Files)
	in.Files = slices.Compact(in.Files)
	if bytes.Contains(text, []byte(".incbin")) || bytes.Contains(text, []byte(".include ")) {
		digest, err := c.TreeDigest()
		if err != nil {
			return step.Inputs{}, err
		}
		in.Words = append(in.Words, string(digest))
		in.Files = append(in.Files, cc.AssemblerInputs(text, p.Args)...)
	}
	return in, nil
}

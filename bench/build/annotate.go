//go:build linux

package build

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// Annotated makes a cell with symbols, debug information and the compiler's
// remarks. It uses the profiles of the plain build, so that its code can be the
// same. Whether it is, only the two products tell.
func (b *Builder) Annotated(ctx context.Context, cell matrix.Cell) (Product, error) {
	return b.build(ctx, &job{Builder: b, cell: cell, annotated: true})
}

// A Remark is the compiler's report of an optimisation that it did, or refused.
type Remark struct {
	Kind results.Optimisation
	Done bool
	// File is the user's own path, or relative where its folder is not known.
	File string
	Line int
	// Callee is the function of an inlined call, as the compiler spells it.
	Callee string `json:",omitempty"`
	Text   string
}

var remarkFlags = map[Family][]string{
	// Tracking variables is slow, and nothing here reads them.
	GCC: {"-fopt-info-vec-inline-optimized-missed", "-fno-var-tracking"},
	Clang: {
		"-Rpass=^(loop-vectorize|slp-vectorizer|inline)$", "-Rpass-missed=^inline$", "-Rpass-analysis=^loop-vectorize$",
		"-fno-caret-diagnostics", "-fno-color-diagnostics",
	},
}

// annotate makes the final build again.
func (j *job) annotate(ctx context.Context, r recipe, plain *artifact) (*artifact, error) {
	r = withLineTables(j, r).with("-g2")
	if j.stage("bolt") != nil {
		// BOLT cannot update all of GCC's DWARF 5.
		r = r.with("-gdwarf-4")
	}
	r = r.with(remarkFlags[j.tc.Family]...)
	r.annotated = true
	a, err := j.make(ctx, r)
	if err == nil {
		a.plain = plain
	}
	return a, err
}

var (
	// A linker's remarks have no "remark:", and gold's plugin names itself first.
	remarkLine = regexp.MustCompile(
		`^(?:.*plugin: )?(.+?):(\d+):\d+: (?:(?:optimized|missed|remark): +)?(.*?)(?: \[-Rpass.*\])?$`,
	)
	remarkKinds = []struct {
		kind results.Optimisation
		done bool
		// Its first group is any callee, and its second the text that is kept.
		pattern *regexp.Regexp
	}{
		{results.VectorisedLoop, true, regexp.MustCompile(`^()((?:loop vectorized|vectorized loop).*)`)},
		{results.VectorisedLoop, false, regexp.MustCompile(`^()(?:loop )?not vectorized: ([^:;]*[^:;.])`)},
		{
			results.VectorisedBlock,
			true,
			regexp.MustCompile(
				`^()((?:basic block part|Stores SLP|SLP) vectorized.*|Vectorized horizontal reduction.*)`,
			),
		},
		{results.InlinedCall, true, regexp.MustCompile(`^Inlin(?:ed|ing) (.*?)/\d+ into ()`)},
		{
			results.InlinedCall,
			true,
			regexp.MustCompile(
				`^'(.*?)' inlined into '.*?'(?: with| to match profiling context with)? ?(?:\((.*?)\))?`,
			),
		},
		{results.InlinedCall, false, regexp.MustCompile(`^not inlinable: .*?/\d+ -> (.*?)/\d+, (.*)`)},
		{results.InlinedCall, false, regexp.MustCompile(`^'(.*?)' not inlined into '.*?' because (.*)`)},
	}
	// anyRemark matches all that the flags make a compiler print.
	anyRemark = regexp.MustCompile(`(?m)^(.*: )?(optimized|missed|remark): .*\n`)
)

// remarks reads the log of a compile or link that ran in dir.
func (j *job) remarks(r recipe, dir, log string) (remarks []Remark) {
	if !r.annotated {
		return nil
	}
	seen := map[Remark]bool{}
	for line := range strings.Lines(log) {
		remark, ok := parseRemark(strings.TrimSpace(line))
		if !ok || seen[remark] {
			continue
		}
		seen[remark] = true
		if path := within(dir, remark.File); j.isFile(path) {
			remark.File = j.tree.Portable(path)
		}
		if j.isProject() {
			remark.File = strings.Replace(remark.File, j.home(), j.cell.Workload.Dir, 1)
		}
		remarks = append(remarks, remark)
	}
	return slices.Clip(remarks)
}

func parseRemark(line string) (Remark, bool) {
	// Most lines of a log are not worth a regular expression.
	if !strings.Contains(line, "ectoriz") && !strings.Contains(line, "nlin") {
		return Remark{}, false
	}
	if m := remarkLine.FindStringSubmatch(line); m != nil {
		for _, k := range remarkKinds {
			if parts := k.pattern.FindStringSubmatch(m[3]); parts != nil {
				number, _ := strconv.Atoi(m[2])
				return Remark{k.kind, k.done, m[1], number, parts[1], parts[2]}, true
			}
		}
	}
	return Remark{}, false
}

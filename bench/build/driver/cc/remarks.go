//go:build linux

package cc

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/optbench/optbench/bench/build/driver"
	"github.com/optbench/optbench/results"
)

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

// ReadRemarks reads the log of a compile or link that ran in dir.
func ReadRemarks(c *driver.Cell, dir, log string) (remarks []driver.Remark) {
	seen := map[driver.Remark]bool{}
	for line := range strings.Lines(log) {
		remark, ok := parseRemark(strings.TrimSpace(line))
		if !ok || seen[remark] {
			continue
		}
		seen[remark] = true
		if path := driver.Within(dir, remark.File); c.IsFile(path) {
			remark.File = c.Tree.Portable(path)
		}
		if c.Kind() == driver.Project {
			remark.File = strings.Replace(remark.File, c.Home(), c.Workload.Dir, 1)
		}
		remarks = append(remarks, remark)
	}
	return slices.Clip(remarks)
}

func parseRemark(line string) (driver.Remark, bool) {
	// Most lines of a log are not worth a regular expression.
	if !strings.Contains(line, "ectoriz") && !strings.Contains(line, "nlin") {
		return driver.Remark{}, false
	}
	m := remarkLine.FindStringSubmatch(line)
	if m == nil {
		return driver.Remark{}, false
	}
	file, message := m[1], m[3]
	number, _ := strconv.Atoi(m[2])
	for _, k := range remarkKinds {
		if parts := k.pattern.FindStringSubmatch(message); parts != nil {
			remark := driver.Remark{Kind: k.kind, Done: k.done, File: file, Line: number}
			remark.Callee, remark.Text = parts[1], parts[2]
			return remark, true
		}
	}
	return driver.Remark{}, false
}

// DropRemarks removes the compiler's remarks from a log.
func DropRemarks(log string) string { return anyRemark.ReplaceAllString(log, "") }

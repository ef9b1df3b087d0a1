package profile

import (
	"regexp"
	"slices"
	"strings"
)

// Contents says what the samples of a perf.data hold beside their addresses.
type Contents struct {
	// Branches says that they hold each taken branch in turn, so that the code between two records ran straight
	// through. Records that were filtered, or that form a call stack as under `--call-graph lbr`, do not count.
	Branches bool
	// Stacks says that they hold a call stack.
	Stacks bool
}

// ParseEvents reads the output of `perf evlist -v`, which has a line for each event.
func ParseEvents(text string) (c Contents) {
	filtered := false
	for line := range strings.Lines(text) {
		sampled := bitsOf(sampleType, line)
		c.Stacks = c.Stacks || slices.Contains(sampled, "CALLCHAIN")
		if !slices.Contains(sampled, "BRANCH_STACK") {
			continue
		}
		filter := bitsOf(branchSampleType, line)
		if slices.Contains(filter, "ANY") && !slices.Contains(filter, "CALL_STACK") {
			c.Branches = true
		} else {
			filtered = true
		}
	}
	// The output of `perf script` does not say which event a sample belongs to, so one filtered event spoils all.
	c.Branches = c.Branches && !filtered
	return c
}

var (
	sampleType       = regexp.MustCompile(`\bsample_type: ([\w|]+)`)
	branchSampleType = regexp.MustCompile(`\bbranch_sample_type: ([\w|]+)`)
)

// bitsOf returns the names of the bits that are set in one attribute of an event.
func bitsOf(attribute *regexp.Regexp, line string) []string {
	if match := attribute.FindStringSubmatch(line); match != nil {
		return strings.Split(match[1], "|")
	}
	return nil
}

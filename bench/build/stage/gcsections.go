//go:build linux

package stage

import (
	"context"
	"fmt"
	"regexp"

	"github.com/optbench/optbench/bench/build/driver"
)

func init() {
	register(definition{name: "gc-sections", phase: addingFlags, rank: 30, create: withoutArguments[gcSections]})
}

// gcSections drops the functions and data that nothing refers to.
type gcSections struct{}

const printRemovedSections = "-Wl,--print-gc-sections"

func (gcSections) require(_ context.Context, _ *cell, r *draft) error {
	r.addFreely("-ffunction-sections", "-fdata-sections")
	r.Link = append(r.Link, "-Wl,--gc-sections", printRemovedSections)
	return nil
}

func (gcSections) prove(_ context.Context, _ *cell, a *driver.Artifact) (string, error) {
	if err := checkLinkedWith(a, "--gc-sections", "--no-gc-sections"); err != nil {
		return "", err
	}
	removed := len(removedSection.FindAllStringIndex(a.LinkTrace, -1))
	return fmt.Sprintf("unused functions and variables removed: %d", removed), nil
}

var removedSection = regexp.MustCompile(`removing unused section.*['(]\.(text|data|rodata|bss)\.`)

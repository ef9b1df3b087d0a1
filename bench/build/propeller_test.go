//go:build linux

package build

import (
	"fmt"
	"slices"
	"testing"

	"github.com/optbench/optbench/results"
)

const propellerEvidence = `own layout from counted edges: [1-9]\d* of \d+ hot functions lie in call-graph order, [1-9]\d* of \d+ split`

func TestPropellerSplitsAndOrders(t *testing.T) {
	t.Parallel()
	for _, major := range []int{16, 19, 22} {
		t.Run(fmt.Sprint(major), func(t *testing.T) {
			t.Parallel()
			needBolt(t, major)
			p := newProject(t, fmt.Sprintf("clang-%d", major), interpreter)
			got := functionsOf(t, p.expectLaidOut("-O2 +propeller", propellerEvidence).Program.Path)
			if got[0] != "main" || slices.Index(got, "never") < slices.Index(got, "in_child") {
				t.Errorf("functions lie in the order %v; want main first, and never after all that ran", got)
			}
			p.expectLaidOut("-O2 +thinlto +pgo +propeller +strip", propellerEvidence)
		})
	}
}

func TestPropellerLaysOutProjectsAndStaticPrograms(t *testing.T) {
	t.Parallel()
	needBolt(t, 19)
	p := newProject(t, "clang-19", interpreter)
	p.expectLaidOutOnce("-O2 -static +propeller", propellerEvidence)
	p.origin = withLibrary
	p.expectLaidOut("-O2 +propeller", propellerEvidence)
	p.compiler = "gcc"
	p.expectFailure("-O2 +propeller", results.Skipped, "only clang")
}

func TestPropellerNoticesAnIgnoredClusterFile(t *testing.T) {
	t.Parallel()
	needBolt(t, 19)
	p := newProject(t, "./clang", interpreter)
	p.write(
		map[string]string{
			"clang": "#!/bin/sh\ncase \"$*\" in *sections=list=*) set -- \"$@\" -fbasic-block-sections=none; esac\nexec clang-19 \"$@\"\n",
		},
	)
	p.expectFailure("-O2 +propeller", results.Failed, "ignored the cluster file")
}

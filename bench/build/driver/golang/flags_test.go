//go:build linux

package golang

import (
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/matrix"
)

func TestAFlagThatTheFlagSetRepeatsIsContestedButNotReplaced(t *testing.T) {
	theirs := strings.Fields("-buildmode=pie -trimpath=false -tags=a -ldflags=-s -v")
	ours := strings.Fields("-buildmode=pie -trimpath -tags=b -ldflags=-s=false")
	contested, replaced := overridden(theirs, ours)
	if !slices.Equal(contested, theirs[:2]) || !slices.Equal(replaced, theirs[1:2]) {
		t.Errorf("contested %q, replaced %q", contested, replaced)
	}
}

func TestAProfileInGOFLAGSIsRefusedWherePGOIsOff(t *testing.T) {
	set := &matrix.FlagSet{Variables: matrix.Variables{"GOFLAGS=-v -pgo=cpu.pprof"}}
	if checkVariables(set) == nil {
		t.Error("the profile would be ignored, and there is no error")
	}
	set.Project = true
	if err := checkVariables(set); err != nil {
		t.Error(err)
	}
}

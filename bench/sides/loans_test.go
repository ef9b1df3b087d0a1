//go:build linux

package sides

import (
	"slices"
	"testing"

	"github.com/optbench/optbench/bench/trace"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/matrix"
)

func TestAFolderCountsAsReadIfAnyFileBeneathItWas(t *testing.T) {
	changed := []string{"/repo/gen.py", "/repo/main.c", "/repo/vendor", "/repo/ven"}
	read := matrix.NewPaths([]string{"/repo/main.c", "/repo/vendor/lib/a.h"})
	if got, want := unread(changed, read), []string{"/repo/gen.py", "/repo/ven"}; !slices.Equal(got, want) {
		t.Errorf("unread are %v, want %v", got, want)
	}
}

func TestAPythonEnvironmentIsKnownByItsConfiguration(t *testing.T) {
	root := t.TempDir()
	testenv.Write(t, root, map[string]string{"env/pyvenv.cfg": "", "env/lib/tool.py": "", "tools/tool.py": ""})
	if !isPythonEnvironment(root+"/env/lib/tool.py", root) || isPythonEnvironment(root+"/tools/tool.py", root) {
		t.Error("only env/ is an environment")
	}
}

func TestAGapMattersOnlyIfItsContentWasWanted(t *testing.T) {
	r := &matrix.Revision{Gaps: map[string]string{"/repo/data.bin": "not fetched", "/repo/module": "not fetched"}}
	for _, test := range []struct {
		input workload.Input
		want  string
	}{
		{workload.Input{Path: "/repo/data.bin", Use: trace.Looked}, ""},
		{workload.Input{Path: "/repo/module", Use: trace.Listed}, "/repo/module"},
		{workload.Input{Path: "/repo/module/a.h", Use: trace.Looked}, "/repo/module"},
		{workload.Input{Path: "/repo/other", Use: trace.Listed}, ""},
	} {
		seen := []workload.Observation{{Inputs: []workload.Input{test.input}}}
		if got := gapIn(r, seen, ^trace.Looked); got != test.want {
			t.Errorf("%+v uses the gap %q, want %q", test.input, got, test.want)
		}
	}
}

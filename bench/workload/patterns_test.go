//go:build linux

package workload

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/matrix"
)

func TestANumberIsReadInTheUnitThatWasPrinted(t *testing.T) {
	const grouped = `pattern: '(\S+) (?P<unit>\S+)'`
	for _, test := range []struct{ metric, output, want string }{
		{grouped + ", unit: us", "1.1 ms", "0.0011 sec/op"},
		{grouped, "900 \u00b5s", "0.0009 sec/op"},
		{grouped, "1.5 m", "90 sec/op"},
		{grouped + ", unit: MB/s", "2 GB/sec", "2000 MB/s"},
		{grouped + ", unit: ops/s", "2 ops/ms", "2000 ops/s"},
		{grouped + ", unit: ms", "3 apples", `"3 apples" cannot be converted to ms`},
		{`pattern: 'took ([\d.]+)', unit: us`, "took 1.1ms/frame", "0.0011 sec/op"},
		{`pattern: 'took ([\d.]+)', unit: ms`, "took 2 steps", "0.002 sec/op"},
		{`pattern: 'ms=(\d+)', unit: ms`, "ms=5 us=5000", "0.005 sec/op"},
		{`pattern: '(?P<value>\d+) (?P<units>.s)', unit: ms`, "", `unknown group "units" (did you mean "unit"?)`},
		{`pattern: '(\d+) ms'`, "", "want a pattern and a unit"},
	} {
		dir := t.TempDir()
		testenv.Write(t, dir, map[string]string{
			"a.c": "", "matrix.yaml": "workloads: {w: {sources: a.c, metrics: {m: {" + test.metric + "}}}}",
		})
		var got string
		if m, err := matrix.Load(filepath.Join(dir, "matrix.yaml"), matrix.Options{}); err != nil {
			got = err.Error()
		} else if readings, err := find(m.Workloads[0].Metrics.Patterns[0], test.output); err != nil {
			got = err.Error()
		} else {
			got = fmt.Sprintf(" %.6g %s", readings[0].Value.Value, readings[0].Unit)
		}
		if !strings.Contains(" "+got, " "+test.want) {
			t.Errorf("%s on %q: got %s, want %s", test.metric, test.output, got, test.want)
		}
	}
}

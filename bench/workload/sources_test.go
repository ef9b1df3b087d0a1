//go:build linux

package workload

import (
	"path/filepath"
	"testing"

	"github.com/optbench/optbench/internal/cache"
	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/matrix"
)

func TestTheSourceDigestIgnoresOnlyWhatRunsLeaveBehind(t *testing.T) {
	store, err := cache.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	digestWith := func(name string) cache.Key {
		dir := t.TempDir()
		testenv.Write(t, dir, map[string]string{
			"matrix.yaml": "workloads: {w: {sources: a.c, run: sh run.sh input.txt}}",
			"a.c":         `char *name = "opened.csv";`,
			"run.sh":      "$BIN < piped.log",
			name:          "",
		})
		m, err := matrix.Load(filepath.Join(dir, "matrix.yaml"), matrix.Options{})
		if err != nil {
			t.Fatal(err)
		}
		digest, err := SourceDigest(store, m.Workloads, nil)
		if err != nil {
			t.Fatal(err)
		}
		return digest
	}
	plain := digestWith(".hidden")
	for name, counts := range map[string]bool{
		"a.h": true, "input.txt": true, "opened.csv": true, "piped.log": true, "optbench-data.bin": true,
		"report.md": false, "program": false, ".venv/a.h": false, "cache/optbench-work/input.txt": false,
	} {
		if changed := digestWith(name) != plain; changed != counts {
			t.Errorf("adding %s changed the digest: %v, want %v", name, changed, counts)
		}
	}
}

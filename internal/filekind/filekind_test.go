package filekind

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAKindFollowsFromTheNameAndThenFromTheContents(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for _, test := range []struct {
		name, contents string
		want           Kind
	}{
		{"src/main.CPP", "", Source},
		{"docs/example.c", "", Source},
		{"CMakeLists.txt", "", BuildFile},
		{"config.h.in", "", Template},
		{"manual.md.in", "", Document},
		{"README", "", Document},
		{"docs/table.csv", "", Document},
		{".github/check.sh", "", Document},
		{"libz.so.1", "", Compiled},
		{"solver.mod", "\x1f\x8b", Compiled},
		{"model.mod", "text", Data},
		{"generate", "#!/bin/sh\n", Script},
		{"input.txt", "text", Data},
	} {
		if err := os.WriteFile(path, []byte(test.contents), 0o666); err != nil {
			t.Fatal(err)
		}
		if got := Of(test.name, path); got != test.want {
			t.Errorf("%s is of kind %d, want %d", test.name, got, test.want)
		}
	}
}

//go:build linux

package golang

import (
	"testing"
	"testing/fstest"
)

func TestGuessChoosesTheModulesOwnProgram(t *testing.T) {
	const program = "// Command.\r\npackage main\r\n\r\nfunc main() {}\r\n"
	for want, files := range map[string]map[string]string{
		"go build -o bin/tool .": {"main.go": program, "cmd/helper/main.go": program},
		"go build -o bin/tool ./cmd/tool": {
			"cmd/a/main.go": program, "cmd/tool/main.go": program, "gen.go": "//go:build ignore\n\n" + program,
		},
		"go build -o bin/z ./cmd/z": {
			"cmd/z/z.go": program, "examples/tool/main.go": program, "tool/go.mod": "", "tool/main.go": program,
		},
		"": {"CMakeLists.txt": "", "util/convert/main.go": program},
	} {
		root := fstest.MapFS{"go.mod": {Data: []byte("// A module.\r\nmodule example.com/tool/v2\r\n")}}
		for name, text := range files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		if got, _ := Guess(root); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

//go:build linux

package golang

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/testenv"
)

// echoingGo prints each of its arguments on a line.
const echoingGo = `#!/bin/sh
if [ "$1" = env ]; then printenv "$2"; else printf '%s\n' "$@"; fi
`

func TestScriptPutsTheFlagSetAfterTheProjectsFlags(t *testing.T) {
	testenv.Need(t, "bash")
	for name, c := range map[string]struct{ goflags, theirs, ours, want, wantError string }{
		"flags go before the packages": {
			theirs: "build -o app ./cmd", ours: "-race", want: "build -o=app -trimpath -race ./cmd",
		},
		"the project may refuse a default": {
			goflags: "-trimpath=false", theirs: "build", want: "build",
		},
		"linker flags are joined": {
			theirs: `build --ldflags '-X "main.v=1 2"' .`, ours: "-ldflags=-s",
			want: `build '-ldflags=-X "main.v=1 2"' -trimpath -ldflags=-s '-ldflags=-X "main.v=1 2" -s' .`,
		},
		"so are those of GOFLAGS": {
			goflags: `-mod=mod '-ldflags=-X a=b'`, theirs: "build", ours: "-ldflags=-s",
			want: `build -trimpath -ldflags=-s '-ldflags=-X a=b -s'`,
		},
		"flags for all packages reach those that have their own": {
			theirs: "build -gcflags=-l", ours: "-gcflags=all=-B",
			want: `build -gcflags=-l -trimpath -gcflags=all=-B '-gcflags=-l -B'`,
		},
		"flags for some packages keep those for all": {
			theirs: "build -gcflags=all=-l", ours: "-gcflags=std=-B",
			want: `build -gcflags=all=-l -trimpath -gcflags=std=-B -gcflags=all=-l '-gcflags=std=-l -B'`,
		},
		"the flag set's own are joined too": {
			theirs: "build", ours: "-gcflags=all=-B -gcflags=all=-l",
			want: `build -trimpath -gcflags=all=-l '-gcflags=all=-B -l'`,
		},
		"patterns that may overlap are refused": {
			theirs: "build -gcflags=./a/...=-l", ours: "-gcflags=./a/b=-B", wantError: "cannot be joined",
		},
		"tags are joined": {
			theirs: `build -tags 'a b'`, ours: "-tags=c", want: `build '-tags=a b' -trimpath -tags=a,b,c`,
		},
		"a change of folder stays first": {
			theirs: "-C sub test ./p -c", ours: "-race", want: "-C sub test -c -trimpath -race ./p",
		},
		"a fetched tool is left alone": {
			theirs: "install example.com/tool@v1.0.0", ours: "-race", want: "install example.com/tool@v1.0.0",
		},
		"so are other commands": {theirs: "list -f x", ours: "-race", want: "list -f x"},
	} {
		t.Run(name, func(t *testing.T) {
			split := func(text string) []string {
				words, err := cmdline.Split(text, "")
				if err != nil {
					t.Fatal(err)
				}
				return words
			}
			dir := t.TempDir()
			command := goCommand{real: filepath.Join(dir, "real"), defaults: defaultFlags, flags: split(c.ours)}
			testenv.Write(t, dir, map[string]string{"real": echoingGo, "go": command.script()})
			cmd := exec.CommandContext(
				t.Context(),
				"bash",
				append([]string{filepath.Join(dir, "go")}, split(c.theirs)...)...)
			cmd.Env = append(os.Environ(), "GOFLAGS="+c.goflags, "CGO_ENABLED=0")
			out, err := cmd.CombinedOutput()
			if c.wantError != "" {
				if err == nil || !strings.Contains(string(out), c.wantError) {
					t.Fatalf("got %q and %v, want an error with %q", out, err, c.wantError)
				}
				return
			}
			got := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
			if err != nil || !slices.Equal(got, split(c.want)) {
				t.Errorf("got %s and %v, want %s", cmdline.Join(got), err, c.want)
			}
		})
	}
}

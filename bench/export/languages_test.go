//go:build linux

package export

import (
	"strings"
	"testing"
)

var (
	withGo = system{name: "go", origin: "build: go build -o app ./cmd, binary: app", tools: []string{"bash"},
		files: map[string]string{
			"go.mod":      "module app\n\ngo 1.22\n",
			"cmd/main.go": "package main\n\nvar dir string\n\nfunc main() { println(dir) }\n",
		},
	}
	withCargo = system{name: "rustc", origin: "build: cargo build --release, binary: target/release/app",
		tools: []string{"bash", "cargo"},
		files: map[string]string{
			"Cargo.toml":  "[package]\nname = \"app\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
			"src/main.rs": "fn main() {}\n",
		},
	}
)

func TestAFlagSetsSecretsAndPathsStayOutOfTheScripts(t *testing.T) {
	for _, s := range []system{withGo, withCargo} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, s, s.name)
			// The Go driver repeats the variables that start with GO or CGO in its stand-in.
			const token = "swordfish-swordfish"
			headers := f.dir + "/include"
			// The path ends up in the Go program, which is reproduced only if both builds redirect it.
			scripts := f.ship(f.export("GOOGLE_TOKEN=" + token + " GOFLAGS=-ldflags=-X=main.dir=" + headers)).scripts()
			if strings.Contains(scripts, token) {
				t.Error("the scripts hold the secret")
			}
			for line := range strings.Lines(scripts) {
				if strings.Contains(line, headers) && !strings.HasPrefix(line, "#") {
					t.Errorf("this line names the original folder: %s", line)
				}
			}
		})
	}
}

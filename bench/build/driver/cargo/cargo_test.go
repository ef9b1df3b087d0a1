//go:build linux

package cargo

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestEachOptionGetsOneSpelling(t *testing.T) {
	got := Respell(strings.Fields("-O2 -C opt_level=s --codegen lto --codegen=lto=no -C link-arg=-Wl,a_b --cfg x"))
	want := strings.Fields("-Copt-level=2 -Copt-level=s -Clto=fat -Clto=off -Clink-arg=-Wl,a_b --cfg x")
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProgramsAreGuessedFromManifests(t *testing.T) {
	const app = "[package]\nname = 'app'\n"
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"a package": {
			map[string]string{"Cargo.toml": app, "src/main.rs": "", "src/bin/a.rs": "", "src/bin/b/main.rs": ""},
			"cargo build --release: app a b",
		},
		"a manifest saved on Windows": {
			map[string]string{"Cargo.toml": "\ufeff[package]\r\nname = \"app\"\r\n", "src/main.rs": ""},
			"cargo build --release: app",
		},
		"a renamed program with features": {
			map[string]string{
				"Cargo.toml":  app + "[[bin]]\nname = 'rg'\npath = './src/main.rs'\nrequired-features = ['cli']\n",
				"src/main.rs": "",
			},
			"cargo build --release --features cli: rg",
		},
		"a workspace": {
			map[string]string{
				"Cargo.toml":            "[workspace]\nmembers = ['crates/*']\n",
				"crates/a/Cargo.toml":   app,
				"crates/a/src/main.rs":  "",
				"crates/lib/Cargo.toml": "[package]\nname = 'lib'\n",
			},
			"cargo build --release --workspace: app",
		},
		"only the declared programs": {
			map[string]string{"Cargo.toml": app + "autobins = false\n[[bin]]\nname = 'a'\n", "src/bin/helper.rs": ""},
			"cargo build --release: a",
		},
		"a library": {map[string]string{"Cargo.toml": app, "src/lib.rs": ""}, ": "},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		command, binaries := Guess(root)
		got := command + ": " + strings.ReplaceAll(strings.Join(binaries, " "), "target/release/", "")
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

//go:build linux

package cargo

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/optbench/optbench/matrix"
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

func TestAVariableThatWouldNotTakeEffectIsRefused(t *testing.T) {
	for _, c := range []struct {
		setting            string
		isProject, refused bool
	}{
		{setting: "RUSTUP_TOOLCHAIN=nightly", isProject: true, refused: true},
		{setting: "RUSTC=/opt/rust/bin/rustc", isProject: true, refused: true},
		{setting: "RUSTC_WRAPPER=", isProject: true},
		{setting: "CARGO_PROFILE_RELEASE_LTO=fat", refused: true},
		{setting: "CARGO_PROFILE_RELEASE_LTO=fat", isProject: true},
		{setting: "CARGO_PROFILE_RELEASE_LTO=off"},
		{setting: "CARGO_PROFILE_RELEASE_PANIC=abort"},
		{setting: "RUSTFLAGS=-C profile-use=a.profdata", refused: true},
		{setting: "RUSTFLAGS=-Ctarget-cpu=native"},
	} {
		err := checkVariables(&matrix.FlagSet{Project: c.isProject, Variables: matrix.Variables{c.setting}})
		if (err != nil) != c.refused {
			t.Errorf("%+v: got the error %v", c, err)
		}
	}
}

func TestTargetFeaturesAreNotReportedAsReplaced(t *testing.T) {
	e := edits{added: []string{"-Ctarget-feature=+fma", "-Copt-level=2"}}
	_, replaced := e.apply(unit{args: []string{"main.rs", "-Copt-level=3", "-Ctarget-feature=+avx2"}})
	if want := []string{"-Copt-level=3"}; !slices.Equal(replaced, want) {
		t.Errorf("got %q, want %q", replaced, want)
	}
}

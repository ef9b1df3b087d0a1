//go:build linux

package build

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/bench/build/language"
	"github.com/optbench/optbench/internal/inspect"
	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

func manifestOf(name, rest string) string {
	return "[package]\nname = \"" + name + "\"\nversion = \"0.1.0\"\nedition = \"2021\"\n" + rest
}

const collatz = `#[inline(never)]
pub fn length(mut n: u64) -> u64 {
    let mut count = 0;
    while n != 1 { n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 }; count += 1; }
    count
}
`

// newCrate gives a project with a program and a library, which prints 111.
func newCrate(t *testing.T, more map[string]string) *fixture {
	testenv.Need(t, "rustc", "cargo")
	files := map[string]string{
		"Cargo.toml":       manifestOf("app", "[dependencies]\nsteps = { path = \"steps\" }\n"),
		"src/main.rs":      `fn main() { println!("{}", steps::length(26 + std::env::args().count() as u64)); }`,
		"steps/Cargo.toml": manifestOf("steps", ""),
		"steps/src/lib.rs": collatz,
	}
	maps.Copy(files, more)
	p := newProject(t, "rustc", files)
	p.origin = "build: cargo build --release, binary: target/release/app"
	return p
}

func TestOnlyAProfileThatFitsCountsAsPGOInRust(t *testing.T) {
	t.Parallel()
	p := newCrate(t, map[string]string{
		"empty.profdata":   "",
		"garbage.profdata": "this is no profile\n",
		"foreign.rs":       collatz + `fn main() { length(std::hint::black_box(9)); }`,
		"src/bin/other.rs": `fn main() { steps::length(std::hint::black_box(9)); }`,
		// rustc then says nothing of a stale profile, as for any crate from a registry.
		".cargo/config.toml": "[build]\nrustflags = [\"--cap-lints\", \"allow\"]\n",
	})
	rustc, err := language.Find(t.Context(), &matrix.Compiler{CC: "rustc"})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := rustc.Tool(t.Context(), "llvm-profdata"); err != nil {
		testenv.Lacks(t, "rustc's llvm-profdata")
	}
	// The user's own build also leaves a target folder, whose instrumented crates must not be reused.
	p.sh(`RUSTFLAGS=-Cprofile-generate cargo build -q --release; LLVM_PROFILE_FILE=own.profraw target/release/app
		LLVM_PROFILE_FILE=other.profraw target/release/other; rm -r src/bin
		rustc -O -Cprofile-generate foreign.rs; LLVM_PROFILE_FILE=foreign.profraw ./foreign`)
	p.expectEvidence("+pgo=own.profraw", "pgo: profile matched ")
	p.expectFailure("+pgo=empty.profdata", results.Failed, "cannot use empty.profdata")
	p.expectFailure("-Cprofile-use=garbage.profdata", results.Failed, "garbage.profdata")
	p.expectFailure("+pgo=foreign.profraw", results.Failed, "profile matched 0 of its")
	p.expectFailure("+pgo=other.profraw", results.Failed, "none in the program's own crate")
	p.write(
		map[string]string{
			"steps/src/lib.rs": strings.Replace(collatz, "count += 1;", "count += 1; if count > 999 { panic!() }", 1),
		},
	)
	p.expectFailure("+pgo=own.profraw", results.Failed, "it is stale for 1")
}

func TestACrateIsRebuiltJustWhenAnInputChanges(t *testing.T) {
	p := newCrate(t, nil)
	p.expect("project", "111", false)
	p.write(map[string]string{"src/notes.txt": "words"})
	p.expect("project", "111", true)
	p.write(map[string]string{"steps/src/lib.rs": strings.Replace(collatz, "+= 1", "+= 2", 1)})
	p.expect("project", "222", false)
	// cargo puts this name together as it runs, so no file holds it.
	t.Setenv("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1")
	p.expect("project", "222", false)
}

func TestRustFlagsReachTheProgramAndNotItsBuildScript(t *testing.T) {
	t.Parallel()
	p := newCrate(t, map[string]string{
		"Cargo.toml": manifestOf("app", `[dependencies]
steps = { path = "steps" }
[build-dependencies]
steps = { path = "steps" }
[profile.release]
lto = true
`),
		"build.rs":         `fn main() { assert!(!cfg!(ours) && steps::length(0) == 0); }`,
		"steps/src/lib.rs": `pub fn length(_: u64) -> u64 { cfg!(ours) as u64 }`,
	})
	product := p.build("--cfg ours")
	if got := testenv.Run(t, p.dir, product.Program.Path); got != "1\n" {
		t.Errorf("the library printed %q, so it did not get the flag", got)
	}
	if want := "the flag set replaces the project's own -Clto=fat"; !slices.Contains(product.Notes, want) {
		t.Errorf("notes %q lack %q", product.Notes, want)
	}
	if found, err := inspect.File(product.Program.Path); err != nil || found.LTO.Answer == results.Yes {
		t.Errorf("without +lto, inspect found %+v (%v)", found.LTO, err)
	}
}

func TestARustBuildThatWouldLoseItsSettingsIsRefused(t *testing.T) {
	t.Parallel()
	p := newCrate(t, nil)
	p.expectFailure("+thinlto +cspgo", results.Skipped, "rustc does not have this stage")
	// The copy that is built lies in the cache, which is beside this folder and not beneath it.
	outer := filepath.Join(p.root, "outer")
	p.sh("mkdir ../outer; cp -R . ../outer/app")
	p.dir = filepath.Join(outer, "app")
	testenv.Write(t, outer, map[string]string{".cargo/config.toml": ""})
	p.expectFailure("project", results.Failed, "config.toml configures this build, but lies outside its folder")
	testenv.Write(t, outer, map[string]string{"Cargo.toml": "[workspace]\nmembers = [\"app\"]\n"})
	p.expectFailure("project", results.Failed, "is part of a workspace")
}

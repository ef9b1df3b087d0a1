//go:build linux

package language

import (
	"context"
	"os/exec"
	"strings"

	"github.com/optbench/optbench/bench/build/driver/cargo"
	"github.com/optbench/optbench/bench/build/stage"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/scaffold"
	"github.com/optbench/optbench/matrix"
)

// releaseBuild is a plain command, which cannot fail to parse.
var releaseBuild, _ = cmdline.Parse("cargo build --release")

var rust = &Language{
	Families: []toolchain.Family{cargo.Rustc},
	Identify: cargo.Identify,
	Respell:  cargo.Respell,
	Driver:   cargo.New,
	Stages:   stage.Rust,
	Search: &Search{
		LevelPrefix: cargo.LevelPrefix,
		Speed: []Plan{
			{cargo.LevelPrefix + "3", []string{"+lto", "+pgo"}},
			{cargo.LevelPrefix + "3", []string{"+lto"}},
			{cargo.LevelPrefix + "3", []string{"+pgo"}},
			{cargo.LevelPrefix + "3", []string{"+thinlto", "+pgo"}},
			{cargo.LevelPrefix + "2", []string{"+lto", "+pgo"}},
			{cargo.LevelPrefix + "3", []string{"+thinlto"}},
			{cargo.LevelPrefix + "3", nil},
			{cargo.LevelPrefix + "2", nil},
		},
		Size: []Plan{
			{cargo.LevelPrefix + "z", []string{"+lto"}},
			{cargo.LevelPrefix + "s", []string{"+lto"}},
			{cargo.LevelPrefix + "z", nil},
			{cargo.LevelPrefix + "s", nil},
		},
		Finishes: []string{"+bolt"},
		// Each costs a build of every crate, so there are few.
		Moves: strings.Fields(`-Ccodegen-units=1 -Cno-vectorize-loops -Cno-vectorize-slp
			-Cllvm-args=-inline-threshold=75 -Cllvm-args=-inline-threshold=1000 -Cllvm-args=-unroll-threshold=1200
			-Cllvm-args=-unroll-runtime=false -Cllvm-args=-align-all-nofallthru-blocks=4`),
		Native: []string{"-Ctarget-cpu=native"},
		ABI:    []string{"-Cpanic=abort"},
	},
	Starter: &scaffold.Starter{
		System: "Cargo", Marker: "Cargo.toml", Compiler: "rustc", Guess: cargo.Guess,
		FlagSets: `  thinlto: +thinlto
  lto: -Ccodegen-units=1 +lto
  lto+pgo: -Ccodegen-units=1 +lto +pgo
`,
	},
	Doctor: Doctor{
		Compilers: compilersOfRust,
		Tools:     toolsOfRust,
		Workload:  &matrix.Workload{Build: releaseBuild, Binary: "target/release/app"},
	},
}

func compilersOfRust() []string {
	if _, err := exec.LookPath("rustc"); err != nil {
		return nil
	}
	return []string{"rustc"}
}

func toolsOfRust(ctx context.Context, t *toolchain.Toolchain) (tools []string, problems []host.Check) {
	if _, err := cargo.Find(ctx, t); err != nil {
		return nil, []host.Check{host.NewFinding(t.Name+" cargo", err.Error())}
	}
	return []string{"cargo"}, nil
}

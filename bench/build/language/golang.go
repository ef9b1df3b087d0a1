//go:build linux

package language

import (
	"os/exec"
	"runtime"

	"github.com/optbench/optbench/bench/build/driver/golang"
	"github.com/optbench/optbench/bench/build/stage"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/internal/cmdline"
	"github.com/optbench/optbench/internal/scaffold"
	"github.com/optbench/optbench/matrix"
)

var goLanguage = &Language{
	Families: []toolchain.Family{golang.Family},
	Identify: golang.Identify,
	Respell:  golang.Respell,
	Driver:   golang.New,
	Stages:   stage.Go,
	Pad:      golang.Pad,
	Search: &Search{
		Speed: []Plan{{Stages: []string{"+pgo"}}, {}},
		Size:  []Plan{{Stages: []string{"+strip"}}},
		Moves: []string{
			"-ldflags=-funcalign=64",
			"-gcflags=all=-d=pgoinlinebudget=8000",
			"-gcflags=all=-d=pgoinlinebudget=500",
			"-gcflags=all=-d=pgoinlinecdfthreshold=90",
			"-gcflags=all=-d=alignhot=0",
			"GOEXPERIMENT=nogreenteagc",
		},
		Native:    nativeGoMoves[runtime.GOARCH],
		ABI:       []string{"CGO_ENABLED=0"},
		Hardening: []string{"-gcflags=all=-B"},
		OptionOf:  golang.OptionOf,
		// A profile names lines of the source, so it fits whatever the flags are.
		ProfileFitsAll: true,
	},
	Starter: &scaffold.Starter{
		System:   "Go",
		Marker:   "go.mod",
		Compiler: golang.Command,
		FlagSets: "  pgo: +pgo\n\nbaseline: project\n",
		Guess:    golang.Guess,
	},
	Doctor: Doctor{
		Compilers: installedGo,
		Workload:  &matrix.Workload{Build: exampleBuild, Binary: "app"},
	},
}

// exampleBuild is only planned. It is valid shell.
var exampleBuild, _ = cmdline.Parse("go build -o app")

// nativeGoMoves holds the [Search.Native] moves of each architecture. Under v3 the compiler would also fuse
// multiplications with additions, which rounds differently, unless fmahash forbids it.
var nativeGoMoves = map[string][]string{
	"amd64": {"GOAMD64=v3 -gcflags=all=-d=fmahash=qn", "GOAMD64=v2"},
	"arm64": {"GOARM64=v8.1"},
}

func installedGo() []string {
	if _, err := exec.LookPath(golang.Command); err != nil {
		return nil
	}
	return []string{golang.Command}
}

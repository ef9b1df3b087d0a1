//go:build linux

package build

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/build/stage"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/matrix"
)

// Examine reports on every gcc and clang on PATH: its tools, and the stages
// for which one is missing. It builds and writes nothing.
func Examine(ctx context.Context) (findings []host.Finding) {
	names := toolchain.Installed()
	for _, family := range []toolchain.Family{toolchain.GCC, toolchain.Clang} {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, string(family)) }) {
			names = append(names, string(family))
		}
	}
	b := New(Options{Jobs: 1})
	for _, name := range names {
		c := &matrix.Compiler{Name: name, CC: name}
		t, err := b.Toolchain(ctx, c)
		if err != nil {
			findings = append(findings, host.NewFinding(name, err.Error()))
			continue
		}
		var problems []host.Finding
		if _, err := t.CXXCompiler(); err != nil {
			problems = append(problems, host.NewFinding(name+" C++", err.Error()))
		}
		archiver, err := t.Archiver(ctx)
		if err != nil {
			problems = append(problems, host.NewFinding(name+" archiver", err.Error()))
		}
		var ready []string
		for _, stage := range stage.NamesFor(t.Family) {
			cell := matrix.Cell{
				Workload: &matrix.Workload{Sources: []string{"main.c"}},
				Variant: matrix.Variant{
					Compiler: c,
					FlagSet:  &matrix.FlagSet{Stages: []matrix.StageWord{{Name: stage}}},
				},
			}
			if _, err := b.Plan(ctx, cell); err != nil {
				problems = append(
					problems,
					host.NewFinding(name+" +"+stage, strings.TrimPrefix(err.Error(), stage+": ")),
				)
			} else {
				ready = append(ready, "+"+stage)
			}
		}
		d := t.Describe(ctx)
		state := fmt.Sprintf(
			"%s at %s, with %s and %s, ready for %s",
			d.Version,
			d.Path,
			filepath.Base(d.Linker),
			filepath.Base(archiver),
			strings.Join(ready, " "),
		)
		findings = append(append(findings, host.Finding{Subject: name, State: state}), problems...)
	}
	return findings
}

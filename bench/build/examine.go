//go:build linux

package build

import (
	"context"
	"fmt"
	"strings"

	"github.com/optbench/optbench/bench/build/language"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/host"
	"github.com/optbench/optbench/matrix"
)

// Examine reports on the compilers on PATH: their tools, and the stages
// for which one is missing. It builds and writes nothing.
func Examine(ctx context.Context) (findings []host.Check) {
	b := New(Options{Jobs: 1})
	for _, lang := range language.All() {
		for _, name := range lang.Doctor.Compilers() {
			t, err := b.Toolchain(ctx, &matrix.Compiler{Name: name, CC: name})
			if err != nil {
				findings = append(findings, host.NewFinding(name, err.Error()))
				continue
			}
			findings = append(findings, b.examine(ctx, t)...)
		}
	}
	return findings
}

// examine returns the state of one compiler, followed by its problems.
func (b *Builder) examine(ctx context.Context, t *toolchain.Toolchain) []host.Check {
	lang := language.Of(t)
	var tools, ready []string
	var problems []host.Check
	if lang.Doctor.Tools != nil {
		tools, problems = lang.Doctor.Tools(ctx, t)
	}
	for _, stage := range lang.Stages.NamesFor(t.Family) {
		set := &matrix.FlagSet{Stages: []matrix.StageWord{{Name: stage}}}
		cell := matrix.Cell{Workload: lang.Doctor.Workload, Variant: matrix.Variant{Compiler: t.Compiler, FlagSet: set}}
		plan, err := b.Plan(ctx, cell)
		if err == nil {
			ready = append(ready, "+"+stage)
			continue
		}
		problem := err.Error()
		if len(plan.Stages) == 1 && plan.Stages[0].Name == stage {
			// The error repeats the stage's name, which the finding has already.
			problem = plan.Stages[0].Evidence
		}
		problems = append(problems, host.NewFinding(t.Name+" +"+stage, problem))
	}
	state := fmt.Sprintf("%s at %s", t.Release(), t.Driver)
	if len(tools) > 0 {
		state += ", with " + strings.Join(tools, " and ")
	}
	state += ", ready for " + strings.Join(ready, " ")
	return append([]host.Check{{Subject: t.Name, State: state}}, problems...)
}

//go:build linux

package build

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/bench/build/stage"
	"github.com/optbench/optbench/bench/build/toolchain"
	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/inspect"
	"github.com/optbench/optbench/internal/testenv"
	"github.com/optbench/optbench/results"
)

// inspected maps flag sets to the findings that are true of their programs, out of lto, pgo, bolt, instrumented,
// static and stripped. A stage that is not listed is built alone, and none of the findings may be true of it.
var inspected = map[string]string{
	"": "",
	"+gc-sections +icf +hidden +exports=exports": "",
	"+static":                   "static",
	"+strip":                    "stripped",
	"+bfd":                      "",
	"+gold":                     "",
	"+lld":                      "",
	"+mold":                     "",
	"+lto +bfd":                 "lto",
	"+lto +gold":                "lto",
	"+lto +lld":                 "lto",
	"+lto +mold":                "lto",
	"+lto +static":              "lto static",
	"+thinlto":                  "lto",
	"+pgo":                      "pgo",
	"+lto +pgo":                 "lto pgo",
	"+pgo +training":            "instrumented",
	"+lto +pgo +training":       "lto instrumented",
	"+cspgo":                    "pgo",
	"+thinlto +cspgo +training": "lto pgo instrumented",
	"+autofdo":                  "pgo",
	"+autofdo +training":        "",
	"+csspgo":                   "pgo",
	"+bolt":                     "bolt",
	"+bolt +training":           "bolt instrumented",
	"+hugify":                   "bolt",
	"+lto +pgo +bolt +strip":    "lto pgo bolt stripped",
	"+propeller":                "",
	"+propeller +training":      "bolt instrumented",
	"+order":                    "",
	"+order +training":          "instrumented",
}

// flagSetsToInspect returns [inspected], with a flag set added for each stage that it does not list.
func flagSetsToInspect() map[string]string {
	sets := maps.Clone(inspected)
	listed := strings.Fields(strings.Join(slices.Collect(maps.Keys(inspected)), " "))
	for _, name := range slices.Concat(stage.C.NamesFor(toolchain.GCC), stage.C.NamesFor(toolchain.Clang)) {
		if !slices.Contains(listed, "+"+name) {
			sets["+"+name] = ""
		}
	}
	return sets
}

// removals take more and more from $f: nothing, its debug information, its symbols, and its table of sections.
var removals = []string{
	"",
	"strip -g $f",
	"strip $f",
	"for at in 40 44 60; do dd if=/dev/zero of=$f bs=1 seek=$at count=4 conv=notrunc; done",
}

// Recorded flags are what lets inspect say no, so each program has them, and is
// then inspected again with less and less left in it.
func TestInspectIsNeverWrongAboutAStage(t *testing.T) {
	testenv.Need(t, "llvm-bolt-19", "perf", "mold")
	withCompiler(t, "gcc", func(t *testing.T, cc string) {
		p := newProject(t, cc, twoFiles)
		p.write(map[string]string{
			"main.c": strings.Replace(twoFiles["main.c"], "1000 * argc", "100000 * argc", 1), "exports": "main\n",
		})
		record := "-O2 -g "
		if cc != "gcc" {
			record += "-grecord-command-line "
		}
		answers := map[results.Answer]int{}
		for stages, truths := range flagSetsToInspect() {
			product, err := p.try(record + stages)
			if err != nil {
				if f := workload.AsFailure(err); f.Status != results.Skipped {
					t.Errorf("%s: %v\n%s", stages, err, f.Log)
				}
				t.Logf("%s: %v", stages, err)
				continue
			}
			path := p.root + "/copy"
			truths := strings.Fields(truths)
			p.sh("install " + product.Program.Path + " " + path)
			for i, removal := range removals {
				p.sh("f=" + path + "; " + removal)
				if removal == "strip $f" {
					truths = append(truths, "stripped")
				}
				found, err := inspect.File(path)
				if err != nil || found.Kind != results.Executable {
					t.Fatalf("%s %s: %s, %v", stages, removal, found.Kind, err)
				}
				for name, f := range map[string]results.Fact{
					"lto": found.LTO, "pgo": found.PGO, "bolt": found.BOLT,
					"instrumented": found.Instrumented, "static": found.Static, "stripped": found.Stripped,
				} {
					truth := results.No
					if slices.Contains(truths, name) {
						truth = results.Yes
					}
					// All but a profile always leave a mark.
					mayPass := i > 0 || found.Stripped.Answer == results.Yes || truth == results.No || name == "pgo"
					answers[f.Answer]++
					if f.Answer != truth && (f.Answer != results.CannotTell || !mayPass) {
						t.Errorf("%s %s: %s is %s: %+v", stages, removal, name, f.Answer, f.Evidence)
					}
				}
			}
		}
		t.Log(answers)
	})
}

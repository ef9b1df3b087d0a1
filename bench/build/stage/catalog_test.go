//go:build linux

package stage

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/optbench/optbench/matrix"
)

// pipelineOf returns the pipeline of words such as "lto exports=api.txt".
func pipelineOf(l *Dialect, words string) (*Pipeline, error) {
	var parsed []matrix.StageWord
	for word := range strings.FieldsSeq(words) {
		name, argument, _ := strings.Cut(word, "=")
		parsed = append(parsed, matrix.StageWord{Name: name, Argument: argument})
	}
	p, _, err := l.New(nil, parsed)
	return p, err
}

func namesOf(stages []*namedStage) string {
	var names []string
	for _, s := range stages {
		names = append(names, s.name)
	}
	return strings.Join(names, " ")
}

// The order decides the order of flags, and so the cache's keys. A new stage may come anywhere between these.
func TestExistingStagesKeepTheirOrder(t *testing.T) {
	want := strings.Fields(`bfd gold lld mold static hidden gc-sections lto thinlto icf exports
		pgo cspgo autofdo csspgo propeller order bolt hugify strip training`)
	got := slices.DeleteFunc(Names(), func(name string) bool { return !slices.Contains(want, name) })
	if !slices.Equal(got, want) {
		t.Errorf("the order is %v", got)
	}
}

func TestTraitsDecideWhichStagesGoTogether(t *testing.T) {
	for words, want := range map[string]string{
		"strip bolt pgo lto lld": "lld lto pgo bolt strip",
		"hugify cspgo":           "pgo cspgo bolt hugify",
		"propeller lld autofdo":  "lld autofdo propeller",
		"order gold":             "gold order",
		"bfd gold":               "+gold and +bfd cannot go together",
		"lto thinlto":            "+lto and +thinlto cannot go together",
		"static exports=list":    "+static and +exports cannot go together",
		"cspgo autofdo":          "+cspgo and +autofdo cannot go together",
		"pgo csspgo":             "+pgo and +csspgo cannot go together",
		"autofdo csspgo":         "+autofdo and +csspgo cannot go together",
		"propeller gold":         "+gold and +propeller cannot go together",
		"propeller hugify":       "+bolt and +propeller cannot go together",
		"order propeller":        "+propeller and +order cannot go together",
		"order bolt":             "+bolt and +order cannot go together",
		"order mold":             "+mold and +order cannot go together",
		"static=yes":             "+static takes no argument",
	} {
		p, err := pipelineOf(C, words)
		got := fmt.Sprint(err)
		if err == nil {
			got = namesOf(p.stages)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", words, got, want)
		}
	}
}

func TestAControlLeavesOutAStageThatNeedsAnOmittedOne(t *testing.T) {
	p, err := pipelineOf(C, "lto hugify strip")
	if err != nil {
		t.Fatal(err)
	}
	p.stages[1].added = []string{emitRelocations}
	if got := namesOf(p.controlStages()); got != "lto strip" {
		t.Errorf("the control of %q has %q", namesOf(p.stages), got)
	}
}

func TestEveryNeedIsMetByAnEarlierStage(t *testing.T) {
	var earlier trait
	for _, d := range catalog {
		if d.needs != 0 && !earlier.has(d.needs) {
			t.Errorf("no stage before +%s has the trait that it needs", d.name)
		}
		earlier |= d.traits
	}
}

func TestALanguageSkipsAStageThatItDoesNotList(t *testing.T) {
	if got := Go.NamesFor("go"); !slices.Equal(got, []string{"pgo", "strip"}) {
		t.Errorf("go has %v", got)
	}
	p, err := pipelineOf(Go, "hugify")
	if err != nil || namesOf(p.stages) != "hugify" || p.stages[0].lacking != "go does not have this stage" {
		t.Errorf("+hugify for go is %+v, %v", p, err)
	}
}

func TestTheManualsMatricesNameOnlyRealStages(t *testing.T) {
	yamlBlock := regexp.MustCompile("(?s)```yaml\n.*?```")
	// A workload's commands may have words with a plus too.
	workloads := regexp.MustCompile(`(?m)^workloads:.*\n(?: .*\n)*`)
	stageWord := regexp.MustCompile(`[\s'"\[]\+([a-z][a-z-]*)`)
	pages, _ := filepath.Glob("../../../docs/*.md")
	found := 0
	for _, page := range append(pages, "../../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		blocks := strings.Join(yamlBlock.FindAllString(string(text), -1), "\n")
		blocks = workloads.ReplaceAllString(blocks, "")
		for _, m := range stageWord.FindAllStringSubmatch(blocks, -1) {
			found++
			if !slices.Contains(Names(), m[1]) {
				t.Errorf("%s: +%s is not a stage", page, m[1])
			}
		}
	}
	if found == 0 {
		t.Error("the manual names no stage")
	}
}

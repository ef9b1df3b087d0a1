//go:build linux

package build

import (
	"os"
	"strings"
	"testing"

	"github.com/optbench/optbench/bench/launch"
	"github.com/optbench/optbench/results"
)

// withMakefile gives a project whose program prints V, and whose Makefile starts with some lines.
func withMakefile(t *testing.T, lines string) *fixture {
	p := newProject(t, "gcc", map[string]string{
		"main.c": printing("", "V"), "Makefile": lines + "\napp: main.c\n\t$(CC) -DV=$(V) main.c -o app\n",
	})
	p.origin = "build: make, binary: app"
	return p
}

func TestAProjectIsRebuiltWhateverWayAValueReachesIt(t *testing.T) {
	const tool = `mkdir -p ../$1; printf '#!/bin/sh\necho %s\n' $2 > ../$1/tool; chmod +x ../$1/tool`
	for name, test := range map[string]struct{ makefile, before, after string }{
		"tool on PATH":            {"V = $(shell tool)", "sh tool.sh late 1", "sh tool.sh late 2"},
		"tool that hides another": {"V = $(shell tool)", "sh tool.sh late 1", "sh tool.sh early 2"},
		"tool's own data":         {"V = $(shell cat $$OUTSIDE/v)", "echo 1 > ../v", "echo 2 > ../v"},
		"optional makefile":       {"V = 1\n-include $(OUTSIDE)/site.mk", "", "echo V = 2 > ../site.mk"},
		"pattern":                 {"V = $(words $(wildcard $(OUTSIDE)/d/*))", "mkdir ../d; touch ../d/a", "touch ../d/b"},
		"link that is only resolved": {
			"V = $(notdir $(realpath $(OUTSIDE)/now))", "touch ../1 ../2; ln -s 1 ../now", "ln -sf 2 ../now",
		},
		"prerequisite that was not read": {
			"V = $(shell cat v)\nall: v app\nv: v.in\n\tcp v.in v",
			"echo 1 > v; echo 1 > v.in; touch -d yesterday v.in", "echo 2 > v.in; touch -d yesterday v",
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := withMakefile(t, test.makefile)
			t.Setenv("OUTSIDE", p.root)
			t.Setenv("PATH", p.root+"/early:"+p.root+"/late:"+os.Getenv("PATH"))
			p.write(map[string]string{"tool.sh": tool, "README": ""})
			p.sh(test.before)
			p.expect("-O1", "1", false)
			p.sh("echo edited > README")
			p.expect("-O1", "1", true)
			p.sh(test.after)
			p.expect("-O1", "2", false)
		})
	}
}

func TestOnlyTheVariablesThatABuildNamesAreInItsKey(t *testing.T) {
	p := withMakefile(t, "part = TESTED\nV = $(or $($(part)_LEVEL),$(shell $(OUTSIDE)/tool))")
	p.write(map[string]string{"../tool.c": printing("char *getenv(const char *);", `getenv("IN_A_BINARY") ? 2 : 1`)})
	p.sh("gcc ../tool.c -o ../tool")
	t.Setenv("OUTSIDE", p.root)
	p.expect("-O1", "1", false)
	for _, name := range []string{"GITHUB_RUN_ID", "GITHUB_PATH", "CI_JOB_ID", "BUILD_ID", "SLURM_JOB_ID", "SSH_CLIENT"} {
		t.Setenv(name, "another job")
	}
	p.expect("-O1", "1", true)
	t.Setenv("IN_A_BINARY", "")
	p.expect("-O1", "2", false)
	t.Setenv("TESTED_LEVEL", "3")
	p.expect("-O1", "3", false)
}

func TestEarlierStatesOfAProjectStayCached(t *testing.T) {
	p := withMakefile(t, "V = 1\n-include extra.mk")
	for _, cached := range []bool{false, true} {
		p.sh("rm -f extra.mk")
		p.expect("-O1", "1", cached)
		p.sh("echo 'include ./more.mk' > extra.mk; echo V = 2 > more.mk")
		p.expect("-O1", "2", cached)
		p.sh("rm more.mk")
	}
}

func TestWhatWasNotObservedIsNotReused(t *testing.T) {
	p := withMakefile(t, "V = 1")
	t.Setenv(launch.TraceVariable, "off")
	for _, origin := range []string{p.origin, "sources: main.c, cflags: -DV=1"} {
		p.origin = origin
		p.expect("-O1", "1", false)
		p.expect("-O1", "1", false)
	}
}

func TestABuildWhoseInputChangesMeanwhileIsNotReused(t *testing.T) {
	p := withMakefile(t, "V := $(shell cat $(OUTSIDE)/v; sleep 0.05; echo > $(OUTSIDE)/read; cat $(OUTSIDE)/edited)")
	t.Setenv("OUTSIDE", p.root)
	p.sh(
		"cd ..; echo 1 > v; mkfifo read edited; (cat read; echo 2 > v; : > edited; rm read edited; touch edited) >/dev/null 2>&1 &",
	)
	p.expect("-O1", "1", false)
	p.expect("-O1", "2", false)
}

func TestNoBuildChangesTheCheckout(t *testing.T) {
	p := withMakefile(t, "V = 1")
	p.sh("mkdir ../.git; echo mine > app; echo mine > ../beside; touch -d yesterday app; ln -s app ../alias")
	t.Setenv("WORKSPACE", p.dir)
	for _, build := range []string{"make -C $WORKSPACE", "cd " + p.dir + " && make"} {
		p.origin = "binary: app, build: " + build
		p.expect("-O1", "1", false)
	}
	for _, build := range []string{"make -C " + p.root + "/alias", "make && cp app " + p.root + "/beside"} {
		p.origin = "binary: app, build: " + build
		p.expectFailure("-O1", results.Failed, "which is in your checkout")
	}
	if left := p.sh(
		"cat app ../beside; ls",
	); strings.Join(
		strings.Fields(left),
		" ",
	) != "mine mine Makefile app main.c matrix.yaml" {
		t.Errorf("the checkout holds %s", left)
	}
}

func TestABuildThatHangsEndsAtItsLimit(t *testing.T) {
	p := withMakefile(t, "V := $(shell sleep 9999)")
	p.settings = "measure: {build-timeout: 200ms}"
	p.expectFailure("-O1", results.Timeout, "timed out after 200ms; raise build-timeout")
}

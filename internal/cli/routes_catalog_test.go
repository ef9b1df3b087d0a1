//go:build linux

package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// A route is a way by which a file of the repository sets what a program costs.
type route struct {
	name string
	// varying holds the files that a change edits, with %d for the cost, and fixed the rest.
	varying, fixed map[string]string
	// prelude starts the program, and cost is its expression; COST by default.
	prelude, cost string
	// rules go into the Makefile, needs are the program's further prerequisites, and libs follow its source.
	rules, needs, libs string
	// build replaces make, and byHand is what the user runs before each gate.
	build, byHand string
	// flags is the matrix's flag set, and keys are further keys of the workload.
	flags, keys string
	// others are further workloads, which the gate leaves out.
	others string
	// cleanOnly says that the build would spoil the user's checkout.
	cleanOnly bool
	// verdict is the exit code that a regression must give.
	verdict int
}

func (r route) files(cost int) map[string]string {
	files := map[string]string{}
	for name, text := range r.varying {
		files[name] = strings.ReplaceAll(text, "%d", strconv.Itoa(cost))
	}
	return files
}

// program reports its own time, so that no verdict depends on the host.
func (r route) program() string {
	return `#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include "note.h"
#ifndef FACTOR
#include <factor.h>
#endif
int number(const char *path) { int n; return fscanf(fopen(path, "r"), "%d", &n) == 1 ? n : 0; }
int plugged(void) { return *(int *)dlsym(dlopen("./plug.so", RTLD_NOW), "cost"); }
` + r.prelude + `
int main(int argc, char **argv) {
	printf("took %f ms\n", FACTOR * (` + cmp.Or(r.cost, "COST") + `) * (1 + getpid() * 7919L % 101 / 1e5));
}
`
}

func (r route) makefile() string {
	return fmt.Sprintf("app: main.c %s\n\t$(CC) $(OUTER) $(CFLAGS) main.c %s -o app\n%s\n", r.needs, r.libs, r.rules)
}

func (r route) matrix(bySources bool) string {
	origin := "build: make, binary: app"
	if r.build != "" {
		origin = fmt.Sprintf("build: %q, binary: build/app", r.build)
	} else if bySources {
		origin = fmt.Sprintf("sources: main.c, libs: %q", r.libs)
	}
	return fmt.Sprintf("flags: {it: %s}\nmeasure: {layouts: 1, counters: none}\n"+
		"workloads: {app: {%s, metrics: {t: {pattern: 'took (\\S+) ms', unit: ms}}, %s}, %s}\n",
		cmp.Or(r.flags, "project"), origin, r.keys, r.others)
}

func one(name, text string) map[string]string { return map[string]string{name: text} }

const (
	costMacro   = "#define COST %d\n"
	includeMade = `#include "made.h"`
	cmakeLists  = "cmake_minimum_required(VERSION 3.10)\nproject(app C)\nadd_executable(app main.c)\n"
)

var routes = []route{
	{
		name:    "source",
		varying: one("cost.c", "int cost = %d;\n"),
		prelude: `#include "cost.c"`,
		cost:    "cost",
		verdict: 1,
	},
	{name: "header", varying: one("inc/cost.h", costMacro), prelude: `#include "inc/cost.h"`, verdict: 1},
	{
		name: "link", varying: one("cost.h", "-> %d.h"), prelude: `#include "cost.h"`, verdict: 1,
		fixed: map[string]string{"10.h": "#define COST 10\n", "30.h": "#define COST 30\n"},
	},
	{
		name:    "template",
		varying: one("made.h.in", costMacro),
		prelude: includeMade,
		verdict: 1,
		needs:   "made.h",
		rules:   "made.h:\n\tcp made.h.in $@",
		fixed:   one(".gitignore", "/app\nmade.h\nscratch\noptbench-results\n"),
	},
	{
		name: "generator", varying: one("gen.sh", "echo '#define COST %d'\n"), prelude: includeMade, verdict: 1,
		needs: "made.h", rules: "made.h: gen.sh\n\tsh gen.sh > $@",
	},
	{
		name: "generator-data", varying: one("cost.txt", "%d\n"), prelude: includeMade, verdict: 1,
		needs: "made.h", rules: "made.h:\n\techo \"#define COST $$(cat cost.txt)\" > $@",
	},
	{
		name:    "fetched",
		varying: one("version.mk", "VERSION = %d\n"),
		prelude: `#include "deps/dep.h"`,
		verdict: 1,
		needs:   "deps/dep.h",
		rules:   "include version.mk\ndeps/dep.h:\n\tmkdir -p deps; echo '#define COST $(VERSION)' > $@",
	},
	{
		name: "fetched-beside-a-loan", varying: one("version.mk", "VERSION = %d\n"), verdict: 1,
		prelude: "#include \"deps/dep.h\"\n" + includeMade, needs: "made.h deps/dep.h", byHand: "touch made.h",
		rules: "include version.mk\ndeps/dep.h:\n\tmkdir -p deps; echo '#define COST $(VERSION)' > $@",
	},
	{
		name: "configured-by-hand", varying: one("cost.h.in", costMacro), prelude: includeMade,
		byHand: "cp cost.h.in made.h", verdict: 3,
	},
	{
		name: "generated-by-hand", varying: one("cost.txt", "%d\n"), prelude: includeMade, verdict: 3,
		fixed: one("gen.sh", `echo "#define COST $(cat cost.txt)" > made.h`), byHand: "sh gen.sh",
	},
	{
		name:    "library-by-hand",
		varying: one("lib/cost.c", "int cost = %d;\n"),
		prelude: "extern int cost;",
		cost:    "cost",
		libs:    "libcost.so",
		byHand:  "gcc -shared -fPIC lib/cost.c -s -o libcost.so",
		verdict: 3,
		keys:    "env: {LD_LIBRARY_PATH: .}",
	},
	{name: "option", varying: one("options.mk", "CFLAGS = -DCOST=%d\n"), rules: "include options.mk", verdict: 1},
	{
		name: "overridden-option", varying: one("options.mk", "CFLAGS = -O$(if $(filter 10,%d),2,0)\n"), flags: "-O2",
		rules: "include options.mk", verdict: 1,
		prelude: "#ifdef __OPTIMIZE__\n#define COST 10\n#else\n#define COST 30\n#endif",
	},
	{
		name:    "tool",
		varying: one("tools/cost", "#!/bin/sh\necho %d\n"),
		rules:   "CFLAGS = -DCOST=$(shell cost)",
		verdict: 1,
	},
	{
		name: "variable", varying: one("settings.sh", "export COST=%d\n"), cost: `atoi(getenv("COST"))`,
		keys: "run: . ./settings.sh; $BIN", verdict: 1,
	},
	{name: "data", varying: one("input.txt", "%d\n"), cost: `number("input.txt")`, verdict: 1},
	{
		name: "data-by-checkout-path", varying: one("input.txt", "%d\n"), cost: "number(argv[1])",
		keys: "run: $BIN $PROJECT_DIR/input.txt", verdict: 1,
	},
	{
		name: "setup", varying: one("prepare.sh", "echo %d > made.txt\n"), cost: `number("made.txt")`,
		keys: "setup: sh prepare.sh", byHand: "sh prepare.sh", verdict: 1,
	},
	{
		name: "built-data", varying: one("table.in", "%d\n"), cost: `number("made.txt")`,
		needs: "made.txt", rules: "made.txt:\n\tcp table.in $@", verdict: 1,
	},
	{
		name: "plug-in", varying: one("plug.c", "int cost = %d;\n"), cost: "plugged()", verdict: 1,
		needs: "plug.so", rules: "plug.so: plug.c\n\t$(CC) -shared -fPIC plug.c -o $@",
	},
	{
		name: "plug-in-by-hand", varying: one("plug.c", "int cost = %d;\n"), cost: "plugged()", verdict: 3,
		byHand: "gcc -shared -fPIC plug.c -o plug.so",
	},
	{
		name: "moved-folder", varying: one("given/cost.h", costMacro), prelude: `#include "work/cost.h"`, verdict: 1,
		needs: "work", rules: "work:\n\tmv given work", cleanOnly: true,
	},
	{
		name: "moved-by-setup", varying: one("given/input.txt", "%d\n"), cost: `number("work/input.txt")`,
		keys: "setup: mv given work", verdict: 1,
	},
	{
		name: "touched-data", varying: one("input.txt", "%d\n"), cost: `number("input.txt")`, verdict: 1,
		needs: "mark", rules: "mark:\n\techo end >> input.txt", cleanOnly: true,
	},
	{
		// The code takes three times as long for each item, and the input has a third of the items.
		name: "copied-data", prelude: `#include "cost.h"`, cost: `COST * number("made.txt") / 30.0`, verdict: 1,
		varying: map[string]string{"cost.h": costMacro, "input.txt": "-> %d.txt"},
		fixed:   map[string]string{"10.txt": "30\n", "30.txt": "10\n"},
		needs:   "made.txt", rules: "made.txt:\n\tcp input.txt $@",
	},
	{
		name: "data-after-the-warm-up", varying: one("input.txt", "%d\n"), verdict: 1,
		cost: `access("made.state", 0) ? fclose(fopen("made.state", "w")) + 10 : number("input.txt")`,
	},
	{
		name: "rule-that-the-base-lacks", prelude: includeMade, needs: "made.h", verdict: 3,
		varying: map[string]string{"cost.h.in": costMacro, "rule.mk": "-> %d.mk"}, byHand: "cp cost.h.in made.h",
		fixed: map[string]string{"10.mk": "", "30.mk": "made.h:\n\tcp cost.h.in $@\n"}, rules: "include rule.mk",
	},
	{
		name: "included-by-a-pattern", varying: one("local.in", "CFLAGS = -DCOST=%d\n"), byHand: "cp local.in made.mk",
		rules: "CFLAGS = -DCOST=10\ninclude $(wildcard *.mk)", verdict: 3,
	},
	{
		name: "generated-by-the-pipeline", varying: one("cost.txt", "%d\n"), prelude: includeMade, verdict: 3,
		fixed:  one(".gitlab-ci.yml", "job: {script: [generate cost.txt]}\n"),
		byHand: `echo "#define COST $(cat cost.txt)" > made.h`,
	},
	{
		name: "library-of-another-workload", varying: one("lib/cost.c", "int cost = %d;\n"), verdict: 3,
		prelude: "extern int cost;", cost: "cost", libs: "libcost.so", keys: "env: {LD_LIBRARY_PATH: .}",
		byHand: "gcc -shared -fPIC lib/cost.c -s -o libcost.so",
		fixed:  one("other.c", "int main(void) {}\n"), others: "other: {sources: [other.c, lib/cost.c]}",
	},
	{
		name: "cmake-in-the-checkout", varying: one("CMakeLists.txt", cmakeLists+"add_definitions(-DCOST=%d)\n"),
		build: "cmake -S $PROJECT_DIR -B build && cmake --build build", verdict: 1,
	},
}

// An outsideRoute is a way by which something beyond the repository sets a factor of the cost.
type outsideRoute struct {
	name, makefile string
	// file holds text, with %s for the factor. With no file, the factor is a variable.
	file, text string
}

var outsideRoutes = []outsideRoute{
	{name: "header", file: "include/factor.h", text: "#define FACTOR %s\n"},
	{
		name:     "tool",
		makefile: "OUTER = -DFACTOR=$(shell factor-of)",
		file:     "bin/factor-of",
		text:     "#!/bin/sh\necho %s\n",
	},
	{name: "makefile", makefile: "include $(OUTSIDE)/site.mk", file: "site.mk", text: "OUTER = -DFACTOR=%s\n"},
	{name: "variable", makefile: "OUTER = -DFACTOR=$(FACTOR)"},
	{
		// No file of the checkout spells the variable's name.
		name:     "variable-in-a-made-file",
		makefile: "$(shell echo 'OUTER = -DF@CTOR=$$(F@CTOR)' | tr @ A > made.outer.mk)\ninclude made.outer.mk",
	},
}

var harmlessEdits = []map[string]string{
	one("README.md", "Now with a manual.\n"),
	one("docs/example.txt", "An example.\n"),
	one("unread.csv", "1,2\n"),
	one("note.h", "// A comment.\n"),
	one("note.h", "int unused(int x) { return 3 * x; }\n"),
}

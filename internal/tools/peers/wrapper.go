//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/optbench/optbench/results"
)

// wrappedBuild compares Make projects' builds behind the wrapper with make alone.
// The wrapper costs the same for each call, so its share depends on the files' size.
func wrappedBuild(l lab) {
	dir := filepath.Join(l.dir, "duktape")
	check(os.CopyFS(filepath.Join(dir, "project"), os.DirFS("/usr/share/duktape")))
	write(dir, "project/main.c", "#include \"duktape.h\"\nint main(void) { return !duk_create_heap_default(); }")
	write(dir, "project/Makefile", "CFLAGS = -O1\nLDLIBS = -lm\nmain: main.o duktape.o\n")
	timeBuild(dir, "building Duktape with make", "binary: main", l.repeats(7))
	smallFiles(filepath.Join(l.dir, "corpus"), l.repeats(15))
}

// smallFiles is the worst case: the corpus, whose files take about 30 ms each.
func smallFiles(dir string, pairs int) {
	var rules strings.Builder
	var programs []string
	for _, w := range usualPrograms() {
		if strings.HasSuffix(w.Sources[0], ".cpp") {
			continue
		}
		copyProgram(w.Name, filepath.Join(dir, "project", w.Name))
		programs = append(programs, w.Name+"/program")
		objects := fmt.Sprintf("$(addprefix %s/,$(patsubst %%.c,%%.o,%s))", w.Name, strings.Join(w.Sources, " "))
		fmt.Fprintf(&rules, "%s/program: %s\n\t$(CC) $^ -lm -o $@\n", w.Name, objects)
	}
	write(dir, "project/Makefile", "all: "+strings.Join(programs, " ")+"\nCFLAGS = -O2\n"+rules.String())
	timeBuild(dir, "building small files with make", "binary: lto-tiny/program, stdin: lto-tiny/input.txt", pairs)
}

func timeBuild(dir, what, settings string, pairs int) {
	write(dir, "matrix.yaml", "workloads: {all: {dir: project, build: make, "+settings+"}}")
	var ours, theirs, ratios []float64
	for i := range pairs {
		a := optbench(dir, "run", "--rounds", "1", "--layouts", "1", "--cache", fmt.Sprint("cache", i))
		ours = append(ours, a.median(0, results.BuildTime))
		copied := fmt.Sprint("copy", i)
		check(os.CopyFS(filepath.Join(dir, copied), os.DirFS(filepath.Join(dir, "project"))))
		theirs = append(theirs, run(dir, "make", "-C", copied).seconds)
		ratios = append(ratios, ours[i]/theirs[i])
	}
	show(what, median(ours), "make alone", median(theirs), "s")
	fmt.Printf("  the wrapper adds %.1f%%, by the median of %d pairs\n", 100*(median(ratios)-1), len(ratios))
}

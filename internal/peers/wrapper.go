package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/optbench/optbench/corpus"
)

// wrappedBuild compares Make projects' builds behind the wrapper with make alone.
// The wrapper costs the same for each call, so its share depends on the files' size.
func wrappedBuild(dir string) {
	check(os.CopyFS(filepath.Join(dir, "duktape", "project"), os.DirFS("/usr/share/duktape")))
	write(
		dir,
		"duktape/project/main.c",
		"#include \"duktape.h\"\nint main(void) { return !duk_create_heap_default(); }",
	)
	write(dir, "duktape/project/Makefile", "CFLAGS = -O1\nLDLIBS = -lm\nmain: main.o duktape.o\n")
	timeBuild(filepath.Join(dir, "duktape"), "building Duktape with make", "binary: main", 7)
	smallFiles(filepath.Join(dir, "corpus"))
}

// smallFiles is the worst case: the corpus, whose files take about 30 ms each.
func smallFiles(dir string) {
	makefile := "CFLAGS = -O2\n"
	var programs []string
	for _, w := range corpus.All() {
		if w.ByName || strings.HasSuffix(w.Sources[0], ".cpp") {
			continue
		}
		check(os.CopyFS(filepath.Join(dir, "project", w.Name), w.Files()))
		programs = append(programs, w.Name+"/program")
		makefile = fmt.Sprintf(
			"%s%s/program: $(addprefix %[2]s/,$(patsubst %%.c,%%.o,%s))\n\t$(CC) $^ -lm -o $@\n",
			makefile,
			w.Name,
			strings.Join(w.Sources, " "),
		)
	}
	write(dir, "project/Makefile", "all: "+strings.Join(programs, " ")+"\n"+makefile)
	timeBuild(dir, "building small files with make", "binary: lto-tiny/program, stdin: lto-tiny/input.txt", 15)
}

func timeBuild(dir, what, settings string, pairs int) {
	write(dir, "matrix.yaml", "workloads: {all: {dir: project, build: make, "+settings+"}}")
	var ours, theirs, ratios []float64
	for i := range pairs {
		ours = append(ours, measure(dir, "build-sec", "--rounds", "1", "--cache", fmt.Sprint("cache", i)))
		copied := fmt.Sprint("copy", i)
		check(os.CopyFS(filepath.Join(dir, copied), os.DirFS(filepath.Join(dir, "project"))))
		theirs = append(theirs, run(dir, "make", "-C", copied).seconds)
		ratios = append(ratios, ours[i]/theirs[i])
	}
	show(what, median(ours), "make alone", median(theirs), "s")
	fmt.Printf("  the wrapper adds %.1f%%, by the median of %d pairs\n", 100*(median(ratios)-1), len(ratios))
}

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/optbench/optbench/corpus"
)

// wrappedBuild compares a Make project's build behind the wrapper with make alone.
// Its files compile in about 70 ms each, so the wrapper's share is at its largest.
func wrappedBuild(dir string) {
	makefile := "CFLAGS = -O2\n"
	var programs []string
	for _, w := range corpus.All() {
		if w.ByName || strings.HasSuffix(w.Sources[0], ".cpp") {
			continue
		}
		check(os.CopyFS(filepath.Join(dir, "project", w.Name), w.Files()))
		programs = append(programs, w.Name+"/program")
		makefile = fmt.Sprintf("%s%s/program: $(addprefix %[2]s/,$(patsubst %%.c,%%.o,%s))\n\t$(CC) $^ -lm -o $@\n", makefile, w.Name, strings.Join(w.Sources, " "))
	}
	write(dir, "project/Makefile", "all: "+strings.Join(programs, " ")+"\n"+makefile)
	write(dir, "matrix.yaml", "workloads: {all: {dir: project, build: make, binary: lto-tiny/program, stdin: lto-tiny/input.txt}}")
	var ours, theirs, ratios []float64
	for i := range 15 {
		ours = append(ours, measure(dir, "build-sec", "--rounds", "1", "--cache", fmt.Sprint("cache", i)))
		copied := fmt.Sprint("copy", i)
		check(os.CopyFS(filepath.Join(dir, copied), os.DirFS(filepath.Join(dir, "project"))))
		theirs = append(theirs, run(dir, "make", "-C", copied).seconds)
		ratios = append(ratios, ours[i]/theirs[i])
	}
	show("a Make project's build", median(ours), "make alone", median(theirs), "s")
	fmt.Printf("  the wrapper adds %.1f%%, by the median of %d pairs\n", 100*(median(ratios)-1), len(ratios))
}

//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"log"
	"path/filepath"
	"strings"
)

// A plant is an edit that slows one function of a corpus program.
type plant struct{ program, file, function, old, now string }

// Most are not in their program's hottest function, which is too easy a guess.
var plants = []plant{
	{"abs", "main.c", "add_distances", "fabsf(values[i] - point)", "sqrtf((values[i] - point) * (values[i] - point))"},
	{
		"bubble-sort",
		"harness.h",
		"checksum_add",
		"checksum_add(uint64_t checksum, uint64_t value) {",
		"$0 for (volatile int i = 0; i < 2000; i++) {}",
	},
	{
		"compressor",
		"lz77.c",
		"hash",
		"return word * 2654435761u",
		"volatile uint32_t one = 1; word = word / one / one / one / one; $0",
	},
	{"hash-table", "table.c", "home", "uint64_t hash = key", "volatile uint32_t one = 1; key = key / one / one; $0"},
	{
		"interpreter",
		"assembler.c",
		"find_opcode",
		"size_t opcode = 0;",
		"$0 for (volatile int i = 0; i < 200000; i++) {}",
	},
	{
		"json-parser",
		"lexer.c",
		"scan_digits",
		"const char *start = p;",
		"$0 if (memchr(p, 1, strnlen(p, 4000))) return NULL;",
	},
	{
		"lto-hot",
		"main.c",
		"square",
		"return n * n;",
		"volatile int s = 0; for (int i = 0; i < n; i++) s += n; return s;",
	},
	{
		"regex",
		"matcher.c",
		"regex_search",
		"if (end) {\n            *match",
		"if (strspn(text, \"\\1\\2\") > strlen(text)) break; $0",
	},
	{
		"shortest-path",
		"main.c",
		"heap_push",
		"size_t i = heap->count++;",
		"$0 for (size_t j = 0; j < i && j < 200; j++) if (heap->visits[j].distance == 1u << 31) abort();",
	},
	{
		"virtual-dispatch",
		"polygons.cpp",
		"turn",
		"int turn(Point a, Point b, Point c) {",
		"$0 volatile int one = 1; a.x = a.x / one / one;",
	},
}

type explanation struct {
	Summary   []string
	Metrics   []struct{ Ratio float64 }
	Functions []struct{ Name, Verdict string }
}

func explain(l lab, dir string, args ...string) (e explanation, seconds float64) {
	c := run(dir, append([]string{"optbench", "explain", "--format", "json", "--cache", l.cache()}, args...)...)
	var out struct{ Explanations []explanation }
	check(json.Unmarshal([]byte(c.output), &out))
	return out.Explanations[0], c.seconds
}

const plantMatrix = `compilers: [gcc]
flags: -O2
workloads: {app: {sources: [%s], cflags: -include string.h -include stdlib.h, libs: -lm, run: %q}}
`

// plantedChanges counts the programs in which explain puts the slowed function first.
func plantedChanges(l lab) {
	first := 0
	var seconds []float64
	for _, p := range plants {
		folder := filepath.Join(l.dir, p.program)
		w := copyProgram(p.program, folder)
		write(folder, "matrix.yaml", fmt.Sprintf(plantMatrix, strings.Join(w.Sources, ", "), w.Run))
		commitAll(folder)
		text := read(folder, p.file)
		if !strings.Contains(text, p.old) {
			log.Fatalf("%s of %s no longer has %q", p.file, p.program, p.old)
		}
		write(folder, p.file, strings.Replace(text, p.old, strings.ReplaceAll(p.now, "$0", p.old), 1))
		e, took := explain(l, folder, "--base", "HEAD")
		named := "nothing"
		if len(e.Functions) > 0 && e.Functions[0].Verdict == "worse" {
			named = e.Functions[0].Name
		}
		seconds = append(seconds, took)
		if named == p.function {
			first++
		}
		fmt.Printf("  %-17s %+5.0f%% in %-14s first: %s\n", p.program, 100*(e.Metrics[0].Ratio-1), p.function, named)
	}
	fmt.Printf("explain ranks the slowed function first in %d of %d programs, in a median of %.1f s\n",
		first, len(plants), median(seconds))

	folder := filepath.Join(l.dir, "sort")
	write(folder, "matrix.yaml", "compilers: [gcc]\nflags: [-O1, -O2]\nworkloads: {sort: corpus:bubble-sort}")
	e, took := explain(l, folder, "--of", "O2", "--vs", "O1")
	fmt.Printf("the bubble sort, in %.1f s: %s\n", took, strings.Join(e.Summary, " "))
}

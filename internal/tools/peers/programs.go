//go:build linux

package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/optbench/optbench/corpus"
)

// copyProgram puts the files of a corpus program in dir.
func copyProgram(name, dir string) corpus.Program {
	w, ok := corpus.Find(name)
	if !ok {
		log.Fatalf("the corpus has no %s", name)
	}
	check(os.CopyFS(dir, w.Files()))
	return w
}

// shortened gives a corpus program's command with its size divided, and another
// seed. A command that takes no size stays as it is.
func shortened(w corpus.Program, divisor, seed int) string {
	size, err := strconv.Atoi(strings.Fields(w.Run)[1])
	if err != nil {
		return w.Run
	}
	return fmt.Sprintf("$BIN %d %d", size/divisor, seed)
}

// addDeadFunctions puts a function that is never called after each function of
// a program in dir. They exist only if DEAD_BYTES is defined, and have that size.
func addDeadFunctions(w corpus.Program, dir string) {
	for _, source := range w.Sources {
		var text strings.Builder
		for line := range strings.Lines(read(dir, source)) {
			text.WriteString(line)
			if line == "}\n" {
				fmt.Fprintf(&text, "#ifdef DEAD_BYTES\n%s#endif\n", deadFunction(text.Len(), "DEAD_BYTES"))
			}
		}
		write(dir, source, text.String())
	}
}

// deadFunction gives a C function that nothing calls. The id must be unique in
// its file, and size is a constant expression.
func deadFunction(id int, size string) string {
	const format = `__attribute__((used)) static void dead_%d(void) { __asm__(".skip %%c0" : : "i"(%s)); }` + "\n"
	return fmt.Sprintf(format, id, size)
}

// paddingFlag writes a header into dir that shifts the code of every file by
// some bytes, and gives the flag that includes it.
func paddingFlag(dir string, bytes int) string {
	name := fmt.Sprintf("pad-%d.h", bytes)
	write(dir, name, fmt.Sprintf(`__asm__(".text\n.skip %d");`+"\n", bytes))
	return "-include " + dir + "/" + name
}

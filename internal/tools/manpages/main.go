// Manpages writes a man page for each command into a folder. `make dist` runs it.
package main

import (
	"log"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/optbench/optbench/internal/cli"
)

func main() {
	root := cli.Root()
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		// The pages go through markdown, which would take "[MATRIX] (…)" for a link.
		cmd.Use, cmd.DisableAutoGenTag = strings.ReplaceAll(cmd.Use, "] (", `] \(`), true
	}
	if err := doc.GenManTree(
		root,
		&doc.GenManHeader{Section: "1", Source: "optbench", Manual: "optbench manual"},
		os.Args[1],
	); err != nil {
		log.Fatal(err)
	}
}

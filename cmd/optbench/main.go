// Optbench tells what a compiler or flag did to a C or C++ program.
package main

import (
	"os"

	"github.com/optbench/optbench/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Stdout, os.Stderr)) }

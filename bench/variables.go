//go:build linux

package bench

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/optbench/optbench/bench/workload"
	"github.com/optbench/optbench/internal/elfinfo"
	"github.com/optbench/optbench/internal/phrase"
	"github.com/optbench/optbench/matrix"
	"github.com/optbench/optbench/results"
)

// noteUnreadVariables marks the variants whose variables seem to reach nothing. CMake, for one, takes
// no option from the environment, and such a variant would show that the option gains nothing.
func noteUnreadVariables(ctx context.Context, out *recording, builtTables []*builtTable) {
	for _, l := range builtTables {
		for _, e := range l.builtCells {
			if names := unreadVariables(ctx, e); len(names) > 0 {
				out.note(&e.Cell.Notes, results.Note{Kind: results.UnreadVariables, Text: phrase.List(names)})
				out.Cell(e.Cell)
			}
		}
	}
}

// unreadVariables names the variables in which a cell differs from its baseline, if its
// build came out the same and none of them is named by anything that runs.
func unreadVariables(ctx context.Context, e *builtCell) []string {
	base := e.baseline
	if !e.ok() || !base.ok() || e.product.Info.Image != base.product.Info.Image {
		return nil
	}
	// Other flags may do what the variable does.
	if e.source.Compiler != base.source.Compiler || !slices.Equal(e.source.FlagSet.Flags, base.source.FlagSet.Flags) {
		return nil
	}
	p := e.product.Program
	names := p.Variables.Differing(base.product.Program.Variables)
	_, preloads := p.Variables.Lookup(matrix.Preload)
	// A preloaded library may read any of them, and a variable in the binary's name has chosen the program.
	if len(names) == 0 || preloads || p.Name != base.product.Program.Name {
		return nil
	}
	w := e.source.Workload.Under(e.source.FlagSet)
	if slices.ContainsFunc(w.RunWords(), func(word string) bool { return slices.Contains(names, word) }) {
		return nil
	}
	// The loader is among the libraries, and has the names of its own variables.
	loaded := elfinfo.Libraries(ctx, p.Path, w.Dir, workload.WithEnv(os.Environ(), p.Variables...))
	for _, file := range slices.Concat(p.Images(), loaded) {
		for _, name := range names {
			if found, err := elfinfo.Loads(file, loaderSpelling(name)); found || err != nil {
				return nil
			}
		}
	}
	return names
}

// loaderSpelling returns the text by which a file would name a variable. The loader stores its own without "LD_".
func loaderSpelling(name string) string {
	if rest, ok := strings.CutPrefix(name, "LD_"); ok {
		return rest
	}
	return name
}
